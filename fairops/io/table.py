"""A table as it was read, which knows where each cell came from."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd

from fairops.errors import InputError, unknown, warn
from fairops.io import notices
from fairops.io.plain_numbers import PlainFirstReader
from fairops.model.number_reader import Marks
from fairops.model.numbers import Mark
from fairops.options import Layout
from fairops.values import as_categories, column_names, match_key, row_at, tidy

ROW_NAMES = "row.names"


@dataclass(frozen=True, eq=False)
class Table:
    cells: pd.DataFrame
    """Untouched cells, all text if from a text file, indexed by row as a spreadsheet counts."""
    delimiter: str | None = None
    decimal: Mark | None = None
    """The decimal mark, if the user stated it."""
    marks: Marks = field(default_factory=Marks)
    copies: dict[str, str] = field(default_factory=dict)
    """For each column whose header repeats another's, the first column of that name."""
    unnamed: str | None = None
    """The first column, if the header gives it no name."""
    header_row: int | None = None
    """In a text file or a sheet, the row that was taken for the header; 0 if the user said."""
    emptied: frozenset[str] = frozenset()
    """The columns in which the reader has emptied cells that hold a code of --missing."""
    is_frame: bool = False
    """Whether it was given as a DataFrame, whose cells pandas may have retyped on reading."""
    knows_money: bool = True
    """False reads amounts of money as the release that stored a result did."""

    @classmethod
    def headed(
        cls, header: Sequence[object], source: str, delimiter: str | None, decimal: Mark | None
    ) -> "Table":
        """Make a table with no rows. A repeated name gets its place, as in 'age (column 7)'."""
        names, first, copies = list(map(tidy, header)), dict[str, int](), {}
        for place, name in enumerate(names):
            if name and (earlier := first.setdefault(match_key(name), place)) != place:
                names[place] = f"{name} (column {place + 1})"
                copies[names[place]] = names[earlier]
        checked = column_names(names, source)
        if copies:
            warn(notices.repeated_column_names(source, list(copies)))
        unnamed = checked[0] if names[:1] in ([""], [ROW_NAMES]) else None
        return cls(pd.DataFrame(columns=checked), delimiter, decimal, Marks(), copies, unnamed)

    def filled(self, cells: pd.DataFrame, rows: Any = None) -> "Table":
        """Return the table with these cells. Rows are numbered from 1, unless `rows` is given."""
        index = pd.RangeIndex(1, len(cells) + 1) if rows is None else rows
        return replace(self, cells=cells.set_axis(self.cells.columns, axis=1).set_axis(index))

    @cached_property
    def numbers(self) -> PlainFirstReader:
        return PlainFirstReader(
            self.cells, self.delimiter, self.decimal, self.marks, knows_money=self.knows_money
        )

    def take(self, keep: np.ndarray) -> "Table":
        return self if keep.all() else replace(self, cells=self.cells[keep])

    def find(self, name: str) -> str:
        """Return the header of the column with that name, whatever its spacing and case."""
        found, *copies = self.find_all(name)
        for copy in copies:
            if (differing := self.differences(copy)).any():
                raise InputError(
                    f"Two columns are named '{found}', and they differ, first in "
                    f"{row_at(self.cells, int(differing.argmax()))}. Rename one, or name the "
                    f"second as '{copy}'."
                )
        return found

    def find_all(self, name: str) -> list[str]:
        """Return the column's header, and those of any others that the file names alike."""
        if (found := self._headers.get(match_key(name))) is None:
            raise unknown("column", name, self.cells.columns)
        copies = [copy for copy, first in self.copies.items() if first == found]
        return [found, *filter(self.cells.__contains__, copies)]

    def differences(self, copy: str) -> np.ndarray:
        """Mark the rows in which a copy differs from the first column of its name."""
        both = pd.concat([self.cells[name].astype(object) for name in (copy, self.copies[copy])])
        return np.not_equal(*as_categories(both).codes.reshape(2, -1))

    @cached_property
    def _headers(self) -> dict[str, str]:
        return {match_key(header): header for header in self.cells.columns}

    def lacks(self, names: Sequence[str], missing: Collection[str]) -> np.ndarray:
        """Mark the rows that have an empty cell in any of these columns."""
        return np.any([as_categories(self.cells[self.find(n)], missing).isna() for n in names], 0)


class Source(NamedTuple):
    """An open, unpacked file, and how to read it."""

    file: IO[bytes]
    path: Path
    format: str
    layout: Layout
    chunk_rows: int | None

    def table(self, header: Sequence[object], delimiter: str | None = None) -> Table:
        return Table.headed(header, self.path.name, delimiter, self.layout.decimal)


def typed(rows: Sequence[Any], columns: Sequence[str] | None = None) -> pd.DataFrame:
    """Turn rows of Python values into typed columns, with NaN for "" and None."""
    cells = pd.DataFrame(rows, columns=columns, dtype=object)
    cells = cells.mask(cells.isna() | (cells == ""))
    # Beside an empty cell, the account 1001 would otherwise become 1001.0.
    whole = [
        name
        for name, values in cells.items()
        if values.hasnans
        and pd.api.types.infer_dtype(values) == "integer"
        and values.dropna().abs().max() < 2**63
    ]
    return cells.astype(dict.fromkeys(whole, "Int64")).infer_objects()
