"""The fairness values that a model with no real gap would score, given the groups' sizes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from fairops.metrics import (
    METRICS,
    Confusion,
    Predictions,
    by_key,
    defined_mean,
    divide,
    metric_keys,
    metric_named,
)
from fairops.stats.effective import Slices, effective_rate


def chance_levels(
    given: Predictions | Confusion, *, draws: int = 2000, seed: int = 0
) -> dict[str, float]:
    """One model's mean fairness values when the groups are dealt out to the rows at random.

    Under separation the groups are permuted within each label. A level is NaN where its gap is
    undefined.
    """
    random, confusion = np.random.default_rng(seed), _confusion(given)
    totals = confusion.counts.sum((1, 2)), *confusion.counts.sum(2).T[::-1]
    overall, positives, negatives = (
        _permuted(part, total, draws, random)
        for part, total in zip(Slices.of(given), totals, strict=True)
    )
    permuted = {
        "independence": replace(confusion, counts=overall[:, :, None]),
        "separation": replace(confusion, counts=np.stack([negatives, positives], -2)),
    }
    return {
        key: float(defined_mean(permuted[criterion].value(key)))
        for key in [*METRICS, *pooled_keys(confusion.groups.columns)]
        if (criterion := metric_named(key).criterion)
    }


def mean_chance_levels(folds: Sequence[Predictions], draws: int) -> dict[str, float]:
    """Of the metrics that are averaged over the folds, with `draws` for each."""
    levels = [chance_levels(fold, draws=draws, seed=seed) for seed, fold in enumerate(folds)]
    return {
        key: float(defined_mean(np.array(values)))
        for key, values in by_key(levels).items()
        if not metric_named(key).pooled
    }


def pooled_keys(columns: Iterable[str]) -> list[str]:
    return [key for key in metric_keys(columns) if metric_named(key).pooled]


def pooled_summary(folds: Sequence[Predictions], draws: int = 2000) -> dict[str, float]:
    """One model's pooled metrics, and their chance levels as `<key>_chance`.

    A row that several folds test must have one id in all, or it would count as several.
    """
    rows, summary = Predictions.joined(folds), {}
    effective = effective_rate(rows, rows.decisions, rows.labels >= 0)
    counts = _permuted(effective, rows.counts.sum((1, 2)), draws, np.random.default_rng(0))
    permuted = replace(rows.confusion, counts=counts[:, :, None])
    for key in pooled_keys(rows.groups.columns):
        summary[key] = float(rows.value(key))
        summary[f"{key}_chance"] = float(defined_mean(permuted.value(key)))
    return summary


def _confusion(given: Predictions | Confusion) -> Confusion:
    return given if isinstance(given, Confusion) else given.confusion


def _permuted(
    counts: np.ndarray, totals: np.ndarray, draws: int, random: np.random.Generator
) -> np.ndarray:
    """From effective counts indexed [group, decision], scaled back to each group's total."""
    sizes = np.maximum(counts.sum(1).round(), counts.any(1)).astype(np.int64)
    rate = np.nan_to_num(divide(counts[:, 1].sum(), counts.sum()))
    # Permuting keeps the sizes and the number selected: that is a hypergeometric draw.
    selected = random.multivariate_hypergeometric(sizes, round(rate * sizes.sum()), size=draws)
    return np.stack([sizes - selected, selected], -1) * (totals / np.maximum(sizes, 1))[:, None]
