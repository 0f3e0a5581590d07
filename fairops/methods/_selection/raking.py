"""Row weights that put several sets of groups right at once (Deming and Stephan, 1940)."""

from collections.abc import Callable

import numpy as np

from fairops.data.problem import Problem
from fairops.metrics import Groups

_SWEEPS = 20


def raked(problem: Problem, factor: Callable[[Groups, np.ndarray], np.ndarray]) -> np.ndarray:
    """Multiply the rows' weights by `factor(groups, weights so far)`, for each set in turn."""
    weights, compared = problem.unit_weights, problem.evened.compared
    for groups in compared * (_SWEEPS if len(compared) > 1 else 1):
        weights = weights / weights.mean()
        weights = weights * factor(groups, weights)
    return weights
