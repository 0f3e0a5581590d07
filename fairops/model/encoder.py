"""Raw columns to numbers and category codes, with statistics from training rows alone."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse

from ..values import as_written, is_plain, places_among, widened
from .columns import MISSING, Column, select

MAX_CATEGORIES = 1000
"""Categories that a model keeps of one column; it pools the rest."""
OUTLIER_GAP = 100
_FEWEST_INLIERS = 10
_FEW_ROWS, _UNLISTED = 1000, -2
_KEYS = {str, int, float, type(None)}


@dataclass(frozen=True, eq=False)
class Encoded:
    """Rows whose features are the numbers, then indicators of their gaps and of the categories."""

    numbers: np.ndarray
    """A gap is NaN in the columns of `fills`, and the training median in the others."""
    codes: np.ndarray
    """One column for each categorical input; −1 is a category that training never saw."""
    widths: tuple[int, ...]
    source: "tuple[Encoder, pd.DataFrame] | None" = None
    """The encoder and raw rows, for a user's classifier that reads named columns or groups."""
    fills: dict[int, float] = field(default_factory=dict)
    """The places of the numbers whose gaps are learned, each with its scaled training median."""

    @cached_property
    def filled(self) -> np.ndarray:
        """The numbers with no NaN, then an indicator of the gaps for each column of `fills`."""
        if not self.fills:
            return self.numbers
        places = list(self.fills)
        gaps = np.isnan(self.numbers[:, places])
        filled = np.hstack([self.numbers, gaps])
        filled[:, places] = np.where(gaps, list(self.fills.values()), filled[:, places])
        return filled

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def indicators(self) -> sparse.csr_array:
        known = self.codes >= 0
        columns = (self.codes + np.cumsum([0, *self.widths])[:-1])[known]
        starts = np.append(0, np.cumsum(known.sum(1)))
        shape = (len(self), sum(self.widths))
        return sparse.csr_array((np.ones(len(columns)), columns, starts), shape=shape)

    def dense(self, keep_gaps: bool = False) -> np.ndarray:
        """Return the features as a matrix. With `keep_gaps`, a gap is NaN with no indicator."""
        return np.hstack([self.numbers if keep_gaps else self.filled, self.indicators.toarray()])

    def times(self, kernel: np.ndarray) -> np.ndarray:
        """`dense() @ kernel`, without making the dense table."""
        count = self.filled.shape[1]
        product = self.indicators @ kernel[count:]
        product += self.filled @ kernel[:count]
        return product


