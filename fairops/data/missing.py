"""Empty cells, the values of --missing, and numbers that look like codes for "unknown"."""

import re
from collections.abc import Collection, Iterable
from itertools import pairwise

import numpy as np
import pandas as pd

from fairops.data import notices
from fairops.errors import InputError, unknown
from fairops.io.table import Table
from fairops.model.numbers import readings
from fairops.values import as_floats, column_codes, match_key, row_at, tidy, without_codes

_MOST_CODES = 5
_LEAST_ROWS = 3
_NEIGHBOURS = 10
_USUAL_CODE = re.compile(r"-?(9+[5-9]|77+|88+|[89])")


def refuse_empty(values: pd.Series, empty: np.ndarray, way_out: str) -> None:
    if empty.any():
        count, first = int(empty.sum()), row_at(values, int(empty.argmax()))
        rows = f"1 row: {first}" if count == 1 else f"{count:,} rows, starting at {first}"
        raise InputError(f"Column '{values.name}' has a missing value in {rows}. {way_out}")


def check_missing(table: Table, missing: Collection[str]) -> list[str]:
    """Refuse COL=VALUE for an unknown column, and return a notice for each value never found."""
    found, columns = list[str](), {match_key(name): name for name in table.cells.columns}
    for text in missing:
        pairs = column_codes(text)
        name, code = next((pair for pair in pairs if match_key(pair[0]) in columns), (None, text))
        searched = list(columns.values()) if name is None else [columns[match_key(name)]]
        if not code or not table.emptied.isdisjoint(searched) or _holds(table, searched, code):
            continue
        if pairs and name is None:
            raise InputError(
                f"--missing {text}: {unknown('column', pairs[0][0], columns.values())}"
            )
        if "," in code and any(_holds(table, searched, part) for part in code.split(",") if part):
            raise InputError(f"No cell is '{code}'. Give --missing once for each value.")
        found.append(notices.unused_missing(code, None if name is None else searched[0]))
    return found


def _holds(table: Table, names: Iterable[str], code: str) -> bool:
    columns = [table.cells[name] for name in names]
    # Most codes are written just as they were given, which is quick to see.
    return any(cells.isin([code]).any() for cells in columns) or any(
        _holds_respelled(cells, code) for cells in columns
    )


def _holds_respelled(cells: pd.Series, code: str) -> bool:
    if pd.api.types.is_numeric_dtype(cells):
        read = [as_floats(cells)]
    else:
        texts = pd.Series(cells.dropna().unique()).astype("str")
        if (texts.str.strip().str.casefold() == code.strip().casefold()).any():
            return True
        is_number = np.isfinite(pd.to_numeric(code, errors="coerce"))
        read = list(readings(texts).values()) if is_number else []
    return any((np.isnan(without_codes(own, [code])) != np.isnan(own)).any() for own in read)


def spikes(numbers: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Mark the rising, distinct numbers that look like codes, given the rows that each has."""
    is_code = np.zeros(len(numbers), dtype=bool)
    is_code[: _negative_codes(numbers, rows)] = True
    for sign in (1, -1):
        places = np.flatnonzero(~is_code)[::sign]
        count = _last_codes(sign * numbers[places], rows[places])
        is_code[places[len(places) - count :]] = True
    return is_code


def _negative_codes(numbers: np.ndarray, rows: np.ndarray) -> int:
    """Count the numbers that look like codes for being a column's few negative ones."""
    count = int(np.searchsorted(numbers, 0))
    negative, others = numbers[:count], numbers[count : count + _NEIGHBOURS]
    if not 0 < count <= _MOST_CODES or not len(others) or (negative % 1).any():
        return 0
    if count == 1 and re.fullmatch("-9+", tidy(negative[0])):
        return 1
    if len(numbers) - count <= max(count, 2) or rows[:count].mean() < _LEAST_ROWS:
        return 0
    is_apart = others[0] - negative[-1] > 3 * np.median(np.diff(others))
    is_spike = rows[:count].max() > 3 * rows[count : count + _NEIGHBOURS].max()
    return count if is_apart or is_spike else 0


def _last_codes(numbers: np.ndarray, rows: np.ndarray) -> int:
    """Count the highest numbers that are frequent and lie beyond a gap."""
    steps = [b - a for a, b in pairwise(numbers[-_MOST_CODES - _NEIGHBOURS :].tolist())]
    if not steps or max(steps[-_MOST_CODES:]) <= 2 * min(steps):  # as in most columns
        return 0
    for count in range(min(_MOST_CODES, len(numbers) // 2, len(numbers) - 3), 0, -1):
        codes, others = numbers[-count:], numbers[:-count]
        frequent = rows[-count:].mean()
        if frequent < _LEAST_ROWS or (codes % 1).any() or not codes.all():
            continue
        gap, span = codes[0] - others[-1], others[-1] - others[0]
        if all(_USUAL_CODE.fullmatch(tidy(code)) for code in codes):
            step = np.median(np.diff(others[-_NEIGHBOURS:]))
            least = max(rows.sum() / 100, rows[-count - 1] * (gap < span / 2))
            is_spike = rows[-count:].max() > least
            if gap > span or (gap >= max(3 * step, span / 20) and is_spike):
                return count
        elif gap > 2 * span and len(others) >= _NEIGHBOURS and frequent >= rows.sum() / 200:
            return count
    return 0
