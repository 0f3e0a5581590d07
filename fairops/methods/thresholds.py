from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from fairops.data.problem import Problem
from fairops.errors import InputError
from fairops.methods import outlook
from fairops.methods.base import FU_OF, Definition, Failure, Outcome
from fairops.methods.boosting import Boosting
from fairops.methods.composite import Composite, Inner, held_out, refit
from fairops.methods.network import Weight
from fairops.metrics import FU_SCORES, Groups, decision_metrics
from fairops.model.fitted import GroupThresholds

_LEVELS = np.arange(1, 100) / 100
_REACHES = (0.0, 0.5, 0.75, 0.9, 1.0)
# The labels of the rows whose selection rate a candidate evens out.
_EVENED = {"dp": [(0, 1)], "eq_opp": [(1,)], "eq_odds": [(1,), (0,)]}


def _counts(scores: np.ndarray, labels: np.ndarray, groups: Groups, cuts: np.ndarray) -> np.ndarray:
    """The confusion counts of each row of per-group thresholds in `cuts`."""
    counts = np.empty((*cuts.shape, 2, 2))
    for group, label in np.ndindex(len(groups), 2):
        own = np.sort(scores[(groups.codes == group) & (labels == label)])
        counts[:, group, label, 0] = np.searchsorted(own, cuts[:, group], "right")
        counts[:, group, label, 1] = len(own) - counts[:, group, label, 0]
    return counts


class Thresholds(Composite):
    """A threshold for each group on another method's scores. It needs the group to predict."""

    name = "thresholds"

    base: Inner = Field(Boosting(), description="The method that gives the scores.")
    definition: Definition = "dp"
    max_gap: Annotated[float, Field(ge=0, le=1)] | None = Field(
        None, description="Maximise accuracy under this limit on the gap, not the FU-score."
    )
    shrinkage: Weight = Field(
        15.0,
        description="A group with this many rows of its rarer label moves half-way from the "
        "common threshold to its own.",
    )

    def with_epochs(self, epochs: int) -> Self:
        return self.model_copy(update={"base": self.base.with_epochs(epochs)})

    def check(self, problem: Problem) -> None:
        self.base.check(problem)
        if not problem.protected:
            raise InputError("The method 'thresholds' needs the protected columns.")

    def seconds(self, problem: Problem) -> float:
        return 2 * self.base.seconds(problem)

    def _candidates(
        self, scores: np.ndarray, labels: np.ndarray, groups: Groups
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Common thresholds, and the groups' own that even out a rate in part or in full.

        Two numbers, the rate and the reach, set all the thresholds, so there is little to overfit.
        """
        members = [groups.codes == group for group in range(len(groups))]
        evidence = np.array([np.bincount(labels[rows], minlength=2).min() for rows in members])
        trust = evidence**2 / np.maximum(evidence**2 + self.shrinkage**2, 1e-12)
        for evened in _EVENED[self.definition]:
            counted = np.isin(labels, evened)
            common = np.quantile(scores[counted] if counted.any() else scores, _LEVELS)
            own = [scores[counted & rows] for rows in members]
            cuts = np.column_stack([np.quantile(s, _LEVELS) if len(s) else common for s in own])
            for reach in _REACHES:
                yield common, common[:, None] + reach * trust * (cuts - common[:, None])

    def choose(
        self, scores: np.ndarray, labels: np.ndarray, groups: Groups
    ) -> tuple[float, np.ndarray]:
        """The common threshold, and each group's."""
        common, cuts = map(
            np.concatenate, zip(*self._candidates(scores, labels, groups), strict=True)
        )
        counts, metric = _counts(scores, labels, groups, cuts), FU_OF[self.definition]
        if self.max_gap is None:
            best = outlook.choose(outlook.expected(counts, metric), counts, self.margin)
        else:
            values = decision_metrics(counts)
            excess = np.nan_to_num(1 - values[FU_SCORES[metric]]) - self.max_gap
            # Within the limit the most accurate wins; if none is, the nearest to it.
            best = int(np.where(excess <= 1e-12, values["accuracy"], -excess).argmax())
        return float(common[best]), cuts[best]

    def cross_fitted(self, scores: np.ndarray, problem: Problem, folds: int) -> np.ndarray:
        """Each row's decision under thresholds chosen on the other folds' scores."""
        decisions = np.empty(len(problem), np.int8)
        for _, rows in problem.inner_folds(folds):
            others = np.delete(np.arange(len(problem)), rows)
            _, cuts = self.choose(
                scores[others], problem.labels[others], problem.groups.take(others)
            )
            decisions[rows] = scores[rows] > cuts[problem.groups.codes[rows]]
        return decisions

    def fit_one(self, problem: Problem) -> Outcome:
        (unseen,), fit = held_out([self.base], problem, self.folds), refit(self.base, problem)
        if isinstance(unseen, Failure):
            return unseen
        if isinstance(fit, Failure):
            return fit
        common, cuts = self.choose(unseen[0], problem.labels, problem.groups)
        keys = tuple(problem.groups.keys.itertuples(index=False, name=None))
        rule = GroupThresholds(problem.protected, keys, tuple(cuts.tolist()), common)
        chosen = [
            {"group": list(k), "threshold": t} for k, t in zip(keys, rule.thresholds, strict=True)
        ]
        return replace(fit, model=replace(fit.model, rule=rule), choice={"thresholds": chosen})
