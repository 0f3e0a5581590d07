"""A method's settings as the parameters of a scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from fairops.errors import InputError, unknown
from fairops.methods.base import Method
from fairops.methods.registry import check_nesting, is_classifier_itself, make_method, method_class


class MethodEstimator(BaseEstimator):
    """Its parameters are the named ones of `__init__`, and the settings that were given.

    Defaults stay out of them, so that a grid can change the method too.
    """

    method: Any
    _settings: dict[str, Any]

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("_settings", ()):
            # Raises what the ordinary look-up raised, such as a missing `transform`.
            return object.__getattribute__(self, name)
        return self._settings[name]

    def __setattr__(self, name: str, value: Any) -> None:
        fixed = name.startswith("_") or name.endswith("_") or hasattr(type(self), name)
        if fixed or name in self._get_param_names():
            super().__setattr__(name, value)
        else:
            self._settings = self._settings | {name: value}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params = super().get_params(deep=False) | self._settings
        inner = {
            f"{name}__{key}": value
            for name, given in params.items()
            if deep and isinstance(given, BaseEstimator)
            for key, value in given.get_params().items()
        }
        return params | inner

    def set_params(self, **params: Any) -> Self:
        """`base__alpha` reaches into a setting that is a dict or another method."""
        own = self._get_param_names()
        names = self._setting_names(params.get("method", self.method))
        for key in params:
            if names is not None and key.partition("__")[0] not in (*own, *names):
                raise unknown("setting", key, [*names, *own])
        for key in sorted(params, key=lambda key: key.count("__")):
            name, *path = key.split("__")
            if name in own:
                setattr(self, name, _changed(getattr(self, name), path, params[key]))
            else:
                start = self._current(name) if path else None
                self._settings = self._settings | {name: _changed(start, path, params[key])}
        return self

    @staticmethod
    def _setting_names(method: object) -> list[str] | None:
        """Return the method's settings, or None for a classifier or an unknown method."""
        try:
            kind = method_class(method)
        except InputError:
            return None
        return None if is_classifier_itself(method) else list(kind.model_fields)

    def _current(self, name: str) -> Any:
        """Return a setting as given or by default, with an inner method spelled as a dict."""
        field = method_class(self.method).model_fields.get(name)
        value = self._settings.get(name, field and field.get_default(call_default_factory=True))
        if isinstance(value, str) and name == "base":
            return {"method": value}
        return value.identity() if isinstance(value, Method) else value

    def _make_method(self, default: str | None = None) -> Method:
        check_nesting(self._settings)
        method = default if self.method is None else self.method
        return make_method({"method": method, **_plain(self._settings)})


def _changed(setting: Any, path: list[str], value: Any) -> Any:
    if not path:
        return value
    if isinstance(setting, BaseEstimator):
        return clone(setting).set_params(**{"__".join(path): value})
    if not isinstance(setting, Mapping | None):
        raise InputError(f"Cannot set '{path[0]}' inside {setting!r}, which is not a dict.")
    inner = dict(setting or {})
    return inner | {path[0]: _changed(inner.get(path[0]), path[1:], value)}


def _plain(value: Any) -> Any:
    """Turn NumPy's numbers, of which grids are often made, into Python's."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value
