from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from fairops.data.problem import Problem
from fairops.errors import RunError
from fairops.methods._selection.composite import OverLearner
from fairops.methods.base import Definition, Failure, Fit, Outcome
from fairops.methods.boosting import Boosting
from fairops.methods.fitting import decide
from fairops.methods.network import Count, Rate
from fairops.model.fitted import FittedModel
from fairops.model.predictors import Constant, Mixture, Predictor

_MOMENTS = {
    "dp": "DemographicParity",
    "eq_odds": "EqualizedOdds",
    "eq_opp": "TruePositiveRateParity",
}


def _model_of(fit: Outcome) -> FittedModel:
    if isinstance(fit, Failure):
        raise RunError(fit.reason)
    return fit.model


@dataclass
class _Member:
    """A learner as Fairlearn wants it. Only the labels and weights change between its calls."""

    method: OverLearner
    problem: Problem

    def __sklearn_clone__(self) -> "_Member":
        return replace(self)

    def fit(self, X: Any, y: Any, sample_weight: Any) -> "_Member":
        targets = self.problem.target.cast(y), np.asarray(sample_weight, dtype=float)
        taught, learner = self.problem.with_targets(*targets), self.method.learner
        if type(learner) is Boosting:  # Its training scores these rows anyway.
            trees = learner.ensemble(taught)
            self.model = FittedModel(taught.encoder, trees.export())
            self.decisions = (trees.margins > 0).astype(np.int8)
        else:
            self.model = _model_of(self.method.fit_learner(taught))
            self.decisions = decide(self.model, self.problem)[1]
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.decisions


class Reductions(OverLearner):
    """Fairlearn's ExponentiatedGradient (Agarwal et al., 2018), with its members averaged."""

    name = "reductions"
    takes_weights = False  # Fairlearn's constraints count rows.
    overfits = False  # It does a little, but five more runs of it would take too long.
    keeps = ("monotone",)  # A mean of probabilities is no sum of log-odds.

    # Fairlearn fits some thirty members, so each has to be small.
    trees: Count = 10
    learning_rate: Rate = 0.6
    leaves: Annotated[int, Field(ge=2)] | None = Field(12, description="The most in a tree.")
    definition: Definition = "dp"
    bound: Rate = Field(0.01, description="How far a group's rate may be from the overall rate.")
    rounds: Count = Field(6, description="The most rounds of exponentiated gradient.")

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
            _Member(self, problem), moment, objective=objective, max_iter=self.rounds
        )

    def _operating_point(self, problem: Problem) -> float:
        """The probability at which the policy cuts. Members learn to decide there."""
        policy = problem.policy
        if not policy.select:
            return policy.error_costs[0] / sum(policy.error_costs)
        scores = decide(_model_of(self.fit_learner(problem)), problem)[0]
        return float(np.clip(policy.fit(scores, problem.labels).threshold, 0.001, 0.999))

    def fit_one(self, problem: Problem) -> Outcome:
        rows, labels = np.zeros((len(problem), 1)), problem.labels.astype(int)
        try:
            fitted = self.reduction(problem).fit(
                rows, labels, sensitive_features=problem.evened.codes
            )
        except RunError as error:
            return Failure(str(error))
        weights = fitted.weights_[fitted.weights_ > 0]
        # Where the reweighted labels all agree, Fairlearn fits a DummyClassifier instead.
        members: list[Predictor] = [
            one.model.predictor if isinstance(one, _Member) else Constant(float(one.constant))
            for one in fitted.predictors_[weights.index]
        ]
        encoder = (problem.unaware if self.learner.unaware else problem).encoder
        return Fit(FittedModel(encoder, Mixture(members, np.array(weights, dtype=float))))
