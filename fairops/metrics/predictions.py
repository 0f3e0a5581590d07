"""What is measured: a test fold, an audited file, a trial's validation rows or a refit's own."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from fairops.metrics import ordering, roc
from fairops.metrics.counts import divide
from fairops.metrics.decisions import Confusion, value_of
from fairops.metrics.definitions import METRICS, metric_keys, split_key
from fairops.metrics.groups import Groups
from fairops.metrics.target import TWO_CLASSES, Target
from fairops.model.policy import DEFAULT_POLICY, Policy

_FEWEST_SHOWN = 5


@dataclass(frozen=True, eq=False)
class Predictions:
    """Rows with their labels and groups, and what a model decided for them.

    Where the target is an amount, the `decisions` are the predicted amounts.
    Decisions and scores are indexed [..., row]; any leading axes, such as models, carry over.
    """

    labels: np.ndarray
    decisions: np.ndarray
    groups: Groups
    scores: np.ndarray | None = None
    minority: dict[str, str] | None = None
    """The smallest subgroup. Folds share it, or `auc_minority` could mix different groups."""
    weights: np.ndarray | None = None
    ids: np.ndarray | None = None
    """Codes from 0. Rows with one id are not independent: one person, or one row tested twice."""
    policy: Policy = DEFAULT_POLICY
    target: Target = TWO_CLASSES
    costs: np.ndarray | None = None
    """What a wrong decision costs in each row, where that differs by row."""

    @staticmethod
    def joined(folds: Sequence["Predictions"]) -> "Predictions":
        """Put the decisions of several folds end to end, without their scores."""

        def join(name: str) -> np.ndarray:
            return np.concatenate([getattr(fold, name) for fold in folds], -1)

        first = folds[0]
        return Predictions(
            join("labels"),
            join("decisions"),
            first.groups.joined([fold.groups for fold in folds[1:]]),
            weights=None if first.weights is None else join("weights"),
            ids=None if first.ids is None else join("ids"),
            policy=first.policy,
            target=first.target,
        )

    def take(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            labels=self.labels[rows],
            decisions=self.decisions[..., rows],
            groups=self.groups.take(rows),
            scores=None if self.scores is None else self.scores[..., rows],
            weights=None if self.weights is None else self.weights[rows],
            ids=None if self.ids is None else self.ids[rows],
            costs=None if self.costs is None else self.costs[rows],
        )

    @property
    def by_column(self) -> dict[str, Self]:
        """The same rows, grouped by each protected column alone."""
        # Caching `self` would make a cycle, which keeps a bootstrap's weights in memory.
        return {self.groups.columns[0]: self} if len(self.groups.columns) == 1 else self._apart

    @cached_property
    def _apart(self) -> dict[str, Self]:
        columns = self.groups.by_column.items()
        return {name: replace(self, groups=groups, minority=None) for name, groups in columns}

    @cached_property
    def are_independent(self) -> bool:
        """Whether the rows count alike, and no two share an id."""
        count_alike = self.weights is None and not self.groups.probable
        return count_alike and (self.ids is None or np.bincount(self.ids).max() == 1)

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self.labels)) if self.weights is None else self.weights

    def subgroups(self) -> Iterator[Self]:
        """Yield the rows of each subgroup, weighted by their shares in it. One that cannot be told
        from the others has none."""
        groups = self.groups
        for (_, mask), is_clear in zip(groups.subgroups, groups.clear_subgroups, strict=True):
            shares = groups.per_row(mask) * is_clear
            rows = self.take(kept := np.flatnonzero(shares))
            yield rows.scaled(shares[kept]) if groups.probable else rows

    def scaled(self, factors: np.ndarray) -> Self:
        """Multiply each row's weight."""
        return replace(self, weights=self.row_weights * factors)

    @property
    def weighted(self) -> Self:
        """The same rows under the weighted estimate, which differs only for probable groups."""
        return replace(self, groups=self.groups.weighted)

    @property
    def has_diverged(self) -> bool:
        return self.scores is not None and not np.isfinite(self.scores).all()

    @cached_property
    def counts(self) -> np.ndarray:
        """The rows' weights, summed as [..., group, label, decision]. Undefined for amounts."""
        if self.target.is_amount:
            return np.full((*self.decisions.shape[:-1], len(self.groups), 2, 2), np.nan)
        cells = 2 * np.asarray(self.labels) + np.asarray(self.decisions)
        counts = self.groups.totals(self.weights, by=cells, levels=4)
        return counts.reshape(*counts.shape[:-1], 2, 2)

    @cached_property
    def confusion(self) -> Confusion:
        return Confusion(self.counts, self.groups, self.policy)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Average values indexed [..., row], by the rows' weights."""
        return divide(values @ self.row_weights, self.row_weights.sum(0))

    def group_means(self, values: np.ndarray) -> np.ndarray:
        """Average values indexed [..., row] within each group, by the rows' weights."""
        weights = self.row_weights
        return divide(self.groups.totals(values * weights), self.groups.totals(weights))

    def merits(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the scores, signed so that higher is favorable, and their standard deviation."""
        scores = np.asarray(self.scores)
        merits = (scores - scores[..., :1]) * (1 if self.policy.favorable else -1)
        return merits, self.deviation(merits)

    def deviation(self, values: np.ndarray) -> np.ndarray:
        # From one of the values, so that equal values have a deviation of exactly 0.
        values = values - values[..., :1]
        return np.sqrt(np.maximum(self.mean(values**2) - self.mean(values) ** 2, 0))

    @cached_property
    def residuals(self) -> np.ndarray:
        return self.decisions - self.labels

    @cached_property
    def concordance(self) -> np.ndarray:
        return self.each_model(lambda own: ordering.concordance(self.labels, own, self.weights)[0])

    @cached_property
    def ks_distance(self) -> np.ndarray:
        return self.each_model(lambda own: ordering.ks_distance(own, self.groups, self.row_weights))

    def each_model(self, measure: Callable[[np.ndarray], Any]) -> np.ndarray:
        return np.apply_along_axis(measure, -1, self.decisions)

    @property
    def collapsed(self) -> np.ndarray:
        """Whether it gives nearly one answer: for amounts, under a twentieth of the labels' spread.

        The spread is the mean absolute deviation, which a few large labels do not blow up.
        """
        if not self.target.is_amount:
            return self.confusion.collapsed
        own, usual = (abs(v - self.mean(v)[..., None]) for v in (self.decisions, self.labels))
        return 20 * self.mean(own) <= self.mean(usual)

    @cached_property
    def errors(self) -> np.ndarray:
        """Each score less its label; NaN if the scores are not probabilities."""
        scores = np.asarray(self.scores)
        inside = ((scores >= 0) & (scores <= 1)).all(-1, keepdims=True)
        return np.where(inside, scores - self.labels, np.nan)

    @property
    def losses(self) -> np.ndarray:
        """What each row's decision costs, which is nothing if it is right."""
        costs = np.array(self.policy.error_costs)[self.labels] if self.costs is None else self.costs
        return costs * (self.decisions != self.labels)

    @cached_property
    def auc(self) -> np.ndarray:
        if self.scores is None:
            return np.full(self.decisions.shape[:-1], np.nan)
        return roc.auc(self.labels, self.scores, self.weights)

    @cached_property
    def average_precision(self) -> np.ndarray:
        return roc.average_precision(self.labels, np.asarray(self.scores), self.weights)

    @cached_property
    def subgroup_aucs(self) -> np.ndarray:
        aucs = np.stack([subgroup.auc for subgroup in self.subgroups()], -1)
        return aucs.clip(0, 1) if self.groups.probable else aucs

    @property
    def minority_position(self) -> int:
        keys = [key for key, _ in self.groups.subgroups]
        return keys.index(self.minority or self.groups.minority())

    def value(self, key: str) -> np.ndarray:
        """Measure one metric. It is NaN where it is undefined, or needs absent scores."""
        base, column = split_key(key)
        if base == "cost" and self.costs is not None:
            return self.mean(self.losses)
        if not METRICS[base].needs_scores:
            return self.confusion.value(key)
        if self.scores is None:
            return np.full(self.decisions.shape[:-1], np.nan)
        return value_of(METRICS[base], column, self)

    def measure(self, *keys: str) -> dict[str, float]:
        """One model's metrics, by default all, and `collapsed` as 0 or 1."""
        wanted = keys or metric_keys(self.groups.columns, self.target)
        values = {key: float(self.value(key)) for key in wanted}
        return values | {"collapsed": float(self.collapsed)}

    def subgroup_rates(self) -> dict[str, np.ndarray]:
        """Return rates as [..., subgroup]. `rows` and `positives` count rows, not weights."""
        if self.target.is_amount:
            return self._subgroup_amounts()
        plain = self if self.weights is None else replace(self, weights=None)
        counts, rates = plain.confusion.by_subgroup(), self.confusion.subgroup_rates()
        return {
            "rows": counts.sum((-2, -1)),
            "positives": counts[..., 1, :].sum(-1),
            **{key: rates[key] for key in ("selection_rate", "tpr", "fpr")},
            "auc": self.subgroup_aucs,
            "fn_fp_ratio": rates["fn_fp_ratio"],
        }

    def _subgroup_amounts(self) -> dict[str, np.ndarray]:
        """These are stored and shared, so no mean is given from which a few people's follows."""
        members, rows = np.array([m for _, m in self.groups.subgroups]).T, self.groups.head_counts()
        few = (rows * (rows < _FEWEST_SHOWN)) @ members
        is_shown = ((few == 0) | (few >= _FEWEST_SHOWN)) & self.groups.clear_subgroups
        values = np.stack(np.broadcast_arrays(1, self.labels, self.decisions, self.residuals**2))
        totals = self.groups.totals(values * self.row_weights) @ members
        labels, predictions, squares = divide(totals[1:], totals[0] * is_shown)
        means = {"mean_label": labels, "mean_prediction": predictions}
        return {"rows": rows @ members + 0 * totals[0], **means, "rmse": np.sqrt(squares.clip(0))}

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
