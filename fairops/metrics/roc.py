"""Areas under the ROC and precision–recall curves, by sorting, as in Sun and Xu (2014)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairops.metrics.counts import divide


def _beaten(
    scores: np.ndarray, others: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """How many of the others each score beats, a tie counting half. Sorted scores are quickest."""
    ordered = np.sort(others)
    below, tied_too = np.searchsorted(ordered, scores), np.searchsorted(ordered, scores, "right")
    if weights is None:
        return (below + tied_too) / 2
    running = np.append(0, weights[np.argsort(others)].cumsum())
    return (running[below] + running[tied_too]) / 2


def auc(labels: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The chance that a positive outscores a negative, from scores indexed [..., row]."""
    positive, wins = np.asarray(labels, dtype=bool), np.empty(scores.shape[:-1])
    for model in np.ndindex(wins.shape):
        own, others = scores[model][positive], scores[model][~positive]
        if weights is None:
            wins[model] = _beaten(np.sort(own), others).sum()
        else:
            wins[model] = _beaten(own, others, weights[~positive]) @ weights[positive]
    return divide(wins, np.bincount(positive, weights, 2).prod())


def auc_between(scores: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The chance that a member of one set outscores one of another, given each row's weight in
    each. A row of a probable group lies partly in both."""
    wins = _beaten(scores, scores, second) @ first
    return divide(wins, first.sum() * second.sum()).clip(0, 1)


def average_precision(
    labels: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """Average the precision at each positive, for scores [..., row]. Ties are decided together."""
    positive, total = np.asarray(labels, dtype=bool), np.empty(scores.shape[:-1])
    for model in np.ndindex(total.shape):
        if weights is None:  # Sorting without keeping the order is several times as quick.
            own, everyone = np.sort(scores[model][positive]), np.sort(scores[model])
            found, flagged = (len(part) - np.searchsorted(part, own) for part in (own, everyone))
            total[model] = (found / flagged).sum()
        else:
            _, hits, flagged = _precision_curve(positive, scores[model], weights)
            total[model] = hits @ (hits.cumsum() / flagged)
    return divide(total, np.bincount(positive, weights, 2)[1])


def _precision_curve(
    labels: np.ndarray, scores: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's place among the distinct scores, highest first; the weight of the positives at
    each place; and that of all rows down to it."""
    places = np.unique(-scores, return_inverse=True)[1]
    return places, np.bincount(places, weights * labels), np.bincount(places, weights).cumsum()


def precision_influence(labels: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The slope of one model's average precision in each row's weight."""
    places, hits, flagged = _precision_curve(labels, scores, weights)
    precisions, positives = hits.cumsum() / flagged, np.array(hits.sum())
    # A row also enters the precision of every positive that scores no higher.
    gain, loss = ((part / flagged)[::-1].cumsum()[::-1] for part in (hits, hits * precisions))
    own = precisions - divide(hits @ precisions, positives)
    return divide(labels * (own + gain)[places] - loss[places], positives)


def placements(labels: np.ndarray, scores: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """For each row, the share of the other label's weight that one model ranks it right against."""
    values, places = np.unique(scores, return_inverse=True)
    cells = 2 * places + labels
    at = np.bincount(cells, weights, 2 * len(values)).reshape(-1, 2)
    below = divide(at.cumsum(0) - at / 2, at.sum(0))
    return np.column_stack([1 - below[:, 1], below[:, 0]]).ravel()[cells]


def auc_influence(labels: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The slope of one model's AUC in each row's weight."""
    labels = np.asarray(labels, dtype=np.int8)
    own, totals = placements(labels, scores, weights), np.bincount(labels, weights, 2)
    return divide(own - divide(own @ (weights * labels), totals[1]), totals[labels])


@dataclass(frozen=True)
class Placements:
    """For each model and row, the share of the other label's rows that it is ranked right against.

    Either array, indexed [model, row], averages to the AUC. Their spread gives its variance.
    """

    positives: np.ndarray
    negatives: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray, scores: np.ndarray) -> "Placements":
        positive = np.asarray(labels, dtype=bool)
        placed = np.stack([placements(positive, own, None) for own in scores])
        return cls(placed.compress(positive, 1), placed.compress(~positive, 1))

    @property
    def counts(self) -> tuple[int, int]:
        return self.positives.shape[1], self.negatives.shape[1]

    @cached_property
    def aucs(self) -> np.ndarray:
        return self.positives.mean(1) if all(self.counts) else np.full(len(self.positives), np.nan)

    @property
    def differences(self) -> np.ndarray:
        return self.aucs[:, None] - self.aucs
