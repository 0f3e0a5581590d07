"""A classifier's settings that refer to columns, rewritten for the columns that it is given."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from fairops.errors import InputError, listing
from fairops.methods._own.abilities import comes_from
from fairops.methods._own.layout import Layout

_NO_COLUMNS = ("", "auto", "from_dtype", "pairwise", "no_interactions")


def _as_list(value: Any) -> list[Any]:
    """Read a list, or a booster's text for one, such as `(1,0)`, `[0,1],[2]` or `name:age,debt`."""
    if not isinstance(value, str):
        return list(value)
    if value.startswith("name:"):
        return value.removeprefix("name:").split(",")
    items = json.loads(f"[{value.strip().strip('(),')}]")
    return items[0] if len(items) == 1 and isinstance(items[0], list) else items


def _by_name(value: Any, layout: Layout) -> dict[str, Any]:
    """Key by column name a list with a value for each column, or a mapping of some."""
    if isinstance(value, Mapping):
        # Stored settings have lost the difference between the name "0" and the position 0.
        return {str(k) if str(k) in layout.names else layout.name(k): v for k, v in value.items()}
    values, names = np.ravel(_as_list(value)).tolist(), layout.counted()
    if len(values) != len(names):
        raise InputError(
            f"it has {len(values)} values. Give one for each of these {len(names)} columns, in "
            f"this order: {listing(names)}."
        )
    return dict(zip(names, values, strict=True))


def _chosen(value: Any, layout: Layout) -> list[str]:
    """Name the columns that are picked by names, by positions, or by a flag for each."""
    items = _as_list(value)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        return [name for name, flag in _by_name(items, layout).items() if flag]
    return [layout.name(item) for item in items]


def _for_each(value: Any, layout: Layout) -> list[Any]:
    values = _by_name(_as_list(value), layout)
    return [values[name] for name, _ in layout.given]


def _directions(value: Any, layout: Layout) -> list[int]:
    signs = _by_name(value, layout)
    for name, kind in layout.given:
        if kind == "category" and signs.get(name):
            raise InputError(
                f"'{name}' is a category, which has no order to rise or fall with. Give it 0, or "
                "make it a number."
            )
    return [signs.get(name, 0) if kind == "number" else 0 for name, kind in layout.given]


def _as_groups(value: Any) -> list[Any]:
    listed = _as_list(value)
    return [listed] if listed and isinstance(listed[0], int) else listed  # `[0,1]` is one group.


def _groups(value: Any, layout: Layout) -> list[list[int]]:
    groups = (layout.places(_chosen(group, layout)) for group in _as_groups(value))
    return [group for group in groups if group]


def _categories(value: Any, layout: Layout) -> list[int]:
    names = _chosen(value, layout)
    if not layout.is_one_hot:
        return layout.places(names)
    for name in names:
        if (name, "number") in layout.given:
            raise InputError(
                f"'{name}' is read as a number, and scaled. Make it a category, or use "
                "`inputs: raw`."
            )
    return []  # The others are indicators by now.


def _types(value: Any, layout: Layout) -> list[str]:
    types = _for_each(value, layout)
    if layout.is_one_hot:
        _categories([kind == "c" for kind in value], layout)
    return ["q" if kind == "c" and layout.is_one_hot else kind for kind in types]


Rewrite = Callable[[Any, Layout], Any]
_SETTINGS: dict[Rewrite, str] = {
    _directions: "monotonic_cst monotone_constraints monotone_constraint",
    _groups: "interaction_cst interaction_constraints",
    _categories: "categorical_features categorical_feature categorical_column cat_feature "
    "cat_column",
    _types: "feature_types",
    _for_each: "feature_weights feature_contri feature_contrib feature_penalty max_bin_by_feature "
    "cegb_penalty_feature_lazy cegb_penalty_feature_coupled",
}
_REWRITES = {name: rewrite for rewrite, names in _SETTINGS.items() for name in names.split()}
_LIGHTGBM_ALIASES: dict[str, Rewrite] = {"mc": _directions, "fc": _for_each, "fp": _for_each}


def _rewrites(model: Any) -> dict[str, Rewrite]:
    return _REWRITES | (_LIGHTGBM_ALIASES if comes_from(model, "lightgbm") else {})


