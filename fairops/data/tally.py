"""How a column's values go with the label."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fairops.metrics import auc
from fairops.values import factorized

ENOUGH_ROWS = 20  # In fewer, any column may be unique or match the label by chance.
_DATE = r"\d{4}-\d\d-\d\d.*|\d\d?[./-]\d\d?[./-]\d{4}.*"


class Tally(NamedTuple):
    """A column's distinct values, with the rows and the positive rows of each, and last of gaps."""

    values: pd.Index
    rows: np.ndarray
    positives: np.ndarray

    @classmethod
    def of(cls, cells: pd.Series, labels: np.ndarray) -> "Tally":
        if cells.dtype == float:  # Sorting is quicker than hashing. NaN sorts last.
            numbers = np.append(cells, np.nan)
            values, rows = np.unique(numbers, return_counts=True)
            rows[-1] -= 1
            up_to = np.searchsorted(np.sort(numbers[:-1][labels == 1]), values, "right")
            return cls(pd.Index(values[:-1]), rows, np.diff(up_to, prepend=0))
        codes, values = factorized(cells)
        counts = np.bincount(2 * (codes + 1) + labels, minlength=2 * len(values) + 2)
        counts = np.roll(counts.reshape(-1, 2), -1, axis=0)
        return cls(values, counts.sum(1), counts[:, 1])

    @property
    def share_distinct(self) -> float:
        return len(self.values) / max(int(self.rows[:-1].sum()), 1)

    def separation(self, is_number: bool) -> float:
        """Return the AUC with which the column alone predicts the label."""
        rows, positives = self.rows, self.positives
        sides, counts = np.repeat([1, 0], len(rows)), np.append(positives, rows - positives)
        if is_number and len(self.values) > ENOUGH_ROWS:
            numbers = np.tile(np.append(self.values, -np.inf), 2)
            own = counts > 0
            return float(0.5 + abs(auc(sides[own], numbers[own], counts[own]) - 0.5))
        # Each row is scored by the others of its category, or rare ones would predict themselves.
        others = np.append(positives - 1, positives) + positives.sum() / rows.sum()
        return float(auc(sides, others / np.tile(np.maximum(rows, 1), 2), counts))

    @property
    def holds_dates(self) -> bool:
        is_text = self.values.dtype != float
        return is_text and bool(self.values.astype("str").str.fullmatch(_DATE).all())

    @property
    def counts_up(self) -> bool:
        """Whether the values are whole numbers that leave hardly a gap."""
        if self.values.dtype != float or not len(self.values) or (self.values % 1 != 0).any():
            return False
        return bool(np.ptp(self.values) < 1.1 * len(self.values))
