"""Least squares on groups and controls, where a control may have thousands of categories.

The control with the most categories is absorbed: every other column is taken as a deviation from
its mean in the row's category (Frisch and Waugh, 1933). The others stay sparse.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg, sparse

# A column is redundant if the earlier ones leave less than this share of its variation.
_REDUNDANT = 1e-9
_CELLS_AT_ONCE = 2**20


class Term(NamedTuple):
    """A control: floats, or the codes of its categories."""

    name: str
    values: np.ndarray

    @property
    def is_number(self) -> bool:
        return self.values.dtype.kind == "f"

    def take(self, rows: np.ndarray) -> "Term":
        return Term(self.name, self.values[rows])


def renumbered(codes: np.ndarray) -> np.ndarray:
    """Number the categories that occur from 0, in their order."""
    return ((np.bincount(codes) > 0).cumsum(dtype=np.int32) - 1)[codes]


@dataclass(frozen=True, eq=False)
class Design:
    """The columns of a fit: the controls in their order, and then one for each group."""

    columns: sparse.csr_array
    spans: dict[str, slice]
    """The columns of each control but the absorbed one."""
    absorbed: str | None
    strata: np.ndarray
    """Each row's category of the absorbed control; all 0, an intercept, if there is none."""
    first_group: int
    """The column of group 0. The reference's column is empty."""
    penalty: np.ndarray | None = None
    """What each unit of weight adds to the groups' block of the normal equations."""

    @classmethod
    def of(cls, terms: Sequence[Term], codes: np.ndarray, groups: int, reference: int) -> Self:
        terms = [one if one.is_number else Term(one.name, renumbered(one.values)) for one in terms]
        coded = [one for one in terms if not one.is_number]
        widest = max(coded, key=lambda one: one.values.max(), default=None)
        others = [one for one in terms if one is not widest]
        shape = len(codes), len(others) + 1
        cells, places = np.ones(shape), np.empty(shape, np.int32)
        spans, start = {}, 0
        for at, (name, values) in enumerate(others):
            if others[at].is_number:
                width, centred = 1, values - values.mean()
                cells[:, at] = centred / centred.std() if np.ptp(values) else 0
                places[:, at] = start
            else:
                width, places[:, at] = int(values.max()) + 1, start + values
            spans[name], start = slice(start, start + width), start + width
        cells[:, -1], places[:, -1] = codes != reference, start + codes
        starts = np.arange(0, cells.size + 1, shape[1])
        columns = sparse.csr_array(
            (cells.ravel(), places.ravel(), starts), (shape[0], start + groups)
        )
        strata = np.zeros(len(codes), np.int32) if widest is None else widest.values
        return cls(columns, spans, widest and widest.name, strata, start)

    @cached_property
    def blocks(self) -> list[tuple[slice, sparse.csr_array]]:
        """The rows in blocks that are small enough to be held as dense arrays."""
        rows, width = self.columns.shape
        step = max(_CELLS_AT_ONCE // width, 1024)
        return [
            (at := slice(start, start + step), self.columns[at]) for start in range(0, rows, step)
        ]

    def weighted(self, weights: np.ndarray, prior: np.ndarray | None = None) -> "Solver":
        """Prepare least squares under these weights. `prior` adds to the groups' diagonal."""
        rows, width = self.columns.shape
        sizes = np.maximum(np.bincount(self.strata, weights), np.finfo(float).tiny)
        spread = sparse.csc_array((weights, self.strata, np.arange(rows + 1)), (len(sizes), rows))
        sums = (spread.tocsr() @ self.columns).toarray()
        gram = np.zeros((width, width))
        # Where a row fills much of its width, dense products are several times as quick.
        is_dense = width**2 < 50 * (len(self.spans) + 1) ** 2
        for at, block in self.blocks:
            if is_dense and weights[at].min() < 0:
                gram += (dense := block.toarray()).T @ (dense * weights[at, None])
            elif is_dense:
                scaled = block.toarray() * np.sqrt(weights[at, None])
                gram += scaled.T @ scaled
            else:
                gram += (block.T @ (block * weights[at, None])).toarray()
        if prior is not None:
            own = np.arange(self.first_group, width)
            gram[own, own] += prior
        if self.penalty is not None:
            gram[self.first_group :, self.first_group :] += self.penalty * weights.sum()
        means = sums / sizes[:, None]
        within = gram - sums.T @ means
        return Solver(self, weights, sizes, means, within, _independent(within, gram.diagonal()))


def _independent(gram: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Mark the columns that are no mix of earlier ones, by a Cholesky factor that skips those."""
    factor, kept = np.zeros_like(gram), np.zeros(len(gram), bool)
    for at in range(len(gram)):
        left = gram[at:, at] - factor[at:, :at] @ factor[at, :at]
        if left[0] > _REDUNDANT * abs(scale[at]):
            factor[at:, at], kept[at] = left / left[0] ** 0.5, True
    return kept


class Solution(NamedTuple):
    coefficients: np.ndarray
    intercepts: np.ndarray
    """One for each category of the absorbed control."""

    def fitted(self, design: Design) -> np.ndarray:
        return design.columns @ self.coefficients + self.intercepts[design.strata]

    def parts(self, design: Design) -> dict[str, np.ndarray]:
        """Return what each control adds to each row's fitted value."""
        found = {design.absorbed: self.intercepts[design.strata]} if design.absorbed else {}
        for name, span in design.spans.items():
            own = np.zeros_like(self.coefficients)
            own[span] = self.coefficients[span]
            found[name] = design.columns @ own
        return found


@dataclass(frozen=True, eq=False)
class Solver:
    """A design under one set of weights. A redundant column gets the coefficient 0."""

    design: Design
    weights: np.ndarray
    sizes: np.ndarray
    means: np.ndarray
    """The columns' means, indexed [category of the absorbed control, column]."""
    within: np.ndarray
    kept: np.ndarray

    @cached_property
    def inverse(self) -> np.ndarray:
        inverse, both = np.zeros_like(self.within), np.ix_(self.kept, self.kept)
        if self.kept.any():
            scale = np.outer(*[self.within.diagonal()[self.kept] ** -0.5] * 2)
            inverse[both] = linalg.pinvh(self.within[both] * scale, rtol=1e-14) * scale
        return inverse

    @property
    def rank(self) -> int:
        return len(self.sizes) + int(self.kept.sum())

    @property
    def compared(self) -> np.ndarray:
        """Mark the groups whose distance from the reference the controls leave measurable."""
        mixes = self.inverse @ self.within[:, ~self.kept]
        return (self.kept & (abs(mixes) < 1e-6).all(1))[self.design.first_group :]

    def solve(self, pulls: np.ndarray, on_groups: np.ndarray | float = 0.0) -> Solution:
        """Solve the normal equations, in which `pulls` are the rows' weights times their values."""
        design = self.design
        by_stratum = np.bincount(design.strata, pulls)
        right = pulls @ design.columns - by_stratum @ self.means
        right[design.first_group :] += on_groups
        coefficients = self.inverse @ right
        return Solution(coefficients, by_stratum / self.sizes - self.means @ coefficients)

    def influence(self, group: int) -> np.ndarray:
        """Return by how much each row's weighted value moves one group's coefficient."""
        column = self.inverse[self.design.first_group + group]
        return Solution(column, -self.means @ column).fitted(self.design)

    def leverages(self) -> np.ndarray:
        """Return the diagonal of the hat matrix, without ever holding the design dense."""
        strata, shifted = self.design.strata, self.means @ self.inverse
        found = (1 / self.sizes + (shifted * self.means).sum(1))[strata]
        for at, block in self.design.blocks:
            found[at] += (block * (block @ self.inverse - 2 * shifted[strata[at]])).sum(1)
        return found * self.weights