def column_settings(model: Any) -> dict[str, Any]:
    """Return the model's own settings that refer to columns, not those of estimators in it."""
    given = model.get_params(deep=False)
    return {
        name: given[name]
        for name in _rewrites(model)
        if given.get(name) is not None
        and not (isinstance(given[name], str) and given[name] in _NO_COLUMNS)
    }


def searched_settings(model: Any) -> list[str]:
    """List the settings about columns that a search such as GridSearchCV would set itself."""
    return [key for key in _searched(model) if key.rpartition("__")[2] in _REWRITES]


def searches_columns(model: Any) -> bool:
    """Whether a search would replace settings about columns, or whole steps."""
    given = model.get_params()
    parts = (given.get(f"estimator__{key}") for key in _searched(model))
    return bool(searched_settings(model)) or any(
        hasattr(part, "get_params") or (isinstance(part, str) and part == "passthrough")
        for part in parts
    )


def _searched(model: Any) -> list[str]:
    given = model.get_params(deep=False)
    grids = given.get("param_grid") or given.get("param_distributions") or []
    return [key for grid in ([grids] if isinstance(grids, Mapping) else grids) for key in grid]


def has_constraints(model: Any) -> bool:
    return bool(_spellings(model, _directions) or _spellings(model, _groups))


def _spellings(model: Any, rewrite: Rewrite) -> dict[str, Any]:
    """Return what the model has for one setting, under each of that setting's names."""
    given = model.get_params(deep=False)
    found = {name: given.get(name) for name, own in _rewrites(model).items() if own is rewrite}
    return {name: value for name, value in found.items() if value is not None and str(value)}


def directions_of(model: Any) -> list[int]:
    """Return the sign of each given column, or none. `follow_columns` must have run."""
    return [int(sign) for sign in next(iter(_spellings(model, _directions).values()), ())]


def groups_of(model: Any) -> list[list[int]] | str:
    """Return its interaction constraints as positions or a word. `follow_columns` must have run."""
    value: Any = next(iter(_spellings(model, _groups).values()), [])
    return value if isinstance(value, str) and value in _NO_COLUMNS else _as_groups(value)


def set_directions(model: Any, signs: list[int]) -> None:
    _replace(model, _directions, signs, "monotone_constraints", "monotonic_cst")


def set_groups(model: Any, groups: list[list[int]]) -> None:
    _replace(model, _groups, groups, "interaction_constraints", "interaction_cst")


def _replace(model: Any, rewrite: Rewrite, value: list[Any], theirs: str, sklearns: str) -> None:
    usual = theirs if comes_from(model, "lightgbm", "xgboost") else sklearns
    for name in _spellings(model, rewrite) or [usual]:
        _set(model, name, value)


def _set(model: Any, name: str, value: Any) -> None:
    rewrite = _rewrites(model)[name]
    if comes_from(model, "xgboost") and rewrite in (_directions, _groups):
        value = tuple(value) if rewrite is _directions else json.dumps(value)
    model.set_params(**{name: value or None})


def follow_columns(model: Any, layout: Layout) -> None:
    """Rewrite the model's settings in place, or raise `InputError`."""
    for name, value in column_settings(model).items():
        try:
            moved = _rewrites(model)[name](value, layout)
        except (ValueError, TypeError) as error:
            why = error if isinstance(error, InputError) else f"{value!r} lists no columns."
            raise InputError(f"Cannot use `{name}` of {type(model).__name__}: {why}") from None
        _set(model, name, moved)
    if (layout.has_moved or not layout.can_count) and (searched := searched_settings(model)):
        raise InputError(
            f"{type(model).__name__} tries values of `{searched[0]}`, which would land on the "
            "wrong columns once these are one-hot encoded or left out. Set it on the estimator, "
            "or use `inputs: raw`."
        )


def select_anew(transformer: Any, layout: Layout) -> None:
    """Have a ColumnTransformer pick the same columns where they now lie, less those left out."""

    def places(columns: Any) -> Any:
        if callable(columns) or (isinstance(columns, str) and not layout.is_one_hot):
            return columns
        if isinstance(columns, slice):
            names = pd.Series(layout.names, layout.names)
            return layout.places(names[columns])
        items = [columns] if np.isscalar(columns) else list(columns)
        items = [layout.names[c] if type(c) is int and c < 0 else c for c in items]
        found = layout.places(_chosen(items, layout))
        return found[0] if np.isscalar(columns) and len(found) == 1 else found

    steps = [(name, step, places(columns)) for name, step, columns in transformer.transformers]
    transformer.set_params(transformers=steps)
