"""The fairness values that a model with no real gap would score, given the groups' sizes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fairops.metrics import (
    CEILING,
    WEIGHTED,
    Confusion,
    Predictions,
    by_key,
    defined_mean,
    divide,
    estimated_keys,
    estimates,
    metric_named,
    metrics_of,
    on_new_rows,
    pooled,
    pooled_keys,
)
from fairops.metrics.folds import OWN_SHARE, between, figure
from fairops.stats.contradictions import ratio_ceiling
from fairops.stats.counted import Counted, effective_over_folds, independent_counts
from fairops.stats.dealing import dealt_levels
from fairops.stats.effective import Slices, effective_rate

Folds = Sequence[Predictions | Counted]


def chance_levels(
    given: Predictions | Counted | Confusion, *, draws: int = 2000, seed: int = 0
) -> dict[str, float]:
    """One model's mean fairness values when the groups are dealt out to the rows at random.

    Under separation the groups are permuted within each label. A level is NaN where its gap is
    undefined.
    """
    if isinstance(given, Predictions) and given.policy.is_amount:
        return dealt_levels(given, seed)
    if isinstance(given, Counted) and given.policy.is_amount:
        stored = (key for key in given.of_scores if key.endswith("_chance"))
        return {key.removesuffix("_chance"): float(given.of_scores[key]) for key in stored}
    random, confusion = np.random.default_rng(seed), given.confusion
    slices = given.slices if isinstance(given, Counted) else Slices.of(given)
    totals = confusion.counts.sum((1, 2)), *confusion.counts.sum(2).T[::-1]
    overall, positives, negatives = (
        _permuted(part, total, draws, random) for part, total in zip(slices, totals, strict=True)
    )
    permuted = {
        "independence": replace(confusion, counts=overall[:, :, None]),
        "separation": replace(confusion, counts=np.stack([negatives, positives], -2)),
    }
    return {
        key: float(defined_mean(permuted[criterion].value(key)))
        for key in [*metrics_of(), *pooled_keys(confusion.groups.columns)]
        if (criterion := metric_named(key).criterion)
    }


def mean_chance_levels(folds: Folds, draws: int) -> dict[str, float]:
    """Average the folds' chance levels, from `draws` each, for the metrics that are not pooled."""
    levels = [chance_levels(fold, draws=draws, seed=seed) for seed, fold in enumerate(folds)]
    return {
        key: float(defined_mean(np.array(values)))
        for key, values in by_key(levels).items()
        if not metric_named(key).pooled
    }


def pooled_summary(folds: Folds, design: str, draws: int = 2000) -> dict[str, float]:
    """One model's figures `on_new_rows`, and their chance levels as `<key>_chance`."""
    if not (keys := estimated_keys(folds[0].groups.columns, folds[0].policy)):
        return {}
    by_chance = _dealt_at_random(folds, OWN_SHARE[design], draws)
    lowest = ratio_ceiling(independent_counts(folds))
    summary = {
        CEILING: lowest.high if lowest else 1.0 if by_chance.policy.has_direction else np.nan
    }
    for key, value in estimates(folds, keys, design).items():
        summary[key] = float(value)
        summary[f"{key}_chance"] = float(defined_mean(figure(by_chance, key)))
    if folds[0].groups.probable:
        weighted = [fold.confusion.weighted for fold in folds]
        summary[WEIGHTED] = float(on_new_rows(weighted, "impact_ratio", design))
    return summary


def _dealt_at_random(folds: Folds, share: float, draws: int) -> Confusion:
    """In each draw, what the estimate reads of one fold if decisions ignore the groups."""
    first, whole, random = folds[0], pooled(folds), np.random.default_rng(0)
    of_all, totals = effective_over_folds(folds), whole.counts.sum((1, 2))
    together = _permuted(of_all, totals, draws, random)
    dealt = replace(whole, counts=together[:, :, None])
    if not share:
        return dealt
    if isinstance(first, Counted):
        of_one = first.slices[0]
    else:
        of_one = effective_rate(first, first.decisions)
    # A fold varies around the whole by the part of its variance that the whole does not have.
    alone = _permuted(of_one, totals, draws, random)
    rest = np.sqrt(np.nan_to_num(1 - divide(of_one.sum(1), of_all.sum(1))).clip(0))
    own = together + rest[:, None] * (alone - alone.mean(0))
    return between(replace(whole, counts=own.clip(0, totals[:, None])[:, :, None]), dealt, share)


def _permuted(
    counts: np.ndarray, totals: np.ndarray, draws: int, random: np.random.Generator
) -> np.ndarray:
    """Deal the decisions of effective counts [group, decision] at random, scaled to `totals`."""
    sizes = np.maximum(counts.sum(1).round(), counts.any(1)).astype(np.int64)
    rate = np.nan_to_num(divide(counts[:, 1].sum(), counts.sum()))
    # Permuting keeps the sizes and the number selected: that is a hypergeometric draw.
    selected, filled = np.zeros((draws, len(sizes)), np.int64), sizes > 0
    wanted = round(rate * sizes.sum())
    selected[:, filled] = random.multivariate_hypergeometric(sizes[filled], wanted, size=draws)
    return np.stack([sizes - selected, selected], -1) * (totals / np.maximum(sizes, 1))[:, None]
