"""The periods or sites that an audit is split by."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairops.data.protected import SMALL_GROUP
from fairops.data.times import date_readings
from fairops.errors import InputError, unknown
from fairops.io.table import Table
from fairops.limits import MAX_PARTS
from fairops.metrics import Comparison
from fairops.model.columns import MISSING
from fairops.model.numbers import NOT_A_NUMBER
from fairops.values import as_categories, cell_at, match_key

PERIODS = {"month": "M", "quarter": "Q", "year": "Y"}


class Parts(NamedTuple):
    column: str
    codes: np.ndarray
    """Each row's position in `names`."""
    names: list[str]
    are_ordered: bool
    """Whether they are times or numbers, and so follow one another."""

    @property
    def sizes(self) -> dict[str, int]:
        return dict(zip(self.names, np.bincount(self.codes).tolist(), strict=True))

    def members(
        self, whole: Comparison, min_group: str | None
    ) -> Iterator[tuple[str, np.ndarray, int]]:
        """Yield each part's name, its rows' positions, and the rows that a judged group needs.

        A `min_group` in percent is a share of the part.
        """
        order = np.argsort(self.codes, kind="stable")
        size = Comparison(min_group=min_group or Comparison.min_group)
        # A share of a small part would let a handful of rows be judged.
        floor = min(whole.least_rows(len(order)), SMALL_GROUP)
        places = np.split(order, np.bincount(self.codes, minlength=len(self.names)).cumsum()[:-1])
        for name, own in zip(self.names, places, strict=True):
            yield name, own, max(size.least_rows(len(own)), floor)


def split_by(table: Table, by: object, period: str | None) -> tuple[str, str | None]:
    """Read `applied:month` as a column and a period, unless a column has that very name."""
    name, colon, ending = (text := str(by)).rpartition(":")
    if period or not colon or match_key(text) in map(match_key, table.cells.columns):
        return table.find(text), period
    return table.find(name), ending


def read_parts(cells: pd.Series, period: str | None, missing: Collection[str] = ()) -> Parts:
    """Split the rows by a column's values or periods. Those with an empty cell make a last part."""
    name = str(cells.name)
    if period is not None and match_key(period) not in PERIODS:
        raise unknown("period", period, PERIODS)
    if period:
        codes, names = _periods(cells, PERIODS[match_key(period)], missing)
        ordered = True
    else:
        texts = as_categories(cells, missing)
        codes, names = texts.codes, list(texts.categories)
    if len(names) > MAX_PARTS:
        raise InputError(
            f"--by {name} makes {len(names):,} parts; the limit is {MAX_PARTS}. For dates, give "
            f"--by '{name}:month', quarter or year."
        )
    if not period:
        order = _order(pd.Series(names, name=name, dtype="str"))
        ordered = order is not None
        if order is not None:
            codes, names = np.append(order.argsort(), -1)[codes], [names[place] for place in order]
    if (codes < 0).any():
        codes, names = np.where(codes < 0, len(names), codes), [*names, MISSING]
    return Parts(name, codes, names, ordered)


def _periods(
    cells: pd.Series, frequency: str, missing: Collection[str]
) -> tuple[np.ndarray, list[str]]:
    # Each distinct cell is read once. A million timestamps are too many to tidy one by one.
    codes, distinct = pd.factorize(cells)
    if cells.dtype.kind == "M":
        readings = [pd.DatetimeIndex(distinct)]
    else:
        texts = (
            pd.Index(distinct)
            .astype("str")
            .str.strip()
            .str.replace(r"^(\d+)\.0$", r"\1", regex=True)
        )
        known = ~texts.str.casefold().isin(list(map(match_key, ("", *missing, *NOT_A_NUMBER))))
        places, texts = pd.factorize(texts.where(known))
        codes = np.append(places, -1)[codes]
        readings = date_readings(cells, pd.Categorical.from_codes(codes, texts))
    first, *others = (dates.tz_localize(None).to_period(frequency) for dates in readings)
    if any((other != first).any() for other in others):
        raise InputError(
            f"The dates in '{cells.name}' may have the day or the month first "
            f"({cell_at(cells, int((codes >= 0).argmax()))}). Write dates as 2024-03-31."
        )
    places, periods = pd.factorize(first, sort=True)
    return np.append(places, -1)[codes], [str(one).replace("Q", "-Q") for one in periods]


def _order(names: pd.Series) -> np.ndarray | None:
    """Return the names' positions in rising order, if all are numbers or all are dates."""
    numbers = pd.to_numeric(names, errors="coerce")
    if numbers.notna().all():
        return np.argsort(numbers.to_numpy(), kind="stable")
    try:
        first, *others = (
            dates.argsort() for dates in date_readings(names, pd.Categorical(names, names))
        )
    except InputError:
        return None
    return first if all((other == first).all() for other in others) else None
