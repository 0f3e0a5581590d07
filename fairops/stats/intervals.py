"""Confidence intervals for an audit's metrics. Weights and ids widen them as they should."""

from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pandas as pd

from fairops.metrics import (
    FU_SCORES,
    METRICS,
    Comparison,
    Confusion,
    Placements,
    Predictions,
    divide,
    metric_keys,
    metric_named,
    roc,
)
from fairops.metrics.definitions import fu_score
from fairops.stats.bootstrap import bootstrap
from fairops.stats.effective import Slices, as_one_group, effective_rate, variance_of_sum
from fairops.stats.impact import ratio_bounds
from fairops.stats.rates import UNDEFINED, Interval, around, gap_bounds, jointly, pairs_of, wilson
from fairops.stats.rows import delong_covariance


def _rate_bounds(counts: np.ndarray, confidence: float) -> np.ndarray:
    """From counts indexed [..., outcome]."""
    return wilson(divide(counts[..., 1], counts.sum(-1)), counts.sum(-1), confidence)


def _correct(rows: Predictions | Confusion) -> np.ndarray:
    """Effective counts of the wrong and the right decisions."""
    if isinstance(rows, Confusion):
        return np.array([np.trace(rows.overall[::-1]), np.trace(rows.overall)])
    return effective_rate(as_one_group(rows), rows.decisions == rows.labels, rows.labels >= 0)[0]


def _decided_positive(rows: Predictions | Confusion) -> np.ndarray:
    """Their effective counts, indexed [group, label]."""
    if isinstance(rows, Confusion):
        return rows.counts[..., 1]
    return effective_rate(rows, rows.labels, rows.decisions == 1)


def decision_intervals(
    rows: Predictions | Confusion, *, draws: int = 1000, confidence: float = 0.95, seed: int = 0
) -> dict[str, Interval]:
    """For accuracy, the gaps between these rows' groups, and the FU-scores."""
    random, slices, correct = np.random.default_rng(seed), Slices.of(rows), _correct(rows)
    selection, tpr, fpr = (pairs_of(part, draws, random) for part in slices)
    families = {"dem_disp": [selection], "disp_eq_odds": [tpr, fpr], "disp_eq_opp": [tpr]}

    def at(level: float) -> dict[str, np.ndarray]:
        fairness = {key: 1 - gap_bounds(pairs, level, 1)[::-1] for key, pairs in families.items()}
        return {"accuracy": _rate_bounds(correct, level), **fairness}

    # An FU-score rises with both its parts, and each part may miss half as often.
    bounds, parts = at(confidence), at((1 + confidence) / 2)
    bounds |= {fu: fu_score(parts["accuracy"], parts[key]) for fu, key in FU_SCORES.items()}
    favorable = slices.overall[:, :: 1 if rows.policy.favorable else -1]
    log_ratios = pairs_of(favorable, draws, random, log=True)
    bounds["selection_ratio"] = np.exp(-gap_bounds([log_ratios], confidence, np.inf)[::-1])
    precisions = pairs_of(_decided_positive(rows), draws, random)
    bounds["predictive_parity"] = 1 - gap_bounds([precisions], confidence, 1)[::-1]
    return {key: around(rows.value(key), pair) for key, pair in bounds.items()}


def _auc_weight(rows: Predictions) -> float:
    """The number of rows at which a proportion would have DeLong's variance of the AUC."""
    assert rows.scores is not None
    labels, weights = rows.labels, rows.row_weights
    fewer, area = float(np.bincount(labels, minlength=2).min()), float(rows.auc)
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
    rows: Predictions, confidence: float = 0.95
) -> tuple[dict[str, Interval], np.ndarray]:
    """Intervals for the four AUC metrics, and for the AUC of each subgroup."""
    areas, weights = rows.subgroup_aucs, np.array([*map(_auc_weight, rows.subgroups())])
    each, defined = wilson(areas, weights, confidence), np.isfinite(areas)
    bounds = {"auc": wilson(rows.auc, np.array(_auc_weight(rows)), confidence)}
    bounds["auc_minority"] = each[rows.minority_position]
    if defined.any():
        joint = wilson(areas, weights, jointly(confidence, defined.sum()))[defined]
        bounds |= {"auc_macro": joint.mean(0), "auc_min": joint.min(0)}
    return {key: (float(low), float(high)) for key, (low, high) in bounds.items()}, each


