from dataclasses import replace
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from fairops.data.problem import Problem
from fairops.errors import InputError
from fairops.methods._selection.barycentre import hosts_of, shifts_to_barycentre
from fairops.methods._selection.composite import Composite, Inner, refit
from fairops.methods.base import Failure, Method, Outcome
from fairops.methods.boosting import Boosting
from fairops.methods.fitting import held_out
from fairops.model.fitted import GroupShifts


class Quantiles(Composite):
    """Spreads another method's amounts alike in all groups. It needs the group to predict."""

    name = "quantiles"
    targets = ("amounts",)
    keeps = ("monotone",)
    weight_setting = "strength"

    base: Inner = Field(Boosting(), description="The method that gives the amounts.")
    strength: Annotated[float, Field(ge=0, le=1)] = Field(
        1.0, description="How much of the way each group moves to the common distribution."
    )

    def with_epochs(self, epochs: int) -> Self:
        return self.model_copy(update={"base": self.base.with_epochs(epochs)})

    def pool(self, problem: Problem) -> list[Method]:
        return [self.base]

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if self.base.sets_policy:
            raise InputError(f"The base of 'quantiles' cannot be {self.base.title}.")

    def seconds(self, problem: Problem) -> float:
        return 2 * self.base.seconds(problem)

    def fit_one(self, problem: Problem) -> Outcome:
        (unseen,), fit = held_out([self.base], problem, self.folds), refit(self.base, problem)
        if isinstance(unseen, Failure):
            return unseen
        if isinstance(fit, Failure):
            return fit
        hosts = hosts_of(problem.groups)
        knots, shifts = shifts_to_barycentre(
            np.asarray(unseen.scores), unseen.groups.merged(hosts), unseen.row_weights
        )
        keys, rows = problem.groups.keys.itertuples(index=False, name=None), np.append(hosts, -1)
        moves = knots[rows].tolist(), (self.strength * shifts[rows]).tolist()
        rule = GroupShifts(problem.protected, tuple(keys), *moves)
        return replace(fit, model=replace(fit.model, rule=rule))
