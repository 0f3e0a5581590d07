import numpy as np

from fairops.data.problem import Problem
from fairops.methods._selection.raking import raked
from fairops.methods._trees.learner import OverLearner
from fairops.methods.base import Outcome


class Reweighing(OverLearner):
    """Rows weighted to make label and group independent (Kamiran and Calders, 2012)."""

    name = "reweighing"
    compares_separately = True

    def target_metric(self) -> str:
        return "fu_dem_disp"

    def row_weights(self, problem: Problem) -> np.ndarray:
        """P(group) P(label) / P(group, label)"""

        def factor(groups: np.ndarray, weights: np.ndarray) -> np.ndarray:
            def share(codes: np.ndarray) -> np.ndarray:
                return np.bincount(codes, weights)[codes] / weights.sum()

            return share(groups) * share(problem.labels) / share(2 * groups + problem.labels)

        return raked(problem, factor)

    def fit_one(self, problem: Problem) -> Outcome:
        return self.fit_learner(problem.with_targets(problem.labels, self.row_weights(problem)))
