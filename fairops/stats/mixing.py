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
    """How much more utility a setting at the very level could have than their mix."""

    def of(self, values: np.ndarray) -> np.ndarray:
        """Mix values that are indexed [point, ...]."""
        return (1 - self.weight) * values[self.less_fair] + self.weight * values[self.fairer]


def mix_at(fairness: np.ndarray, utility: np.ndarray, level: float, top: float) -> Mix | None:
    """Mix the first two neighbours, from the useful end, that lie on either side of the level.

    The points are in the order of their setting, and higher is better in both figures. If all are
    fair enough, the least fair is taken alone; if none is, there is no mix. `top` is the most
    utility that any setting is thought to have.
    """
    reached = denoise(fairness - level) >= 0
    if not reached.any():
        return None
    if reached.all():
        least = int(np.lexsort([-utility, fairness])[0])
        # It pays for more fairness than was asked, and a milder setting might not.
        return _with_sag(Mix(least, least), fairness, utility, level, top)
    places = np.arange(len(fairness))
    crossings = np.flatnonzero(reached[:-1] != reached[1:])
    # Too strong a setting can lose fairness again, so fairness does not tell the ends apart.
    first = int(crossings[0 if (places - places.mean()) @ utility <= 0 else -1])
    low, high = (first + 1, first) if reached[first] else (first, first + 1)
    width = fairness[high] - fairness[low]
    weight = min(float((level - fairness[low]) / width), 1.0)
    mix = Mix(low, high, weight, float((utility[high] - utility[low]) / width))
    return _with_sag(mix, fairness, utility, level, max(utility[low], utility[high]))


def _with_sag(mix: Mix, fairness: np.ndarray, utility: np.ndarray, level: float, top: float) -> Mix:
    """Bound the utility at the level, if each further step of fairness costs more than the last.

    Such a curve stays under the lines that continue it from either side.
    """
    bounds = [top]
    for end in (mix.less_fair, mix.fairer):
        if not (reach := denoise(level - fairness[end])):
            return mix
        beyond = (fairness[end] - fairness) / reach
        # A line through two close points is mostly noise, so none is carried past its own length.
        if (far := np.flatnonzero(beyond >= 1)).size:
            other = far[beyond[far].argmin()]
            bounds.append(utility[end] + (utility[end] - utility[other]) / beyond[other])
    return mix._replace(sag=max(float(min(bounds) - mix.of(utility)), 0))
