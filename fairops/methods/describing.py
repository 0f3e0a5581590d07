"""Each method's summary and default settings, as `fairops methods` lists them."""

from typing import Any

from pydantic_core import to_jsonable_python

from fairops.errors import InputError, warn
from fairops.methods import notices, registry
from fairops.methods.own_classifier import as_json


def describe(name: str) -> dict[str, Any]:
    """Describe one method, or a classifier that is named by its import path."""
    if registry.is_classifier_itself(name):
        method: Any = registry.make_method({"method": name})
        documented, fields = method.built(), {}
        targets = [kind for kind in method.targets if method.predicts(kind)]
        settings = as_json(documented.get_params(deep=False))
    else:
        documented = registry.method_class(name)
        fields, targets = documented.model_fields, list(documented.targets)
        settings = {key: to_jsonable_python(field.get_default()) for key, field in fields.items()}
    return {
        "name": name,
        "summary": (documented.__doc__ or "").strip().partition("\n")[0],
        "targets": targets,
        "settings": settings,
        "help": {key: field.description for key, field in fields.items() if field.description},
    }


def describe_all() -> list[dict[str, Any]]:
    """Describe our methods, and then those of other packages."""
    described = [describe(name) for name in registry.METHODS]
    for name in registry.offered():
        try:
            described.append(describe(name))
        except InputError as error:  # One broken package should not hide the other methods.
            warn(notices.broken_method(name, str(error)))
    return described
