"""A table as it was read, which knows where each cell came from.

Saved models carry a copy of this file, so its imports are relative.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..errors import InputError, unknown
from ..limits import MAX_COLUMNS
from ..model.columns import Column, select
from ..model.numbers import Cells, Mark, read_columns, votes
from ..values import as_floats, match_key, tidy, without_codes


def cell_at(values: pd.Series, position: int) -> str:
    """Such as "row 7 is 'x'"; the index holds row numbers, or pairs of a file and a row."""
    return f"{row_at(values, position)} is '{str(values.iloc[position])[:60]}'"


def row_at(values: pd.Series | pd.DataFrame, position: int) -> str:
    row = values.index[position]
    return f"row {row[1]} of {row[0]}" if isinstance(row, tuple) else f"row {row}"


def column_names(header: Sequence[object], source: str) -> list[str]:
    if len(header) > MAX_COLUMNS:
        raise InputError(
            f"{source} has {len(header):,} columns; the limit is {MAX_COLUMNS:,}. Remove some."
        )
    names = [tidy(name) or f"column {place}" for place, name in enumerate(header, 1)]
    first: dict[str, int] = {}
    for place, name in enumerate(names, 1):
        if first.setdefault(match_key(name), place) != place:
            raise InputError(
                f"{source} has two columns named '{name}' (columns {first[match_key(name)]} and "
                f"{place}). Rename one, or add a header row if there is none."
            )
    return names


@dataclass(frozen=True, eq=False)
class Table:
    cells: pd.DataFrame
    """Untouched cells, all text if from a text file, indexed by row as a spreadsheet counts."""
    delimiter: str | None = None
    decimal: Mark | None = None
    """The decimal mark, if the user stated it."""
    settled: dict[str, Mark] = field(default_factory=dict)
    """The marks that columns have proved. The chunks of one file share them."""
    guessed: dict[str, tuple[Mark, str]] = field(default_factory=dict)
    """The marks that columns were given without proof, each with the doubt in words."""
    way_out: str = "Say which mark is the decimal one, with --decimal point or --decimal comma."

    @classmethod
    def of(cls, frame: pd.DataFrame, decimal: Mark | None = None) -> "Table":
        cells = frame.set_axis(column_names(list(frame.columns), "The table"), axis="columns")
        return cls(cells.set_axis(pd.RangeIndex(1, len(frame) + 1)), decimal=decimal)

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

    def numbers(self, name: str, missing: Collection[str] = ()) -> pd.Series:
        """The column as floats, NaN where it is empty. Other text is refused."""
        numbers = self._or_refuse(name, *self.try_numbers(name, missing))
        return pd.Series(numbers, self.cells.index, name=name)

    def _or_refuse(self, name: str, numbers: np.ndarray, unread: np.ndarray) -> np.ndarray:
        if unread.any():
            first = int(unread.argmax())
            raise InputError(
                f"Column '{name}' holds numbers, but {cell_at(self.cells[name], first)}. "
                "Correct the cell or leave it empty."
            )
        return numbers

    def with_numbers(self, columns: Sequence[Column]) -> pd.DataFrame:
        """The cells, with a model's number columns read as they were in training."""
        pairs = zip(columns, select(self.cells, columns), strict=True)
        numeric = [(column, values) for column, values in pairs if column.kind == "number"]
        read, texts = {}, defaultdict(list)
        for column, values in numeric:
            if pd.api.types.is_numeric_dtype(values):  # Its type tells the model its precision.
                self._or_refuse(str(values.name), *_typed_numbers(values, ()))
            elif pd.api.types.infer_dtype(values) == "boolean":
                read[values.name] = as_floats(values)
            else:
                texts[column.missing].append(values)
        for missing, alike in texts.items():
            for values, tried in zip(alike, self._parse(alike, missing), strict=True):
                read[values.name] = self._or_refuse(str(values.name), *tried)
        for column, values in numeric:
            self._check_guess(str(values.name), column)
        parts = [self.cells.drop(columns=list(read)), pd.DataFrame(read, self.cells.index)]
        return pd.concat(parts, axis=1)[self.cells.columns]

    def _check_guess(self, name: str, column: Column) -> None:
        """A guess must agree with the model's own columns so far, or else with its training."""
        if name not in self.guessed:
            return
        mark, doubt = self.guessed[name]
        trained = "," if column.decimal_comma else "."
        usual = {trained, ","} if self.delimiter == ";" else {trained}
        proven = {self.settled[name]} if name in self.settled else set(self.settled.values())
        if mark not in (proven or usual):
            raise InputError(f"{doubt} {self.way_out}")

    def has_decimal_commas(self, names: Collection[str]) -> bool:
        """Whether any of these columns, which have been read, was read with a decimal comma."""
        marks = {name: mark for name, (mark, _) in self.guessed.items()} | self.settled
        return self.decimal == "," or any(marks.get(name) == "," for name in names)

    def try_numbers(self, name: str, missing: Collection[str]) -> tuple[np.ndarray, np.ndarray]:
        """The numbers, and a mask of the cells that are neither finite numbers nor empty."""
        values = self.cells[name]
        if pd.api.types.is_numeric_dtype(values):
            return _typed_numbers(values, missing)
        return next(self._parse([values], missing))

    def _parse(
        self, columns: Sequence[pd.Series], missing: Collection[str]
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for values, cells in zip(columns, read_columns(columns, missing), strict=True):
            numbers = cells.read[self._mark(values, cells)]
            unread = np.append(~np.isfinite(numbers) & ~cells.empty, False)
            yield (
                np.append(without_codes(numbers, missing), np.nan)[cells.codes],
                unread[cells.codes],
            )

    def _mark(self, values: pd.Series, cells: Cells) -> Mark:
        """The column's decimal mark: as stated, as it proves, as other columns prove, or usual."""
        if self.decimal:
            return self.decimal
        name, read, codes = str(values.name), cells.read, cells.codes
        if name not in self.settled and (proven := sorted(votes(read), reverse=True)):
            # With both, the rarer spelling is the one to be reported.
            self.settled[name] = min(proven, key=lambda mark: np.isnan(read[mark]).sum())
        if name in self.settled:
            return self.settled[name]
        doubtful = (read["."] != read[","]) & ~np.isnan(read["."])
        if not doubtful.any():
            return "."
        first = int(doubtful.argmax())
        doubt = (
            f"In column '{name}', {cell_at(values, int((codes == first).argmax()))}, "
            f"which could be {read['.'][first]:g} or {read[','][first]:g}."
        )
        only_points = not cells.has_comma[doubtful].any()
        earlier = self.guessed[name][0] if name in self.guessed and only_points else None
        mark = earlier or self._guess(only_points)
        if not mark or self.guessed.setdefault(name, (mark, doubt))[0] != mark:
            raise InputError(f"{doubt} {self.way_out}")
        return mark

    def _guess(self, only_points: bool) -> Mark | None:
        if self._proven_marks == {","}:
            # Between commas, one column of lists such as "1,2" must not turn 1.234 into 1234.
            if not (self.delimiter == "," and only_points):
                return ","
        elif (
            self._proven_marks == {"."}
            or self.delimiter == ","
            or (self.delimiter != ";" and only_points)
        ):
            return "."
        return None

    @cached_property
    def _proven_marks(self) -> set[Mark]:
        marks: set[Mark] = set()
        head = self.cells.head(10_000)
        texts = [values for _, values in head.items() if not pd.api.types.is_numeric_dtype(values)]
        for cells in read_columns(texts, ()):
            readable = ~np.isnan(cells.read["."]) | ~np.isnan(cells.read[","])
            # All that is not text counts as one unreadable cell.
            others = (cells.codes < 0).any() or not cells.is_text.all()
            if 2 * readable[cells.is_text].sum() >= cells.is_text.sum() + others:
                marks |= votes(cells.read)
        return marks


def _typed_numbers(values: pd.Series, missing: Collection[str]) -> tuple[np.ndarray, np.ndarray]:
    numbers = as_floats(values)
    return without_codes(numbers, missing), np.isinf(numbers)
