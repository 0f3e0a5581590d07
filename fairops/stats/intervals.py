"""Confidence intervals for an audit's metrics. Weights and ids widen them as they should."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from fairops.metrics import (
    FU_SCORES,
    METRICS,
    Confusion,
    Placements,
    Predictions,
    divide,
    metric_keys,
    metric_named,
    roc,
)
from fairops.metrics.definitions import fu_score
from fairops.metrics.outcomes import Outcomes
from fairops.metrics.views import Views
from fairops.stats import rates
from fairops.stats.bootstrap import bootstrap
from fairops.stats.effective import (
    Slices,
    as_one_group,
    effective_rate,
    variance_of_sum,
    widening_of_means,
)
from fairops.stats.impact import about, highest_ratio_bounds, lowest_ratio_bounds
from fairops.stats.rates import UNDEFINED, Interval, around, gap_bounds, jointly, pairs_of, wilson
from fairops.stats.rows import delong_covariance

_Weights = dict[tuple[frozenset[tuple[str, str]], int], float]


def _rate_bounds(counts: np.ndarray, confidence: float) -> np.ndarray:
    """Give Wilson's interval of a rate, from counts indexed [..., outcome]."""
    return wilson(divide(counts[..., 1], counts.sum(-1)), counts.sum(-1), confidence)


def accuracy_bounds(rows: Predictions | Confusion, confidence: float) -> np.ndarray:
    if isinstance(rows, Confusion):
        counts = np.array([np.trace(rows.overall[::-1]), np.trace(rows.overall)])
    elif rows.are_independent:
        return accuracy_bounds(rows.confusion, confidence)
    else:
        right = rows.decisions == rows.labels
        counts = effective_rate(as_one_group(rows), right)[0]
    return _rate_bounds(counts, confidence)


def decided_positive(rows: Predictions | Confusion) -> np.ndarray:
    """Count the effective rows that are decided as positive, indexed [group, label]."""
    if isinstance(rows, Confusion):
        return rows.counts[..., 1]
    return effective_rate(rows, rows.labels, rows.decisions == 1)


def decision_intervals(
    rows: Predictions | Confusion, *, draws: int = 1000, confidence: float = 0.95, seed: int = 0
) -> dict[str, Interval]:
    """Find intervals for accuracy, the gaps between these rows' groups, and the FU-scores."""
    random, slices = np.random.default_rng(seed), Slices.of(rows)
    makers = rows.groups.gap_makers
    selection, tpr, fpr = (pairs_of(part[makers], draws, random) for part in slices)
    families = {"dem_disp": [selection], "disp_eq_odds": [tpr, fpr], "disp_eq_opp": [tpr]}

    def at(level: float) -> dict[str, np.ndarray]:
        fairness = {key: 1 - gap_bounds(pairs, level, 1)[::-1] for key, pairs in families.items()}
        return {"accuracy": accuracy_bounds(rows, level), **fairness}

    # An FU-score rises with both its parts, and each part may miss half as often.
    bounds, parts = at(confidence), at((1 + confidence) / 2)
    bounds |= {fu: fu_score(parts["accuracy"], parts[key]) for fu, key in FU_SCORES.items()}
    favorable = slices.overall[makers, :: 1 if rows.policy.favorable else -1]
    log_ratios = pairs_of(favorable, draws, random, log=True)
    bounds["selection_ratio"] = np.exp(-gap_bounds([log_ratios], confidence, np.inf)[::-1])
    precisions = pairs_of(decided_positive(rows)[makers], draws, random)
    bounds["predictive_parity"] = 1 - gap_bounds([precisions], confidence, 1)[::-1]
    for key, counts in slices.harms(rows.policy.favorable).items():
        bounds[key] = highest_ratio_bounds(counts[makers], confidence)
    return {key: around(rows.value(key), pair) for key, pair in bounds.items()}


def _auc_weight(rows: Predictions, area: float) -> float:
    """The number of rows at which a proportion would have DeLong's variance of the AUC."""
    assert rows.scores is not None
    labels, weights = rows.labels, rows.row_weights
    fewer = float(np.bincount(labels, minlength=2).min())
    if fewer and not rows.are_independent:
        whole = as_one_group(rows)
        fewer = min(effective_rate(whole, labels, labels == side).sum() for side in (0, 1))
    if fewer < 2 or area in (0, 1):
        return fewer  # Birnbaum and Klose's bound on the variance
    if rows.are_independent:
        variance = delong_covariance(Placements.of(labels, rows.scores[None])).item()
    else:
        slopes = roc.auc_influence(labels, rows.scores, weights)
        variance = variance_of_sum(weights * slopes, rows.ids)
    # A handful of rows can agree by luck; they never count as more than the variance of
    # unrelated scores allows, which is that of three rows each.
    most = 3 * (fewer if rows.are_independent else np.bincount(labels).min())
    return min(area * (1 - area) / variance, most) if variance > 0 else 3 * fewer


