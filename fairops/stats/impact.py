"""Each group's impact ratio against its reference, with how sure it is."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtr

from fairops.metrics import Confusion, Groups, Predictions, divide
from fairops.metrics.counts import rate
from fairops.stats.effective import selection_counts
from fairops.stats.p_values import fisher_exact
from fairops.stats.rates import normal_reach, pair_limits, tukey_reach


def pair_bounds(
    counts: np.ndarray, judged: np.ndarray, confidence: float, log: bool = False
) -> np.ndarray:
    """Bound one group's rate less another's, indexed [(low, high), one, other]; with `log`, the
    logarithm of their ratio. The bounds hold for all judged pairs at once.

    Pairs with a smaller group are a family of their own, with half as much room for error, so that
    a mistyped cell widens no other interval. Pairs with an empty group are NaN.
    """
    bounds, filled = np.full((2, len(counts), len(counts)), np.nan), counts.sum(1) > 0

    def fill(kept: np.ndarray, tail: float) -> None:
        limits = pair_limits(counts[kept], tail, log)
        bounds[:, kept[:, None] & kept] = -limits.T.ravel(), limits.ravel()

    for kept, tail in _families(judged, filled, confidence):
        fill(kept, tail)
    return bounds


def _families(
    judged: np.ndarray, filled: np.ndarray, confidence: float
) -> Iterator[tuple[np.ndarray, float]]:
    """Yield all groups and then the judged ones, with how often one bound of a pair may miss."""
    every, large = int(filled.sum()), int((judged & filled).sum())
    if other_pairs := every * (every - 1) - large * (large - 1):
        yield filled, (1 - confidence) / (2 * other_pairs)
    if large > 1:
        # Not a bootstrap's reach, which falls short among many small groups.
        yield judged & filled, ndtr(-tukey_reach(large, confidence))


def tails_against(groups: Groups, reference: int, confidence: float) -> np.ndarray:
    """Return how often one bound of each group's gap from the reference may miss, if the bounds
    are to hold together as those of `pair_bounds` do."""
    tails = np.full(len(groups), np.nan)
    for kept, tail in _families(groups.judged, groups.sizes > 0, confidence):
        tails[kept & kept[reference]] = tail
    return tails


def highest_ratio_bounds(counts: np.ndarray, confidence: float) -> np.ndarray:
    """Bound the highest of the groups' rates over the lowest, from counts [group, outcome]."""
    bounds = pair_bounds(counts, np.ones(len(counts), bool), confidence, log=True)
    return np.exp(np.fmax.reduce(bounds.reshape(2, -1), 1, initial=0))


def _named(groups: Groups) -> np.ndarray:
    """Which groups, of any size, are not such as `Unknown`."""
    return replace(groups, comparison=replace(groups.comparison, min_group="1")).may_lead


def counted_pairs(groups: Groups, whole: Groups | None = None) -> np.ndarray:
    """Say, indexed [one, other], whether the ratio of one's rate to the other's is an impact ratio.

    Any group that may lead could truly be the most selected. In a part, so could those that may
    lead in the `whole`.
    """
    if groups.reference is not None:
        given = np.arange(len(groups)) == groups.reference
        pairs = given | (given[:, None] & _named(groups))
    else:
        whole = whole or groups
        leaders = groups.may_lead | (whole.may_lead if whole.judged.sum() > 1 else _named(whole))
        pairs = np.tile(leaders, (len(groups), 1))
    return pairs & ~np.eye(len(groups), dtype=bool)


def ratio_pairs(rows: Predictions | Confusion, confidence: float) -> np.ndarray:
    """Bound the ratios of the selection rates, indexed [(low, high), one, other]."""
    return np.exp(pair_bounds(selection_counts(rows), rows.groups.judged, confidence, log=True))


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
    return ratio, ratio * float(np.exp(normal_reach(confidence) * variance**0.5))


def lowest_ratio_bounds(rows: Predictions, confidence: float) -> np.ndarray:
    """Bound the metric `impact_ratio` of these groups, whichever is truly the most selected."""
    groups = rows.groups
    counted = counted_pairs(groups) & groups.judged & groups.judged[:, None]
    return np.fmin.reduce(ratio_pairs(rows, confidence)[:, counted], 1, initial=1.0)


def about(groups: Groups, marks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Count each group's rows and the marked ones, in whole people even if the groups are probable.

    The marked ones are NaN in a group that cannot be told from the others.
    """
    sizes, counts = groups.head_counts(), groups.totals(by=marks.astype(np.int8))
    if not groups.probable:
        return sizes, counts[:, 1]
    marked = np.nan_to_num(sizes * rate(counts[:, 1], counts.sum(1))).round()
    return sizes, np.where(groups.are_clear | (sizes == 0), marked, np.nan)


def impact_table(rows: Predictions, confidence: float) -> pd.DataFrame:
    """Make a row for each of one model's groups. `rows` and `selected` count rows, not weights.

    Until a class is said to be favorable there is no reference, and nothing is set against it.
    """
    confusion, groups = rows.confusion, rows.groups
    sizes, selected = about(groups, rows.decisions == rows.policy.favorable)
    totals = rows.counts.sum((1, 2))
    ratios, rates = confusion.impact_ratios, confusion.selection_rates
    reference = int(confusion.reference[0])
    low, high = ratio_pairs(rows, confidence)[:, :, reference]
    has_reference = groups.judged.any() or groups.reference is not None
    has_reference = has_reference and rows.policy.has_direction
    p_values = np.full(len(groups), np.nan)
    if has_reference and rows.weights is None and rows.ids is None and not groups.probable:
        p_values = _fisher(np.column_stack([selected, sizes - selected]), reference)
    return pd.DataFrame(
        {
            "rows": sizes,
            **({} if rows.weights is None else {"weight": totals}),
            "selected": selected,
            "selection_rate": rates,
            "impact_ratio": ratios,
            "impact_ratio_low": np.minimum(low, ratios),
            "impact_ratio_high": np.maximum(high, ratios),
            **_range_columns(rows, reference, confidence, low, high),
            "p_value": p_values,
            "shortfall": totals * (rates[reference] - rates) if has_reference else np.nan,
            "judged": groups.judged,
            "is_reference": has_reference & (np.arange(len(groups)) == reference),
            "lower_ratio": confusion.lower_ratios,
        }
    )


def _range_columns(
    rows: Predictions, reference: int, confidence: float, low: np.ndarray, high: np.ndarray
) -> dict[str, np.ndarray]:
    """Give probable groups' ratios under each other assumption, and bounds that hold under any.

    `low` and `high` are the linear estimate's.
    """
    found, linear = {}, rows.confusion.impact_ratios
    for name, groups in rows.groups.other_estimates(rows.weights).items():
        other = replace(rows, groups=groups)
        rates = other.confusion.selection_rates
        found[f"impact_ratio_{name}"] = divide(rates, rates[reference]) + 0 * linear
        bounds = ratio_pairs(other, confidence)[:, :, reference]
        low, high = np.fmin(low, bounds[0]), np.fmax(high, bounds[1])
    if not found:
        return {}
    each = [linear, *found.values()]
    low, high = np.minimum(low, np.fmin.reduce(each)), np.maximum(high, np.fmax.reduce(each))
    return found | {"impact_ratio_range_low": low, "impact_ratio_range_high": high}


def _fisher(counts: np.ndarray, reference: int) -> np.ndarray:
    p_values = np.array([fisher_exact(own, counts[reference]) for own in counts])
    p_values[reference] = p_values[~counts.any(1)] = np.nan
    return p_values
