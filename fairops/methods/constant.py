import numpy as np

from fairops.data.constraints import EVERY_KIND
from fairops.data.problem import Problem
from fairops.methods.base import EVERY_TARGET, Fit, Method
from fairops.model import predictors
from fairops.model.encoder import Encoder
from fairops.model.fitted import FittedModel


class Constant(Method):
    """Always the answer that suits the policy best: the score that any real model must beat."""

    name = "constant"
    targets = EVERY_TARGET
    needs_groups = False
    takes_weights = shares_process = True
    keeps = EVERY_KIND

    def seconds(self, problem: Problem) -> float:
        return len(problem) * 1e-6

    @classmethod
    def folds_per_task(cls, members: object, problem: Problem, folds: int) -> int:
        return folds

    def is_compiled(self, problem: Problem) -> bool:
        return True

    def fit_one(self, problem: Problem) -> Fit:
        mean = float(np.average(problem.labels, weights=problem.weights))
        return Fit(FittedModel(Encoder((), ()), predictors.Constant(mean)))
