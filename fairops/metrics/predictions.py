"""What is measured: a test fold, an audited file, a trial's validation rows or a refit's own."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from fairops.metrics.counts import confusion, divide, fpr, is_collapsed, selection_rates, tpr
from fairops.metrics.definitions import METRICS
from fairops.metrics.groups import Groups
from fairops.metrics.roc import auc


@dataclass(frozen=True, eq=False)
class Predictions:
    """Decisions and scores are indexed [..., row]; any leading axes, such as models, carry over."""

    labels: np.ndarray
    decisions: np.ndarray
    groups: Groups
    scores: np.ndarray | None = None
    minority: dict[str, str] | None = None
    """Folds share one, or the mean of `auc_minority` could mix different groups."""
    weights: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            labels=self.labels[rows],
            decisions=self.decisions[..., rows],
            groups=self.groups.take(rows),
            scores=None if self.scores is None else self.scores[..., rows],
            weights=None if self.weights is None else self.weights[rows],
        )

    def subgroups(self) -> Iterator[Self]:
        return (
            self.take(np.flatnonzero(mask[self.groups.codes])) for _, mask in self.groups.subgroups
        )

    @property
    def has_diverged(self) -> bool:
        return self.scores is not None and not np.isfinite(self.scores).all()

    @cached_property
    def counts(self) -> np.ndarray:
        return confusion(self.labels, self.decisions, self.groups, self.weights)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Of a value for each row."""
        weights = np.ones(len(self.labels)) if self.weights is None else self.weights
        return divide(values @ weights, weights.sum(0))

    @cached_property
    def auc(self) -> np.ndarray:
        if self.scores is None:
            return np.full(self.decisions.shape[:-1], np.nan)
        return auc(self.labels, self.scores, self.weights)

    @cached_property
    def subgroup_aucs(self) -> np.ndarray:
        return np.stack([subgroup.auc for subgroup in self.subgroups()], -1)

    @property
    def minority_position(self) -> int:
        keys = [key for key, _ in self.groups.subgroups]
        return keys.index(self.minority or self.groups.minority())

    def value(self, key: str) -> np.ndarray:
        """One metric. It is NaN where it is undefined, or needs scores that are not there."""
        metric = METRICS[key]
        if not metric.needs_scores:
            return metric.function(self.counts)
        if self.scores is None:
            return np.full(self.decisions.shape[:-1], np.nan)
        return metric.function(self)

    def measure(self, *keys: str) -> dict[str, float]:
        """One model's metrics, by default all, and `collapsed` as 0 or 1."""
        values = {key: float(self.value(key)) for key in keys or METRICS}
        return values | {"collapsed": float(is_collapsed(self.counts))}

    def subgroup_rates(self) -> dict[str, np.ndarray]:
        """Each indexed [..., subgroup]."""
        parts = [self.counts[..., mask, :, :].sum(-3) for _, mask in self.groups.subgroups]
        counts = np.stack(parts, -3)
        return {
            "rows": counts.sum((-2, -1)),
            "positives": counts[..., 1, :].sum(-1),
            "selection_rate": selection_rates(counts),
            "tpr": tpr(counts),
            "fpr": fpr(counts),
            "auc": self.subgroup_aucs,
            "fn_fp_ratio": divide(counts[..., 1, 0], counts[..., 0, 1]),
        }

    def group_rates(self) -> pd.DataFrame:
        """One model's rates, with a row for each row of `groups.keys`."""
        return pd.DataFrame(self.subgroup_rates()).tail(len(self.groups)).reset_index(drop=True)


def evaluate(
    labels: np.ndarray,
    predictions: np.ndarray,
    groups: Groups,
    scores: np.ndarray | None = None,
    minority: dict[str, str] | None = None,
) -> dict[str, float]:
    return Predictions(labels, predictions, groups, scores, minority).measure()
