"""Candidate thresholds for the groups, as paths from selecting everyone to selecting no one.

A path is indexed [level, threshold]: the common threshold, and then each group's. Two numbers, the
level and the reach, set all the thresholds, so there is little to overfit.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from fairops.metrics import Groups, divide

_CALIBRATION_ROWS = 50
_LABEL_PRIOR = 100
# Finer at the ends, for rare labels.
_LEVELS = np.array([1, 2, 5, *range(10, 1000, 10), 995, 998, 999]) / 1000
_REACHES = (0.0, 0.5, 0.75, 0.9, 1.0)
_SWEEPS = 12
_BISECTIONS = 24


@dataclass(frozen=True)
class ScoreCounts:
    """What a threshold does to one group: its sorted scores, and the weight of each label."""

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


def paths_by_group(
    everyone: ScoreCounts, by_group: list[ScoreCounts], evened: tuple[int, ...], trust: np.ndarray
) -> Iterator[np.ndarray]:
    """Yield paths that even out, partly or fully, the groups' rates among the `evened` labels."""
    common = everyone.quantiles(_LEVELS, evened, otherwise=_LEVELS)
    own = np.column_stack([g.quantiles(_LEVELS, evened, otherwise=common) for g in by_group])
    for reach in _REACHES:
        yield np.column_stack([common, common[:, None] + reach * trust * (own - common[:, None])])


def paths_by_column(
    everyone: ScoreCounts,
    by_group: list[ScoreCounts],
    evened: tuple[int, ...],
    trusts: list[np.ndarray],
    groups: Groups,
) -> Iterator[np.ndarray]:
    """Yield paths that even out each protected column alone. Each of its values shifts the
    level, and the shifts are fitted in turn, since the columns may be correlated."""
    memberships, start = list(groups.memberships.values()), logit(_LEVELS)[:, None]
    shifts = [np.zeros((len(_LEVELS), members.shape[1])) for members in memberships]

    def path(scales: list[np.ndarray]) -> np.ndarray:
        parts = zip(scales, shifts, memberships, strict=True)
        own = start + sum((scale * shift) @ members.T for scale, shift, members in parts)
        levels = expit(np.column_stack([start, own]))
        return everyone.quantiles(levels, evened, otherwise=levels)

    for _ in range(_SWEEPS):
        for shift, members in zip(shifts, memberships, strict=True):
            counts = counts_at(by_group, path([np.ones(1)] * len(shifts))[:, 1:])[:, :, evened]
            below = divide(counts[..., 0].sum(-1) @ members, counts.sum((-2, -1)) @ members)
            shift += 0.7 * np.nan_to_num(np.clip(start - logit(below.clip(0, 1)), -1, 1))
    for reach in _REACHES:
        yield path([reach * trust for trust in trusts])


def at_share(path: np.ndarray, by_group: list[ScoreCounts], share: float) -> np.ndarray:
    """The point of a path that decides for the positive class in the share nearest to this."""
    ends = np.ones((1, path.shape[1]))
    whole = np.vstack([-ends, path, ends])

    def point(place: float) -> np.ndarray:
        return np.array([[np.interp(place, range(len(whole)), cuts) for cuts in whole.T]])

    def excess(place: float) -> float:
        counts = counts_at(by_group, point(place)[:, 1:])
        return float(counts[..., 1].sum() / counts.sum() - share)

    low, high = 0.0, len(whole) - 1.0
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if excess(middle) > 0 else (low, middle)
    return point(min(low, high, key=lambda place: abs(excess(place))))
