"""Whether the gap between two groups is wider inside a segment than outside it."""

from typing import NamedTuple

import numpy as np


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


def excess(inside: Means, outside: Means, is_rate: bool, way: np.ndarray | int) -> np.ndarray:
    """Return the z-value of how far the gap inside exceeds the one outside, and exceeds none.

    `way` is 1 to look at the first group's lead, and −1 at the second's. One and the same gap is a
    larger difference where amounts are high or chances are even. So the gap outside is carried in
    as a difference, as a ratio and as an odds ratio, and the widest of these must be exceeded.
    """
    here, there = inside.level, outside.level
    with np.errstate(divide="ignore", invalid="ignore"):
        scale = np.where(there > 0, np.maximum(here / there, 1), 1)
        if is_rate:
            scale = np.where(
                there < 1, np.fmax(scale, here * (1 - here) / (there * (1 - there))), scale
            )
        beyond = way * inside.gap - scale * np.maximum(way * outside.gap, 0)
        beyond = np.where(abs(beyond) > 1e-9 * abs(here), beyond, 0)
        z = beyond / np.sqrt(inside.variance + scale**2 * outside.variance)
    return np.where(np.isnan(z), -np.inf, z)
