"""A paired bootstrap over test rows, or over their ids, for every metric."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from fairops.metrics import Predictions, defined_mean, divide, metric_named, roc
from fairops.stats.p_values import Significance, z_test

_MOST_WEIGHTS = 25_000_000  # rows × draws held at once: 100 MB


def resample(rows: int, draws: int, seed: int) -> np.ndarray:
    """How often each row is drawn, indexed [row, draw]."""
    random = np.random.default_rng(seed)
    weights = np.empty((rows, draws), dtype=np.float32)
    for draw in range(draws):
        weights[:, draw] = np.bincount(random.integers(rows, size=rows), minlength=rows)
    return weights


@dataclass(frozen=True, eq=False, kw_only=True)
class Resampled(Predictions):
    """Predictions indexed [model, row] under many weightings. Metrics are indexed [model, draw]."""

    scores: np.ndarray
    weights: np.ndarray
    """Indexed [row, draw]."""
    own_weights: np.ndarray
    """Of the rows before resampling."""

    @classmethod
    def of(cls, given: Predictions, times_drawn: np.ndarray) -> Self:
        decisions, own = np.atleast_2d(given.decisions), given.row_weights
        if given.weights is not None:
            times_drawn = times_drawn * own.astype(np.float32)[:, None]
        return cls(
            given.labels,
            decisions,
            given.groups,
            scores=decisions if given.scores is None else np.atleast_2d(given.scores),
            minority=given.minority,
            weights=times_drawn,
            policy=given.policy,
            own_weights=own,
        )

    def take(self, rows: np.ndarray) -> Self:
        return replace(super().take(rows), own_weights=self.own_weights[rows])

    def mean(self, values: np.ndarray) -> np.ndarray:
        return divide(values.astype(np.float32) @ self.weights, self.weights.sum(0)).astype(float)

    def group_means(self, values: np.ndarray) -> np.ndarray:
        members = [self.groups.codes == group for group in range(len(self.groups))]
        return np.stack([self.take(rows).mean(values[:, rows]) for rows in members], -1)

    @cached_property
    def counts(self) -> np.ndarray:
        counts = np.zeros((len(self.decisions), self.weights.shape[1], len(self.groups), 2, 2))
        for group, label in np.ndindex(len(self.groups), 2):
            rows = (self.groups.codes == group) & (self.labels == label)
            drawn = self.weights[rows]
            selected = self.decisions[:, rows].astype(np.float32) @ drawn
            counts[:, :, group, label] = np.stack([drawn.sum(0) - selected, selected], -1)
        return counts

    @cached_property
    def average_precision(self) -> np.ndarray:
        """To first order it moves with its rows' weights, which spares a sort a draw."""
        labels, weights = self.labels, self.own_weights
        slopes = np.stack([roc.precision_influence(labels, own, weights) for own in self.scores])
        observed = roc.average_precision(labels, self.scores, weights)[:, None]
        return observed + slopes.astype(np.float32) @ self.weights

    @cached_property
    def auc(self) -> np.ndarray:
        """To first order it moves with its rows' placements, each label's by their own total."""
        labels, weights = self.labels, self.own_weights
        moved = roc.auc(labels, self.scores, weights)[:, None] + np.zeros(self.weights.shape[1])
        slopes = np.stack([roc.auc_influence(labels, scores, weights) for scores in self.scores])
        for side in (labels == 1, labels == 0):
            placements, drawn = slopes[:, side] * weights[side].sum(), self.weights[side]
            moved += divide(placements.astype(np.float32) @ drawn, drawn.sum(0))
        return moved


def bootstrap(
    folds: Sequence[Predictions], keys: Collection[str], draws: int, seed: int = 0
) -> dict[str, np.ndarray]:
    """Each metric over all the folds, indexed [model, draw].

    An id is drawn with all its rows, in every fold. Folds without ids share their rows.
    """
    ids = [np.arange(len(fold.labels)) if fold.ids is None else fold.ids for fold in folds]
    distinct = np.unique(np.concatenate(ids))
    batches = math.ceil(max(len(distinct), *map(len, ids)) * draws / _MOST_WEIGHTS)
    drawn: dict[str, list[np.ndarray]] = {key: [] for key in keys}
    for batch in range(batches):
        weights = resample(len(distinct), math.ceil(draws / batches), seed * batches + batch)
        by_fold, confusions = [], []
        for fold, own in zip(folds, ids, strict=True):
            shared = np.array_equal(own, distinct)
            one = Resampled.of(fold, weights if shared else weights[distinct.searchsorted(own)])
            by_fold.append({key: one.value(key) for key in keys if not metric_named(key).pooled})
            confusions.append(one.confusion)
        total = replace(confusions[0], counts=np.sum([one.counts for one in confusions], 0))
        for key, values in drawn.items():
            if key in by_fold[0]:
                values.append(defined_mean(np.stack([fold[key] for fold in by_fold], -1)))
            else:
                values.append(total.value(key))
    return {key: np.concatenate(values, -1) for key, values in drawn.items()}


def bootstrap_z(difference: np.ndarray, resampled: np.ndarray) -> Significance:
    """A difference against its bootstrap standard error; `resampled` is indexed [..., draw].

    Counting draws would stop p at 1 / draws, too coarse to adjust for hundreds of pairs.
    """
    draws = np.isfinite(resampled).sum(-1)
    squares = np.nansum((resampled - defined_mean(resampled)[..., None]) ** 2, axis=-1)
    return z_test(difference, divide(squares, np.maximum(draws - 1, 0)))
