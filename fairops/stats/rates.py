"""Confidence intervals for rates, and for the gaps and ratios between groups' rates.

A range of noisy rates is biased upward, so its percentile bootstrap never covers a true gap of
zero. A gap's interval is derived instead from intervals that hold for all pairs of groups at once.
"""

from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import numpy as np
from scipy.special import betaincinv, ndtr

from fairops.metrics import divide

Interval = tuple[float, float]
UNDEFINED: Interval = (np.nan, np.nan)


def normal_reach(confidence: float) -> float:
    """Return the standard errors on each side of a normal interval, such as 1.96."""
    return NormalDist().inv_cdf((1 + confidence) / 2)


def wilson(rate: np.ndarray, rows: np.ndarray, confidence: float) -> np.ndarray:
    """Wilson's interval for each proportion, indexed [..., (low, high)]; NaN with no rows."""
    pull = divide(np.array(normal_reach(confidence) ** 2), np.asarray(rows))
    centre = (rate + pull / 2) / (1 + pull)
    half = np.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    return np.stack([np.clip(centre - half, 0, rate), np.clip(centre + half, rate, 1)], -1)


def jointly(confidence: float, intervals: int) -> float:
    """Return Bonferroni's level for each of so many intervals that are to hold together."""
    return 1 - (1 - confidence) / intervals


@cache
def tukey_reach(groups: int, confidence: float) -> float:
    """The standard errors within which the differences of all pairs of groups lie at once."""
    # scipy.stats has this as studentized_range, but takes longer to import than an audit to run.
    highest, step = np.linspace(-9, 9, 361, retstep=True)
    weights = groups * step * np.exp(-(highest**2) / 2) / np.sqrt(2 * np.pi)
    under, low, high = ndtr(highest), 0.0, 16.0
    while high - low > 1e-13:
        width = (low + high) / 2
        all_within = weights @ (under - ndtr(highest - width)) ** (groups - 1)
        low, high = (width, high) if all_within < confidence else (low, width)
    return high / 2**0.5


def pair_limits(counts: np.ndarray, tail: float, log: bool) -> np.ndarray:
    """Bound, as [one, other], how far one group's rate or its logarithm can exceed another's.

    It adds in squares the errors of their Clopper–Pearson limits, which hold for a single row too.
    """
    others, selected = counts.T
    rate = selected / (selected + others)
    low = np.where(selected > 0, betaincinv(selected, others + 1, tail), 0)
    high = np.where(others > 0, betaincinv(selected + 1, others, 1 - tail), 1)
    one, other = np.nonzero(~np.eye(len(rate), dtype=bool))
    a, b, up, down = rate[one], rate[other], (high - rate)[one], (rate - low)[other]
    limits = np.zeros((len(rate), len(rate)))
    if log:
        # The ratio r at which r × b − a equals its error, hypot(up, r × down).
        square = b**2 - down**2
        root = np.sqrt(np.maximum((a * b) ** 2 - square * (a**2 - up**2), 0))
        limits[one, other] = np.where(square > 0, np.log(divide(a * b + root, square)), np.inf)
    else:
        limits[one, other] = a - b + np.hypot(up, down)
    return limits


@dataclass(frozen=True)
class Pairs:
    """The differences of one rate between all pairs of groups, and their bootstrap."""

    counts: np.ndarray
    log: bool
    worst: np.ndarray
    """In each draw, the largest error over the pairs, in standard errors."""

    def gap(self, reach: float, confidence: float) -> np.ndarray:
        """Bounds on the largest difference, if every pair is within `reach` standard errors."""
        # The few outcomes of tiny groups can make the bootstrap's reach too short for so many.
        tail = min(ndtr(-reach), (1 - confidence) / (2 * (len(self.counts) - 1)))
        limits = pair_limits(self.counts, tail, self.log)
        return np.array([max(-limits.min(), 0.0), limits.max()])


def pairs_of(
    counts: np.ndarray, draws: int, random: np.random.Generator, log: bool = False
) -> Pairs | None:
    """Bootstrap the pairs of counts [group, decision]; None unless two groups have rows."""
    counts = counts[counts.any(1)]
    if len(counts) < 2:
        return None
    rows = counts.sum(1)

    def estimate(selected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # One more row of each kind (Agresti and Caffo), or a rate of 0 or 1 would look certain.
        rate = (selected + 1) / (rows + 2)
        variance = rate * (1 - rate) / (rows + 2)
        return (np.log(rate), variance / rate**2) if log else (rate, variance)

    value, _ = estimate(counts[:, 1])
    # Resampling a group's rows is one binomial draw, however many rows it has.
    whole = np.maximum(rows.round(), 1).astype(np.int64)  # Effective rows come in fractions.
    drawn = random.binomial(whole, (counts[:, 1] + 1) / (rows + 2), (draws, len(rows)))
    drawn = drawn * (rows / whole)
    drawn_value, drawn_variance = estimate(drawn)
    error, worst = drawn_value - value, np.zeros(draws)
    for group in range(1, len(rows)):
        spread = np.sqrt(drawn_variance[:, :group] + drawn_variance[:, [group]])
        worst = np.maximum(worst, (abs(error[:, :group] - error[:, [group]]) / spread).max(1))
    return Pairs(counts, log, worst)


def gap_bounds(families: list[Pairs | None], confidence: float, most: float) -> np.ndarray:
    """Bounds on the mean gap of several rates, from one reach that holds for all of them."""
    defined = [pairs for pairs in families if pairs is not None]
    if len(defined) < len(families):
        return np.array(UNDEFINED)
    reach = np.quantile(np.max([p.worst for p in defined], 0), confidence, method="higher")
    return np.mean([np.minimum(pairs.gap(reach, confidence), most) for pairs in defined], 0)


def around(value: float | np.ndarray, bounds: np.ndarray) -> Interval:
    """Widen bounds to hold the value, which rounding can put outside. NaN makes both NaN."""
    return float(np.minimum(bounds[0], value)), float(np.maximum(bounds[1], value))
