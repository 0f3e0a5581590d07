"""Every method by name."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from fairops.config import parse
from fairops.errors import InputError, unknown
from fairops.methods.base import Method

MAX_NESTING = 5

# By path, since methods such as `thresholds` are made of others and import this module.
METHODS = {
    "constant": "constant.Constant",
    "logistic": "logistic.Logistic",
    "zhang": "zhang.Zhang",
    "laftr": "laftr.Laftr",
    "beutel": "beutel.Beutel",
    "fairgan": "fairgan.FairGan",
    "naive_fairgan": "naive_fairgan.NaiveFairGan",
    "fairgan_plus": "fairgan_plus.FairGanPlus",
    "mlp": "mlp.Mlp",
    "arl": "arl.Arl",
    "dro": "dro.Dro",
    "ipw": "ipw.Ipw",
    "penalty": "penalty.Penalty",
    "boosting": "boosting.Boosting",
    "reweighing": "reweighing.Reweighing",
    "reductions": "reductions.Reductions",
    "thresholds": "thresholds.Thresholds",
    "auto": "auto.Auto",
    "sklearn": "own_classifier.OwnClassifier",
}


def method_class(name: object) -> type[Method]:
    if not isinstance(name, str) or name not in METHODS:
        raise unknown("method", name, METHODS)
    module, _, class_name = METHODS[name].partition(".")
    return getattr(import_module(f"fairops.methods.{module}"), class_name)


def check_nesting(spec: Any, levels: int = MAX_NESTING) -> None:
    """Each level multiplies the fits, and a method that is its own `base` has no end."""
    if not isinstance(spec, Mapping):
        return
    if not levels:
        raise InputError(
            f"Methods may be nested {MAX_NESTING} deep, through `base` and `candidates`, and none "
            "may contain itself."
        )
    candidates = spec.get("candidates")
    for inner in [spec.get("base"), *(candidates if isinstance(candidates, list | tuple) else ())]:
        check_nesting(inner, levels - 1)


def make_method(spec: Mapping[str, Any], where: str = "") -> Method:
    """From `{"method": name, setting: value, …}`."""
    settings = dict(spec)
    try:
        check_nesting(spec)
        if "method" not in settings:
            raise InputError("Say which `method` it is; `fairops methods` lists them.")
        kind = method_class(settings.pop("method"))
    except InputError as error:
        raise InputError(f"{where}: {error}" if where else str(error)) from None
    return parse(kind, settings, where or kind.name)