def outlier_limits(numbers: np.ndarray) -> tuple[float, float] | None:
    """Bounds that cut off cells such as 999999999, if there are any; beside them the rest of the
    column would scale to nothing.

    They lie beyond a hundredfold gap in the distances from the median. Cells at the median do not
    count, so that a column of mostly zeros keeps its amounts.
    """
    numbers = numbers[~np.isnan(numbers)]
    median = float(np.median(numbers)) if len(numbers) else 0.0
    distances = np.sort(abs(numbers[numbers != median] - median))
    outer = distances[max(len(distances) // 2, _FEWEST_INLIERS - 1) :]
    gaps = np.flatnonzero(outer[1:] / OUTLIER_GAP > outer[:-1])
    if not len(gaps):
        return None
    reach = 2 * float(outer[gaps[0]])
    return median - reach, median + reach


def _precision(numbers: np.ndarray) -> Literal["single", "double"] | None:
    """Whether the numbers were stored as float32; None if either type would give them."""
    with np.errstate(over="ignore"):
        single = numbers.astype(np.float32)
    if (single != numbers).any():
        return "double"
    fractions = single[single % 1 != 0][:100]
    return "single" if (as_written(fractions) != fractions).any() else None


@dataclass(frozen=True)
class NumberCoding:
    column: Column
    fill: float
    center: float
    spread: float
    limits: tuple[float, float] | None = None
    """What numbers are clipped to, where training held outliers."""
    precision: Literal["single", "double"] | None = None
    """The precision of training. Numbers are brought to it, or 0.3 could cross a cut at 0.3."""
    learns_gaps: bool = False
    """Whether training held enough gaps to learn from. If not, a gap counts as `fill`."""

    @classmethod
    def fit(cls, column: Column, values: pd.Series, min_rows: int = 1) -> "NumberCoding":
        numbers = column.numbers(values)
        numbers = numbers[~np.isnan(numbers)]
        if not len(numbers):
            # No weight is trained for this column, so later numbers in it must not count.
            return cls(column, 0.0, 0.0, 1.0, limits=(0.0, 0.0))
        limits = outlier_limits(numbers)
        kept = numbers.clip(*limits) if limits else numbers
        center, spread = {
            "standard": (kept.mean(), kept.std()),
            "minmax": (kept.min(), np.ptp(kept)),
            "none": (0.0, 1.0),
        }[column.scale]
        # The deviation of a constant column can be rounding error rather than zero.
        spread = spread if np.ptp(kept) else 1.0
        fill, precision = float(np.median(kept)), _precision(numbers[numbers == kept])
        learns_gaps = len(values) - len(numbers) >= min_rows
        return cls(column, fill, float(center), float(spread), limits, precision, learns_gaps)

    @property
    def gap(self) -> float:
        return np.nan if self.learns_gaps else self.fill

    @property
    def is_plain(self) -> bool:
        """Whether `read` leaves finite doubles and integers as they are."""
        column = self.column
        return not (column.missing or column.floor or self.limits or self.precision == "single")

    def read(self, values: pd.Series) -> np.ndarray:
        numbers = self.column.numbers(widened(values) if self.precision == "double" else values)
        if self.limits:
            numbers = numbers.clip(*self.limits)
        if self.precision == "single":
            numbers = numbers.astype(np.float32).astype(float)
        return numbers

    def encode(self, values: pd.Series) -> np.ndarray:
        numbers = self.read(values)
        return self.scaled(np.where(np.isnan(numbers), self.gap, numbers))

    def scaled(self, numbers: Any) -> Any:
        return (numbers - self.center) / self.spread

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "NumberCoding":
        limits = data.get("limits") and tuple(data["limits"])
        typed: dict[str, Any] = {"column": Column.from_json(data["column"]), "limits": limits}
        return cls(**(data | typed))


@dataclass(frozen=True)
class CategoryCoding:
    column: Column
    levels: tuple[str, ...]
    pooled: bool
    """Whether a last code stands for the rare categories, and so for unseen ones."""

    @classmethod
    def fit(cls, column: Column, values: pd.Series, min_rows: int) -> "CategoryCoding":
        cells = column.categories(values)
        counts = np.bincount(cells.codes, minlength=len(cells.categories))
        commonest = np.argsort(-counts, kind="stable")[:MAX_CATEGORIES]
        kept = np.sort(commonest[counts[commonest] >= min_rows])
        return cls(column, tuple(cells.categories[kept]), bool(len(kept) < (counts > 0).sum()))

    @property
    def width(self) -> int:
        return len(self.levels) + self.pooled

    @property
    def names(self) -> list[str]:
        rest = "(other)"
        while rest in self.levels:
            rest = f"({rest})"
        return [*self.levels, *[rest] * self.pooled]

    def encode(self, values: pd.Series) -> np.ndarray:
        if self.column.edges:
            return self._bucket_codes[self.column.buckets(values)]
        # Cells are mostly spelled as in training, and pandas takes far longer than a dictionary.
        cells = values.array
        if isinstance(cells, pd.Categorical) and len(cells.categories) < len(cells) + _FEW_ROWS:
            codes = self._look_up([*cells.categories.tolist(), None])[cells.codes]
        elif len(cells) <= _FEW_ROWS:
            codes = self._look_up(values.tolist())
        else:
            return self._read(values)
        return self._read(values) if (codes == _UNLISTED).any() else codes

    def _read(self, values: pd.Series) -> np.ndarray:
        cells = self.column.categories(values)
        return self._codes_of(cells.categories.tolist())[cells.codes]

    def _codes_of(self, names: Sequence[str]) -> np.ndarray:
        other = len(self.levels) if self.pooled else -1
        places = places_among(self.levels, names)
        return np.array([other if place < 0 else place for place in places], dtype=np.int32)

    @cached_property
    def _bucket_codes(self) -> np.ndarray:
        return self._codes_of([*self.column.bucket_names, MISSING])

    @cached_property
    def _listed(self) -> dict[Any, int]:
        """The codes that `_read` gives to a gap, and to the usual spellings of known cells."""
        texts = [*self.levels, *dict(self.column.rename), *self.column.missing]
        wholes = [int(text) for text in texts if text.isdecimal() and len(text) < 16]
        cells = [None, np.nan, "", *texts, *wholes]
        return dict(zip(cells, self._read(pd.Series(cells, dtype=object)).tolist(), strict=True))

    def _look_up(self, cells: list[Any]) -> np.ndarray:
        find = self._listed.get  # It would take True for 1, and refuse a list.
        codes = [find(cell, _UNLISTED) if type(cell) in _KEYS else _UNLISTED for cell in cells]
        return np.array(codes, dtype=np.int32)


@dataclass(frozen=True)
class Encoder:
    numbers: tuple[NumberCoding, ...]
    categories: tuple[CategoryCoding, ...]

    @classmethod
    def fit(cls, table: pd.DataFrame, columns: Sequence[Column], min_rows: int = 1) -> "Encoder":
        pairs = list(zip(columns, select(table, columns), strict=True))
        return cls(
            tuple(NumberCoding.fit(c, own, min_rows) for c, own in pairs if not c.is_categorical),
            tuple(CategoryCoding.fit(c, own, min_rows) for c, own in pairs if c.is_categorical),
        )

    @property
    def columns(self) -> list[Column]:
        return [c.column for c in self.numbers] + [c.column for c in self.categories]

    @cached_property
    def widths(self) -> tuple[int, ...]:
        return tuple(coding.width for coding in self.categories)

    @cached_property
    def fills(self) -> dict[int, float]:
        return {place: c.scaled(c.fill) for place, c in enumerate(self.numbers) if c.learns_gaps}

    def encode(self, table: pd.DataFrame) -> Encoded:
        numbers = np.empty((len(table), len(self.numbers)))
        codes = np.empty((len(table), len(self.categories)), dtype=np.int32)
        done = self._encode_plain(table, numbers) if len(table) <= _FEW_ROWS else ()
        rest = {index: one for index, one in enumerate(self.numbers) if index not in done}
        columns = [c.column for c in rest.values()] + [c.column for c in self.categories]
        cells = iter(select(table, columns))
        for index, number in rest.items():
            numbers[:, index] = number.encode(next(cells))
        for index, category in enumerate(self.categories):
            codes[:, index] = category.encode(next(cells))
        return Encoded(numbers, codes, self.widths, (self, table), self.fills)

    @cached_property
    def _plain(self) -> tuple[dict[str, int], np.ndarray]:
        """The places of the numbers that need no reading, by name, and for every number its
        encoded gap, center and spread."""
        places = {c.column.name: place for place, c in enumerate(self.numbers) if c.is_plain}
        parts = [(c.scaled(c.gap), c.center, c.spread) for c in self.numbers]
        return places, np.reshape(parts, (-1, 3)).T

    def _encode_plain(self, table: pd.DataFrame, numbers: np.ndarray) -> Collection[int]:
        """Fill in the numbers that need no reading, and return their places. They are encoded
        together, since on few rows each column's calls would cost more than all the cells."""
        plain, parts = self._plain
        typed = enumerate(zip(table.columns.tolist(), table.dtypes.tolist(), strict=True))
        found = {plain[name]: k for k, (name, kind) in typed if name in plain and is_plain(kind)}
        cells = table.take(list(found.values()), axis=1).to_numpy(dtype=float)
        if np.isinf(cells).any():
            return ()
        gaps, centers, spreads = parts[:, (places := list(found))]
        numbers[:, places] = np.where(np.isnan(cells), gaps, (cells - centers) / spreads)
        return found

    def named(self, table: pd.DataFrame, codes: np.ndarray) -> pd.DataFrame:
        """Return the numbers unscaled and with their gaps, and the categories as in training."""
        cells = select(table, [coding.column for coding in self.numbers])
        columns: dict[str, Any] = {
            coding.column.name: coding.read(own)
            for coding, own in zip(self.numbers, cells, strict=True)
        }
        for category, own in zip(self.categories, codes.T, strict=True):
            columns[category.column.name] = pd.Categorical.from_codes(own, category.names)
        return pd.DataFrame(columns)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Encoder":
        return cls(
            tuple(map(NumberCoding.from_json, data["numbers"])),
            tuple(
                CategoryCoding(Column.from_json(c["column"]), tuple(c["levels"]), c["pooled"])
                for c in data["categories"]
            ),
        )