def auc_intervals(
    rows: Predictions, confidence: float = 0.95, known: _Weights | None = None
) -> tuple[dict[str, Interval], np.ndarray]:
    """Find intervals for the four AUC metrics, and for the AUC of each subgroup.

    The tables of one audit have many subgroups in common, and share their weights in `known`.
    """
    areas, known = rows.subgroup_aucs, {} if known is None else known

    def weight(key: dict[str, str], own: Predictions, area: np.ndarray) -> float:
        # A table that needs two columns lacks the rows that have only one.
        if (name := (frozenset(key.items()), len(own.labels))) not in known:
            known[name] = _auc_weight(own, float(area))
        return known[name]

    keys = (key for key, _ in rows.groups.subgroups)
    weights = np.array([*map(weight, keys, rows.subgroups(), areas)])
    each, defined = wilson(areas, weights, confidence), np.isfinite(areas)
    bounds = {"auc": wilson(rows.auc, np.array(weight({}, rows, rows.auc)), confidence)}
    bounds["auc_minority"] = each[rows.minority_position]
    if defined.any():
        joint = wilson(areas, weights, jointly(confidence, defined.sum()))[defined]
        bounds |= {"auc_macro": joint.mean(0), "auc_min": joint.min(0)}
    return {key: (float(low), float(high)) for key, (low, high) in bounds.items()}, each


def _overall_intervals(rows: Predictions, confidence: float) -> dict[str, Interval]:
    """Bound the metrics of all rows: rates by Wilson's interval, and means by the normal one."""
    whole, weights = as_one_group(rows), rows.row_weights
    overall, positives, negatives = (part[0] for part in Slices.of(whole))
    bounds = {
        "selection_rate": _rate_bounds(overall[:: 1 if rows.policy.favorable else -1], confidence),
        "precision": _rate_bounds(decided_positive(whole)[0], confidence),
        "recall": _rate_bounds(positives, confidence),
    }
    # The errors of two independent rates add in squares.
    sides = [positives, negatives[::-1]]
    errors = [_rate_bounds(side, confidence) - divide(side[1], side.sum()) for side in sides]
    bounds["balanced_accuracy"] = rows.value("balanced_accuracy") + np.hypot(*errors) * [-0.5, 0.5]
    slopes = {"cost": (rows.losses - rows.value("cost")) / weights.sum()}
    if rows.scores is not None:
        slopes["brier"] = (rows.errors**2 - rows.value("brier")) / weights.sum()
        slopes["average_precision"] = roc.precision_influence(rows.labels, rows.scores, weights)
    for key, slope in slopes.items():
        error = rates.normal_reach(confidence) * variance_of_sum(weights * slope, rows.ids) ** 0.5
        bounds[key] = np.clip(rows.value(key) + np.array([-error, error]), *METRICS[key].bounds)
        if error < 1e-12:  # A few rows that happen to agree prove no certainty.
            bounds[key] = np.array(UNDEFINED)
    return {key: around(rows.value(key), pair) for key, pair in bounds.items()}


def _worst(by_column: list[dict[str, Interval]]) -> dict[str, Interval]:
    """Bound each metric's worst value over the columns, from intervals that hold together."""
    found = {}
    for key in {key for own in by_column for key in own if METRICS[key].compares_groups}:
        low, high = METRICS[key].worst([own[key] for own in by_column if key in own])
        found[key] = float(low), float(high)
    return found


def _group_intervals(
    rows: Predictions, draws: int, confidence: float, seed: int, known: _Weights
) -> tuple[dict[str, Interval], np.ndarray]:
    """Bound the group metrics of these rows' intersections, and the AUC of each subgroup."""
    if rows.groups.are_separate:
        crossing = replace(rows.groups.comparison, separately=False)
        rows = replace(rows, groups=replace(rows.groups, comparison=crossing))
    found = decision_intervals(rows, draws=draws, confidence=confidence, seed=seed)
    if rows.scores is None:
        return found, np.array(np.nan)
    aucs, each = auc_intervals(rows, confidence, known)
    return found | aucs | {"calibration_gap": calibration_interval(rows, confidence)}, each


def _one_column(rows: Predictions, levels: Sequence[float]) -> list[dict[str, Interval]]:
    """Bound the metrics that always take each protected column alone, at each level."""
    ratio = rows.value("impact_ratio")
    found = [{"impact_ratio": around(ratio, lowest_ratio_bounds(rows, own))} for own in levels]
    if rows.scores is None:
        return found
    return [
        own | {"smd": pair} for own, pair in zip(found, smd_intervals(rows, levels), strict=True)
    ]


def column_intervals(views: Views, draws: int, confidence: float, seed: int) -> dict[str, Interval]:
    """Find just those of `audit_intervals` that compare the decisions in one protected column."""
    found: dict[str, Interval] = {}
    for name, rows in views.alone.items():
        decided = replace(rows, scores=None)
        own = _group_intervals(decided, draws, confidence, seed, {})[0]
        own |= _one_column(decided, [confidence])[0]
        found |= {f"{key}[{name}]": pair for key, pair in own.items()}
    return found


