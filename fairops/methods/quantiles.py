from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from fairops.data.problem import Problem
from fairops.errors import InputError
from fairops.methods._selection.barycentre import hosts_of, shifts_to_barycentre
from fairops.methods._selection.composite import OverScores
from fairops.methods.base import Fit
from fairops.metrics import Predictions
from fairops.model.fitted import GroupShifts


class Quantiles(OverScores):
    """Spreads another method's amounts alike in all groups. It needs the group to predict."""

    name = "quantiles"
    targets = ("amounts",)
    keeps = ("monotone",)
    weight_setting = "strength"

    strength: Annotated[float, Field(ge=0, le=1)] = Field(
        1.0, description="How much of the way each group moves to the common distribution."
    )

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if self.base.sets_policy:
            raise InputError(f"The base of 'quantiles' cannot be {self.base.title}.")

    def with_rule(self, fit: Fit, unseen: Predictions, problem: Problem) -> Fit:
        hosts = hosts_of(problem.groups)
        knots, shifts = shifts_to_barycentre(
            np.asarray(unseen.scores), unseen.groups.merged(hosts), unseen.row_weights
        )
        keys, rows = problem.groups.keys.itertuples(index=False, name=None), np.append(hosts, -1)
        moves = knots[rows].tolist(), (self.strength * shifts[rows]).tolist()
        rule = GroupShifts(problem.protected, tuple(keys), *moves)
        return replace(fit, model=replace(fit.model, rule=rule))