def _overall_intervals(rows: Predictions, confidence: float) -> dict[str, Interval]:
    """Wilson's for the rates, and the normal approximation for means."""
    whole, weights = as_one_group(rows), rows.row_weights
    overall, positives, negatives = (part[0] for part in Slices.of(whole))
    bounds = {
        "selection_rate": _rate_bounds(overall[:: 1 if rows.policy.favorable else -1], confidence),
        "precision": _rate_bounds(_decided_positive(whole)[0], confidence),
        "recall": _rate_bounds(positives, confidence),
    }
    # The errors of two independent rates add in squares.
    sides = [positives, negatives[::-1]]
    errors = [_rate_bounds(side, confidence) - divide(side[1], side.sum()) for side in sides]
    bounds["balanced_accuracy"] = rows.value("balanced_accuracy") + np.hypot(*errors) * [-0.5, 0.5]
    costs = np.array(rows.policy.error_costs)[rows.labels] * (rows.decisions != rows.labels)
    slopes = {"cost": (costs - rows.value("cost")) / weights.sum()}
    if rows.scores is not None:
        slopes["brier"] = (rows.errors**2 - rows.value("brier")) / weights.sum()
        slopes["average_precision"] = roc.precision_influence(rows.labels, rows.scores, weights)
    for key, slope in slopes.items():
        error = (
            NormalDist().inv_cdf((1 + confidence) / 2)
            * variance_of_sum(weights * slope, rows.ids) ** 0.5
        )
        bounds[key] = np.clip(rows.value(key) + np.array([-error, error]), *METRICS[key].bounds)
        if error < 1e-12:  # A few rows that happen to agree prove no certainty.
            bounds[key] = np.array(UNDEFINED)
    return {key: around(rows.value(key), pair) for key, pair in bounds.items()}


def _worst(by_column: list[dict[str, Interval]]) -> dict[str, Interval]:
    """For the least of the columns' values, from intervals that hold together."""
    keys = [key for key in by_column[0] if METRICS[key].compares_groups]
    least = {key: np.fmin.reduce([own[key] for own in by_column if key in own]) for key in keys}
    return {key: (float(low), float(high)) for key, (low, high) in least.items()}


def _group_intervals(
    rows: Predictions, draws: int, confidence: float, seed: int
) -> tuple[dict[str, Interval], np.ndarray]:
    """Of these rows' groups as they are, and for the AUC of each subgroup."""
    if rows.groups.are_separate:
        rows = replace(rows, groups=replace(rows.groups, comparison=Comparison()))
    found = decision_intervals(rows, draws=draws, confidence=confidence, seed=seed)
    if rows.scores is None:
        return found, np.array(np.nan)
    aucs, each = auc_intervals(rows, confidence)
    return found | aucs, each


def _subgroup_table(rows: Predictions, confidence: float) -> pd.DataFrame:
    table = pd.DataFrame(rows.subgroup_rates())
    alone = rows.by_column.values() if len(rows.groups.columns) > 1 else ()
    slices = [Slices.of(part) for part in (*alone, rows)]
    for rate, parts in zip(
        ("selection_rate", "tpr", "fpr"), zip(*slices, strict=True), strict=True
    ):
        sizes = np.concatenate(parts).sum(1)
        table[[f"{rate}_low", f"{rate}_high"]] = wilson(table[rate].to_numpy(), sizes, confidence)
    return table


def audit_intervals(
    rows: Predictions, draws: int, confidence: float, seed: int
) -> tuple[dict[str, Interval], pd.DataFrame]:
    """An interval for each metric that the rows have, and the subgroups' rates with theirs."""
    table, columns = _subgroup_table(rows, confidence), rows.by_column
    found, table[["auc_low", "auc_high"]] = _group_intervals(rows, draws, confidence, seed)

    def impact(own: Predictions, level: float) -> dict[str, Interval]:
        bounds = ratio_bounds(own, level)[1]
        return {"impact_ratio": around(own.value("impact_ratio"), bounds)}

    for name, own in columns.items():
        alone = found if own is rows else _group_intervals(own, draws, confidence, seed)[0]
        found |= {f"{key}[{name}]": pair for key, pair in (alone | impact(own, confidence)).items()}
    joint = jointly(confidence, len(columns))
    found |= _worst([impact(own, joint) for own in columns.values()])
    if rows.groups.are_separate:
        found |= _worst([_group_intervals(own, draws, joint, seed)[0] for own in columns.values()])
    found |= _overall_intervals(rows, confidence)
    metrics = {key: metric_named(key) for key in metric_keys(columns)}
    keys = [key for key, one in metrics.items() if rows.scores is not None or not one.needs_scores]
    # Percentiles serve any other metric, unless it compares groups.
    if others := [key for key in keys if key not in found and not metrics[key].compares_groups]:
        for key, drawn in bootstrap([rows], others, draws, seed).items():
            low, high = np.quantile(drawn, [(1 - confidence) / 2, (1 + confidence) / 2])
            found[key] = float(low), float(high)
    return {key: found.get(key, UNDEFINED) for key in keys}, table