def _rate_table(rows: Predictions, aucs: np.ndarray, confidence: float) -> pd.DataFrame:
    """A row for each group. `aucs` has the bounds of every subgroup, and the groups come last."""
    table = rows.group_rates()
    if rows.groups.probable:
        table["rows"], table["positives"] = about(rows.groups, rows.labels)
    for rate, counts in zip(("selection_rate", "tpr", "fpr"), Slices.of(rows), strict=True):
        bounds = wilson(table[rate].to_numpy(), counts.sum(1), confidence)
        table[[f"{rate}_low", f"{rate}_high"]] = bounds
    table[["auc_low", "auc_high"]] = aucs[-len(table) :] if aucs.ndim else aucs
    return table


def audit_intervals(
    given: Predictions | Views, draws: int, confidence: float, seed: int
) -> tuple[dict[str, Interval], list[pd.DataFrame]]:
    """Find an interval for each metric that the rows have, and the groups' rates with theirs, for
    each of the views' tables."""
    views = given if isinstance(given, Views) else Views(given)
    rows, columns = views.everyone, views.alone
    in_groups = partial(_group_intervals, draws=draws, seed=seed, known={})
    measured = [in_groups(own, confidence=confidence) for own in views.tables]
    found = dict(measured[-1][0])

    joint, jointly_by_column = jointly(confidence, len(columns)), []
    for (name, own), (alone, _) in zip(columns.items(), measured, strict=False):
        shown, together = _one_column(own, (confidence, joint))
        found |= {f"{key}[{name}]": pair for key, pair in (alone | shown).items()}
        jointly_by_column.append(together)
    found |= _worst(jointly_by_column)
    if rows.groups.are_separate:
        found |= _worst([in_groups(own, confidence=joint)[0] for own in columns.values()])
    if views.crossed is not rows:
        whole = _group_intervals(as_one_group(rows), draws, confidence, seed, {})[0]
        found |= {key: pair for key, pair in whole.items() if not METRICS[key].compares_groups}
    found |= _overall_intervals(rows, confidence)
    metrics = {key: metric_named(key) for key in metric_keys(columns, rows.target)}
    keys = [key for key, one in metrics.items() if rows.scores is not None or not one.needs_scores]
    # Percentiles serve any other metric, unless it compares groups.
    if others := [key for key in keys if key not in found and not metrics[key].compares_groups]:
        for key, drawn in bootstrap([rows], others, draws, seed).items():
            low, high = np.quantile(drawn, [(1 - confidence) / 2, (1 + confidence) / 2])
            found[key] = float(low), float(high)
    aucs = zip(views.tables, (each for _, each in measured), strict=True)
    tables = [_rate_table(own, each, confidence) for own, each in aucs]
    return {key: found.get(key, UNDEFINED) for key in keys}, tables


def calibration_interval(rows: Predictions, confidence: float) -> Interval:
    makers = rows.groups.gap_makers
    (bounds,) = _widest(rows, rows.errors, makers & makers[:, None], [confidence])
    return around(rows.value("calibration_gap"), bounds.clip(0, 2))


def smd_intervals(rows: Predictions, levels: Sequence[float]) -> list[Interval]:
    """Bound the `smd` of one protected column, taking the deviation of all scores as known."""
    groups, (merits, deviation) = rows.groups, rows.merits()
    # Unlike a ratio, it is set against the most selected group even if another scores higher.
    reference = np.arange(len(groups)) == rows.confusion.reference[0]
    pairs = reference | (reference[:, None] & rows.confusion.counts_ahead)
    each, value = _widest(rows, merits, pairs & groups.judged[:, None], levels), rows.value("smd")
    return [around(value, divide(bounds, np.array(deviation))) for bounds in each]


def _widest(
    rows: Predictions, values: np.ndarray, pairs: np.ndarray, levels: Sequence[float]
) -> np.ndarray:
    """Bound the most by which one group's mean is under another's, among `pairs` [one, other].

    Each pair has Student's interval at Bonferroni's level. An id's rows are one observation. The
    bounds are indexed [level, (low, high)].
    """
    groups = rows.groups
    own = Outcomes("", values, groups, np.arange(len(values)), rows.weights, rows.ids)
    (clusters, places), each, means = own.clusters, own.stacked, own.means
    residuals = each.values - means[each.groups.codes]
    if not own.are_independent:
        residuals = np.bincount(places, each.row_weights * residuals)
    sizes, totals = own.people * groups.are_clear, rows.counts.sum((1, 2))
    variances = divide(clusters.totals(residuals**2) * sizes, totals**2 * (sizes - 1))
    variances *= widening_of_means(own)
    have_rows = np.outer(sizes, sizes) > 0
    one, other = np.nonzero(pairs & have_rows & ~np.eye(len(groups), dtype=bool))
    if not len(one):
        return np.array([UNDEFINED] * len(levels))
    filled = np.count_nonzero(sizes)
    tails = (1 - np.array(levels)[:, None]) / (filled * (filled - 1))
    reach = stdtrit(np.minimum(sizes[one], sizes[other]) - 1, 1 - tails)
    gaps, errors = means[other] - means[one], reach * np.sqrt(variances[one] + variances[other])
    return np.maximum(np.stack([(gaps - errors).max(1), (gaps + errors).max(1)], 1), 0)
