"""Methods that fit a learner on weighted rows: boosting, or any other as their `base`."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from fairops.data.problem import Problem
from fairops.methods._selection.composite import Inner
from fairops.methods.base import Method, Outcome
from fairops.methods.boosting import Boosting
from fairops.methods.fitting import fit_scores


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
