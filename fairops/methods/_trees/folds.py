"""Plain trees on the inner folds of some rows, from which the models for all goals branch off."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from fairops.data.problem import Problem
from fairops.data.splits import Split, enough
from fairops.methods._trees.growing import Binned, Ensemble, TreeSize
from fairops.methods._trees.ratios import PlugIn, Ratios
from fairops.metrics import Groups, divide
from fairops.model.policy import Policy

FOLDS = 3
_GROUP_TREES, _PATIENCE, _GROUP_RATE, _GROUP_LEAF_ROWS, _GROUP_L2 = 70, 6, 0.2, 10, 10.0
_HALF_TRUST_ROWS = 80


class Start(NamedTuple):
    """What one model has before any goal is known."""

    trees: Ensemble
    labels: np.ndarray
    intersections: np.ndarray
    q: np.ndarray
    """Each training row's chance of lying in each group. No model of it is kept."""


def _group_chances(binned: Binned, whole: Groups, split: Split, leaves: int) -> np.ndarray:
    """Each row's chance of lying in each group, for the split's training rows and then its rest."""
    ratios, free = Ratios.of(whole), replace(binned, signs=None, sets=None)
    q = np.zeros((len(split.train) + len(split.test), len(ratios.columns)))
    sizes = whole.totals() @ ratios.members
    size = TreeSize(_GROUP_RATE, leaves, _GROUP_LEAF_ROWS, _GROUP_L2)
    for column in np.unique(ratios.columns[ratios.behind]):
        own = [group for group in np.unique(ratios.behind) if ratios.columns[group] == column]
        *others, largest = sorted(own, key=sizes.__getitem__)
        for group in others:
            seen, unseen = (
                ratios.members[whole.codes[r], group] for r in (split.train, split.test)
            )
            told = _stopped_early(Ensemble.fit(free, seen, 0, size), seen, unseen, size)
            q[:, group] = expit(np.append(told.margins, told.unseen))
        q[:, largest] = (1 - q[:, others].sum(1)).clip(0)
    return q


def _stopped_early(
    model: Ensemble, seen: np.ndarray, unseen: np.ndarray, size: TreeSize
) -> Ensemble:
    """Inputs tell much of some groups and little of others, so no one number of trees suits."""
    best, least = model, np.inf
    while len(model.trees) < min(len(best.trees) + _PATIENCE, _GROUP_TREES):
        model = model.grown(seen, size)
        if (loss := np.logaddexp(0, model.unseen).sum() - unseen @ model.unseen) < least:
            best, least = model, loss
    return best


