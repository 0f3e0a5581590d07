"""What a threshold does to one group: its scores, sorted, with each row's weight as a positive."""

from dataclasses import dataclass

import numpy as np

from fairops.metrics import Groups

_CALIBRATION_ROWS = 50
_LABEL_PRIOR = 100


@dataclass(frozen=True)
class ScoreCounts:
    scores: np.ndarray
    below: np.ndarray
    """[k, label]: the weight of each label among the k lowest scores."""

    @classmethod
    def of(cls, scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> "ScoreCounts":
        order = np.argsort(scores, kind="stable")
        by_label = np.column_stack([1 - labels[order], labels[order]]) * weights[order, None]
        return cls(scores[order], np.vstack([[0, 0], np.cumsum(by_label, 0, dtype=float)]))

    def counts(self, thresholds: np.ndarray) -> np.ndarray:
        """Count what each threshold decides, as [threshold, label, decision]."""
        rejected = self.below[np.searchsorted(self.scores, thresholds, "right")]
        return np.stack([rejected, np.maximum(self.below[-1] - rejected, 0)], -1)

    def quantiles(
        self, levels: np.ndarray, labels: tuple[int, ...], otherwise: np.ndarray
    ) -> np.ndarray:
        """Thresholds that reject these shares of the rows with these labels, if there are any."""
        weights = self.below[:, labels].sum(1)
        if not weights[-1]:
            return otherwise
        return np.interp(levels * weights[-1], (weights[1:] + weights[:-1]) / 2, self.scores)


def counts_by_group(
    scores: np.ndarray, labels: np.ndarray, weights: np.ndarray, groups: Groups
) -> list[ScoreCounts]:
    members = (groups.codes == group for group in range(len(groups)))
    return [ScoreCounts.of(scores[rows], labels[rows], weights[rows]) for rows in members]


def counts_at(by_group: list[ScoreCounts], cuts: np.ndarray) -> np.ndarray:
    """Count, as [candidate, group, label, decision], what cuts [candidate, group] decide."""
    return np.stack([group.counts(own) for group, own in zip(by_group, cuts.T, strict=True)], 1)


def shrunk_labels(
    scores: np.ndarray, labels: np.ndarray, weights: np.ndarray, groups: Groups
) -> np.ndarray:
    """Labels shrunk toward the label rate of rows with like scores; the smaller a group, the more.

    A small group's true positive rate then rests on all its rows, not on its few positives.
    """
    edges = np.quantile(scores, np.linspace(0, 1, len(scores) // _CALIBRATION_ROWS + 2)[1:-1])
    _, bins = np.unique(np.searchsorted(edges, scores), return_inverse=True)
    sizes = np.bincount(bins, weights)
    centres, rates = (np.bincount(bins, weights * values) / sizes for values in (scores, labels))
    typical = np.interp(scores, centres, rates)
    evidence = groups.totals(by=labels).min(1)[groups.codes]
    return typical + evidence / (evidence + _LABEL_PRIOR) * (labels - typical)
