"""Which columns hold numbers, and which categories."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from fairops.errors import InputError, warn
from fairops.io.table import Table
from fairops.model.columns import Column
from fairops.values import cell_at

_MOSTLY = 0.8
_FEW_VALUES = 10


def infer_columns(frame: pd.DataFrame) -> tuple[Column, ...]:
    """By dtype alone: numeric columns are numbers, and the rest, flags too, are categories."""
    return tuple(
        Column(str(name), "number" if _is_numeric(values) else "category")
        for name, values in frame.items()
    )


def _is_numeric(values: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values)


def packed(values: pd.Series) -> pd.Series:
    """The same cells with each distinct one stored once, so that every later look is quick."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.cat.remove_unused_categories()
    codes, distinct = pd.factorize(values)
    cells = pd.Categorical.from_codes(codes, distinct, validate=False)
    return pd.Series(cells, values.index, name=values.name)


def missing_code_doubt(name: str, numbers: np.ndarray) -> str | None:
    """Surveys write −9 or −99 for "unknown" in a column that has no other negative number."""
    negative = numbers[numbers < 0]
    if not len(negative) or np.ptp(negative) or not re.fullmatch("-9+", code := f"{negative[0]:g}"):
        return None
    return (
        f"Column '{name}' has {code} as its only negative number, which is read as an amount. If "
        f"it means that the value is unknown, give --missing {code}."
    )


def numbers_or_texts(table: Table, name: str, missing: Collection[str]) -> pd.Series:
    """The column as floats if its cells are numbers, and else `packed`."""
    values = table.cells[name]
    if _is_numeric(values):
        return table.numbers.read(name, missing)
    if isinstance(values.dtype, pd.CategoricalDtype) or pd.api.types.is_bool_dtype(values):
        return packed(values)
    numbers, unread = table.numbers.attempt_texts(values := packed(values), missing)
    read = np.isfinite(numbers)
    if not read.any() or _are_codes(values):
        return values
    if not unread.any():
        return pd.Series(numbers, values.index, name=name)
    share, few = read.sum() / (read | unread).sum(), len(np.unique(numbers[read])) <= _FEW_VALUES
    cause = f"Column '{name}' holds numbers, but {cell_at(values, int(unread.argmax()))}"
    if few or share < _MOSTLY:  # such as 0, 1, 2 and 3+, or ticket numbers, some with letters
        if share >= (_MOSTLY if few else 1 - _MOSTLY):
            warn(f"{cause}, so it is read as categories.")
        return values
    raise InputError(
        f"{cause}. Correct the cell or leave it empty, name its text with --missing, leave the "
        "column out with --drop, or give --category if they are codes."
    )


def _are_codes(values: pd.Series) -> bool:
    """Zeros in front, as in the postcode 02139, mark a code and not an amount."""
    texts = values.cat.categories.astype("str")
    return bool(texts.str.fullmatch(r"\s*0\d{2,}\s*").any())
