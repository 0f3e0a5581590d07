"""Each group's impact ratio against its reference, with how sure it is."""

from statistics import NormalDist

import numpy as np
import pandas as pd
from scipy.special import ndtr

from fairops.metrics import Confusion, Predictions, divide
from fairops.stats.effective import selection_counts
from fairops.stats.rates import pair_limits, tukey_reach


def pair_bounds(
    counts: np.ndarray, judged: np.ndarray, confidence: float, log: bool = False
) -> np.ndarray:
    """Bounds on one group's rate less another's, indexed [(low, high), one, other]; with `log`, on
    the logarithm of their ratio. They hold for all judged pairs at once, and are NaN for the rest.
    """
    bounds, kept = np.full((2, len(counts), len(counts)), np.nan), judged & counts.any(1)
    if (groups := int(kept.sum())) > 1:
        # Not a bootstrap's reach, which falls short among many small groups.
        limits, tail = np.zeros((groups, groups)), ndtr(-tukey_reach(groups, confidence))
        limits[~np.eye(groups, dtype=bool)] = pair_limits(counts[kept], tail, log)
        bounds[:, kept[:, None] & kept] = -limits.T.ravel(), limits.ravel()
    return bounds


def common_ratio(counts: np.ndarray, totals: np.ndarray, confidence: float) -> tuple[float, float]:
    """Mantel and Haenszel's (1959) ratio of two groups' rates within parts, and its upper bound.

    `counts` are effective ones, indexed [part, group, outcome]; `totals` weigh [part, group].
    """
    both = counts.sum(2).all(1)
    sizes, weights = counts[both].sum(2), totals[both].prod(1) / totals[both].sum(1)
    rates = counts[both, :, 1] / sizes
    means = weights @ rates
    variance = divide(weights**2 @ (rates * (1 - rates) / sizes), means**2).sum()
    ratio = float(divide(means[0], means[1]))
    return ratio, ratio * float(np.exp(NormalDist().inv_cdf((1 + confidence) / 2) * variance**0.5))


def ratio_bounds(rows: Predictions | Confusion, confidence: float) -> tuple[np.ndarray, np.ndarray]:
    """Intervals that hold for all the judged groups at once, whichever is picked as the reference.

    The first, indexed [group, (low, high)], are of each ratio; the second is of the lowest.
    """
    confusion, groups = rows if isinstance(rows, Confusion) else rows.confusion, rows.groups
    counts = selection_counts(rows)
    bounds = np.exp(pair_bounds(counts, groups.judged, confidence, log=True))
    each = bounds[:, :, confusion.reference[0]].T
    if groups.reference is None:  # The group that is truly most selected may be another.
        return each, np.fmin.reduce(bounds.reshape(2, -1), 1)
    return each, np.fmin.reduce(each)


def impact_table(rows: Predictions, confidence: float) -> pd.DataFrame:
    """A row for each of one model's groups. `rows` and `selected` count rows, not weights."""
    confusion, codes, groups = rows.confusion, rows.groups.codes, len(rows.groups)
    sizes = np.bincount(codes, minlength=groups)
    selected = np.bincount(codes[rows.decisions == rows.policy.favorable], minlength=groups)
    ratios, rates = confusion.impact_ratios, confusion.selection_rates
    reference = int(confusion.reference[0])
    bounds = ratio_bounds(rows, confidence)[0]
    p_values = np.full(groups, np.nan)
    if rows.weights is None and rows.ids is None:
        p_values = _fisher(np.column_stack([selected, sizes - selected]), reference)
    has_reference = rows.groups.judged.any() or rows.groups.reference is not None
    return pd.DataFrame(
        {
            "rows": sizes,
            "selected": selected,
            "selection_rate": rates,
            "impact_ratio": ratios,
            "impact_ratio_low": np.minimum(bounds[:, 0], ratios),
            "impact_ratio_high": np.maximum(bounds[:, 1], ratios),
            "p_value": p_values if has_reference else np.nan,
            "shortfall": sizes * (rates[reference] - rates) if has_reference else np.nan,
            "judged": rows.groups.judged,
            "is_reference": has_reference & (np.arange(groups) == reference),
        }
    )


def _fisher(counts: np.ndarray, reference: int) -> np.ndarray:
    from scipy.stats import fisher_exact

    p_values = np.array([fisher_exact([own, counts[reference]]).pvalue for own in counts])
    p_values[reference] = p_values[~counts.any(1)] = np.nan
    return p_values
