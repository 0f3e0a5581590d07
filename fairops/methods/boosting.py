from typing import Annotated

import numpy as np
from pydantic import Field

from fairops.data.constraints import EVERY_KIND
from fairops.data.problem import Problem
from fairops.methods._trees.growing import Binned, Ensemble, Extra, TreeSize
from fairops.methods.base import EVERY_TARGET, Fit, Method, Outcome
from fairops.methods.network import Count, Rate, Weight
from fairops.model.fitted import FittedModel


class Boosting(Method):
    """scikit-learn's histogram gradient boosting, with no mitigation."""

    name = "boosting"
    targets = EVERY_TARGET
    needs_groups = False
    takes_weights = overfits = True
    keeps = EVERY_KIND

    trees: Count = 100
    learning_rate: Rate = 0.1
    leaves: Annotated[int, Field(ge=2)] | None = Field(
        None, description="The most in a tree; by default one for each 200 rows, from 4 to 31."
    )
    leaf_rows: Count = Field(20, description="The fewest training rows in a leaf.")
    l2: Weight = Field(1.0, description="For an amount, it and the leaves grow with the kurtosis.")

    def seconds(self, problem: Problem) -> float:
        return self.trees * (1e-3 + len(problem) * len(problem.inputs) * 2e-8)

    def size(self, rows: int) -> TreeSize:
        leaves = self.leaves or int(np.clip(rows // 200, 4, 31))
        return TreeSize(self.learning_rate, leaves, self.leaf_rows, self.l2)

    def extra_loss(self, problem: Problem) -> Extra | None:
        return None

    def ensemble(self, problem: Problem) -> Ensemble:
        if Binned not in problem.memo:
            problem.memo[Binned] = Binned.of(problem)
        size, extra = self.size(len(problem)).steadied(problem), self.extra_loss(problem)
        return Ensemble.fit(problem.memo[Binned], problem.taught, self.trees, size, extra)

    def fit_one(self, problem: Problem) -> Outcome:
        return Fit(FittedModel(problem.encoder, self.ensemble(problem).export()))
