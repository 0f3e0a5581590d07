from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from fairops.data.problem import Problem
from fairops.errors import InputError
from fairops.methods._selection.candidates import best_candidate, expected_value
from fairops.methods._selection.composite import Composite, Inner, held_out, refit
from fairops.methods._selection.score_counts import (
    ScoreCounts,
    counts_by_group,
    rarer_label_rows,
    shrunk_labels,
)
from fairops.methods.base import FU_OF, Definition, Failure, Outcome
from fairops.methods.boosting import Boosting
from fairops.methods.network import Weight
from fairops.metrics import FU_SCORES, METRICS, Groups
from fairops.metrics.definitions import accuracy
from fairops.model.fitted import GroupThresholds

# Finer at the ends, for rare labels.
_LEVELS = np.array([1, 2, 5, *range(10, 1000, 10), 995, 998, 999]) / 1000
_REACHES = (0.0, 0.5, 0.75, 0.9, 1.0)
# The labels of the rows whose selection rate a candidate evens out.
_EVENED: dict[str, list[tuple[int, ...]]] = {
    "dp": [(0, 1)],
    "eq_opp": [(1,)],
    "eq_odds": [(1,), (0,)],
}


class Thresholds(Composite):
    """A threshold for each group on another method's scores. It needs the group to predict."""

    name = "thresholds"

    base: Inner = Field(Boosting(), description="The method that gives the scores.")
    definition: Definition = "dp"
    max_gap: Annotated[float, Field(ge=0, le=1)] | None = Field(
        None, description="Maximise accuracy under this limit on the gap, not the FU-score."
    )
    shrinkage: Weight = Field(
        12.0,
        description="A group with this many rows of its rarer label (for parity, four times as "
        "many rows in all) moves half-way from the common threshold to its own.",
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
        self,
        everyone: ScoreCounts,
        by_group: list[ScoreCounts],
        evidence: np.ndarray,
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Common thresholds, and the groups' own that even out a rate in part or in full.

        Two numbers, the rate and the reach, set all the thresholds, so there is little to overfit.
        """
        trust = evidence**4.0 / np.maximum(evidence**4.0 + self.shrinkage**4, 1e-12)
        for evened in _EVENED[self.definition]:
            common = everyone.quantiles(_LEVELS, evened, otherwise=_LEVELS)
            own = np.column_stack(
                [g.quantiles(_LEVELS, evened, otherwise=common) for g in by_group]
            )
            for reach in _REACHES:
                yield common, common[:, None] + reach * trust * (own - common[:, None])

    def choose(
        self, scores: np.ndarray, labels: np.ndarray, groups: Groups
    ) -> tuple[float, np.ndarray]:
        """The common threshold, and each group's."""
        if self.definition == "dp":
            # A selection rate is known from a group's scores, whatever their labels.
            evidence = np.bincount(groups.codes, minlength=len(groups)) / 4
        else:
            evidence = rarer_label_rows(labels, groups)
        # A limit on the gap is a promise about the labels as they are.
        weights = shrunk_labels(scores, labels, groups) if self.max_gap is None else labels
        by_group = counts_by_group(scores, weights, groups)
        candidates = self._candidates(ScoreCounts.of(scores, weights), by_group, evidence)
        common, cuts = (np.concatenate(part) for part in zip(*candidates, strict=True))
        counts = np.stack([g.counts(own) for g, own in zip(by_group, cuts.T, strict=True)], 1)
        metric = FU_OF[self.definition]
        if self.max_gap is None:
            best = best_candidate(expected_value(counts, metric), counts, self.margin)
        else:
            excess = np.nan_to_num(1 - METRICS[FU_SCORES[metric]].function(counts)) - self.max_gap
            # Within the limit the most accurate wins; if none is, the nearest to it.
            best = int(np.where(excess <= 1e-12, accuracy(counts), -excess).argmax())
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
