"""A paired bootstrap over the rows of one test set, for every metric."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fairops.metrics import Placements, Predictions, defined_mean, divide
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

    @classmethod
    def of(cls, given: Predictions, times_drawn: np.ndarray) -> Self:
        decisions = np.atleast_2d(given.decisions)
        return cls(
            given.labels,
            decisions,
            given.groups,
            scores=decisions if given.scores is None else np.atleast_2d(given.scores),
            minority=given.minority,
            weights=times_drawn if given.weights is None else times_drawn * given.weights[:, None],
        )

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
    def auc(self) -> np.ndarray:
        """To first order an AUC moves with its rows' placements, which spares a sort a draw."""
        placements = Placements.of(self.labels, self.scores)
        observed = placements.aucs[:, None]
        shifts = [
            divide((part - observed).astype(np.float32) @ drawn, drawn.sum(0))
            for part, drawn in (
                (placements.positives, self.weights[self.labels == 1]),
                (placements.negatives, self.weights[self.labels == 0]),
            )
        ]
        return observed + shifts[0] + shifts[1]


def bootstrap(
    repeats: Sequence[Predictions], keys: Collection[str], draws: int, seed: int = 0
) -> dict[str, np.ndarray]:
    """Each metric's mean over repeats that share their rows, indexed [model, draw]."""
    rows = len(repeats[0].labels)
    batches = math.ceil(rows * draws / _MOST_WEIGHTS)
    drawn: dict[str, list[np.ndarray]] = {key: [] for key in keys}
    for batch in range(batches):
        weights = resample(rows, math.ceil(draws / batches), seed * batches + batch)
        resampled = [Resampled.of(repeat, weights) for repeat in repeats]
        for key, means in drawn.items():
            means.append(defined_mean(np.stack([one.value(key) for one in resampled], -1)))
    return {key: np.concatenate(means, -1) for key, means in drawn.items()}


def bootstrap_z(difference: np.ndarray, resampled: np.ndarray) -> Significance:
    """A difference against its bootstrap standard error; `resampled` is indexed [..., draw].

    Counting draws would stop p at 1 / draws, too coarse to adjust for hundreds of pairs.
    """
    draws = np.isfinite(resampled).sum(-1)
    squares = np.nansum((resampled - defined_mean(resampled)[..., None]) ** 2, axis=-1)
    return z_test(difference, divide(squares, np.maximum(draws - 1, 0)))
