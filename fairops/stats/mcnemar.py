"""McNemar's (1947) test between the errors of models on one test set."""

import numpy as np
from scipy.special import bdtr, chdtrc

from fairops.stats.basics import Significance, ratio

EXACT_BELOW = 25


def mcnemar(correct: np.ndarray) -> Significance:
    """From whether each decision is right, indexed [model, row]; results are [model, model].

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
