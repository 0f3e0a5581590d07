"""Each group's impact ratio against its reference, with how sure it is."""

import numpy as np
import pandas as pd

from fairops.metrics import Confusion, Predictions
from fairops.stats.effective import Slices
from fairops.stats.rates import pairs_of


def ratio_bounds(
    rows: Predictions | Confusion, draws: int, confidence: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Intervals that hold for all the judged groups at once, whichever is picked as the reference.

    The first, indexed [group, (low, high)], are of each ratio; the second is of the lowest.
    """
    confusion, groups = rows if isinstance(rows, Confusion) else rows.confusion, rows.groups
    counts = Slices.of(rows).overall[:, :: 1 if rows.policy.favorable else -1]
    judged = np.flatnonzero(groups.judged & counts.any(1))
    each, lowest = np.full((len(groups), 2), np.nan), np.full(2, np.nan)
    pairs = pairs_of(counts[judged], draws, np.random.default_rng(seed), log=True)
    if pairs is None or confusion.reference[0] not in judged:
        return each, lowest
    reach = float(np.quantile(pairs.worst, confidence, method="higher"))
    limits, reference = pairs.limits(reach, confidence), judged.searchsorted(confusion.reference[0])
    each[judged] = np.exp(np.column_stack([-limits[reference], limits[:, reference]]))
    if groups.reference is None:  # The group that is truly most selected may be another.
        return each, np.exp(-pairs.gap(reach, confidence)[::-1])
    return each, each[judged].min(0)


def impact_table(rows: Predictions, draws: int, confidence: float, seed: int) -> pd.DataFrame:
    """A row for each of one model's groups. `rows` and `selected` count rows, not weights."""
    confusion, codes, groups = rows.confusion, rows.groups.codes, len(rows.groups)
    sizes = np.bincount(codes, minlength=groups)
    selected = np.bincount(codes[rows.decisions == rows.policy.favorable], minlength=groups)
    ratios, rates = confusion.impact_ratios, confusion.selection_rates
    reference = int(confusion.reference[0])
    bounds = ratio_bounds(rows, draws, confidence, seed)[0]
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
    p_values[reference] = np.nan
    return p_values
