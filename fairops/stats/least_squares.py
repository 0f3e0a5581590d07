"""The gap in an amount among people who are alike, and what each control accounts for."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairops.metrics import divide
from fairops.metrics.outcomes import Outcomes
from fairops.stats.amounts import Spread
from fairops.stats.design import Solution, Solver, renumbered

_FITTED_EXACTLY = 1 - 1e-8


def by_person(terms: np.ndarray, ids: np.ndarray | None) -> np.ndarray:
    return terms if ids is None else np.bincount(ids, terms)


def clustered_variance(terms: np.ndarray, ids: np.ndarray, rank: int) -> float:
    """Return Liang and Zeger's (1986) variance, with the usual factor for a small sample."""
    sums, rows = np.bincount(ids, terms), len(terms)
    people = np.count_nonzero(np.bincount(ids))
    return float(sums @ sums * people / max(people - 1, 1) * (rows - 1) / (rows - rank))


def shares_of_people(solver: Solver, influence: np.ndarray, ids: np.ndarray | None) -> np.ndarray:
    """Return the share of what is known about a coefficient that each person gives."""
    own = by_person(solver.weights * influence**2, ids)
    return own / own.sum()


def freedom_of(shares: np.ndarray, most: float) -> float:
    """Count the people that an estimate rests on, less one, after Bell and McCaffrey (2002)."""
    return float(np.clip(1 / (shares @ shares) - 1, 1, max(most, 1)))


def explained(
    rows: Outcomes, solver: Solver, solution: Solution, reference: int
) -> dict[str, np.ndarray]:
    """Return, for each control and group, coefficient × difference in means (Gelbach, 2016)."""
    means = {name: rows.mean_of(part) for name, part in solution.parts(solver.design).items()}
    return {name: own - own[reference] for name, own in means.items()}


class Errors(NamedTuple):
    standard: float
    """A coefficient's standard error: HC3, or clustered by id."""
    spread: Spread
    """That of its interval, which allows for small groups and for skew."""
    terms: np.ndarray
    """By how much each person moves it."""


@dataclass(frozen=True, eq=False)
class LinearFit:
    """Least squares of the rows' values, under a solver that has their weights."""

    rows: Outcomes
    solver: Solver

    @cached_property
    def _centred(self) -> np.ndarray:
        return self.rows.values - self.rows.values.mean()

    @cached_property
    def solution(self) -> Solution:
        return self.solver.solve(self.solver.weights * self._centred)

    @property
    def coefficients(self) -> np.ndarray:
        """Each group's value less the reference's, at equal controls."""
        return self.solution.coefficients[self.solver.design.first_group :]

    @cached_property
    def residuals(self) -> np.ndarray:
        return self._centred - self.solution.fitted(self.solver.design)

    @cached_property
    def _stretch(self) -> np.ndarray:
        """How much larger each residual would be had its row been left out of the fit.

        The only holder of a job title is fitted exactly and says nothing, so it gets 0.
        """
        leverages = self.solver.leverages()
        return np.where(leverages < _FITTED_EXACTLY, 1 / np.maximum(1 - leverages, 1e-12), 0)

    def errors(self, group: int) -> Errors:
        rows, solver, influence = self.rows, self.solver, self.solver.influence(group)
        ids = None if rows.ids is None else renumbered(rows.ids)
        pulls, shares = solver.weights * influence, shares_of_people(solver, influence, ids)
        terms = pulls * self.residuals * self._stretch
        usual = pulls @ pulls * np.mean((self.residuals**2 * self._stretch)[self._stretch > 0])
        if ids is None:
            variance = terms @ terms
        else:
            variance = clustered_variance(pulls * self.residuals, ids, solver.rank)
            # All of a person's rows pull the fit their way, and not only each by itself.
            terms = np.bincount(ids, terms) / np.sqrt(1 - np.minimum(shares, 0.9))
            own = pulls, solver.weights * self.residuals, solver.weights
            of_pulls, of_residuals, of_weights = (np.sum(np.bincount(ids, v) ** 2) for v in own)
            usual = max(usual, of_pulls * of_residuals / of_weights)
        freedom = freedom_of(shares, len(rows) - solver.rank)
        # Where one row or one person decides the coefficient, nothing shows how far off it is.
        rests_on_one = (shares_of_people(solver, influence, None)[self._stretch == 0] > 1e-9).any()
        if rests_on_one or rows.people[group] < 2:
            variance, freedom = np.nan, 0
        squares, cubes = terms @ terms, terms**2 @ terms
        return Errors(
            float(variance**0.5), Spread.of(squares, cubes, np.array(freedom), usual), terms
        )

    def share_bounds(
        self, group: int, errors: Errors, reference: int, tails: np.ndarray
    ) -> np.ndarray:
        """Bound a coefficient over the reference's mean, as [tail, (low, high)], after Fieller
        (1954). The bounds exclude 0 just when the coefficient's own do."""
        rows, own, mean = self.rows, self.coefficients[group], self.rows.means[reference]
        weights = self.solver.weights * (rows.groups.codes == reference)
        ids = None if rows.ids is None else renumbered(rows.ids)
        terms = by_person(weights * (rows.values - mean) / weights.sum(), ids)
        error, reach = errors.spread.error, errors.spread.reach(tails).T
        critical = (reach / error) ** 2 if error else reach
        square = mean**2 - critical * (terms @ terms)
        middle = own * mean - critical * (terms @ errors.terms)
        root = np.sqrt(np.maximum(middle**2 - square * (own**2 - reach**2), 0)) * [-1, 1]
        return np.where(square <= 0, [-np.inf, np.inf], divide(middle + root, square))
