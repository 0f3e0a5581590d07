"""What a stored model knows of its training rows, without holding any of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..values import as_floats
from .columns import Column, select
from .encoder import Encoder

_CODES = np.array([digit * (10**length // 9) for digit in (7, 8, 9) for length in range(3, 16)])
_CODE_FACTOR, _ABSURD_FACTOR = 10, 10_000


class Sizes(NamedTuple):
    """How large a column's numbers are, whatever their sign."""

    low: float
    high: float
    """A file whose numbers mostly lie outside `low` to `high` has them in another unit."""
    largest: float
    """The largest size that several people reach."""
    has_zeros: bool

    def are_codes(self, numbers: np.ndarray) -> np.ndarray:
        """Which cells are fillers such as 999999999, and no amounts."""
        sizes = abs(numbers)
        if not (beyond := sizes > _CODE_FACTOR * self.largest).any():
            return beyond
        # The last digit is free, as in 9998 for "refused" beside 9999 for "unknown".
        repeats = np.isin(np.floor(sizes / 10), _CODES // 10) & (np.floor(sizes) % 10 >= 7)
        return beyond & (repeats | (sizes > _ABSURD_FACTOR * self.largest))

    @property
    def code_edges(self) -> list[float]:
        """The sizes at which `are_codes` can change its answer."""
        tens = (_CODES // 10 * 10).tolist()
        fillers = [float(ten + last) for ten in tens for last in (7, 10)]
        return [_CODE_FACTOR * self.largest, _ABSURD_FACTOR * self.largest, *fillers]


@dataclass(frozen=True, eq=False)
class Summary:
    background: dict[str, list[Any]]
    """Made-up rows that are spread as the training rows were, by column. None is a gap."""
    sizes: dict[str, Sizes]
    """The sizes of each number column that had enough numbers other than 0."""
    empty_in: dict[str, tuple[str, list[int]]]
    """For an input that some segment always leaves empty, the column and its bins that tell so."""
    personal: list[str]
    """What else in the model gives people away, in words."""
    protected: Sequence[str] = ()
    """The model's columns that were protected ones."""

    def rows(self, columns: Sequence[Column]) -> pd.DataFrame:
        types = {column.name: float if column.kind == "number" else "str" for column in columns}
        return pd.DataFrame({n: pd.Series(self.background[n], dtype=t) for n, t in types.items()})

    def free_of_codes(self, encoder: Encoder) -> np.ndarray:
        """For each encoded number, a size up to which it cannot have been a code."""
        bounds = np.full(len(encoder.numbers), np.inf)
        for place, one in enumerate(encoder.numbers):
            if sizes := self.sizes.get(one.column.name):
                least = _CODE_FACTOR * sizes.largest
                ends = np.array([-least, least]).clip(*one.limits or (-np.inf, np.inf))
                bounds[place] = abs(one.scaled(ends)).min() / 2
        return bounds

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Summary":
        sizes = {name: Sizes(*own) for name, own in data["sizes"].items()}
        empty_in = {name: (other, bins) for name, (other, bins) in data["empty_in"].items()}
        return cls(data["background"], sizes, empty_in, data["personal"], data.get("protected", ()))


def code_cells(
    inputs: pd.DataFrame, columns: Sequence[Column], sizes: dict[str, Sizes]
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each header that has cells such as 999999999, with their mask. Read numbers first."""
    sized = [column for column in columns if column.name in sizes]
    for column, cells in zip(sized, select(inputs, sized), strict=True):
        if (codes := sizes[column.name].are_codes(as_floats(cells))).any():
            yield str(cells.name), codes


def emptied(inputs: pd.DataFrame, masks: dict[str, np.ndarray]) -> pd.DataFrame:
    if masks:
        inputs = inputs.copy(deep=False)
    for header, mask in masks.items():
        inputs[header] = inputs[header].mask(mask)
    return inputs
