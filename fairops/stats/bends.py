"""Whether something goes with names and places only through the group, as unmixing assumes.

If it does, its mean is a straight line in the probabilities. So it is unrelated to their bends:
what is left of their squares and roots once that line is taken out, as in Ramsey's (1969) test.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import chdtrc

from fairops.metrics import Groups, Predictions, divide
from fairops.metrics.outcomes import Outcomes
from fairops.metrics.probable import LEAST_CLARITY, ProbableGroups

_LEVEL = 0.01
# No probabilities are quite right, so in a large table some bend is always beyond chance.
_LEAST_IN_PARTS, _LEAST_IN_OUTCOMES = 0.03, 0.01


@dataclass(frozen=True, eq=False)
class Bends:
    groups: Groups
    weights: np.ndarray | None
    ids: np.ndarray | None
    bends: np.ndarray
    """Indexed [bend, row], each with a deviation of 1. Known or certain groups have none."""

    @classmethod
    def of(cls, rows: Predictions | Outcomes) -> Self:
        groups, weights = rows.groups, rows.weights
        found = [np.empty((0, len(groups.codes)))]
        for name in groups.probable:
            assert isinstance(groups, ProbableGroups)
            chances = groups.chances[name]
            clear = chances[:, groups.unmixings[name].clarity >= LEAST_CLARITY]
            left = _off_line(np.hstack([clear**2, clear**0.5]), chances, weights).T
            spread = left.std(1, keepdims=True)
            found.append(divide(left, spread)[spread[:, 0] > 1e-6])
        return cls(groups, weights, rows.ids, np.vstack(found))

    def in_part(self, members: np.ndarray) -> Groups:
        """Return the groups of some rows.

        A month or a kind of job may have its own mix of groups, whose members still have their
        usual probabilities. A site has its own places too, and so is unmixed by its own rows.
        """
        groups = self.groups.take(members)
        if not isinstance(groups, ProbableGroups):
            return groups
        weights, ids = (None if own is None else own[members] for own in (self.weights, self.ids))
        own = replace(self, weights=weights, ids=ids, bends=self.bends[:, members])
        groups = replace(groups, places=None)
        if own.strain(np.zeros(len(groups.codes), np.intp)):
            return groups.refitted(weights)
        return groups.as_part(weights)

    def strain(self, codes: np.ndarray) -> float:
        """Measure how far some categories go with names and places in other ways, or return 0."""
        return self._strain(np.ones(len(codes)), codes, _LEAST_IN_PARTS)

    def bear_on(self, values: np.ndarray) -> bool:
        """Whether names or places go with these values in other ways than through the group."""
        if not isinstance(self.groups, ProbableGroups):
            return False
        chances = np.hstack(list(self.groups.chances.values()))
        left = _off_line(values[:, None], chances, self.weights)[:, 0]
        if left.std() <= 1e-9 * abs(values).max():
            return False
        one = np.zeros(len(values), np.intp)
        return bool(self._strain(left / left.std(), one, _LEAST_IN_OUTCOMES))

    def _strain(self, values: np.ndarray, codes: np.ndarray, least: float) -> float:
        """Return the largest mean of a bend times the values, as the root of its mean square over
        the categories, if that is beyond chance and at least `least`."""
        weights = np.ones(len(codes)) if self.weights is None else self.weights
        sizes, found = np.bincount(codes, weights), 0.0
        count, homes, people = len(sizes), codes, np.arange(len(codes))
        if self.ids is not None:  # A person's rows in one category are one observation.
            cells, people = np.unique(self.ids * np.int64(count) + codes, return_inverse=True)
            homes = cells % count
        for bend in self.bends:
            terms = bend * values * weights
            sums, noise = (
                np.bincount(codes, terms),
                np.bincount(homes, np.bincount(people, terms) ** 2),
            )
            chance = chdtrc(np.count_nonzero(noise), np.nansum(divide(sums**2, noise)))
            size = np.sqrt(max(np.nansum(divide(sums**2 - noise, sizes)), 0) / sizes.sum())
            if chance * len(self.bends) < _LEVEL and size >= least:
                found = max(found, float(size))
        return found


def _off_line(values: np.ndarray, chances: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Return what least squares on the probabilities leaves of values indexed [row, column]."""
    weighted = chances if weights is None else chances * weights[:, None]
    return values - chances @ np.linalg.lstsq(weighted.T @ chances, weighted.T @ values, 1e-12)[0]
