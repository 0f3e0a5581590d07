import numpy as np
from pydantic import Field
from scipy import linalg, optimize, sparse

from fairops.data.constraints import EVERY_KIND
from fairops.data.problem import Problem
from fairops.methods.base import Fit, Method
from fairops.methods.network import Rate
from fairops.model.fitted import FittedModel
from fairops.model.predictors import Network


class Linear(Method):
    """Least squares for an amount, with a ridge penalty and no mitigation."""

    name = "linear"
    targets = ("amounts",)
    needs_groups = False
    takes_weights = True
    keeps = EVERY_KIND

    l2: Rate = Field(1.0, description="The penalty on the squared coefficients of scaled inputs.")

    def seconds(self, problem: Problem) -> float:
        return len(problem) * len(problem.inputs) * 2e-7

    def fit_one(self, problem: Problem) -> Fit:
        encoded, weights = problem.encoded, problem.unit_weights
        numbers, flags = encoded.filled, encoded.indicators

        def summed(values: np.ndarray) -> np.ndarray:
            return np.concatenate([numbers.T @ values, flags.T @ values])

        means, left = summed(weights) / weights.sum(), summed(weights[:, None] * numbers)
        of_flags = (flags.T @ sparse.diags_array(weights) @ flags).toarray()
        gram = np.hstack([left, np.vstack([left[numbers.shape[1] :].T, of_flags])])
        gram -= weights.sum() * np.outer(means, means)
        root = linalg.cholesky(gram + self.l2 * np.eye(len(gram)))
        aims = linalg.solve_triangular(root, summed(weights * problem.taught), trans="T")
        signs = problem.constraints.signs([one.column.name for one in problem.encoder.numbers])
        if any(signs):
            ways = np.pad(signs, (0, len(gram) - len(signs)))
            bounds = np.where(ways > 0, 0, -np.inf), np.where(ways < 0, 0, np.inf)
            slopes = optimize.lsq_linear(root, aims, bounds, "bvls").x.clip(*bounds)
        else:
            slopes = linalg.solve_triangular(root, aims)
        line = Network([slopes[:, None]], [-np.array([means @ slopes])], ["linear"])
        return Fit(FittedModel(problem.encoder, line.in_units(*problem.units)))
