"""Columns of dates or periods."""

import warnings
from collections.abc import Collection

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from fairops.data.missing import refuse_empty
from fairops.errors import InputError
from fairops.io.table import Table
from fairops.model.numbers import NOT_A_NUMBER
from fairops.values import as_categories, cell_at, codes_in

_SHORT_YEARS = ("%m/%d/%y", "%d/%m/%y", "%d.%m.%y")  # Spreadsheets write them; pandas guesses none.
_DATE_FORMS = "Write dates as 2024-03-31, or number the periods."


def read_times(table: Table, name: str, missing: Collection[str] = ()) -> np.ndarray:
    """Return each row's rank among the distinct times, from dates or from numbers such as years."""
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
    """Read the distinct texts as dates in each format that fits them all, and zones as UTC."""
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
