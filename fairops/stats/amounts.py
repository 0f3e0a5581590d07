"""Intervals for the means and medians of skewed amounts, and for their ratios between groups."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from fairops.metrics import divide
from fairops.metrics.outcomes import Outcomes, quantiles
from fairops.stats.effective import effective_rate, widening_of_means

# A small sample that happens to lack its group's high amounts has both a low mean and a low
# variance. So the variance of all groups counts too, as this many more people would.
_BORROWED = 30


class Spread(NamedTuple):
    """How far an estimate that is a sum over people may be off."""

    error: np.ndarray
    freedom: np.ndarray
    skew: np.ndarray

    @classmethod
    def of(
        cls, squares: np.ndarray, cubes: np.ndarray, freedom: np.ndarray, usual: np.ndarray
    ) -> "Spread":
        """Take the sums of the people's terms squared and cubed. `usual` is the variance that the
        estimate would have if everyone varied alike."""
        blend = (freedom * squares + _BORROWED * usual) / (freedom + _BORROWED)
        skew = np.nan_to_num(divide(cubes, squares**1.5))
        return cls(
            np.sqrt(np.maximum(squares, blend)), np.where(freedom > 0, freedom, np.nan), skew
        )

    def reach(self, tail: np.ndarray | float) -> np.ndarray:
        """Return how far the interval goes (down, up), if each bound may miss `tail` of the time.

        It is Student's, lengthened on the skewed side by Johnson's (1978) term.
        """
        t = stdtrit(self.freedom, 1 - tail)
        bend = self.skew * (2 * ndtri(tail) ** 2 + 1) / 6
        return self.error * np.array([t + np.maximum(-bend, 0), t + np.maximum(bend, 0)])


def mean_spread(rows: Outcomes) -> Spread:
    """Measure the spread of each group's mean by leaving out one person at a time."""
    (people, places), own = rows.clusters, rows.stacked
    sizes, means = np.bincount(places, own.row_weights), np.nan_to_num(rows.means)
    residuals = np.bincount(places, own.row_weights * (own.values - means[own.groups.codes]))
    totals, squares, count = people.totals(sizes), people.totals(sizes**2), rows.people
    terms = np.nan_to_num(divide(residuals, totals[people.codes] - sizes))
    terms *= np.sqrt(divide(count - 1, count) * widening_of_means(rows))[people.codes]
    usual = divide(residuals @ residuals * squares, squares.sum() * totals**2)
    freedom = np.where(count > 1, np.maximum(divide(totals**2, squares) - 1, 1), 0)
    return Spread.of(people.totals(terms**2), people.totals(terms**2 * terms), freedom, usual)


def median_worth(rows: Outcomes) -> np.ndarray:
    """Count the independent rows that each group is worth to its median."""
    if rows.groups.probable:  # A row may be above one of its groups' medians and under another's.
        each = enumerate((rows.values > own).astype(np.int8) for own in rows.medians)
        return np.array([effective_rate(rows, above)[at].sum() for at, above in each])
    above = (rows.values > rows.medians[rows.groups.codes]).astype(np.int8)
    return effective_rate(rows, above).sum(1)


def median_reach(rows: Outcomes, worth: np.ndarray, group: int, tail: float) -> np.ndarray:
    """Return how far a group's median may be off (down, up), by Woodruff's (1952) interval."""
    freedom = min(worth[group], rows.people[group]) - 1
    share = stdtrit(freedom, 1 - tail) / 2 / worth[group] ** 0.5 if freedom > 0 else np.inf
    if not share < 0.5:
        return np.full(2, np.nan)
    low, high = quantiles(*rows.of_group(group), 0.5 + np.array([-share, share]))
    return np.array([rows.medians[group] - low, high - rows.medians[group]])


def least_ratio(rows: Outcomes) -> float:
    """Where no amount is negative, no group can get less than nothing: 100% lower is the most."""
    return 0 if rows.values.min() >= 0 else -np.inf


def ratio_bounds(
    own: float, own_reach: np.ndarray, other: float, other_reach: np.ndarray
) -> np.ndarray:
    """Bound own / other from how far each may be off (down, up), after Donner and Zou (2012).

    `other` is above 0. A bound is infinite where the other's interval reaches 0.
    """

    def limit(way: int) -> float:
        """Solve for the ratio r at which r × other − own equals its error."""
        far = own_reach[int(way > 0)]
        is_positive = own + way * far > 0
        near = other_reach[int((way > 0) != is_positive)]
        square = other**2 - near**2
        root = np.sqrt(np.maximum((own * near) ** 2 + square * far**2, 0))
        if square > 0 or np.isnan(square + far):
            return float((own * other + way * root) / square)
        if way < 0 and is_positive:  # The same root, in a form that needs no positive `square`.
            return float((own**2 - far**2) / (own * other + root))
        return way * np.inf

    return np.array([limit(-1), limit(1)])
