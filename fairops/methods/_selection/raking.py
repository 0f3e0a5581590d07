"""Row weights that put several sets of groups right at once (Deming and Stephan, 1940)."""

from collections.abc import Callable

import numpy as np

from fairops.data.problem import Problem

_SWEEPS = 20


def raked(problem: Problem, factor: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
    """The rows' own weights times `factor(group codes, weights so far)`, for each set in turn."""
    weights, compared = problem.unit_weights, problem.evened.compared
    for groups in compared * (_SWEEPS if len(compared) > 1 else 1):
        weights = weights / weights.mean()
        weights = weights * factor(groups.codes, weights)
    return weights
