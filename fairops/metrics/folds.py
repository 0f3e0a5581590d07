"""Metrics over several folds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from fairops.metrics.counts import defined_mean
from fairops.metrics.decisions import Confusion
from fairops.metrics.definitions import metric_named
from fairops.metrics.predictions import Predictions


def mostly_collapsed(folds_collapsed: Sequence[float] | np.ndarray) -> bool:
    """A model is collapsed when half or more of its folds are."""
    return bool(np.mean(folds_collapsed) >= 0.5)


def by_key(folds: Sequence[Mapping[str, float]]) -> dict[str, list[float]]:
    """Each metric's value in each fold; NaN where a fold's model does not report it."""
    keys = dict.fromkeys(key for fold in folds for key in fold)
    return {key: [fold.get(key, np.nan) for fold in folds] for key in keys}


def summarize(folds: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """Each metric's mean, and its sample deviation as `<key>_std`, over the folds that have it."""
    summary = {}
    for key, all_values in by_key(folds).items():
        if key != "collapsed":
            values = np.array([value for value in all_values if np.isfinite(value)])
            summary[key] = float(values.mean()) if len(values) else np.nan
            summary[f"{key}_std"] = float(values.std(ddof=1)) if len(values) > 1 else np.nan
    return summary


def pooled(folds: Sequence[Predictions]) -> Confusion:
    """The folds' counts added up."""
    return replace(folds[0].confusion, counts=np.sum([fold.counts for fold in folds], 0))


def overall_value(folds: Sequence[Predictions], key: str) -> np.ndarray:
    """A metric's mean over the folds that have it, or for a pooled one its value on them all."""
    if metric_named(key).pooled:
        return pooled(folds).value(key)
    return defined_mean(np.stack([fold.value(key) for fold in folds], -1))
