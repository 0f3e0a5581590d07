"""Tests between the AUCs of models on one test set. Results are indexed [model, model]."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairops.stats.basics import Significance, z_test


@dataclass(frozen=True)
class Placements:
    """For each model and row, the share of the other label's rows that it is ranked right against.

    A tie counts half. Either array, indexed [model, row], averages to the AUC.
    """

    positives: np.ndarray
    negatives: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray, scores: np.ndarray) -> "Placements":
        """From scores indexed [model, row], by sorting, as Sun and Xu (2014) propose."""
        positive = np.asarray(labels, dtype=bool)
        n_positive, n_negative = int(positive.sum()), int((~positive).sum())
        shares = np.full(scores.shape, np.nan)
        if n_positive and n_negative:
            for model, share in zip(scores, shares, strict=True):
                distinct, level = np.unique(model, return_inverse=True)
                cell = 2 * level + positive
                counts = np.bincount(cell, minlength=2 * len(distinct)).reshape(-1, 2)
                below = counts.cumsum(0) - counts / 2
                by_cell = np.column_stack([1 - below[:, 1] / n_positive, below[:, 0] / n_negative])
                share[:] = by_cell.ravel()[cell]
        return cls(shares[:, positive], shares[:, ~positive])

    @property
    def counts(self) -> tuple[int, int]:
        return self.positives.shape[1], self.negatives.shape[1]

    @cached_property
    def aucs(self) -> np.ndarray:
        return self.positives.mean(1) if all(self.counts) else np.full(len(self.positives), np.nan)

    @property
    def differences(self) -> np.ndarray:
        return self.aucs[:, None] - self.aucs


def delong(placements: Placements) -> Significance:
    """DeLong, DeLong and Clarke-Pearson (1988). It needs two rows of each label."""
    if min(placements.counts) < 2:
        return z_test(placements.differences, np.array(np.nan))
    covariance = sum(
        np.atleast_2d(np.cov(part)) / part.shape[1]
        for part in (placements.positives, placements.negatives)
    )
    variances = np.diag(covariance)
    return z_test(placements.differences, variances[:, None] + variances - 2 * covariance)


def hanley_mcneil(placements: Placements) -> Significance:
    """Hanley and McNeil (1982, 1983) with r = 0: conservative, as the models share their rows."""
    if min(placements.counts) < 2:
        return z_test(placements.differences, np.array(np.nan))
    variances = hanley_mcneil_variance(placements.aucs, *placements.counts)
    return z_test(placements.differences, variances[:, None] + variances)


def hanley_mcneil_variance(auc: np.ndarray, positives: int, negatives: int) -> np.ndarray:
    q1, q2 = auc / (2 - auc), 2 * auc**2 / (1 + auc)
    spread = auc * (1 - auc) + (positives - 1) * (q1 - auc**2) + (negatives - 1) * (q2 - auc**2)
    return spread / (positives * negatives)
