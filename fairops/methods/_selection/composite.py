"""Methods made of others, which they judge on out-of-fold scores or fit on weighted rows."""

from collections.abc import Hashable, Mapping
from typing import Annotated, Any, Self

from pydantic import Field, PlainSerializer, PlainValidator, field_validator, model_validator

from fairops.data.constraints import EVERY_KIND
from fairops.data.problem import Problem
from fairops.methods.base import Failure, Fit, Method, Outcome
from fairops.methods.boosting import Boosting
from fairops.methods.fitting import fit_all, fit_scores, held_out
from fairops.methods.network import Weight
from fairops.methods.registry import make_method
from fairops.metrics import Predictions


def _as_method(value: Any) -> Method:
    if isinstance(value, Method):
        return value
    return make_method(value if isinstance(value, Mapping) else {"method": value})


Inner = Annotated[Method, PlainValidator(_as_method), PlainSerializer(lambda m: m.identity())]
"""A method inside another: its name, or `{method: name, setting: value, …}`."""


class Composite(Method):
    sets_policy = takes_weights = compares_separately = True
    keeps = EVERY_KIND  # as far as its parts do

    folds: Annotated[int, Field(ge=2)] = Field(5, description="Folds of the inner validation.")
    margin: Weight = Field(
        0.01, description="The accuracy above a constant's that a choice must show, if any can."
    )

    def pool(self, problem: Problem) -> list[Method]:
        raise NotImplementedError

    def obstacle(self, problem: Problem) -> str | None:
        if not problem.inner_splits(self.folds):
            return (
                f"the method '{self.name}' validates on later rows, and the first training rows "
                "hold too few times for that"
            )
        found = [super().obstacle(problem), *(one.obstacle(problem) for one in self.pool(problem))]
        return next(filter(None, found), None)

    def check(self, problem: Problem) -> None:
        for part in self.pool(problem):
            part.check(problem)
        super().check(problem)

    def stack_key(self) -> Hashable:
        # One task a fold for all of them, so that they share their inner fits.
        return Composite


class OverScores(Composite):
    """A rule for each group, which is set on the out-of-fold scores of another method."""

    base: Inner = Field(Boosting(), description="The method that gives the scores.")

    def with_epochs(self, epochs: int) -> Self:
        return self.model_copy(update={"base": self.base.with_epochs(epochs)})

    def pool(self, problem: Problem) -> list[Method]:
        return [self.base]

    def seconds(self, problem: Problem) -> float:
        return 2 * self.base.seconds(problem)

    def fit_one(self, problem: Problem) -> Outcome:
        (unseen,), fit = held_out([self.base], problem, self.folds), refit(self.base, problem)
        if isinstance(unseen, Failure):
            return unseen
        return fit if isinstance(fit, Failure) else self.with_rule(fit, unseen, problem)

    def with_rule(self, fit: Fit, unseen: Predictions, problem: Problem) -> Fit:
        raise NotImplementedError


def refit(method: Method, problem: Problem) -> Outcome:
    if ("fit", method) not in problem.memo:
        problem.memo["fit", method] = fit_all([method], [problem])[0][0]
    return problem.memo["fit", method]


class OverLearner(Boosting):
    needs_groups = True
    results_version = 2

    base: Inner | None = Field(None, description="The learner, in place of these trees.")

    @field_validator("base")
    @classmethod
    def _gives_plain_scores(cls, base: Method | None) -> Method | None:
        if base and base.sets_policy:
            raise ValueError(f"{base.title} cannot be a learner here: it sets its own cuts.")
        if base and not base.honours_weights():
            raise ValueError(
                f"{base.title} cannot be a learner here: it takes no `sample_weight`. It can be "
                "the `base` of `thresholds`."
            )
        return base

    @model_validator(mode="after")
    def _one_learner(self) -> Self:
        for setting in Boosting.model_fields if self.base else ():
            if getattr(self, setting) != type(self).model_fields[setting].default:
                raise ValueError(f"`{setting}` is a setting of the trees that `base` replaces.")
        return self

    @property
    def learner(self) -> Method:
        return self.base or Boosting(**{key: getattr(self, key) for key in Boosting.model_fields})

    def with_epochs(self, epochs: int) -> Self:
        return self.model_copy(update={"base": self.base and self.base.with_epochs(epochs)})

    def obstacle(self, problem: Problem) -> str | None:
        return super().obstacle(problem) or self.learner.obstacle(problem)

    def check(self, problem: Problem) -> None:
        super().check(problem)
        self.learner.check(problem)

    def seconds(self, problem: Problem) -> float:
        return self.learner.seconds(problem)

    def fit_learner(self, problem: Problem) -> Outcome:
        return fit_scores([self.learner], [problem])[0][0]
