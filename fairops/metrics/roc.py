"""The area under the ROC curve, by sorting, as Sun and Xu (2014) propose."""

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
        parts = scores[:, positive], scores[:, ~positive]
        shares = [np.empty(part.shape) for part in parts]
        for model, side in np.ndindex(len(scores), 2):
            own, others = parts[side][model], parts[1 - side][model]
            order = np.argsort(own)
            shares[side][model, order] = divide(_beaten(own[order], others), np.array(len(others)))
        return cls(shares[0], 1 - shares[1])

    @property
    def counts(self) -> tuple[int, int]:
        return self.positives.shape[1], self.negatives.shape[1]

    @cached_property
    def aucs(self) -> np.ndarray:
        return self.positives.mean(1) if all(self.counts) else np.full(len(self.positives), np.nan)

    @property
    def differences(self) -> np.ndarray:
        return self.aucs[:, None] - self.aucs
