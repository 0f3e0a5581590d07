"""Which columns hold numbers, and which categories."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from fairops.data import notices
from fairops.data.missing import spikes
from fairops.errors import InputError, warn
from fairops.io.table import Table
from fairops.model.columns import Column
from fairops.values import cell_at, tidy

_MOSTLY = 0.8
_FEW_VALUES = 10


def infer_columns(frame: pd.DataFrame) -> tuple[Column, ...]:
    """Take numeric columns for numbers, and the rest, flags too, for categories."""
    return tuple(
        Column(str(name), "number" if _is_numeric(values) else "category")
        for name, values in frame.items()
    )


def _is_numeric(values: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values)


def packed(values: pd.Series) -> pd.Series:
    """Store each distinct cell once, so that every later look at the column is quick."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.cat.remove_unused_categories()
    codes, distinct = pd.factorize(values)
    cells = pd.Categorical.from_codes(codes, distinct, validate=False)
    return pd.Series(cells, values.index, name=values.name)


def missing_code_doubt(
    name: str, numbers: np.ndarray, rows: np.ndarray | None = None
) -> str | None:
    """Return a notice of codes for "unknown", such as −7 or 999. `rows` counts distinct numbers."""
    if rows is None:
        numbers, rows = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    is_code = spikes(numbers, rows)
    if not is_code.any():
        return None
    codes, others = [tidy(code) for code in numbers[is_code]], numbers[~is_code]
    return notices.missing_code(name, codes, int(rows[is_code].sum()), others[0], others[-1])


def numbers_or_texts(table: Table, name: str, missing: Collection[str]) -> pd.Series:
    """Return the column as floats if its cells are numbers, and else `packed`."""
    values = table.cells[name]
    if _is_numeric(values):
        return table.numbers.read(name, missing)
    if isinstance(values.dtype, pd.CategoricalDtype) or pd.api.types.is_bool_dtype(values):
        return packed(values)
    if (plain := table.numbers.plain(values, missing)) is not None and np.isfinite(plain).any():
        return pd.Series(plain, values.index, name=name)
    numbers, unread = table.numbers.attempt_texts(values := packed(values), missing)
    read = np.isfinite(numbers)
    if not read.any() or are_codes(values):
        return values
    if not unread.any():
        return pd.Series(numbers, values.index, name=name)
    share, few = read.sum() / (read | unread).sum(), len(np.unique(numbers[read])) <= _FEW_VALUES
    cell = cell_at(values, int(unread.argmax()))
    if few or share < _MOSTLY:  # such as 0, 1, 2 and 3+, or ticket numbers, some with letters
        if share >= (_MOSTLY if few else 1 - _MOSTLY):
            warn(notices.numbers_as_categories(name, cell))
        return values
    raise InputError(
        f"Column '{name}' holds numbers, but {cell}. Correct the cell or leave it empty, name its "
        "text with --missing, leave the column out with --drop, or give --category if they are "
        "codes."
    )


def are_codes(values: pd.Series) -> bool:
    """Zeros in front, as in the postcode 02139, mark a code and not an amount."""
    texts = values.cat.categories.astype("str")
    return bool(texts.str.fullmatch(r"\s*0\d{2,}\s*").any())
