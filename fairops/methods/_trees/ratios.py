"""The ratios of selection rates that a goal holds, and the prices that would reach it.

A *group* here is one value of one protected column. Scores run high for the favorable decision.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from fairops.metrics import Groups, divide

_SMOOTHING = 0.005  # of a decision, in the units of a chance
_HIGHEST_PRICE = 4.0


@dataclass(frozen=True, eq=False)
class Ratios:
    """Each judged group is set against every group of its column that may lead. With a reference,
    only it and each other group are, both ways."""

    members: np.ndarray
    """Which groups each intersection lies in: [intersection, group]."""
    columns: np.ndarray
    """Each group's protected column, by position."""
    behind: np.ndarray
    ahead: np.ndarray
    """With `behind`, the two groups of each ratio."""

    @classmethod
    def of(cls, groups: Groups) -> Self:
        from scipy.linalg import block_diag

        held = block_diag(*map(_held, groups.by_column.values()))
        columns = [[place] * len(own) for place, own in enumerate(groups.by_column.values())]
        members = np.hstack(list(groups.memberships.values())).astype(float)
        return cls(members, np.concatenate(columns), *np.nonzero(held))

    def lowest(self, rates: np.ndarray) -> float:
        return float(np.fmin.reduce(divide(rates[self.behind], rates[self.ahead]), initial=1))

    def shortfalls(self, rates: np.ndarray, goal: float) -> np.ndarray:
        return goal * rates[self.ahead] - rates[self.behind]

    def pulls(self, multipliers: np.ndarray, goal: float) -> np.ndarray:
        """Add up the ratios' multipliers into what each group's rate is worth."""
        up, down = (
            np.bincount(g, multipliers, len(self.columns)) for g in (self.behind, self.ahead)
        )
        return up - goal * down

    def smaller_shares(self, shares: np.ndarray) -> np.ndarray:
        """The scale of each ratio's multiplier."""
        return np.minimum(shares[self.behind], shares[self.ahead])


def _held(groups: Groups) -> np.ndarray:
    leaders = groups.judged & groups.may_lead
    held = np.outer(groups.judged, leaders)
    if groups.reference is not None:
        reference = np.arange(len(groups)) == groups.reference
        held = np.outer(groups.judged, reference) | np.outer(reference, leaders)
    return held & ~np.eye(len(groups), dtype=bool)


@dataclass(frozen=True, eq=False)
class PlugIn:
    """The rule that selects where p + q · prices passes a cut (Xian and Zhao, 2024).

    p is a row's chance of the favorable label, and q its chance of lying in each group.
    """

    ratios: Ratios
    p: np.ndarray
    q: np.ndarray
    weights: np.ndarray
    """They add up to 1."""
    select: float | None
    """The share to select. Without one, the cut is fixed."""

    def expected_rates(self, selected: np.ndarray) -> np.ndarray:
        """Each group's rate if rows lay in the groups by their chances."""
        return np.nan_to_num(divide((self.weights * selected) @ self.q, self.weights @ self.q))

    def solve(self, goal: float, cut: float, errors: np.ndarray) -> tuple[np.ndarray, float]:
        """Find the prices and the cut that reach the goal with the fewest errors.

        Each group's real rate is taken to lie `errors` above its expected one. This minimises
        the dual of that linear program, with smoothed decisions.
        """
        from scipy.optimize import minimize

        ratios, shares = self.ratios, np.maximum(self.weights @ self.q, 1e-9)
        scale, offsets = ratios.smaller_shares(shares), ratios.shortfalls(errors, goal)

        def dual(point: np.ndarray) -> tuple[float, np.ndarray]:
            multipliers = scale * point[1:]
            prices = ratios.pulls(multipliers, goal) / shares
            margins = (self.p + self.q @ prices - point[0]) / _SMOOTHING
            selected = self.weights * expit(margins)
            value = _SMOOTHING * self.weights @ np.logaddexp(0, margins) - multipliers @ offsets
            short = ratios.shortfalls(selected @ self.q / shares, goal) + offsets
            slopes = np.append((self.select or 0) - selected.sum(), -scale * short)
            return value + point[0] * (self.select or 0), slopes

        bounds = [(None, None) if self.select else (cut, cut), *[(0, _HIGHEST_PRICE)] * len(scale)]
        start, limits = np.append(cut, 0 * scale), {"maxiter": 60, "ftol": 1e-10, "gtol": 1e-5}
        found = minimize(dual, start, jac=True, method="L-BFGS-B", bounds=bounds, options=limits).x
        return ratios.pulls(scale * found[1:], goal) / shares, float(found[0])
