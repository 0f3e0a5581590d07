"""Every method by name: ours, those of other packages, and any classifier by its import path."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module, metadata
from typing import Any

from fairops.config import parse
from fairops.errors import InputError, unknown
from fairops.methods._own.building import imported
from fairops.methods.base import Method

MAX_NESTING = 5
"""Methods inside one another, through `base` and `candidates`."""
ENTRY_POINTS = "fairops.methods"

# By path, since methods such as `thresholds` are made of others and import this module.
METHODS = {
    "constant": "constant.Constant",
    "logistic": "logistic.Logistic",
    "linear": "linear.Linear",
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
    "fair_boosting": "fair_boosting.FairBoosting",
    "reweighing": "reweighing.Reweighing",
    "reductions": "reductions.Reductions",
    "thresholds": "thresholds.Thresholds",
    "quantiles": "quantiles.Quantiles",
    "auto": "auto.Auto",
    "sklearn": "own_classifier.OwnClassifier",
}


@cache
def offered() -> dict[str, str]:
    """The import paths of other packages' methods. None can take the name of one of ours."""
    points = metadata.entry_points(group=ENTRY_POINTS)
    return {point.name: point.value for point in points if point.name not in METHODS}


def _found(name: Any) -> Any:
    if isinstance(name, str) and name in METHODS:
        module, _, class_name = METHODS[name].partition(".")
        return getattr(import_module(f"fairops.methods.{module}"), class_name)
    if isinstance(name, str) and (name in offered() or "." in name or ":" in name):
        return imported(offered().get(name, name))
    if not hasattr(name, "fit") and not _is_method(name):
        error = unknown("method", name, [*METHODS, *offered()])
        raise InputError(f"{error} Or give a classifier's import path, as in `package.Class`.")
    return name


def _is_method(found: Any) -> bool:
    return isinstance(found, type) and issubclass(found, Method)


def is_classifier_itself(name: Any) -> bool:
    """Whether the name is a classifier's, so that the settings beside it are its parameters."""
    return not _is_method(_found(name))


def method_class(name: Any) -> type[Method]:
    return _found("sklearn" if is_classifier_itself(name) else name)


def name_of(kind: type[Method]) -> str:
    """Return the name or import path by which `method_class` finds this class again."""
    path = f"{kind.__module__}:{kind.__qualname__}"
    if path.startswith("fairops.methods."):
        return kind.name
    return next((name for name, own in offered().items() if own == path), path)


def check_nesting(spec: Any, levels: int = MAX_NESTING) -> None:
    """Refuse deep nesting: each level multiplies the fits, and a cycle would have no end."""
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
    """Make a method from `{"method": name, setting: value, …}`. Errors begin with `where`."""
    settings = dict(spec)
    try:
        check_nesting(spec)
        if "method" not in settings:
            raise InputError("Say which `method` it is; `fairops methods` lists them.")
        name = settings.pop("method")
        kind = method_class(name)
        if is_classifier_itself(name):
            settings = _as_parameters(name, settings, kind)
    except InputError as error:
        raise InputError(f"{where}: {error}" if where else str(error)) from None
    return parse(kind, settings, where or (name if isinstance(name, str) else name_of(kind)))


def _as_parameters(name: Any, settings: dict[str, Any], kind: type[Method]) -> dict[str, Any]:
    ours = {key: settings.pop(key) for key in list(settings) if key in kind.model_fields}
    classifier = offered().get(name, name) if isinstance(name, str) else name
    params = ours.get("params", {})
    merged = {**params, **settings} if isinstance(params, Mapping) else params
    return ours | {"classifier": classifier, "params": merged}
