"""The gap in a decision among people who are alike, from a logistic fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, log_expit, stdtrit

from fairops.metrics.outcomes import Outcomes
from fairops.stats.design import Design, Solution, Solver, Term, renumbered
from fairops.stats.least_squares import clustered_variance, freedom_of, shares_of_people

_MOST_STEPS, _MOST_HALVINGS = 80, 20
# A variance of log-odds that is reached only on the way to infinity.
_RUNS_AWAY = 1e3
_SURE = 1e-4
_LEAST_CURVATURE = 0.02


def undecided(values: np.ndarray, terms: Sequence[Term]) -> np.ndarray:
    """Mark the rows that are left once every category with only one outcome is set aside.

    Such a category's coefficient is infinite, and its rows say nothing about any other.
    """
    keep, before = np.ones(len(values), bool), -1
    while before != (before := int(keep.sum())):
        for codes in (one.values for one in terms if not one.is_number):
            rows, hits = np.bincount(codes, keep), np.bincount(codes, keep * values)
            keep &= ((hits > 0) & (hits < rows))[codes]
    return keep


@dataclass(frozen=True, eq=False)
class LogitFit:
    rows: Outcomes
    solver: Solver
    """The design under the weights of the last step, which make its inverse the covariance."""
    solution: Solution
    margins: np.ndarray
    """Each row's fitted log-odds."""
    held: np.ndarray
    """Marks the groups whose coefficient would be infinite without a prior."""
    last_step: np.ndarray
    """By how much the groups' coefficients still wanted to move."""

    @classmethod
    def of(cls, rows: Outcomes, design: Design, compared: np.ndarray) -> Self:
        """Fit by maximum likelihood. A group that the decisions separate from its reference then
        gets half a row of each outcome more, the log-F(1, 1) prior of Greenland and Mansournia
        (2015), so that the starkest gaps have an interval too."""
        fit = cls._newton(rows, design, np.zeros(len(compared), bool))
        variances = fit.solver.inverse.diagonal()[design.first_group :]
        held = compared & ((variances > _RUNS_AWAY) | (variances == 0))
        return cls._newton(rows, design, held) if held.any() else fit

    @classmethod
    def _newton(cls, rows: Outcomes, design: Design, held: np.ndarray) -> Self:
        weights, signs = rows.row_weights / rows.row_weights.mean(), 2 * rows.values - 1
        now = Solution(np.zeros(design.columns.shape[1]), np.zeros(design.strata.max() + 1))

        def loss(solution: Solution) -> tuple[float, np.ndarray]:
            margins, own = solution.fitted(design), solution.coefficients[design.first_group :]
            prior = held @ (log_expit(own) + log_expit(-own)) / 2
            return -float(weights @ log_expit(signs * margins) + prior), margins

        least, margins = loss(now)
        first, width = design.first_group, len(held)
        penalty = np.zeros((width, width)) if design.penalty is None else design.penalty
        for _ in range(_MOST_STEPS):
            chances, own = expit(margins), expit(now.coefficients[design.first_group :])
            curvature = np.maximum(chances * (1 - chances), 1e-12)
            if rows.is_stacked:  # Negative shares can leave a small category with no curvature.
                sums, sizes = (
                    np.bincount(design.strata, w * curvature) for w in (weights, abs(weights))
                )
                curvature[(sums < _LEAST_CURVATURE * sizes)[design.strata]] = 0.25
            solver = design.weighted(weights * curvature, held * own * (1 - own))
            pull = weights @ curvature * penalty @ now.coefficients[first:]
            step = solver.solve(weights * (rows.values - chances), held * (0.5 - own) - pull)
            for length in 0.5 ** np.arange(_MOST_HALVINGS):
                tried = Solution(*(old + length * new for old, new in zip(now, step, strict=True)))
                reached, moved = loss(tried)
                price = length * pull @ step.coefficients[first:]
                if reached + price <= least + 1e-9:
                    break
            else:
                break
            gain, least, now, margins = least - reached - price, reached, tried, moved
            if gain < 1e-7:
                break
        return cls(rows, solver, now, margins, held, step.coefficients[first:])

    @property
    def coefficients(self) -> np.ndarray:
        """Each group's log-odds less the reference's, at equal controls."""
        return self.solution.coefficients[self.solver.design.first_group :]

    @property
    def settled(self) -> np.ndarray:
        """Marks the groups whose fit has come to rest, as that of known ones always does."""
        return np.ones(len(self.held), bool)

    @property
    def residuals(self) -> np.ndarray:
        return self.rows.values - expit(self.margins)

    @property
    def is_perfect(self) -> bool:
        """Whether the controls alone give every decision."""
        return bool(abs(self.residuals).max() < _SURE)

    def errors(self, group: int, tails: np.ndarray) -> tuple[float, np.ndarray]:
        """Return a coefficient's standard error, and its interval's reach for each of the tails.

        The error is the model's own for plain rows, and the sandwich's under weights or ids.
        """
        rows, solver, influence = self.rows, self.solver, self.solver.influence(group)
        ids = None if rows.ids is None else renumbered(rows.ids)
        weights = rows.row_weights / rows.row_weights.mean()
        place = solver.design.first_group + group
        terms, model = weights * influence * self.residuals, solver.inverse[place, place]
        if rows.weights is not None and not self.held[group]:
            model = solver.weights * weights @ influence**2
        sandwich = terms @ terms if ids is None else clustered_variance(terms, ids, solver.rank)
        variance = model if rows.are_independent or self.held[group] else sandwich
        # The sandwich is too small where outcomes are rare, and both are among small categories.
        error = np.sqrt(max(model, variance)) * len(rows) / (len(rows) - solver.rank)
        shares = shares_of_people(solver, influence, ids)
        freedom = np.inf if rows.are_independent else freedom_of(shares, np.inf)
        return float(variance**0.5), error * stdtrit(freedom, 1 - tails)

    def chances_lost(self, group: int, shifts: np.ndarray) -> np.ndarray:
        """Sum, over a group's rows by their weights, the chance that each would have in the
        reference group less its own, with the coefficient moved by each of the `shifts`.

        The other coefficients move along as their covariance with it says.
        """
        own, place = self.rows.members[group], self.solver.design.first_group + group
        along = self.solver.influence(group)[own] / self.solver.inverse[place, place]
        weights, lost = self.rows.row_weights[own], []
        for shift in shifts:
            margins = self.margins[own] + shift * along
            lost.append(
                weights @ (expit(margins - self.coefficients[group] - shift) - expit(margins))
            )
        return np.array(lost)
