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
    """Fairlearn's ExponentiatedGradient (Agarwal et al., 2018) over boosting, by a vote."""

    name = "reductions"
    needs_groups = True
    takes_weights = False  # Fairlearn's constraints count rows.
    overfits = False  # A vote has too few values for more folds to place its cut better.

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
        objective = None
        if not problem.policy.cuts_at_half:
            cut = self._operating_point(problem)
            costs = {"fp": cut / max(cut, 1 - cut), "fn": (1 - cut) / max(cut, 1 - cut)}
            objective = reductions.ErrorRate(costs=costs)
        return reductions.ExponentiatedGradient(
            self.classifier(problem), moment, objective=objective, max_iter=self.rounds
        )

    def _operating_point(self, problem: Problem) -> float:
        """The probability at which the policy cuts. Members learn to decide there."""
        policy = problem.policy
        if not policy.select:
            return policy.error_costs[0] / sum(policy.error_costs)
        scores = super().fit_one(problem).model.predictor.score(problem.encoded)
        return float(np.clip(policy.fit(scores, problem.labels).threshold, 0.001, 0.999))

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
