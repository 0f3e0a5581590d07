"""Matching a table's columns to the census, one chunk at a time. Only row numbers are kept."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from fairops.errors import InputError, warn
from fairops.features.bisg import census, notices
from fairops.features.bisg.census import EMPTY, UNLISTED
from fairops.features.bisg.estimates import Clue
from fairops.features.bisg.names import match_first_names, match_surnames
from fairops.features.bisg.places import match_tracts, match_zip_codes
from fairops.io.table import Table
from fairops.values import as_categories, match_key

_HEADER_WORD = re.compile(r"name|last|first|zip|tract", re.IGNORECASE)
_ENOUGH_TO_JUDGE = 50
_LEAST_MATCHED = 2 / 3  # Real tables match about 88% of their surnames, and more of the rest.
_FEWEST_NAN, _RAREST_NAN = 10, 0.001


class Kind(NamedTuple):
    counts: Callable[[], census.Counts]
    match: Callable[[pa.Array], np.ndarray]


_KINDS = {
    "surname": Kind(lambda: census.names("surnames"), match_surnames),
    "first_name": Kind(lambda: census.names("first_names"), match_first_names),
    "zip": Kind(lambda: census.places("zip_areas"), match_zip_codes),
    "tract": Kind(lambda: census.places("tracts"), match_tracts),
}


def _flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def find_columns(table: Table, named: Mapping[str, str]) -> dict[str, str]:
    """Return the header of each option's column."""
    headers = list(map(match_key, table.cells.columns))
    lacking = [option for option, name in named.items() if match_key(name) not in headers]
    if lacking and _is_a_person(table):  # The usual message would list that person's cells.
        raise InputError(
            f"{_flag(lacking[0])} names no column, and the header looks like a row of data. Add a "
            "header row, or name the columns with --columns."
        )
    found: dict[str, str] = {}
    for option, name in named.items():
        header = table.find(name)
        if other := next((other for other in found if found[other] == header), None):
            raise InputError(
                f"{_flag(other)} and {_flag(option)} both name '{header}'. Each needs a column of "
                "its own, so split that one."
            )
        found[option] = header
    return found


def _is_a_person(table: Table) -> bool:
    """Whether a file's header has places or names in it, and no word that a header would."""
    if not table.header_row or any(map(_HEADER_WORD.search, table.cells.columns)):
        return False
    cells = pa.array(table.cells.columns, pa.large_string())
    is_place = (match_zip_codes(cells) >= 0) | (match_tracts(cells) >= 0)
    is_name = (match_surnames(cells) >= 0) | (match_first_names(cells) >= 0)
    has_number = any(re.search(r"\d{3}", header) for header in table.cells.columns)
    return bool(is_place.any() or is_name.mean() >= 0.5 or (has_number and is_name.any()))


@dataclass(eq=False)
class Matcher:
    """Gathers what the cells of one column match."""

    option: str
    header: str
    missing: Collection[str]
    _parts: list[np.ndarray] = field(default_factory=list)
    _first_unmatched: int | None = None

    def add(self, table: Table) -> None:
        cells = table.cells[self.header]
        codes, distinct = pd.factorize(cells)
        texts = pd.Series(distinct).astype("str")
        rows = _KINDS[self.option].match(
            pa.chunked_array(pa.array(texts, pa.large_string())).combine_chunks()
        )
        if self.missing:
            rows[as_categories(texts, self.missing).isna()] = EMPTY
        self._parts.append(rows := np.append(rows, EMPTY).astype(np.int32)[codes])
        if self._first_unmatched is None and (rows < 0).any():
            self._first_unmatched = int(cells.index[(rows < 0).argmax()])

    def finish(self) -> Clue:
        """Return all the rows' matches, and refuse a column that is not what it was said to be."""
        counts, rows = _KINDS[self.option].counts(), np.concatenate(self._parts)
        self._parts.clear()
        matched, advice = int((rows >= 0).sum()), notices.ADVICE[self.option]
        if not matched and (rows == UNLISTED).sum() >= _ENOUGH_TO_JUDGE:
            raise InputError(
                f"{_flag(self.option)}: no cell of '{self.header}' matched the census. {advice}"
            )
        if self._first_unmatched is not None and matched < _LEAST_MATCHED * len(rows):
            first = self._first_unmatched
            warn(notices.few_matched(self.header, matched, len(rows), first, advice))
        if self.option in ("surname", "first_name"):
            # Nan is a rare, mostly Asian name, but also how programs write an empty cell.
            gaps = rows == counts.find(pa.array(["NAN"]))[0]
            if (count := int(gaps.sum())) >= max(_FEWEST_NAN, _RAREST_NAN * len(rows)):
                warn(notices.gaps_written_as_nan(self.header, count))
                rows[gaps] = EMPTY
        return Clue(counts, rows)
