from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from fairops.data.problem import Problem
from fairops.errors import InputError
from fairops.methods._selection import group_cuts
from fairops.methods._selection.candidates import best_candidate, expected_fu_score, utility
from fairops.methods._selection.composite import OverScores
from fairops.methods._selection.group_cuts import ScoreCounts
from fairops.methods.base import EVENED, FU_OF, Definition, Fit
from fairops.methods.fitting import cross_fitting, decide
from fairops.methods.network import Weight
from fairops.metrics import FU_SCORES, Confusion, Groups, Predictions
from fairops.model.fitted import GroupThresholds

_NOTICEABLE = 0.05
_EARLIEST_SHARE = 0.1
"""About the least of a table that a fold in time sets its thresholds on."""


class Thresholds(OverScores):
    """A threshold for each group on another method's scores. It needs the group to predict."""

    name = "thresholds"

    definition: Definition = "dp"
    max_gap: Annotated[float, Field(ge=0, le=1)] | None = Field(
        None, description="Maximise accuracy under this limit on the gap, not the FU-score."
    )
    shrinkage: Weight = Field(
        12.0,
        description="A group with this many rows of its rarer label (for parity, four times as "
        "many rows in all) moves half-way from the common threshold to its own.",
    )

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if not problem.protected:
            raise InputError("The method 'thresholds' needs the protected columns.")

    def marks_on(self, problem: Problem) -> list[str]:
        share = 0.5 if problem.times is None else _EARLIEST_SHARE
        is_moved = any(self._held_back(groups, share).any() for groups in problem.groups.compared)
        return super().marks_on(problem) + ["trust of the table"] * is_moved

    def _reach(self, evidence: np.ndarray) -> np.ndarray:
        return evidence**4.0 / np.maximum(evidence**4.0 + self.shrinkage**4, 1e-12)

    def _held_back(self, groups: Groups, share: float) -> np.ndarray:
        """Which groups, beside a large one, move less on this share of the table than on all."""
        if self.definition != "dp" or groups.table_sizes is None:
            return np.zeros(len(groups), dtype=bool)
        whole, half, part = (self._reach(groups.table_sizes * s / 4) for s in (1, 0.5, share))
        return (whole - part > _NOTICEABLE) & (half.max() >= 1 - _NOTICEABLE)

    def _trust(self, labels: np.ndarray, groups: Groups) -> np.ndarray:
        """How far each group may move toward a threshold of its own."""
        if self.definition != "dp":
            return self._reach(groups.totals(by=labels).min(1))
        # A selection rate is known from a group's scores, whatever their labels.
        rows = groups.totals()
        if groups.table_sizes is not None:
            # A fold stands for the refit, and must not show a gap that the refit closes.
            share = rows.sum() / groups.table_sizes.sum()
            is_early = share < 1 / 3  # as the first folds in time are
            held_back = self._held_back(groups, max(share, _EARLIEST_SHARE) if is_early else 0.5)
            rows = np.where(held_back, groups.table_sizes, rows)
        return self._reach(rows / 4)

    def _paths(
        self, everyone: ScoreCounts, by_group: list[ScoreCounts], rows: Predictions
    ) -> Iterator[np.ndarray]:
        trusts = [self._trust(rows.labels, groups) for groups in rows.groups.compared]
        for evened in EVENED[self.definition]:
            if rows.groups.are_separate:
                yield from group_cuts.paths_by_column(
                    everyone, by_group, evened, trusts, rows.groups
                )
            else:
                yield from group_cuts.paths_by_group(everyone, by_group, evened, trusts[0])

    def choose(self, rows: Predictions) -> tuple[float, np.ndarray]:
        """Choose the common threshold and each group's own, on out-of-fold scores."""
        scores, labels = np.asarray(rows.scores), rows.labels
        groups, policy = rows.groups, rows.policy
        weights = rows.row_weights / rows.row_weights.mean()
        # A limit on the gap is a promise about the labels as they are.
        if self.max_gap is None:
            labels = group_cuts.shrunk_labels(scores, labels, weights, groups)
        by_group = group_cuts.counts_by_group(scores, labels, weights, groups)
        paths = list(self._paths(ScoreCounts.of(scores, labels, weights), by_group, rows))
        share, margin = policy.positive_share, self.margin
        if not (policy.needs_fit or policy.cuts_at_half):
            # A stated threshold fixes how many are selected; the groups' own only change who.
            share, margin = float(rows.mean(policy.decide(scores))), -np.inf
        if share is not None:
            paths = [group_cuts.at_share(path, by_group, share) for path in paths]
        cuts, metric = np.concatenate(paths), FU_OF[self.definition]
        candidates = Confusion(group_cuts.counts_at(by_group, cuts[:, 1:]), groups, policy)
        if self.max_gap is None:
            best = best_candidate(expected_fu_score(candidates, metric), candidates, margin)
        else:
            excess = np.nan_to_num(1 - candidates.value(FU_SCORES[metric])) - self.max_gap
            # Within the limit the most accurate wins; if none is, the nearest to it.
            best = int(np.where(excess <= 1e-12, utility(candidates), -excess).argmax())
        return float(cuts[best, 0]), cuts[best, 1:]

    def cross_fitted(self, unseen: Predictions, problem: Problem, folds: int) -> Predictions:
        """Decide each inner fold by thresholds chosen on the scores that it may learn from."""
        scores, decisions = np.asarray(unseen.scores), unseen.decisions.copy()
        for known, tested in cross_fitting(problem, folds):
            if known.any():
                cuts = self.choose(unseen.take(known))[1]
                decisions[tested] = scores[tested] > cuts[unseen.groups.codes[tested]]
        return replace(unseen, decisions=decisions)

    def with_rule(self, fit: Fit, unseen: Predictions, problem: Problem) -> Fit:
        common, cuts = self.choose(unseen)
        keys = tuple(problem.groups.keys.itertuples(index=False, name=None))
        rule = GroupThresholds(problem.protected, keys, tuple(cuts.tolist()), common)
        chosen = [
            {"group": list(k), "threshold": t} for k, t in zip(keys, rule.thresholds, strict=True)
        ]
        model = replace(fit.model, rule=rule)
        if (policy := model.policy).is_off_share:  # Ties; the groups' cuts may part them.
            reached = policy.selected(decide(model, problem)[1], problem.weights)
            model = replace(model, policy=replace(policy, reached=reached))
        return replace(fit, model=model, choice={"thresholds": chosen})
