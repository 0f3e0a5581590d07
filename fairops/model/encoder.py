"""Raw columns to numbers and category codes, with statistics from training rows alone."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..values import places_among
from .columns import Column, select

MAX_CATEGORIES = 1000


@dataclass(frozen=True, eq=False)
class Encoded:
    """Rows whose features are the numbers, then one indicator for each category."""

    numbers: np.ndarray
    codes: np.ndarray
    """One column for each categorical input; −1 is a category that training never saw."""
    widths: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def indicators(self) -> sparse.csr_array:
        known = self.codes >= 0
        columns = (self.codes + np.cumsum([0, *self.widths])[:-1])[known]
        starts = np.append(0, np.cumsum(known.sum(1)))
        shape = (len(self), sum(self.widths))
        return sparse.csr_array((np.ones(len(columns)), columns, starts), shape=shape)

    def dense(self) -> np.ndarray:
        return np.hstack([self.numbers, self.indicators.toarray()])

    def times(self, kernel: np.ndarray) -> np.ndarray:
        """`dense() @ kernel`, without making the dense table."""
        count = self.numbers.shape[1]
        product = self.indicators @ kernel[count:]
        product += self.numbers @ kernel[:count]
        return product


@dataclass(frozen=True)
class NumberCoding:
    column: Column
    fill: float
    center: float
    spread: float

    @classmethod
    def fit(cls, column: Column, values: pd.Series) -> "NumberCoding":
        numbers = column.numbers(values)
        numbers = numbers[~np.isnan(numbers)]
        if not len(numbers):
            return cls(column, 0.0, 0.0, 1.0)
        center, spread = {
            "standard": (numbers.mean(), numbers.std()),
            "minmax": (numbers.min(), np.ptp(numbers)),
            "none": (0.0, 1.0),
        }[column.scale]
        # The deviation of a constant column can be rounding error rather than zero.
        spread = spread if np.ptp(numbers) else 1.0
        return cls(column, float(np.median(numbers)), float(center), float(spread))

    def encode(self, values: pd.Series) -> np.ndarray:
        numbers = self.column.numbers(values)
        return (np.where(np.isnan(numbers), self.fill, numbers) - self.center) / self.spread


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

    def encode(self, values: pd.Series) -> np.ndarray:
        cells = self.column.categories(values)
        other = len(self.levels) if self.pooled else -1
        places = places_among(self.levels, cells.categories.tolist())
        recode = [other if place < 0 else place for place in places]
        return np.array(recode, dtype=np.int32)[cells.codes]


@dataclass(frozen=True)
class Encoder:
    numbers: tuple[NumberCoding, ...]
    categories: tuple[CategoryCoding, ...]

    @classmethod
    def fit(cls, table: pd.DataFrame, columns: Sequence[Column], min_rows: int = 1) -> "Encoder":
        pairs = list(zip(columns, select(table, columns), strict=True))
        return cls(
            tuple(NumberCoding.fit(c, cells) for c, cells in pairs if not c.is_categorical),
            tuple(CategoryCoding.fit(c, cells, min_rows) for c, cells in pairs if c.is_categorical),
        )

    @property
    def columns(self) -> list[Column]:
        return [c.column for c in self.numbers] + [c.column for c in self.categories]

    @property
    def widths(self) -> tuple[int, ...]:
        return tuple(coding.width for coding in self.categories)

    def encode(self, table: pd.DataFrame) -> Encoded:
        cells = iter(select(table, self.columns))
        numbers = np.empty((len(table), len(self.numbers)))
        codes = np.empty((len(table), len(self.categories)), dtype=np.int32)
        for index, number in enumerate(self.numbers):
            numbers[:, index] = number.encode(next(cells))
        for index, category in enumerate(self.categories):
            codes[:, index] = category.encode(next(cells))
        return Encoded(numbers, codes, self.widths)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Encoder":
        return cls(
            tuple(
                NumberCoding(Column.from_json(c["column"]), c["fill"], c["center"], c["spread"])
                for c in data["numbers"]
            ),
            tuple(
                CategoryCoding(Column.from_json(c["column"]), tuple(c["levels"]), c["pooled"])
                for c in data["categories"]
            ),
        )
