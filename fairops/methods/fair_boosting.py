from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from fairops.data.problem import Problem
from fairops.errors import warn
from fairops.methods import notices
from fairops.methods._trees.multipliers import Ascent, EqualRates, LeastRatio
from fairops.methods.base import EVENED
from fairops.methods.boosting import Boosting
from fairops.methods.network import Count, Rate


class FairBoosting(Boosting):
    """Boosted trees that even out the groups in training, and never read them to predict."""

    name = "fair_boosting"
    needs_groups = unaware = compares_separately = True

    trees: Count = 150
    learning_rate: Rate | None = Field(  # type: ignore[assignment]
        None, description="By default 0.1, and down to 0.05 on a small table."
    )
    leaves: Annotated[int, Field(ge=2)] | None = Field(
        None, description="The most in a tree; by default 20, and down to 6 on a small table."
    )
    leaf_rows: Count = Field(5, description="The fewest training rows in a leaf.")
    definition: Literal["dp", "eq_odds", "eq_opp", "impact_ratio"] = "dp"
    goal: Annotated[float, Field(gt=0, le=1)] = Field(
        0.9, description="For `impact_ratio`: what each protected column's should reach."
    )
    ascent: Rate = Field(0.7, description="How fast the multipliers follow a gap.")
    temperature: Rate = Field(0.4, description="How far from the cut, in logits, rows are pushed.")

    def needs_direction(self) -> bool:
        return self.definition == "impact_ratio"

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if self.definition != "impact_ratio" and self.goal != FairBoosting().goal:
            warn(notices.unused_goal(self.definition))

    def _size(self, rows: int) -> tuple[float, int]:
        """The default rate and leaves. Large trees meet a ratio by learning its rows by heart."""
        if self.definition == "impact_ratio":
            return float(np.clip(rows / 200_000, 0.05, 0.1)), int(np.clip(rows // 1000, 6, 20))
        return 0.05 if rows < 5000 else 0.1, int(np.clip(rows // 200, 6, 20))

    def classifier(self, problem: Problem) -> Any:
        rate, leaves = self._size(len(problem))
        size = {
            "learning_rate": self.learning_rate or rate,
            "max_leaf_nodes": self.leaves or leaves,
        }
        return super().classifier(problem).set_params(**size)

    def _constraints(self, problem: Problem) -> list[EqualRates] | list[LeastRatio]:
        groups = problem.groups
        if self.definition == "impact_ratio":
            return [
                LeastRatio(problem, groups.memberships[column], own, self.goal)
                for column, own in groups.by_column.items()
            ]
        compared = groups.memberships.values() if groups.are_separate else [np.eye(len(groups))]
        return [
            EqualRates(problem, members, labels)
            for members in compared
            for labels in EVENED[self.definition]
        ]

    def loss(self, problem: Problem) -> Any:
        from fairops.methods._trees.loss import Loss

        if self.definition != "impact_ratio":  # which leaves small groups out by itself
            problem = replace(problem, groups=problem.evened)
        ascent = Ascent(problem, self._constraints(problem), self.ascent, self.temperature)
        return Loss(problem.unit_weights, ascent)
