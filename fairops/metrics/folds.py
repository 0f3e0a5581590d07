"""Metrics over several folds."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from fairops.metrics.counts import defined_mean, divide
from fairops.metrics.decisions import Confusion
from fairops.metrics.definitions import METRICS, metric_keys, split_key
from fairops.model.policy import DEFAULT_POLICY, Policy

GAP, RATIO = "selection_gap", "lowest_ratio"
"""Properties of a `Confusion` that are summed up and tested like pooled metrics."""

CEILING = "ratio_ceiling"
"""The upper 95% bound of the lowest impact ratio, with small groups and intersections counted."""

WEIGHTED = "impact_ratio_weighted"
"""For probable groups, the impact ratio by the weighted estimate: the other end of its range."""

OWN_SHARE = {"5x2": 0.5, "5-fold": 0.4, "resampled": 0.25, "one test set": 0.0, "periods": 0.25}
"""By design: how far `on_new_rows` moves from the pooled rates toward each fold's own.

A model that evens out the groups errs on new rows by the noise of its training rows. Among k folds
of one table those errors cancel when pooled, and each fold shows k / √(k − 1) times the refit's.
Overlapping or growing training sets average only part of them away. benchmarks/new_rows.py
measures this.
"""


class Tested(Protocol):
    """A test fold, with or without its rows."""

    @property
    def confusion(self) -> Confusion: ...

    def value(self, key: str) -> np.ndarray: ...


def is_pooled(key: str) -> bool:
    """Whether folds give this figure by `on_new_rows`, instead of as their mean."""
    base = split_key(key)[0]
    return key in (GAP, RATIO) or (base in METRICS and METRICS[base].pooled)


def pooled_keys(columns: Iterable[str], policy: Policy = DEFAULT_POLICY) -> list[str]:
    return list(filter(is_pooled, metric_keys(columns, policy)))


def estimated_keys(columns: Iterable[str], policy: Policy) -> list[str]:
    """List all that folds give by `on_new_rows`. Amounts have no counts to pool."""
    return [] if policy.is_amount else [*pooled_keys(columns), GAP, RATIO]


def mostly_collapsed(folds_collapsed: Sequence[float] | np.ndarray) -> bool:
    """A model is collapsed when half or more of its folds are."""
    return bool(np.mean(folds_collapsed) >= 0.5)


def by_key(folds: Sequence[Mapping[str, float]]) -> dict[str, list[float]]:
    """Each metric's value in each fold; NaN where a fold's model does not report it."""
    keys = dict.fromkeys(key for fold in folds for key in fold)
    return {key: [fold.get(key, np.nan) for fold in folds] for key in keys}


def summarize(folds: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """Each metric's mean, and its sample deviation as `<key>_std`, over the folds that have it.

    A pooled metric gets no deviation, as its mean here is not the figure that is reported.
    """
    summary = {}
    for key, all_values in by_key(folds).items():
        if key != "collapsed":
            values = np.array([value for value in all_values if np.isfinite(value)])
            summary[key] = float(values.mean()) if len(values) else np.nan
        if key != "collapsed" and not is_pooled(key):
            summary[f"{key}_std"] = float(values.std(ddof=1)) if len(values) > 1 else np.nan
    return summary


def pooled(folds: Sequence[Tested]) -> Confusion:
    each = [fold.confusion for fold in folds]
    return replace(each[0], counts=sum((fold.counts for fold in each[1:]), each[0].counts))


@dataclass(frozen=True, eq=False, kw_only=True)
class _Between(Confusion):
    fold: Confusion
    whole: Confusion
    share: float

    @cached_property
    def by_column(self) -> dict[str, Confusion]:
        if len(self.groups.columns) == 1:
            return {self.groups.columns[0]: self}
        # Adding up the intersections would weigh them as the whole does, and not as the fold.
        wholes = self.whole.by_column
        return {
            name: between(own, wholes[name], self.share)
            for name, own in self.fold.by_column.items()
        }


def between(fold: Confusion, whole: Confusion, share: float) -> Confusion:
    """Counts in which each group's rates lie `share` of the way from the whole's to the fold's."""
    sizes = [np.einsum("...ij->...", part.counts)[..., None, None] for part in (whole, fold)]
    own = np.where(sizes[1] > 0, fold.counts * divide(*sizes), whole.counts)
    counts = whole.counts + share * (own - whole.counts)
    return _Between(counts, whole.groups, whole.policy, fold=fold, whole=whole, share=share)


def figure(counts: Confusion, key: str) -> np.ndarray:
    """Read a metric of decisions, `selection_gap` or `lowest_ratio` off the counts."""
    return getattr(counts, key) if key in (GAP, RATIO) else counts.value(key)


def estimates(folds: Sequence[Tested], keys: Collection[str], design: str) -> dict[str, np.ndarray]:
    """The gaps and ratios that the model, refitted on all rows, is expected to show on new ones.

    `design` says how the folds' test sets relate, as a key of `OWN_SHARE`.
    """
    whole, share = pooled(folds), OWN_SHARE[design]
    parts = (between(fold.confusion, whole, share) for fold in folds) if share else [whole]
    each = [{key: figure(part, key) for key in keys} for part in parts]
    return {key: defined_mean(np.stack([own[key] for own in each], -1)) for key in keys}


def on_new_rows(folds: Sequence[Tested], key: str, design: str) -> np.ndarray:
    """Estimate one gap or ratio of the refitted model on new rows; see `estimates`."""
    return estimates(folds, [key], design)[key]


def overall_value(folds: Sequence[Tested], key: str, design: str) -> np.ndarray:
    """A metric's mean over the folds that have it, or for a pooled one its value `on_new_rows`."""
    if is_pooled(key):
        return on_new_rows(folds, key, design)
    return defined_mean(np.stack([fold.value(key) for fold in folds], -1))
