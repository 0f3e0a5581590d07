"""Whether the gap between two groups is wider inside a segment than outside it."""

from typing import NamedTuple

import numpy as np

_WIDER = 1.2
"""How many times the gap among everyone a pocket's must be."""


class Means(NamedTuple):
    """Two groups' means and the variances of those, each indexed [group, ...]."""

    values: np.ndarray
    variances: np.ndarray

    @property
    def gap(self) -> np.ndarray:
        return self.values[0] - self.values[1]

    @property
    def level(self) -> np.ndarray:
        return (self.values[0] + self.values[1]) / 2

    @property
    def variance(self) -> np.ndarray:
        return self.variances[0] + self.variances[1]


def _carried(inside: Means, outside: Means, is_rate: bool) -> np.ndarray:
    """Return how much wider the gap outside would be as a difference, at the level inside."""
    here, there = inside.level, outside.level
    with np.errstate(divide="ignore", invalid="ignore"):
        scale = np.where(there > 0, np.maximum(here / there, 1), 1)
        if is_rate:
            odds = here * (1 - here) / (there * (1 - there))
            scale = np.where(there < 1, np.fmax(scale, odds), scale)
    return scale


def stands_out(inside: Means, everyone: Means, is_rate: bool, way: np.ndarray | int) -> np.ndarray:
    """Whether the gap inside is well past everyone's. Most of a table can differ surely from the
    few other rows, and still have just the gap of the whole."""
    return way * inside.gap > _WIDER * _carried(inside, everyone, is_rate) * way * everyone.gap


def excess(inside: Means, outside: Means, is_rate: bool, way: np.ndarray | int) -> np.ndarray:
    """Return the z-value of how far the gap inside exceeds the one outside, and exceeds none.

    `way` is 1 to look at the first group's lead, and −1 at the second's. One and the same gap is a
    larger difference where amounts are high or chances are even. So the gap outside is carried in
    as a difference, as a ratio and as an odds ratio, and the widest of these must be exceeded.
    """
    here, scale = inside.level, _carried(inside, outside, is_rate)
    with np.errstate(divide="ignore", invalid="ignore"):
        beyond = way * inside.gap - scale * np.maximum(way * outside.gap, 0)
        beyond = np.where(abs(beyond) > 1e-9 * abs(here), beyond, 0)
        z = beyond / np.sqrt(inside.variance + scale**2 * outside.variance)
    return np.where(np.isnan(z), -np.inf, z)
