"""The columns that say how rows count: their counts, their weights, their ids and their times."""

import shlex
import warnings
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from fairops.data.arrays import refuse_empty
from fairops.errors import InputError, warn
from fairops.io.table import Table
from fairops.model.numbers import NOT_A_NUMBER
from fairops.values import as_categories, cell_at, codes_in, row_at, widened

SAME_INPUTS = "(inputs)"
"""In place of an id column's name, where rows share an id for being copies of one another."""
MAX_PEOPLE = 10_000_000
MAX_COUNTED_CELLS = 100_000_000
_TOTAL = r"\s*((grand |sub-?)?totals?|sum|all):?\s*"
_FEW_ROWS = 100
_SHORT_YEARS = ("%m/%d/%y", "%d/%m/%y", "%d.%m.%y")  # Spreadsheets write them; pandas guesses none.
_DATE_FORMS = "Write dates as 2024-03-31, or number the periods."


def read_counts(table: Table, name: str, missing: Collection[str] = ()) -> np.ndarray:
    """How many people each row stands for."""
    cells = table.cells[name]
    counts = table.numbers.read(name, codes_in(name, missing)).to_numpy(dtype=float)
    refuse_empty(cells, np.isnan(counts), "Give every row a count, which may be 0.")
    if (odd := (counts < 0) | (counts % 1 != 0)).any():
        raise InputError(
            f"A count is a whole number of people, 0 or more, but in '{name}' "
            f"{cell_at(cells, int(odd.argmax()))}. If these are weights, give --weight instead."
        )
    if not counts.any():
        raise InputError(f"Every count in '{name}' is zero, so there is no one to compare.")
    most = min(MAX_PEOPLE, max(MAX_COUNTED_CELLS // table.cells.shape[1], len(counts)))
    if counts.max() > most or counts.sum() > most:
        raise InputError(
            f"The counts in '{name}' add up to more than {most:,} people, which is the limit for "
            "this table. If these are weights, give --weight instead; if not, use a sample."
        )
    _refuse_totals(table, counts)
    return counts.astype(np.int64)


def _refuse_totals(table: Table, counts: np.ndarray) -> None:
    """A table of counts often has rows of totals, which would count everyone again."""
    is_total = np.zeros(len(counts), dtype=bool)
    for _, cells in table.cells.select_dtypes(exclude="number").items():
        codes, texts = pd.factorize(cells)
        is_total |= np.append(texts.astype("str").str.fullmatch(_TOTAL, case=False), False)[codes]
    totals, others = counts[is_total].sum(), counts[~is_total].sum()
    if totals and others and totals % others == 0:
        raise InputError(
            f"The rows of totals, such as {row_at(table.cells, int(is_total.argmax()))}, count "
            "the people of the other rows again. Remove them."
        )


def one_row_each(table: Table, counts: np.ndarray) -> Table:
    """The table with a row for each person. Each keeps the number of the row that it came from."""
    return replace(table, cells=table.cells.iloc[np.repeat(np.arange(len(counts)), counts)])


def count_doubts(cells: pd.DataFrame, weights: np.ndarray, name: str) -> list[str]:
    """A sentence if the weights look like counts: whole, and in a table of a few kinds of row."""
    if (weights % 1).any() or weights.sum() < 2 * len(weights):
        return []
    if len(weights) > _FEW_ROWS:
        # A larger table of counts has a row for most combinations of its values, and only one.
        others, kinds = cells.drop(columns=name, errors="ignore"), 1
        for _, values in others.items():
            if (kinds := kinds * values.nunique(dropna=False)) > 4 * len(weights):
                return []
        if others.duplicated().any():
            return []
    return [
        f"--weight takes these {len(weights):,} rows for the whole sample, in group sizes, "
        f"intervals and tests. If they stand for {weights.sum():,.0f} people, give "
        f"--count {shlex.quote(name)} instead."
    ]


def read_weights(table: Table, name: str, missing: Collection[str] = ()) -> np.ndarray:
    cells = table.cells[name]
    weights = widened(table.numbers.read(name, codes_in(name, missing))).to_numpy(dtype=float)
    refuse_empty(cells, np.isnan(weights), "Give every row a weight, or remove those rows.")
    if (weights < 0).any():
        raise InputError(
            f"Weights cannot be negative, but in '{name}' {cell_at(cells, int(weights.argmin()))}."
        )
    if not weights.any():
        raise InputError(f"Every weight in '{name}' is zero, so no row counts.")
    return weights


def rows_with_weight(weights: np.ndarray, name: str) -> np.ndarray:
    """A row of weight 0 is as if it were not there, in the sizes of groups too."""
    if not (keep := weights > 0).all():
        warn(f"Dropped {(~keep).sum():,} of {len(keep):,} rows, in which '{name}' is 0.")
    return keep


def read_ids(cells: pd.Series, missing: Collection[str] = ()) -> np.ndarray:
    """Codes from 0, in the order of first appearance."""
    ids = as_categories(cells, (*codes_in(cells.name, missing), *NOT_A_NUMBER))
    refuse_empty(cells, ids.isna(), "Give every row an id, or remove those rows.")
    codes = pd.factorize(ids.codes)[0]
    if not codes.any():
        raise InputError(f"Every row has the same id in '{cells.name}'. Choose another column.")
    return codes


def read_times(table: Table, name: str, missing: Collection[str] = ()) -> np.ndarray:
    """Each row's rank among the distinct times, from dates or from numbers such as years."""
    cells, missing = table.cells[name], codes_in(name, missing)
    texts = as_categories(cells, (*missing, *NOT_A_NUMBER))
    refuse_empty(cells, texts.isna(), "Give every row a time, or remove those rows.")
    if cells.dtype.kind != "M":
        numbers, unread = table.numbers.attempt(name, missing)
        if not unread.any():
            return _ranks(numbers)
    return _date_ranks(cells, texts)


def _ranks(times: np.ndarray | pd.Index) -> np.ndarray:
    return pd.factorize(times, sort=True)[0]


def date_readings(cells: pd.Series, texts: pd.Categorical) -> list[pd.DatetimeIndex]:
    """The distinct texts as dates, in each format that fits them all. Times with a zone are UTC."""
    distinct = texts.categories
    first = str(texts[int((texts.codes >= 0).argmax())])
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        readings = [pd.to_datetime(distinct, format="ISO8601", errors="coerce", utc=True)]
        if readings[0].hasnans:
            guesses = {guess_datetime_format(first, dayfirst=order) for order in (False, True)}
            formats = [*_SHORT_YEARS, *(f for f in guesses if f and f[:2] != "%Y")]
            readings += [
                pd.to_datetime(distinct, format=f, errors="coerce", utc=True) for f in formats
            ]
    if all(dates.hasnans for dates in readings):
        unread = min(
            (np.append(dates.isna(), False)[texts.codes] for dates in readings), key=np.sum
        )
        raise InputError(
            f"Cannot read '{cells.name}' as times: {cell_at(cells, int(unread.argmax()))}. "
            + _DATE_FORMS
        )
    return [dates for dates in readings if not dates.hasnans]


def _date_ranks(cells: pd.Series, texts: pd.Categorical) -> np.ndarray:
    """03/04/2024 is in March or April. Other cells, or an order that both give, must settle it."""
    complete = list(map(_ranks, date_readings(cells, texts)))
    if any((ranks != complete[0]).any() for ranks in complete):
        raise InputError(
            f"The dates in '{cells.name}' may have the day or the month first "
            f"({cell_at(cells, 0)}), which orders the rows differently. {_DATE_FORMS}"
        )
    return complete[0][texts.codes]
