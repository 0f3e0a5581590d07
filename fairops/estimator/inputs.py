"""scikit-learn's X, y and sensitive_features as tables, labels and groups.

Some messages hold a phrase that scikit-learn's own checks look for.
"""

from contextlib import suppress
from typing import Any, get_args

import numpy as np
import pandas as pd
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import type_of_target

from fairops.data.classes import say_yes_or_no, says_yes
from fairops.data.names import no_inputs
from fairops.data.protected import Advice
from fairops.data.rows import Roles, Rows
from fairops.data.tables import (
    as_frame,
    as_pandas,
    as_series,
    check_paired,
    each_column,
    side_by_side,
)
from fairops.errors import InputError, listing, unknown
from fairops.io.table import Table
from fairops.model.columns import Column
from fairops.options import CellOptions, MissingGroups
from fairops.values import as_categories, tidy

_ADVICE = Advice(
    "Leave such rows out with missing_groups='drop', or make them a group with "
    "missing_groups='group'.",
    "Cut it into groups with pandas.cut, or make it a category if the numbers are codes.",
)
_ROLES = {"sample_weight": "weight", "id": "id", "time": "time"}
_NUMBER_CELLS = ("integer", "floating", "mixed-integer-float", "decimal")


def check_rows(X: Any, y: Any, sensitive_features: Any) -> None:
    """Refuse rows that do not pair up. Only pandas objects have an index to compare."""
    check_paired(X=X, y=y, **each_column("sensitive_features", sensitive_features))


def as_rows(sensitive_features: Any, missing_groups: str, X: Any = None, **given: Any) -> Rows:
    """Read the groups, if any, and the `sample_weight`, `id` and `time` that go with X.

    No row is dropped: where `missing_groups` lets a gap through, its group is `MISSING`.
    """
    # Not every object that scikit-learn takes for an array has a length.
    given = {
        k: v if hasattr(v, "__len__") else np.asarray(v) for k, v in given.items() if v is not None
    }
    check_paired(X=X, **given)
    has_groups = sensitive_features is not None
    groups = as_frame(sensitive_features, "sensitive_features") if has_groups else pd.DataFrame()
    table, names = side_by_side(groups, {k: as_series(v, k).rename(k) for k, v in given.items()})
    found: dict[str, Any] = {_ROLES[key]: name for key, name in names.items()}
    roles = Roles(tuple(groups), **found)
    rows = Rows.of(table, roles, keep_weightless=True)
    if not has_groups:
        return rows
    if missing_groups not in get_args(MissingGroups):
        raise unknown("choice for missing_groups", missing_groups, get_args(MissingGroups))
    columns = [Column(name, "category") for name in groups]
    texts = [name for name, dtype in groups.dtypes.items() if dtype.kind not in "iuf"]
    return rows.grouped(
        columns, "refuse" if missing_groups == "refuse" else "group", texts, _ADVICE
    )


def as_table(X: Any, find_numbers: bool = True) -> pd.DataFrame:
    """Return X with its column names as text, or with x0, x1 and so on for an array."""
    X = as_pandas(X)
    if not isinstance(X, pd.DataFrame):
        return _from_array(X, find_numbers)
    if X.empty:
        raise InputError(f"X has no {'columns' if len(X) else 'rows'}.")
    table = X.rename(columns=str).reset_index(drop=True)
    if len(repeated := table.columns[table.columns.duplicated()]):
        raise InputError(f"X has two columns named '{repeated[0]}'. Rename or drop one.")
    return table


def split_probabilities(
    table: pd.DataFrame, probabilities: Any
) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    """Take the named probabilities out of X, and all else that `bisg` read or wrote."""
    given = CellOptions.of({"probabilities": probabilities})
    whole = Table(table.set_axis(table.index + 1))
    roles = Roles.find(whole, given, ()) if given.probabilities else Roles()
    chances = Rows.of(whole, roles).grouped([], "refuse").probabilities
    left_out = no_inputs(whole, roles.of_chances)
    return table.drop(columns=list(left_out)) if left_out else table, chances


def _from_array(X: Any, find_numbers: bool) -> pd.DataFrame:
    if isinstance(X, list | tuple):  # NumPy would turn the numbers among texts into texts.
        X = np.array(X, dtype=object)
    cells = check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
    table = pd.DataFrame(cells, columns=[f"x{place}" for place in range(cells.shape[1])])
    for name in table.columns if find_numbers and cells.dtype.kind == "U" else ():
        with suppress(ValueError):
            table[name] = pd.to_numeric(table[name])
    return table


def typed(table: pd.DataFrame) -> pd.DataFrame:
    """Make every column numbers or categories, which are quick to take rows from and encode."""
    changed: dict[str, Any] = {}
    for name, dtype in table.dtypes.items():
        if dtype.kind in "cmM":
            raise InputError(
                f"Column '{name}' is of type {dtype}, which no method reads. Turn it into numbers "
                "or categories, or drop it."
            )
        if dtype.kind not in "iuf":
            cells = table[name]
            if pd.api.types.infer_dtype(cells) in _NUMBER_CELLS:
                changed[name] = cells.mask(cells.isna(), np.nan).astype(float)
            else:
                changed[name] = as_categories(_hashable(cells))
    return pd.DataFrame(dict(table.items()) | changed) if changed else table


def _hashable(cells: pd.Series) -> pd.Series:
    is_mixed = cells.dtype == object and pd.api.types.infer_dtype(cells).startswith("mixed")
    return cells.astype("str") if is_mixed else cells


def as_target(y: Any, estimator: str) -> np.ndarray:
    if y is None:
        raise InputError(f"{estimator} requires y to be passed, but the target y is None.")
    target = column_or_1d(y.to_numpy() if isinstance(y, pd.Series) else y, warn=True)
    empty = pd.isna(np.ravel(np.array(y, dtype=object)) if isinstance(y, list) else target)
    if empty.any():
        raise InputError(
            f"y is missing (NaN) in {empty.sum():,} of {len(target):,} rows. Drop those rows."
        )
    if target.dtype == object and pd.api.types.infer_dtype(target) in ("integer", "boolean"):
        return np.array(target.tolist())
    return target


def two_classes(target: np.ndarray) -> np.ndarray:
    if type_of_target(target, input_name="y", raise_unknown=True) == "continuous":
        raise InputError(
            "Unknown label type: continuous. y should hold two classes. For amounts, use "
            "FairRegressor."
        )
    classes = np.unique(target)
    shown = listing(f"'{name}'" for name in classes)
    if len(classes) == 1:
        raise InputError(f"y holds only one class, {shown}. Training needs rows of two.")
    if len(classes) > 2:
        raise InputError(
            f"Only binary classification is supported. y has {len(classes):,} values: {shown}. "
            "Merge them into two first, as with y.isin([...])."
        )
    return classes


def positive_place(classes: np.ndarray, positive: object) -> int | None:
    """Return where the positive class is, if it is named or the names say so, as yes and no do."""
    if positive is not None:
        if positive not in classes.tolist():
            raise unknown("positive class", positive, map(str, classes))
        return classes.tolist().index(positive)
    names = list(map(tidy, classes.tolist()))
    return int(says_yes(names[1])) if say_yes_or_no(names) else None


def needs_positive(what: str, classes: np.ndarray) -> InputError:
    choices = " or ".join(f"positive={name!r}" for name in classes.tolist())
    return InputError(f"{what} needs to know which class is the positive one. Add {choices}.")
