"""Confidence intervals for an audit.

A range of noisy rates is biased upward, so its percentile bootstrap never covers a true gap of
zero. A gap's interval is derived instead from intervals that hold for all pairs of groups at once.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd
from scipy.special import betaincinv, ndtr

from fairops.metrics import FU_SCORES, METRICS, Placements, Predictions, divide
from fairops.metrics.definitions import decision_metrics, fu_score
from fairops.stats.bootstrap import bootstrap
from fairops.stats.rows import delong_covariance

Interval = tuple[float, float]
UNDEFINED: Interval = (np.nan, np.nan)


def wilson(rate: np.ndarray, rows: np.ndarray, confidence: float) -> np.ndarray:
    """Wilson's interval for each proportion, indexed [..., (low, high)]; NaN with no rows."""
    pull = divide(np.array(NormalDist().inv_cdf((1 + confidence) / 2) ** 2), np.asarray(rows))
    centre = (rate + pull / 2) / (1 + pull)
    half = np.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    return np.stack([np.clip(centre - half, 0, rate), np.clip(centre + half, rate, 1)], -1)


def _pair_limits(counts: np.ndarray, tail: float, log: bool) -> np.ndarray:
    """For each ordered pair of groups, the most by which one's rate can exceed the other's.

    It adds in squares the errors of their Clopper–Pearson limits, which hold for a single row too.
    """
    others, selected = counts.T
    rate = selected / (selected + others)
    low = np.where(selected > 0, betaincinv(selected, others + 1, tail), 0)
    high = np.where(others > 0, betaincinv(selected + 1, others, 1 - tail), 1)
    one, other = np.nonzero(~np.eye(len(rate), dtype=bool))
    a, b, up, down = rate[one], rate[other], (high - rate)[one], (rate - low)[other]
    if not log:
        return a - b + np.hypot(up, down)
    # The ratio r at which r × b − a equals its error, hypot(up, r × down).
    square = b**2 - down**2
    root = np.sqrt(np.maximum((a * b) ** 2 - square * (a**2 - up**2), 0))
    return np.where(square > 0, np.log(divide(a * b + root, square)), np.inf)


@dataclass(frozen=True)
class _Pairs:
    """The differences of one rate between all pairs of groups, and their bootstrap."""

    counts: np.ndarray
    log: bool
    worst: np.ndarray
    """In each draw, the largest error over the pairs, in standard errors."""

    def gap(self, reach: float, confidence: float) -> np.ndarray:
        """Bounds on the largest difference, if every pair is within `reach` standard errors."""
        # The few outcomes of tiny groups can make the bootstrap's reach too short for so many.
        tail = min(ndtr(-reach), (1 - confidence) / (2 * (len(self.counts) - 1)))
        limits = _pair_limits(self.counts, tail, self.log)
        return np.array([max(-limits.min(), 0.0), limits.max()])


def _pairs(
    counts: np.ndarray, draws: int, random: np.random.Generator, log: bool = False
) -> _Pairs | None:
    """From counts indexed [group, prediction]; with `log`, of the rates' logarithms."""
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
    drawn = random.binomial(rows, (counts[:, 1] + 1) / (rows + 2), (draws, len(rows)))
    drawn_value, drawn_variance = estimate(drawn)
    error, worst = drawn_value - value, np.zeros(draws)
    for group in range(1, len(rows)):
        spread = np.sqrt(drawn_variance[:, :group] + drawn_variance[:, [group]])
        worst = np.maximum(worst, (abs(error[:, :group] - error[:, [group]]) / spread).max(1))
    return _Pairs(counts, log, worst)


def _gap_bounds(families: list[_Pairs | None], confidence: float, most: float) -> np.ndarray:
    """Bounds on the mean gap of several rates, from one reach that holds for all of them."""
    defined = [pairs for pairs in families if pairs is not None]
    if len(defined) < len(families):
        return np.array(UNDEFINED)
    reach = np.quantile(np.max([p.worst for p in defined], 0), confidence, method="higher")
    return np.mean([np.minimum(pairs.gap(reach, confidence), most) for pairs in defined], 0)


