"""A paired bootstrap over test rows, or over their ids, for every metric, and the tests on it."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, cast

import numpy as np

from fairops.metrics import (
    Confusion,
    Predictions,
    defined_mean,
    divide,
    estimates,
    is_pooled,
    ordering,
    pooled,
    roc,
)
from fairops.metrics.counts import gap
from fairops.stats.drawn_rows import DrawnRows
from fairops.stats.estimates import Estimate, sample_variance
from fairops.stats.p_values import denoise

_MOST_WEIGHTS = 25_000_000  # rows × draws held at once: 100 MB
_CUTS = 32


def resample(rows: int, draws: int, seed: int) -> np.ndarray:
    """How often each row is drawn, indexed [row, draw]."""
    random = np.random.default_rng(seed)
    weights = np.empty((rows, draws), dtype=np.float32)
    for draw in range(draws):
        weights[:, draw] = np.bincount(random.integers(rows, size=rows), minlength=rows)
    return weights


def reweigh(rows: int, draws: int, seed: int) -> np.ndarray:
    """Rubin's (1981) exponential weights, indexed [row, draw]. They leave no small group empty."""
    return np.random.default_rng(seed).standard_exponential((rows, draws), dtype=np.float32)


@dataclass(frozen=True, eq=False, kw_only=True)
class Resampled(Predictions):
    """Predictions indexed [model, row] under many weightings. Metrics are indexed [model, draw]."""

    scores: np.ndarray
    weights: np.ndarray
    """Indexed [row, draw]."""
    own_weights: np.ndarray
    """The rows' weights before resampling."""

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
            target=given.target,
            own_weights=own,
        )

    def take(self, rows: np.ndarray) -> Self:
        return replace(super().take(rows), own_weights=self.own_weights[rows])

    def scaled(self, factors: np.ndarray) -> Self:
        weights = self.weights * factors.astype(np.float32)[:, None]
        return replace(self, weights=weights, own_weights=self.own_weights * factors)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return divide(values.astype(np.float32) @ self.weights, self.weights.sum(0)).astype(float)

    def group_means(self, values: np.ndarray) -> np.ndarray:
        return divide(*self.groups.totals_by_draw(values, self.weights)).astype(float)

    @cached_property
    def counts(self) -> np.ndarray:
        if self.target.is_amount:
            return super().counts
        counts = np.zeros((len(self.decisions), self.weights.shape[1], len(self.groups), 2, 2))
        for label in (0, 1):
            among = self.labels == label
            selected, drawn = self.groups.totals_by_draw(self.decisions, self.weights, among)
            counts[..., label, :] = np.stack([drawn - selected, selected], -1)
        return counts

    @cached_property
    def average_precision(self) -> np.ndarray:
        """Each draw's average precision to first order in the weights, which spares a sort."""
        labels, weights = self.labels, self.own_weights
        slopes = np.stack([roc.precision_influence(labels, own, weights) for own in self.scores])
        observed = roc.average_precision(labels, self.scores, weights)[:, None]
        return observed + slopes.astype(np.float32) @ self.weights

    @cached_property
    def auc(self) -> np.ndarray:
        """Each draw's AUC to first order, from the placements of each label's rows."""
        labels, weights = self.labels, self.own_weights
        placed = np.stack([roc.placements(labels, scores, weights) for scores in self.scores])
        area = divide(placed @ (weights * labels), weights @ labels)[:, None]
        moved = area + np.zeros(self.weights.shape[1])
        for side in (labels == 1, labels == 0):
            drawn = self.weights[side]
            moved += divide((placed[:, side] - area).astype(np.float32) @ drawn, drawn.sum(0))
        return moved

    @cached_property
    def concordance(self) -> np.ndarray:
        """Each draw's concordance to first order in the weights."""

        def drawn(predictions: np.ndarray) -> np.ndarray:
            observed, slopes = ordering.concordance(self.labels, predictions, self.own_weights)
            return observed + slopes.astype(np.float32) @ self.weights

        return self.each_model(drawn)

    @cached_property
    def ks_distance(self) -> np.ndarray:
        """Each draw's distance at a few cuts, to which every group gives as many."""
        groups, levels = self.groups.weighted, (np.arange(_CUTS) + 0.5) / _CUTS
        evened = self.own_weights * groups.per_row(1 / groups.totals(self.own_weights).clip(1e-300))

        def drawn(predictions: np.ndarray) -> np.ndarray:
            cuts = np.quantile(predictions, levels, weights=evened, method="inverted_cdf")
            shares = self.group_means(predictions <= np.unique(cuts)[:, None]).clip(0, 1)
            return gap(self.groups.in_gaps(shares)).max(0)

        return self.each_model(drawn)


