"""A table as it was read, which knows where each cell came from.

Saved models carry a copy of this file, so its imports are relative.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..errors import InputError, unknown
from ..model.columns import Column, select
from ..values import match_key, tidy, without_codes
from .limits import MAX_COLUMNS
from .numbers import NOT_A_NUMBER, Mark, readings, votes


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
        numbers, unread = self.try_numbers(name, missing)
        if unread.any():
            first = int(unread.argmax())
            raise InputError(
                f"Column '{name}' holds numbers, but {cell_at(self.cells[name], first)}. "
                "Correct the cell or leave it empty."
            )
        return pd.Series(numbers, self.cells.index, name=name)

    def with_numbers(self, columns: Sequence[Column]) -> pd.DataFrame:
        """The cells, with a model's number columns read as they were in training."""
        cells = self.cells.copy(deep=False)
        pairs = zip(columns, select(self.cells, columns), strict=True)
        numeric = {str(values.name): column for column, values in pairs if column.kind == "number"}
        for name, column in numeric.items():
            if pd.api.types.infer_dtype(cells[name]) == "boolean":
                cells[name] = cells[name].to_numpy(dtype=float, na_value=np.nan)
            else:
                cells[name] = self.numbers(name, column.missing)
        for name, column in numeric.items():
            self._check_guess(name, column)
        return cells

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
            numbers = values.to_numpy(dtype=float, na_value=np.nan)
            return without_codes(numbers, missing), np.isinf(numbers)
        codes, distinct = pd.factorize(values)
        texts = pd.Series(distinct).astype("str").str.strip()
        empty = texts.str.lower().isin([text.lower() for text in ("", *NOT_A_NUMBER, *missing)])
        read = readings(texts.mask(empty, ""))
        if distinct.dtype == object:
            # A spreadsheet's true numbers, among its text, have no decimal mark to guess.
            typed = np.array([not isinstance(value, str) for value in distinct], dtype=bool)
            read[","] = np.where(typed, read["."], read[","])
        numbers = read[self._mark(name, read, codes, texts)]
        unread = ~np.isfinite(numbers) & ~empty.to_numpy()
        return np.append(without_codes(numbers, missing), np.nan)[codes], np.append(unread, False)[
            codes
        ]

    def _mark(
        self, name: str, read: dict[Mark, np.ndarray], codes: np.ndarray, texts: pd.Series
    ) -> Mark:
        """The column's decimal mark: as stated, as it proves, as other columns prove, or usual."""
        if self.decimal:
            return self.decimal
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
            f"In column '{name}', {cell_at(self.cells[name], int((codes == first).argmax()))}, "
            f"which could be {read['.'][first]:g} or {read[','][first]:g}."
        )
        only_points = not texts[doubtful].str.contains(",").any()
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
        for _, values in self.cells.items():
            distinct = pd.Series(values.head(10_000).astype(object).map(_if_text).unique())
            read = readings(distinct.astype("str"))
            if np.mean(~np.isnan(read["."]) | ~np.isnan(read[","])) >= 0.5:
                marks |= votes(read)
        return marks


def _if_text(value: object) -> str:
    return value if isinstance(value, str) else ""
