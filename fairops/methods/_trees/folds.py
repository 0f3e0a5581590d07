"""Plain trees on the inner folds of some rows, from which the models for all goals branch off."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from fairops.data.problem import Problem
from fairops.data.splits import Split, enough
from fairops.methods._trees.growing import Binned, Ensemble, TreeSize
from fairops.methods._trees.ratios import PlugIn, Ratios
from fairops.metrics import Groups, divide
from fairops.metrics.probable import LEAST_CLARITY
from fairops.model.policy import Policy

FOLDS = 3
_GROUP_TREES, _PATIENCE, _GROUP_RATE, _GROUP_LEAF_ROWS, _GROUP_L2 = 70, 6, 0.2, 10, 10.0
_HALF_TRUST_ROWS, _MOST_RAISE, _DRAWS = 80, 0.02, 100


class Start(NamedTuple):
    """What one model has before any goal is known."""

    trees: Ensemble
    labels: np.ndarray
    groups: Groups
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
            # Trees learn probabilities better than shares. The calibration then unmixes them.
            is_in = whole.weighted.per_row(ratios.members[:, group])
            seen, unseen = is_in[split.train], is_in[split.test]
            told = _stopped_early(Ensemble.fit(free, seen, 0, size), seen, unseen, size)
            q[:, group] = expit(np.append(told.margins, told.unseen))
        q[:, largest] = (1 - q[:, others].sum(1)).clip(0)
    return q


def _clarity(groups: Groups) -> np.ndarray:
    return np.concatenate([own.clarity for own in groups.by_column.values()])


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
            starts.append(Start(plain, seen.labels, seen.groups, q[: len(seen)]))
            unseen_q.append(q[len(seen) :])
            np.add.at(sums, known := np.append(split.train, split.test), q)
            np.add.at(counts, known, 1)
        rows, q = np.concatenate([split.test for split in splits]), np.vstack(unseen_q)
        groups, weights = problem.groups.take(rows), problem.unit_weights[rows]
        weights = weights / weights.sum()
        # Chances that tell nothing of new rows would otherwise be worth any price.
        centre, is_in = weights @ q, np.column_stack(list(map(groups.per_row, ratios.members.T)))
        slope = divide(weights @ ((q - centre) * is_in), weights @ (q - centre) ** 2)
        steepest = 1 / _clarity(groups).clip(LEAST_CLARITY)
        slope, policy = np.nan_to_num(slope).clip(0, steepest), problem.policy
        margins = np.concatenate([start.trees.unseen for start in starts])
        p = expit(margins if policy.favorable else -margins)
        plug_in = PlugIn(ratios, p, centre + slope * (q - centre), weights, policy.select)
        mean_q = np.where(counts > 0, sums / counts.clip(1), centre)
        return cls(starts, rows, groups, policy, plug_in, centre, slope, mean_q)

    def start_on_all(self, problem: Problem, trees: int, size: TreeSize) -> Start:
        plain = Ensemble.fit(Binned.of(problem, coarse=True), problem.labels, trees, size)
        return Start(plain, problem.labels, problem.groups, self.mean_q)

    @property
    def sign(self) -> int:
        """What turns a margin so that it runs high for the favorable decision."""
        return 1 if self.policy.favorable else -1

    def calibrated(self, q: np.ndarray) -> np.ndarray:
        return self.centre + self.slope * (q - self.centre)

    def cuts(self, models: Sequence[Ensemble]) -> list[float]:
        """Place each model's cut. The folds' come first, and any later one is of all the rows.

        Costs are met at the chance where they balance, so that the cut holds still.
        """
        if not self.policy.select:
            costs = self.policy.error_costs
            return [float(logit(costs[0] / sum(costs)))] * len(models)
        folds, others = models[: len(self.starts)], models[len(self.starts) :]
        weights = np.split(self.plug_in.weights, np.cumsum([len(m.unseen) for m in folds]))
        cuts = [self._cut_of(m.unseen, own) for m, own in zip(folds, weights, strict=False)]
        if not others:
            return cuts
        # Scores pile up beside the cut, so a share carries over better than a number. The folds
        # tell which share of a model's own rows gives the right one of new rows.
        shares = [
            np.average((m.margins > cut) == self.policy.favorable, weights=m.binned.weights)
            for m, cut in zip(folds, cuts, strict=True)
        ]
        return cuts + [self._cut_of(m.margins, m.binned.weights, np.mean(shares)) for m in others]

    def _cut_of(self, scores: np.ndarray, weights: np.ndarray | None, share: Any = None) -> float:
        """The cut that selects this share, by default the policy's."""
        share = self.policy.select if share is None else float(np.clip(share, 1e-9, 1 - 1e-9))
        policy = replace(self.policy, select=share)
        return policy.fit(scores, np.zeros(len(scores), int), weights).threshold

    def distances(self, models: Sequence[Ensemble]) -> np.ndarray:
        """How far each test row's margin lies above the cut of its fold's model."""
        folds = models[: len(self.starts)]
        return np.concatenate([m.unseen - c for m, c in zip(folds, self.cuts(folds), strict=True)])

    def selected(self, models: Sequence[Ensemble]) -> np.ndarray:
        return (self.distances(models) > 0) == self.policy.favorable

    def policy_for(self, models: Sequence[Ensemble]) -> Policy:
        """Give its cut to the last model, which is of all the rows."""
        if not self.policy.needs_fit:
            return self.policy
        reached = float(self.plug_in.weights @ self.selected(models))
        return replace(self.policy, threshold=float(expit(self.cuts(models)[-1])), reached=reached)

    @cached_property
    def _evidence(self) -> tuple[np.ndarray, np.ndarray]:
        """Each group's weight among the test rows, and how many equal rows they are worth."""
        weights, members = self.plug_in.weights, self.plug_in.ratios.members
        totals, squares = (self.groups.totals(own) @ members for own in (weights, weights**2))
        return totals, np.nan_to_num(divide(totals**2, squares)).clip(0) * _clarity(self.groups)

    def rates(self, selected: np.ndarray) -> np.ndarray:
        """Estimate each group's rate. A small group's own rows would mostly show noise."""
        (totals, rows), expected = self._evidence, self.plug_in.expected_rates(selected)
        hits = self.groups.totals(self.plug_in.weights * selected) @ self.plug_in.ratios.members
        surprise = (divide(hits, totals) - expected) * rows / (rows + _HALF_TRUST_ROWS)
        return expected + np.nan_to_num(surprise)

    def ratio(self, models: Sequence[Ensemble]) -> float:
        return self.plug_in.ratios.lowest(self.rates(self.selected(models)))

    def taught(self, goal: float, errors: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
        """Return the plug-in rule's prices and cut for a goal, and the test rows it selects."""
        plain = self.cuts([start.trees for start in self.starts])[0]
        prices, bar = self.plug_in.solve(goal, expit(self.sign * plain), errors)
        return prices, bar, self.plug_in.p + self.plug_in.q @ prices > bar

    def aim(self, goal: float) -> float:
        """Raise a goal by what noise takes from it.

        Where several groups are brought close together, chance parts them again on new rows. It
        acts twice: the test rows are a sample, and the last model is not the folds' own.
        """
        ratios, errors = self.plug_in.ratios, np.zeros_like(self.centre)
        rates = self.plug_in.expected_rates(self.taught(goal, errors)[2]).clip(0, 1)
        noise = np.sqrt(2 * rates * (1 - rates) / (self._evidence[1] + _HALF_TRUST_ROWS))
        draws = np.random.default_rng(0).normal(0, noise, (_DRAWS, len(rates)))
        noisy = np.mean([ratios.lowest(rates + draw) for draw in (*draws, *-draws)])
        return min(goal + float(np.clip(ratios.lowest(rates) - noisy, 0, _MOST_RAISE)), 1)
