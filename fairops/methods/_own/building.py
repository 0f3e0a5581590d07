"""From import paths and parameters to an unfitted classifier."""

import pkgutil
from collections.abc import Mapping
from typing import Any

from fairops.errors import InputError, unknown


def imported(path: str) -> Any:
    try:
        return pkgutil.resolve_name(path)
    except Exception as error:  # Importing runs the user's code.
        absent = isinstance(error, ModuleNotFoundError)
        way_out = " Install its package, or add its folder to PYTHONPATH." * absent
        raise InputError(f"cannot import '{path}': {str(error).rstrip('.')}.{way_out}") from None


def with_class_keys(given: Mapping[Any, Any]) -> dict[Any, Any]:
    """JSON turns the classes in `class_weight: {0: 1, 1: 5}` into text; turn them back."""
    return {int(key) if key in ("0", "1") else key: own for key, own in given.items()}


def _argument(value: Any) -> Any:
    """Build a parameter's value, in which `{class: PATH, …}` stands for an object."""
    if isinstance(value, list):
        return list(map(_argument, value))
    if not isinstance(value, Mapping):
        return value
    given = dict(value)
    if "class" in given:
        return _called(_part(str(given.pop("class"))), given)
    return with_class_keys({key: _argument(own) for key, own in given.items()})


def _part(path: str) -> type:
    """Import an estimator's class and nothing else, since settings may come from a shared store."""
    from sklearn.base import BaseEstimator

    found = imported(path)
    if isinstance(found, type) and (
        issubclass(found, BaseEstimator) or found.__module__.startswith(("sklearn.", "fairlearn."))
    ):
        return found
    raise InputError(f"'{path}' is neither an estimator nor a class of scikit-learn or Fairlearn.")


def _called(maker: Any, params: Mapping[str, Any]) -> Any:
    arguments = {name: _argument(value) for name, value in params.items()}
    try:
        return maker(**arguments)
    except TypeError as error:
        names = getattr(maker, "_get_param_names", lambda: arguments)()
        for key in arguments.keys() - set(names):
            raise unknown("parameter", key, names) from None
        raise InputError(f"{error}.") from None


def build(classifier: Any, params: Mapping[str, Any]) -> Any:
    """Make an unfitted classifier from an instance or a class, or the import path of either."""
    from sklearn.base import BaseEstimator, clone

    found = imported(classifier) if isinstance(classifier, str) else classifier
    if isinstance(found, BaseEstimator):
        return clone(found).set_params(**{k: _argument(value) for k, value in params.items()})
    if isinstance(found, type) and issubclass(found, BaseEstimator):
        return _called(found, params)
    raise InputError(f"'{classifier}' is not a scikit-learn classifier.")
