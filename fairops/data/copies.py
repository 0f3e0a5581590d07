"""Rows that are copies of other rows."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairops.data.tally import ENOUGH_ROWS
from fairops.values import factorized

_MANY_COPIES = 0.05
_RARELY = 0.25  # Of how often random rows disagree. Titanic's look-alikes reach 0.35, COMPAS's 0.8.


class Copies(NamedTuple):
    codes: np.ndarray
    """A code from 0 for each row, which its copies share."""
    repeats: int
    """How many rows repeat an earlier one."""

    @property
    def may_be_people(self) -> bool:
        """Whether a few kinds of row recur so often that they may be different people's."""
        return bool((self.codes.max() + 1) ** 2 < 4 * len(self.codes))


def find_copies(table: pd.DataFrame, labels: np.ndarray) -> Copies | None:
    """Return which rows are alike, if many are copies of others.

    In a table of few or coarse columns, different people share all their cells too. Copies are
    more frequent than in shuffled columns, and unlike those people they agree in their label.
    """
    if len(labels) < ENOUGH_ROWS:
        return None
    columns = [v.to_numpy() if v.dtype == float else factorized(v)[0] for _, v in table.items()]
    alike, distinct = pd.factorize(_row_hashes(columns))
    if len(distinct) > (1 - _MANY_COPIES) * len(labels):
        return None
    exact = 2 * alike + labels
    size, agreeing = np.bincount(alike)[alike], np.bincount(exact)[exact]
    disagreement = np.mean((size - agreeing)[size > 1] / (size - 1)[size > 1])
    if disagreement >= _RARELY * 2 * labels.var():
        return None
    order = np.random.default_rng(0).permutation(len(labels))
    shuffled = _row_hashes(cells[np.roll(order, shift)] for shift, cells in enumerate(columns))
    if len(pd.unique(shuffled)) - len(distinct) < _MANY_COPIES * len(labels):
        return None
    return Copies(alike, len(labels) - int(np.count_nonzero(np.bincount(exact))))


def _row_hashes(columns: Iterable[np.ndarray]) -> np.ndarray:
    """Hash each row in place, which is several times as quick as pandas's own hashing."""
    hashes: Any = 0
    for cells in columns:
        # Adding zero makes −0.0 the same cell as 0.0.
        hashes ^= (cells + 0.0).view(np.uint64) if cells.dtype == float else cells.astype(np.uint64)
        hashes ^= hashes >> 32
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> 29
    return hashes