def decision_intervals(
    counts: np.ndarray, *, draws: int = 1000, confidence: float = 0.95, seed: int = 0
) -> dict[str, Interval]:
    """For accuracy, the gaps and the FU-scores, from counts indexed [group, label, prediction]."""
    random, values = np.random.default_rng(seed), decision_metrics(counts)
    selection, tpr, fpr = (
        _pairs(part, draws, random) for part in (counts.sum(1), counts[:, 1], counts[:, 0])
    )
    families = {"dem_disp": [selection], "disp_eq_odds": [tpr, fpr], "disp_eq_opp": [tpr]}

    def at(level: float) -> dict[str, np.ndarray]:
        fairness = {key: 1 - _gap_bounds(pairs, level, 1)[::-1] for key, pairs in families.items()}
        return {"accuracy": wilson(values["accuracy"], counts.sum(), level), **fairness}

    # An FU-score rises with both its parts, and each part may miss half as often.
    bounds, parts = at(confidence), at((1 + confidence) / 2)
    bounds |= {fu: fu_score(parts["accuracy"], parts[key]) for fu, key in FU_SCORES.items()}
    log_ratios = _pairs(counts.sum(1), draws, random, log=True)
    bounds["selection_ratio"] = np.exp(-_gap_bounds([log_ratios], confidence, np.inf)[::-1])
    # Rounding can move a bound past the value itself. An undefined value makes both NaN.
    return {
        key: (float(np.minimum(low, values[key])), float(np.maximum(high, values[key])))
        for key, (low, high) in bounds.items()
    }


def _auc_weight(rows: Predictions) -> float:
    """The number of rows at which a proportion would have DeLong's variance of the AUC."""
    assert rows.scores is not None
    placements = Placements.of(rows.labels, rows.scores[None])
    fewer, area = min(placements.counts), float(placements.aucs[0])
    if fewer < 2 or area in (0, 1):
        return fewer  # Birnbaum and Klose's bound on the variance
    variance = delong_covariance(placements).item()
    # A handful of rows can agree by luck; they never count as more than the variance of
    # unrelated scores allows, which is that of three rows each.
    return min(area * (1 - area) / variance, 3 * fewer) if variance else 3 * fewer


def auc_intervals(
    rows: Predictions, confidence: float = 0.95
) -> tuple[dict[str, Interval], np.ndarray]:
    """Intervals for the four AUC metrics, and for the AUC of each subgroup."""
    areas, weights = rows.subgroup_aucs, np.array([*map(_auc_weight, rows.subgroups())])
    each, defined = wilson(areas, weights, confidence), np.isfinite(areas)
    bounds = {"auc": wilson(rows.auc, np.array(_auc_weight(rows)), confidence)}
    bounds["auc_minority"] = each[rows.minority_position]
    if defined.any():
        jointly = wilson(areas, weights, 1 - (1 - confidence) / defined.sum())[defined]
        bounds |= {"auc_macro": jointly.mean(0), "auc_min": jointly.min(0)}
    return {key: (float(low), float(high)) for key, (low, high) in bounds.items()}, each


def audit_intervals(
    rows: Predictions, draws: int, confidence: float, seed: int
) -> tuple[dict[str, Interval], pd.DataFrame]:
    """An interval for each metric that the rows have, and the subgroups' rates with theirs."""
    found = decision_intervals(rows.counts, draws=draws, confidence=confidence, seed=seed)
    table = pd.DataFrame(rows.subgroup_rates())
    size, positives = table["rows"].to_numpy(), table["positives"].to_numpy()
    for rate, base in {"selection_rate": size, "tpr": positives, "fpr": size - positives}.items():
        table[[f"{rate}_low", f"{rate}_high"]] = wilson(table[rate].to_numpy(), base, confidence)
    table[["auc_low", "auc_high"]] = np.nan
    if rows.scores is not None:
        aucs, table[["auc_low", "auc_high"]] = auc_intervals(rows, confidence)
        found |= aucs
    keys = [key for key, m in METRICS.items() if rows.scores is not None or not m.needs_scores]
    # Percentiles serve any other metric, unless it compares groups.
    if others := [key for key in keys if key not in found and not METRICS[key].compares_groups]:
        for key, drawn in bootstrap([rows], others, draws, seed).items():
            low, high = np.quantile(drawn, [(1 - confidence) / 2, (1 + confidence) / 2])
            found[key] = float(low), float(high)
    return {key: found.get(key, UNDEFINED) for key in keys}, table
