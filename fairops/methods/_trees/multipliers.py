"""Lagrange multipliers for constraints on the groups' rates, moved by ascent before each tree.

Rows are summed into cells, indexed [group, label]. A push above 0 lowers a cell's margins.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from fairops.data.problem import Problem
from fairops.methods._trees.growing import sigmoid
from fairops.metrics import divide

_HALF_TRUST_ROWS = 30
_MOST_HASTE = 4
_STEPS_PER_LOGIT = 256
_WIDEST_MARGIN = 16


def _by_cell(problem: Problem, values: np.ndarray | None = None) -> np.ndarray:
    return problem.groups.totals(values, by=problem.labels)


class EqualRates:
    """Among the rows with these labels, each group's rate of positive decisions is everyone's."""

    def __init__(self, problem: Problem, members: np.ndarray, labels: tuple[int, ...]) -> None:
        self.members, self.among = members, np.isin([0, 1], labels)
        self.totals = self._sum(_by_cell(problem, problem.unit_weights))
        rows = self._sum(_by_cell(problem) * problem.groups.clarity[:, None]).clip(0)
        # A small group's gap is cheap to close, but its few rows hardly steer a tree.
        haste = np.fmin(np.sqrt(divide(self.totals.max(), self.totals.clip(0))), _MOST_HASTE)
        self.pace = haste * rows / (rows + _HALF_TRUST_ROWS)
        self.multipliers = np.zeros(len(rows))

    def _sum(self, cells: np.ndarray) -> np.ndarray:
        return cells @ self.among @ self.members

    def push(self, positive: np.ndarray, step: float) -> np.ndarray:
        hits, total = self._sum(positive), self.totals.sum()
        excess = np.nan_to_num(divide(hits, self.totals)).clip(0, 1) - hits.sum() / total
        self.multipliers += step * self.pace * excess
        centred = self.multipliers - self.multipliers @ self.totals / total
        return np.outer(self.members @ centred, self.among)


@dataclass
class Ascent:
    """An `Extra`: the constraints measure hard decisions, and push on smoothed ones."""

    problem: Problem
    constraints: list[EqualRates]
    step: float
    temperature: float

    def cut(self, margins: np.ndarray) -> float:
        policy, labels = self.problem.policy, self.problem.labels
        if not policy.needs_fit:
            return float(logit(policy.threshold))
        # On a histogram, which spares a sort of the rows for each tree.
        steps = (margins.clip(-_WIDEST_MARGIN, _WIDEST_MARGIN) + _WIDEST_MARGIN) * _STEPS_PER_LOGIT
        weights = np.bincount(2 * steps.round().astype(int) + labels, self.problem.unit_weights)
        filled = np.flatnonzero(weights)
        scores = filled // 2 / _STEPS_PER_LOGIT - _WIDEST_MARGIN
        return policy.fit(scores, filled % 2, weights[filled]).threshold

    def __call__(self, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        problem, beyond = self.problem, margins - self.cut(margins)
        positive = _by_cell(problem, problem.unit_weights * (beyond > 0))
        pushes = np.zeros_like(positive)
        for constraint in self.constraints:
            pushes += constraint.push(positive, self.step)
        own = problem.groups.per_row(pushes, problem.labels)
        return pushing(own, beyond, self.temperature)


def pushing(
    pushes: np.ndarray, beyond: np.ndarray, temperature: float
) -> tuple[np.ndarray, np.ndarray]:
    """The gradient and Hessian of each row's push on its smoothed decision, `beyond` the cut."""
    smoothed = sigmoid(beyond / temperature)
    gradient = pushes * smoothed * (1 - smoothed) / temperature
    return gradient, abs(gradient)
