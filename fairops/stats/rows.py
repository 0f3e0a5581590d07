"""Tests between models on the rows of one test set. Results are indexed [model, model]."""

import numpy as np
from scipy.special import bdtr, chdtrc

from fairops.metrics import Placements
from fairops.stats.estimates import z_test
from fairops.stats.p_values import Significance, ratio

EXACT_BELOW = 25


def delong_covariance(placements: Placements) -> np.ndarray:
    parts = placements.positives, placements.negatives
    return np.sum([np.atleast_2d(np.cov(part)) / part.shape[1] for part in parts], 0)


def delong(placements: Placements) -> Significance:
    """Test differences in AUC (DeLong et al., 1988). It needs two rows of each label."""
    if min(placements.counts) < 2:
        return z_test(placements.differences, np.array(np.nan))
    covariance = delong_covariance(placements)
    variances = np.diag(covariance)
    return z_test(placements.differences, variances[:, None] + variances - 2 * covariance)


def hanley_mcneil(placements: Placements) -> Significance:
    """Test differences in AUC as if the models shared no rows (Hanley and McNeil, 1982, 1983)."""
    if min(placements.counts) < 2:
        return z_test(placements.differences, np.array(np.nan))
    variances = hanley_mcneil_variance(placements.aucs, *placements.counts)
    return z_test(placements.differences, variances[:, None] + variances)


def hanley_mcneil_variance(auc: np.ndarray, positives: int, negatives: int) -> np.ndarray:
    q1, q2 = auc / (2 - auc), 2 * auc**2 / (1 + auc)
    spread = auc * (1 - auc) + (positives - 1) * (q1 - auc**2) + (negatives - 1) * (q2 - auc**2)
    return spread / (positives * negatives)


def mcnemar(correct: np.ndarray) -> Significance:
    """McNemar (1947), from whether each decision is right, indexed [model, row].

    The statistic is chi-squared with no continuity correction. With few disagreements the p-value
    is the exact binomial one.
    """
    right = np.asarray(correct, dtype=float)
    only_first = (right.sum(1)[:, None] - right @ right.T).astype(np.int64)
    only_second = only_first.T
    disagreements = only_first + only_second
    statistic = ratio((only_first - only_second) ** 2, disagreements)
    exact = np.minimum(2 * bdtr(np.minimum(only_first, only_second), disagreements, 0.5), 1)
    p_value = np.where(disagreements < EXACT_BELOW, exact, chdtrc(1, statistic))
    return Significance(statistic, p_value)