def bootstrap(
    folds: Sequence[Predictions],
    keys: Collection[str],
    draws: int,
    seed: int = 0,
    weigh: Callable[[int, int, int], np.ndarray] = resample,
    of_pooled: Mapping[str, Callable[[Confusion], np.ndarray]] | None = None,
    design: str = "one test set",
) -> dict[str, np.ndarray]:
    """Resample each key's `overall_value` and each function of the pooled counts: [model, draw].

    An id is drawn with all its rows, in every fold. Folds without ids share their rows.
    """
    ids = [np.arange(len(fold.labels)) if fold.ids is None else fold.ids for fold in folds]
    distinct = np.unique(np.concatenate(ids))
    cells = len(folds) * folds[0].counts.size
    batches = math.ceil(max(len(distinct), *map(len, ids), cells) * draws / _MOST_WEIGHTS)
    averaged = [key for key in keys if not is_pooled(key)]
    drawn = []
    for batch in range(batches):
        by_id = weigh(len(distinct), math.ceil(draws / batches), seed * batches + batch)
        weights = cast(np.ndarray, DrawnRows.of(by_id))
        by_fold, counts = [], []
        for fold, own in zip(folds, ids, strict=True):
            one = Resampled.of(fold, weights[distinct.searchsorted(own)])
            by_fold.append({key: one.value(key) for key in averaged})
            counts.append(replace(fold.confusion, counts=one.counts))
        total = pooled(counts)
        drawn.append(
            {key: defined_mean(np.stack([fold[key] for fold in by_fold], -1)) for key in averaged}
            | estimates(counts, list(filter(is_pooled, keys)), design)
            | {key: measure(total) for key, measure in (of_pooled or {}).items()}
        )
    return {key: np.concatenate([batch[key] for batch in drawn], -1) for key in drawn[0]}


def bootstrap_estimate(difference: np.ndarray, resampled: np.ndarray) -> Estimate:
    """A difference with its bootstrap standard error; `resampled` is indexed [..., draw].

    Counting draws would stop p at 1 / draws, too coarse to adjust for hundreds of pairs.
    """
    return Estimate.over_rows(difference, sample_variance(resampled))


def cv_bootstrap(difference: np.ndarray, drawn: np.ndarray, by_repeat: np.ndarray) -> Estimate:
    """`cv-bootstrap-t`, our test for repeated cross-validation. Simulation backs it, no theorem.

    `drawn` and `by_repeat` hold the difference in each draw and repetition, along the last axis.
    The draws give what other test rows would change, and the repetitions what refitting would.
    Their variance is not divided by their number, as they all train on the same rows.
    """
    of_repeats = denoise(np.sqrt(sample_variance(by_repeat))) ** 2
    variance = sample_variance(drawn) + of_repeats
    # Satterthwaite's approximation, with the variance over the draws taken as known.
    freedom = divide((np.isfinite(by_repeat).sum(-1) - 1) * variance**2, of_repeats**2)
    return Estimate.over_rows(difference, variance, np.where(of_repeats == 0, np.inf, freedom))
