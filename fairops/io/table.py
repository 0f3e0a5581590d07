"""A table as it was read, which knows where each cell came from."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fairops.errors import unknown
from fairops.model.number_reader import Marks, NumberReader
from fairops.model.numbers import Mark
from fairops.values import as_categories, match_key


@dataclass(frozen=True, eq=False)
class Table:
    cells: pd.DataFrame
    """Untouched cells, all text if from a text file, indexed by row as a spreadsheet counts."""
    delimiter: str | None = None
    decimal: Mark | None = None
    """The decimal mark, if the user stated it."""
    marks: Marks = field(default_factory=Marks)

    @cached_property
    def numbers(self) -> NumberReader:
        return NumberReader(self.cells, self.delimiter, self.decimal, self.marks)

    def take(self, keep: np.ndarray) -> "Table":
        return self if keep.all() else replace(self, cells=self.cells[keep])

    def find(self, name: str) -> str:
        """The column of that name, whatever its spacing and letter case."""
        if match_key(name) not in self._headers:
            raise unknown("column", name, self.cells.columns)
        return self._headers[match_key(name)]

    @cached_property
    def _headers(self) -> dict[str, str]:
        return {match_key(header): header for header in self.cells.columns}

    def lacks(self, names: Sequence[str], missing: Collection[str]) -> np.ndarray:
        """Which rows have an empty cell in any of these columns."""
        return np.any([as_categories(self.cells[self.find(n)], missing).isna() for n in names], 0)
