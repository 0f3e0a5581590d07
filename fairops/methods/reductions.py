from typing import Any

import numpy as np
from pydantic import Field

from fairops.data.problem import Problem
from fairops.methods.base import Definition, Fit
from fairops.methods.boosting import Boosting, category_ranks, export_trees
from fairops.methods.network import Count, Rate
from fairops.model.fitted import FittedModel
from fairops.model.predictors import Constant, Predictor, Vote, ranked

_MOMENTS = {
    "dp": "DemographicParity",
    "eq_odds": "EqualizedOdds",
    "eq_opp": "TruePositiveRateParity",
}


class Reductions(Boosting):
    """Fairlearn's ExponentiatedGradient (Agarwal et al., 2018) over boosting, cut at 0.5."""

    name = "reductions"
    needs_groups = True

    trees: Count = 20
    learning_rate: Rate = 0.4
    definition: Definition = "dp"
    bound: Rate = Field(0.01, description="How far a group's rate may be from the overall rate.")
    rounds: Count = Field(10, description="The most rounds of exponentiated gradient.")

    def seconds(self, problem: Problem) -> float:
        return 2 * self.rounds * (super().seconds(problem) + len(problem) * 3e-6)

    def reduction(self, problem: Problem) -> Any:
        from fairlearn import reductions

        moment = getattr(reductions, _MOMENTS[self.definition])(difference_bound=self.bound)
        return reductions.ExponentiatedGradient(
            self.classifier(problem), moment, max_iter=self.rounds
        )

    def fit_one(self, problem: Problem) -> Fit:
        ranks = category_ranks(problem)
        rows = ranked(problem.encoded, ranks)
        fitted = self.reduction(problem).fit(
            rows, problem.labels.astype(int), sensitive_features=problem.groups.codes
        )
        weights = fitted.weights_[fitted.weights_ > 0]
        # Where the reweighted labels all agree, Fairlearn fits a DummyClassifier instead.
        members: list[Predictor] = [
            Constant(float(member.constant))
            if hasattr(member, "constant")
            else export_trees(member, ranks)
            for member in fitted.predictors_[weights.index]
        ]
        return Fit(FittedModel(problem.encoder, Vote(members, np.array(weights, dtype=float))))
