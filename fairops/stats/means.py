"""Confidence intervals for the gaps between groups' mean scores."""

import numpy as np
from scipy.special import stdtrit

from fairops.metrics import Predictions, divide
from fairops.stats.rates import UNDEFINED, Interval, around


def calibration_interval(rows: Predictions, confidence: float) -> Interval:
    makers = rows.groups.gap_makers
    bounds = _widest(rows, rows.errors, makers & makers[:, None], confidence)
    return around(rows.value("calibration_gap"), bounds.clip(0, 2))


def smd_interval(rows: Predictions, confidence: float) -> Interval:
    """Bound the `smd` of one protected column, taking the deviation of all scores as known."""
    groups, scores = rows.groups, np.asarray(rows.scores)
    merits = (scores - scores[0]) * (1 if rows.policy.favorable else -1)
    deviation = np.sqrt(np.maximum(rows.mean(merits**2) - rows.mean(merits) ** 2, 0))
    # Unlike a ratio, it is set against the most selected group even if another scores higher.
    reference = np.arange(len(groups)) == rows.confusion.reference[0]
    pairs = reference | (reference[:, None] & rows.confusion.counts_ahead)
    bounds = _widest(rows, merits, pairs & groups.judged[:, None], confidence)
    return around(rows.value("smd"), divide(bounds, np.array(deviation)))


def _widest(
    rows: Predictions, values: np.ndarray, pairs: np.ndarray, confidence: float
) -> np.ndarray:
    """Bound the most by which one group's mean is under another's, among `pairs` [one, other].

    Each pair has Student's interval at Bonferroni's level. An id's rows are one observation.
    """
    codes, count, weights = rows.groups.codes, len(rows.groups), rows.row_weights
    totals = np.bincount(codes, weights, count)
    means = divide(np.bincount(codes, weights * values, count), totals)
    residuals = weights * (values - means[codes])
    if rows.ids is not None:
        clusters, places = np.unique(rows.ids.astype(np.int64) * count + codes, return_inverse=True)
        codes, residuals = clusters % count, np.bincount(places, residuals)
    sizes = np.bincount(codes, minlength=count)
    variances = divide(np.bincount(codes, residuals**2, count) * sizes, totals**2 * (sizes - 1))
    one, other = np.nonzero(
        pairs & ~np.eye(count, dtype=bool) & np.outer(sizes, sizes).astype(bool)
    )
    if not len(one):
        return np.array(UNDEFINED)
    filled = np.count_nonzero(sizes)
    tail = (1 - confidence) / (filled * (filled - 1))
    reach = stdtrit(np.minimum(sizes[one], sizes[other]) - 1, 1 - tail)
    gaps, errors = means[other] - means[one], reach * np.sqrt(variances[one] + variances[other])
    return np.maximum([(gaps - errors).max(), (gaps + errors).max()], 0)
