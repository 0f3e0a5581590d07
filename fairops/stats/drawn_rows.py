"""A bootstrap's weights for some rows, which are summed without being copied."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

_BLOCK = 256  # rows, so that their weights stay in the processor's cache


@dataclass(frozen=True, eq=False)
class DrawnRows:
    """Stands for `shared[rows] * factors`, indexed [row, draw], in selections, products and sums.

    Copying each fold's, group's and label's weights would take longer than all the products.
    """

    shared: np.ndarray
    rows: np.ndarray
    factors: np.ndarray
    """Indexed [row, 1]."""

    __array_ufunc__ = None  # NumPy then leaves `values @ self` to `__rmatmul__`.

    @classmethod
    def of(cls, shared: np.ndarray) -> "DrawnRows":
        return cls(shared, np.arange(len(shared)), np.ones((len(shared), 1), np.float32))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.shared.shape[1]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: np.ndarray) -> "DrawnRows":
        return DrawnRows(self.shared, self.rows[rows], self.factors[rows])

    def __mul__(self, factors: np.ndarray) -> "DrawnRows":
        return DrawnRows(self.shared, self.rows, self.factors * factors)

    def __rmatmul__(self, values: np.ndarray) -> np.ndarray:
        # A last row of ones gives the sum of the weights too, which is nearly always wanted next.
        terms = np.vstack([values, np.ones(len(self), np.float32)]) * self.factors.T
        sums = np.zeros((len(terms), self.shape[1]))
        for start in range(0, len(self), _BLOCK):
            block = slice(start, start + _BLOCK)
            sums += terms[:, block] @ self.shared[self.rows[block]]
        vars(self)["_total"] = sums[-1]
        return sums[:-1].reshape(*values.shape[:-1], self.shape[1])

    @cached_property
    def _total(self) -> np.ndarray:
        return np.ones(len(self), np.float32) @ self

    def sum(self, axis: int) -> np.ndarray:
        assert axis == 0
        return self._total
