import numpy as np

from fairops.data.problem import Problem
from fairops.methods.boosting import Boosting


class Reweighing(Boosting):
    """Boosting on rows weighted to make label and group independent (Kamiran and Calders, 2012)."""

    name = "reweighing"
    needs_groups = True

    def target_metric(self) -> str:
        return "fu_dem_disp"

    def row_weights(self, problem: Problem) -> np.ndarray:
        """P(group) P(label) / P(group, label)"""

        def share(codes: np.ndarray) -> np.ndarray:
            return np.bincount(codes)[codes] / len(codes)

        groups, labels = problem.groups.codes, problem.labels
        return share(groups) * share(labels) / share(2 * groups + labels)
