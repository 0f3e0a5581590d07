"""Reading a curve of utility against fairness at one level, between two of its points."""

from typing import NamedTuple

import numpy as np

from fairops.stats.p_values import denoise


class Mix(NamedTuple):
    """Two neighbouring points, by position. They are the same where one is taken alone."""

    less_fair: int
    fairer: int
    weight: float = 1.0
    """The share of the fairer one."""
    slope: float = 0.0
    """The utility that a unit of fairness adds between them."""
    sag: float = 0.0
    """How much more utility a setting between them could have than their mix."""

    def of(self, values: np.ndarray) -> np.ndarray:
        """Mix values that are indexed [point, ...]."""
        return (1 - self.weight) * values[self.less_fair] + self.weight * values[self.fairer]


def mix_at(fairness: np.ndarray, utility: np.ndarray, level: float) -> Mix | None:
    """Mix the first two neighbours, from the unfair end, that lie on either side of the level.

    The points are in the order of their setting, and higher is better in both figures. If all are
    fair enough, the least fair is taken alone; if none is, there is no mix.
    """
    reached = denoise(fairness - level) >= 0
    if not reached.any():
        return None
    if reached.all():
        least = int(np.lexsort([-utility, fairness])[0])
        return Mix(least, least)
    places = np.arange(len(fairness))
    crossings = np.flatnonzero(reached[:-1] != reached[1:])
    first = int(crossings[0 if (places - places.mean()) @ fairness >= 0 else -1])
    low, high = (first + 1, first) if reached[first] else (first, first + 1)
    width = fairness[high] - fairness[low]
    weight = min(float((level - fairness[low]) / width), 1.0)
    mix = Mix(low, high, weight, float((utility[high] - utility[low]) / width))
    return mix._replace(
        sag=max(_ceiling(fairness, utility, level, mix) - float(mix.of(utility)), 0)
    )


def _ceiling(fairness: np.ndarray, utility: np.ndarray, level: float, mix: Mix) -> float:
    """The most utility at the level, if each further step of fairness costs more than the last.

    Such a curve stays under the lines that continue it from either side.
    """
    bounds = [max(utility[mix.less_fair], utility[mix.fairer])]
    for end in (mix.less_fair, mix.fairer):
        if not (reach := denoise(level - fairness[end])):
            return float(utility[end])
        beyond = (fairness[end] - fairness) / reach
        # A line through two close points is mostly noise, so none is carried past its own length.
        if (far := np.flatnonzero(beyond >= 1)).size:
            other = far[beyond[far].argmin()]
            bounds.append(utility[end] + (utility[end] - utility[other]) / beyond[other])
    return float(min(bounds))
