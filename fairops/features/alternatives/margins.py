"""One-sided claims about candidates against an incumbent, by a paired bootstrap of the same rows.

A claim's margin is how far the candidate is on the right side of what it must reach.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtri, stdtrit

from fairops.metrics import Confusion, Groups, divide
from fairops.stats.estimates import Estimate, sample_variance

_MOST_GROWTH = 1e9


class Pair(NamedTuple):
    """Two groups of one protected column, by position. Its ratio is `group`'s over `versus`'s."""

    column: str
    group: int
    versus: int


def judged_pairs(groups: Groups) -> list[Pair]:
    """List the pairs of groups whose lowest ratio is the `impact_ratio`."""

    def of(column: str, own: Groups) -> Iterator[Pair]:
        judged = np.flatnonzero(own.judged).tolist()
        leaders = np.flatnonzero(own.may_lead).tolist()
        if own.reference is None:
            pairs = [(group, leader) for group in judged for leader in leaders]
        else:
            pairs = [(group, own.reference) for group in judged]
            pairs += [(own.reference, leader) for leader in leaders]
        # A reference's own ratio is 1. That caps the lowest, unless a pair and its inverse do.
        is_capped = len(leaders) > 1 if own.reference is None else leaders != [own.reference]
        for group, versus in dict.fromkeys(pairs) if len(judged) > 1 else ():
            if group != versus or not is_capped:
                yield Pair(column, group, versus)

    return [pair for column, own in groups.by_column.items() for pair in of(column, own)]


def pair_ratios(confusion: Confusion, pairs: Sequence[Pair]) -> np.ndarray:
    """Return each pair's ratio of selection rates, indexed [pair, ...]."""
    rates = {column: own.selection_rates for column, own in confusion.by_column.items()}
    ratios = [divide(rates[c][..., group], rates[c][..., versus]) for c, group, versus in pairs]
    return np.reshape(ratios, (len(pairs), *confusion.counts.shape[:-3]))


def lower_bound(
    margin: float, drawn: np.ndarray, confidence: float, units: int, is_extreme: bool = False
) -> float:
    """Bound a margin by its bootstrap draws over so many independent rows or ids, or give NaN.

    The worst of several groups is not normal. Each draw of it lies under that of every group, so
    its percentile bounds them all.
    """
    error = Estimate.over_rows(np.array(margin), sample_variance(drawn)).error
    bound = float(margin - stdtrit(max(units - 1, 1), confidence) * error)
    return float(np.minimum(bound, np.quantile(drawn, 1 - confidence))) if is_extreme else bound


def log_chance(margins: np.ndarray, bounds: np.ndarray, confidence: float, growth: float) -> float:
    """Return the log of the chance of passing every claim on `growth` times as many new rows,
    if these margins are the true ones and the claims are independent."""
    critical = ndtri(confidence)
    with np.errstate(divide="ignore", invalid="ignore"):
        strengths = critical * margins / abs(margins - bounds)
    strengths = np.where(np.isnan(strengths), -np.inf, strengths)
    return float(log_ndtr(strengths * math.sqrt(growth) - critical).sum())


def growth_for(margins: np.ndarray, bounds: np.ndarray, confidence: float, power: float) -> float:
    """Find how many times as many rows give that chance of passing; infinite if none would."""
    low, high = 1 / _MOST_GROWTH, _MOST_GROWTH
    if log_chance(margins, bounds, confidence, high) < math.log(power):
        return math.inf
    while high > 1.001 * low:
        middle = math.sqrt(low * high)
        enough = log_chance(margins, bounds, confidence, middle) >= math.log(power)
        low, high = (low, middle) if enough else (middle, high)
    return high
