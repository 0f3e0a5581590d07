"""A table's columns as numbers, each under the decimal mark that the table shows it to have."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from ..errors import InputError
from ..values import as_floats, cell_at, without_codes
from .columns import Column, select
from .numbers import Cells, Mark, read_columns, votes


@dataclass
class Marks:
    """What is known of the columns' decimal marks. The chunks of one file share it."""

    settled: dict[str, Mark] = field(default_factory=dict)
    """The marks that columns have proved, by column."""
    guessed: dict[str, tuple[Mark, str]] = field(default_factory=dict)
    """The marks that columns were given without proof, each with the doubt in words."""


@dataclass(frozen=True, eq=False)
class NumberReader:
    cells: pd.DataFrame
    delimiter: str | None = None
    decimal: Mark | None = None
    marks: Marks = field(default_factory=Marks)
    way_out: str = "Say which mark is the decimal one, with --decimal point or --decimal comma."

    def read(self, name: str, missing: Collection[str] = ()) -> pd.Series:
        """Return the column as floats, NaN where it is empty. Other text is refused."""
        numbers = self._or_refuse(name, *self.attempt(name, missing))
        return pd.Series(numbers, self.cells.index, name=name)

    def _or_refuse(self, name: str, numbers: np.ndarray, unread: np.ndarray) -> np.ndarray:
        if unread.any():
            first = int(unread.argmax())
            raise InputError(
                f"Column '{name}' holds numbers, but {cell_at(self.cells[name], first)}. "
                "Correct the cell or leave it empty."
            )
        return numbers

    def for_model(self, columns: Sequence[Column]) -> pd.DataFrame:
        """Return the cells, with a model's number columns read as they were in training."""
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
        if name not in self.marks.guessed:
            return
        mark, doubt = self.marks.guessed[name]
        settled, trained = self.marks.settled, "," if column.decimal_comma else "."
        usual = {trained, ","} if self.delimiter == ";" else {trained}
        proven = {settled[name]} if name in settled else set(settled.values())
        if mark not in (proven or usual):
            raise InputError(f"{doubt} {self.way_out}")

    def has_decimal_commas(self, names: Collection[str]) -> bool:
        """Whether any of these columns, which have been read, was read with a decimal comma."""
        marks = {name: mark for name, (mark, _) in self.marks.guessed.items()} | self.marks.settled
        return self.decimal == "," or any(marks.get(name) == "," for name in names)

    def attempt(self, name: str, missing: Collection[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return a column's numbers, and a mask of the cells that are neither finite nor empty."""
        values = self.cells[name]
        if pd.api.types.is_numeric_dtype(values):
            return _typed_numbers(values, missing)
        return self.attempt_texts(values, missing)

    def attempt_texts(
        self, values: pd.Series, missing: Collection[str]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Do as `attempt` for a column of text, which may be packed as categories."""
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
        if name not in self.marks.settled and (proven := sorted(votes(read), reverse=True)):
            # With both, the rarer spelling is the one to be reported.
            self.marks.settled[name] = min(proven, key=lambda mark: np.isnan(read[mark]).sum())
        if name in self.marks.settled:
            return self.marks.settled[name]
        doubtful = (read["."] != read[","]) & ~np.isnan(read["."])
        if not doubtful.any():
            return "."
        first = int(doubtful.argmax())
        doubt = (
            f"In column '{name}', {cell_at(values, int((codes == first).argmax()))}, "
            f"which could be {read['.'][first]:g} or {read[','][first]:g}."
        )
        only_points = not cells.has_comma[doubtful].any()
        guessed = self.marks.guessed
        earlier = guessed[name][0] if name in guessed and only_points else None
        mark = earlier or self._guess(only_points)
        if not mark or guessed.setdefault(name, (mark, doubt))[0] != mark:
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
