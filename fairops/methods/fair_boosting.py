from collections.abc import Hashable
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.special import expit

from fairops.data.problem import Problem
from fairops.errors import warn
from fairops.methods import notices
from fairops.methods._trees.folds import FOLDS, Folds, Start
from fairops.methods._trees.goals import Steering
from fairops.methods._trees.growing import Ensemble, Extra, TreeSize
from fairops.methods._trees.levelling import Levelling
from fairops.methods._trees.multipliers import Ascent, EqualRates
from fairops.methods.base import EVENED, EVERY_TARGET, Fit, Outcome
from fairops.methods.boosting import Boosting
from fairops.methods.fitting import is_cut_by_share
from fairops.methods.network import Count, Rate
from fairops.metrics import Predictions
from fairops.model.fitted import FittedModel

__all__ = ["FOLDS", "FairBoosting"]
_UNUSED = {"impact_ratio": (), "ks_parity": ("way",)}


class FairBoosting(Boosting):
    """Boosted trees that even out the groups in training, and never read them to predict."""

    name = "fair_boosting"
    targets = EVERY_TARGET
    needs_groups = unaware = compares_separately = takes_probabilities = True
    piles_at_cut = True

    trees: Count = 150
    learning_rate: Rate | None = Field(  # type: ignore[assignment]
        None, description="By default 0.1, and 0.05 on a small table."
    )
    leaves: Annotated[int, Field(ge=2)] | None = Field(
        None, description="The most in a tree; by default up to 20, and down to 6 on a small table."
    )
    leaf_rows: Count = Field(5, description="The fewest training rows in a leaf.")
    definition: Literal["dp", "eq_odds", "eq_opp", "impact_ratio", "ks_parity"] = "dp"
    goal: Annotated[float, Field(gt=0, le=1)] = Field(
        0.9, description="For `impact_ratio` or `ks_parity`: what that should be on new rows."
    )
    way: Literal["imitation", "ascent"] = Field(
        "imitation",
        description="For `impact_ratio`: learn the plug-in rule's decisions, or push the groups.",
    )
    ascent: Rate = Field(0.7, description="How fast multipliers follow a gap; imitation has none.")
    temperature: Rate = Field(0.4, description="How far from the cut, in logits, rows are pushed.")

    def needs_direction(self) -> bool:
        return self.definition == "impact_ratio"

    def obstacle(self, problem: Problem) -> str | None:
        if problem.target.is_amount and (probable := problem.groups.probable):
            return f"{self.title} needs each row's true {probable[0]} to level amounts"
        return super().obstacle(problem)

    def check(self, problem: Problem) -> None:
        super().check(problem)
        for setting in _UNUSED.get(self.definition, ("goal", "way")):
            if getattr(self, setting) != getattr(FairBoosting(), setting):
                warn(notices.unused_goal(self.definition, setting))

    def marks_on(self, problem: Problem) -> list[str]:
        if self.needs_direction():
            return [*super().marks_on(problem), "goal on new rows"]
        return super().marks_on(problem) + ["cut by share"] * is_cut_by_share(self, problem)

    def stack_key(self) -> Hashable:
        # One task a fold for all goals, so that they share their plain trees.
        if self.definition in _UNUSED:
            return self.model_copy(update={"goal": 1.0, "way": "imitation"})
        return self

    def size(self, rows: int) -> TreeSize:
        rate, per_leaf = 0.05 if rows < 5000 else 0.1, 1000 if self.needs_direction() else 200
        leaves = self.leaves or int(np.clip(rows // per_leaf, 6, 20))
        return TreeSize(self.learning_rate or rate, leaves, self.leaf_rows, self.l2)

    def extra_loss(self, problem: Problem) -> Extra:
        groups = problem.evened
        problem = replace(problem, groups=groups)
        compared = groups.memberships.values() if groups.are_separate else [np.eye(len(groups))]
        constraints = [
            EqualRates(problem, members, labels)
            for members in compared
            for labels in EVENED[self.definition]
        ]
        return Ascent(problem, constraints, self.ascent, self.temperature)

    def fit_one(self, problem: Problem) -> Outcome:
        if problem.target.is_amount:
            return Fit(FittedModel(problem.encoder, self._levelled(problem).export()))
        if not self.needs_direction():
            if (key := (Fit, self)) not in problem.memo:  # Inner folds are asked more than once.
                problem.memo[key] = super().fit_one(problem)
            return problem.memo[key]
        folds = self.folds(problem)
        models = self._steered(problem, [*folds.starts, self.start(problem)])
        policy = folds.policy_for(models)
        return Fit(FittedModel(problem.encoder, models[-1].export(), policy=policy), is_cut=True)

    def _levelled(self, problem: Problem) -> Ensemble:
        if (key := (Levelling, self.stack_key())) not in problem.memo:
            way = Levelling.of(problem, *self._plain(problem))
            further = max(self.trees // 3, 1), self.size(len(problem)), self.ascent
            problem.memo[key] = way, way.branches(*further)
        way, branches = problem.memo[key]
        return way.landed(branches, self.goal if self.definition == "ks_parity" else None)

    def validated(self, problem: Problem) -> Predictions:
        """The folds' scores, by which the goal was steered. They cost no model of all the rows."""
        folds = self.folds(problem)
        models, order = self._steered(problem, folds.starts), folds.rows.argsort()
        distances = folds.distances(models)[order]
        scores = expit(distances + np.mean(folds.cuts(models)))
        tested = problem.take(folds.rows[order], problem.seed)
        return tested.predicted(scores, (distances > 0).astype(np.int8))

    def _plain(self, problem: Problem) -> tuple[int, TreeSize]:
        """The number and size of the trees that come before the goal."""
        return self.trees - self.trees // 3, self.size(len(problem))

    def folds(self, problem: Problem) -> Folds:
        if (key := (Folds, plain := self._plain(problem))) not in problem.memo:
            problem.memo[key] = Folds.of(problem, *plain)
        return problem.memo[key]

    def shared(self, problem: Problem) -> dict[Hashable, Folds]:
        """What to put in the `memo` of these rows elsewhere, so that the folds are grown once."""
        return {(Folds, self._plain(problem)): self.folds(problem)}

    def start(self, problem: Problem) -> Start:
        if (key := (Start, plain := self._plain(problem))) not in problem.memo:
            problem.memo[key] = self.folds(problem).start_on_all(problem, *plain)
        return problem.memo[key]

    def _steered(self, problem: Problem, starts: list[Start]) -> list[Ensemble]:
        folds, plain = self.folds(problem), [start.trees for start in starts]
        if folds.ratio(plain) >= self.goal:
            return plain
        size, trees = self.size(len(problem)), max(self.trees // 3, 1)
        steering = Steering(folds, starts, folds.aim(self.goal), trees, size, self.temperature)
        return steering.by_ascent(self.ascent) if self.way == "ascent" else steering.by_imitation()