@dataclass(frozen=True, eq=False)
class Folds:
    """The folds' models, and their test rows one after another, on which a goal is measured."""

    starts: list[Start]
    rows: np.ndarray
    """The test rows' positions in the problem."""
    labels: np.ndarray
    groups: Groups
    policy: Policy
    plug_in: PlugIn
    centre: np.ndarray
    slope: np.ndarray
    """With `centre`, the line that calibrates each group's chances."""
    mean_q: np.ndarray
    """For all the problem's rows, the mean of the folds' chances, which beats one more model."""

    @classmethod
    def of(cls, problem: Problem, trees: int, size: TreeSize) -> Self:
        everything = np.arange(len(problem))
        splits = enough(problem.inner_splits(FOLDS)) or [Split(everything, everything, 0)]
        starts, unseen_q, ratios = [], [], Ratios.of(problem.groups)
        sums, counts = np.zeros((len(problem), len(ratios.columns))), np.zeros((len(problem), 1))
        for split in splits:
            seen, unseen = (problem.take(rows, split.seed) for rows in (split.train, split.test))
            binned = Binned.of(seen, seen.encoder.encode(unseen.table), coarse=True)
            q = _group_chances(binned, problem.groups, split, size.leaves)
            plain = Ensemble.fit(binned, seen.labels, trees, size)
            starts.append(Start(plain, seen.labels, seen.groups.codes, q[: len(seen)]))
            unseen_q.append(q[len(seen) :])
            np.add.at(sums, known := np.append(split.train, split.test), q)
            np.add.at(counts, known, 1)
        rows, q = np.concatenate([split.test for split in splits]), np.vstack(unseen_q)
        groups, weights = problem.groups.take(rows), problem.unit_weights[rows]
        weights = weights / weights.sum()
        # Chances that tell nothing of new rows would otherwise be worth any price.
        centre, is_in = weights @ q, ratios.members[groups.codes]
        slope = divide(weights @ ((q - centre) * is_in), weights @ (q - centre) ** 2)
        slope, policy = np.nan_to_num(slope).clip(0, 1), problem.policy
        margins = np.concatenate([start.trees.unseen for start in starts])
        p = expit(margins if policy.favorable else -margins)
        plug_in = PlugIn(ratios, p, centre + slope * (q - centre), weights, policy.select)
        mean_q = np.where(counts > 0, sums / counts.clip(1), centre)
        labels = problem.labels[rows]
        return cls(starts, rows, labels, groups, policy, plug_in, centre, slope, mean_q)

    def start_on_all(self, problem: Problem, trees: int, size: TreeSize) -> Start:
        plain = Ensemble.fit(Binned.of(problem, coarse=True), problem.labels, trees, size)
        return Start(plain, problem.labels, problem.groups.codes, self.mean_q)

    @property
    def sign(self) -> int:
        """What turns a margin so that it runs high for the favorable decision."""
        return 1 if self.policy.favorable else -1

    def calibrated(self, q: np.ndarray) -> np.ndarray:
        return self.centre + self.slope * (q - self.centre)

    def margins(self, models: Sequence[Ensemble]) -> np.ndarray:
        """The test rows' margins, each by its fold's model. Any later model is of all rows."""
        return np.concatenate([model.unseen for model in models[: len(self.starts)]])

    def cut(self, margins: np.ndarray) -> float:
        """Costs are met at the chance where they balance, so that the cut holds still."""
        if self.policy.select:
            return self.policy.fit(margins, self.labels, self.plug_in.weights).threshold
        return float(logit(self.policy.error_costs[0] / sum(self.policy.error_costs)))

    def policy_for(self, whole: Ensemble, models: Sequence[Ensemble]) -> Policy:
        """Place the cut of a model of all the rows, given the folds' models that grew with it."""
        policy, weights, margins = self.policy, self.plug_in.weights, self.margins(models)
        if not policy.needs_fit:
            return policy
        cut = self.cut(margins)
        reached = float(weights @ self.selected(margins, cut))
        if policy.select:
            # Scores pile up beside the cut, so a share carries over better than a number. The
            # folds tell which share of a model's own rows gives the right one of new rows.
            own = [np.average(m.margins > cut, weights=m.binned.weights) for m in models]
            above = Policy(select=float(np.clip(np.mean(own), 1e-9, 1)))
            cut = above.fit(whole.margins, np.zeros(len(whole.margins), int), whole.binned.weights)
            cut = cut.threshold
        return replace(policy, threshold=float(expit(cut)), reached=reached)

    def selected(self, margins: np.ndarray, cut: float | None = None) -> np.ndarray:
        return (margins > (self.cut(margins) if cut is None else cut)) == self.policy.favorable

    def rates(self, selected: np.ndarray) -> np.ndarray:
        """Estimate each group's rate. A small group's own rows would mostly show noise."""
        weights, members = self.plug_in.weights, self.plug_in.ratios.members
        hits, totals, squares = (
            self.groups.totals(own) @ members for own in (weights * selected, weights, weights**2)
        )
        expected, rows = self.plug_in.expected_rates(selected), divide(totals**2, squares)
        surprise = (divide(hits, totals) - expected) * rows / (rows + _HALF_TRUST_ROWS)
        return expected + np.nan_to_num(surprise)

    def ratio(self, margins: np.ndarray) -> float:
        return self.plug_in.ratios.lowest(self.rates(self.selected(margins)))
