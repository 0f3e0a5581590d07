import numpy as np

from fairops.data.problem import Problem
from fairops.methods._selection.composite import OverLearner
from fairops.methods.base import Outcome
from fairops.metrics import Groups


class Reweighing(OverLearner):
    """Rows weighted to make label and group independent (Kamiran and Calders, 2012)."""

    name = "reweighing"
    compares_separately = True

    def target_metric(self) -> str:
        return "fu_dem_disp"

    def row_weights(self, problem: Problem) -> np.ndarray:
        """Weigh each row by P(group) P(label) / P(group, label)."""

        def factor(groups: Groups, weights: np.ndarray) -> np.ndarray:
            labels, total = problem.labels, weights.sum()
            of_group = groups.totals(weights)[groups.codes] / total
            of_label = np.bincount(labels, weights)[labels] / total
            of_both = groups.totals(weights, by=labels)[groups.codes, labels] / total
            return of_group * of_label / of_both

        return problem.raked(factor)

    def fit_one(self, problem: Problem) -> Outcome:
        return self.fit_learner(problem.with_targets(problem.labels, self.row_weights(problem)))
