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
    groups, (merits, deviation) = rows.groups, rows.merits()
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
    groups, weights, means = rows.groups, rows.row_weights, rows.group_means(values)
    clusters, places = groups.clustered(rows.ids)
    residuals = np.bincount(places, weights * (values - means[groups.codes]))
    sizes, totals = clusters.totals(), groups.totals(weights)
    variances = divide(clusters.totals(residuals**2) * sizes, totals**2 * (sizes - 1))
    have_rows = np.outer(sizes, sizes) > 0
    one, other = np.nonzero(pairs & have_rows & ~np.eye(len(groups), dtype=bool))
    if not len(one):
        return np.array(UNDEFINED)
    filled = np.count_nonzero(sizes)
    tail = (1 - confidence) / (filled * (filled - 1))
    reach = stdtrit(np.minimum(sizes[one], sizes[other]) - 1, 1 - tail)
    gaps, errors = means[other] - means[one], reach * np.sqrt(variances[one] + variances[other])
    return np.maximum([(gaps - errors).max(), (gaps + errors).max()], 0)
