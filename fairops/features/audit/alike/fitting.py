"""The adjusted gaps of one table of groups: by least squares for amounts, and a logit for rates."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fairops.errors import InputError, counted, listing
from fairops.features.audit.alike.controls import Controls
from fairops.features.audit.comparing import Gap, Scope
from fairops.metrics import divide
from fairops.stats.amounts import least_ratio
from fairops.stats.design import Design, Solver, Term
from fairops.stats.least_squares import LinearFit, explained
from fairops.stats.logit import LogitFit, undecided
from fairops.stats.unmixed import StackedLinearFit, StackedLogitFit, by_row, stacked_for, steadied

MAX_CONTROL_COLUMNS = 3_000
"""Numbers and categories in an audit's controls, not counting the control that has most."""
_MOST_MEANS = 50_000_000
_LEAST_FREEDOM, _ROWS_A_LOG_ODDS = 3, 4


class NoComparison(InputError):
    """The controls leave nothing to measure in one table. Other tables may still have a gap."""


class Fitted(NamedTuple):
    figures: dict[int, dict[str, Any]]
    """The fields of `Adjusted` for each group that can be compared."""
    residuals: np.ndarray
    """Those of least squares."""


def fit(
    scope: Scope, controls: Controls, terms: Sequence[Term], matched: np.ndarray, in_logs: bool
) -> Fitted:
    """Fit the scope's rows, whose controls are the `terms`.

    `matched` marks the groups in which anyone has a counterpart.
    """
    tails = scope.tails
    if scope.rows.groups.probable:
        scope = replace(scope, rows=stacked_for(scope.rows, terms))
        terms = controls.of(scope.rows)
        if np.count_nonzero(scope.rows.groups.sizes) < 2:
            raise NoComparison(
                f"By {' × '.join(scope.rows.groups.columns)}, too few people can be told apart to "
                "compare those who are alike. Leave --control out, or audit more rows."
            )
    rows = replace(scope.rows, values=np.log(scope.rows.values)) if in_logs else scope.rows
    solver = _solver(scope, terms, matched)
    if rows.count - solver.rank < max(_LEAST_FREEDOM, solver.kept.sum()):
        raise _too_many(terms, solver.rank, counted(rows.count, "row"))
    linear = (StackedLinearFit if rows.is_stacked else LinearFit)(rows, solver)
    reference = scope.reference
    parts = explained(rows, solver, linear.solution, reference)
    of_odds = _logit(scope, terms, matched, tails) if rows.is_rate else {}
    figures, mean = {}, scope.rows.means[reference]
    for at in of_odds if rows.is_rate else np.flatnonzero(solver.compared & matched).tolist():
        own = {one.name: float(parts[one.name][at]) for one in terms}
        if rows.is_rate:
            # Log-odds do not add up to the raw gap, so the points come from least squares.
            figures[at] = of_odds[at] | {"explained_gap": {name: -v for name, v in own.items()}}
            continue
        coefficient, total = float(linear.coefficients[at]), sum(own.values())
        errors = linear.errors(at)
        if in_logs:
            reaches = errors.spread.reach(tails[at]).T * [-1, 1]
            value, bounds = np.expm1(coefficient), np.expm1(np.minimum(coefficient + reaches, 700))
            slope = np.exp(coefficient) * (np.expm1(total) / total if total else 1)
        else:
            slope = divide(np.array(1), np.maximum(mean, 0))
            value = coefficient * slope
            bounds = linear.share_bounds(at, errors, reference, tails[at])
            bounds = np.maximum(bounds, least_ratio(rows) - 1) if value >= -1 else bounds
        figures[at] = {
            "coefficient": coefficient,
            "standard_error": errors.standard,
            "gap": Gap.of(-rows.side * value, -rows.side * bounds),
            "explained": own,
            "explained_gap": {name: float(-rows.side * slope * v) for name, v in own.items()},
        }
    return Fitted(figures, by_row(rows, linear.residuals))


def _solver(scope: Scope, terms: Sequence[Term], matched: np.ndarray) -> Solver:
    rows = scope.rows
    if matched.any():
        design = Design.of(terms, rows.groups.codes, len(rows.groups), scope.reference)
        width, strata = design.columns.shape[1], design.strata.max() + 1
        if width > MAX_CONTROL_COLUMNS or width * int(strata) > _MOST_MEANS:
            raise InputError(
                f"Beside '{design.absorbed}', the controls have {design.first_group:,} categories, "
                "which is too many to fit. Leave one out, or merge some of its categories."
            )
        design = steadied(design, rows, scope.reference)
        solver = design.weighted(rows.row_weights / rows.row_weights.mean())
        if (solver.compared & matched).any():
            return solver
    raise NoComparison(
        f"The controls leave no one to compare by {' × '.join(rows.groups.columns)}: no one in "
        f"another group is like anyone in '{rows.groups.names[scope.reference]}' in "
        f"{listing(one.name for one in terms)}. Leave out the control that tells the groups apart, "
        "or merge some of its categories."
    )


def _too_many(terms: Sequence[Term], rank: int, have: str) -> NoComparison:
    widest = max(terms, key=lambda one: 1 if one.is_number else len(np.unique(one.values)))
    return NoComparison(
        f"The controls need {rank:,} figures to be fitted, which is more than {have} can bear. "
        + (
            "Give fewer controls."
            if widest.is_number
            else f"Leave out '{widest.name}', or merge some of its categories."
        )
    )


def _logit(
    scope: Scope, terms: Sequence[Term], matched: np.ndarray, tails: np.ndarray
) -> dict[int, dict[str, Any]]:
    whole = scope.rows
    decided = NoComparison(
        f"The controls leave no one to compare: people who are alike in "
        f"{listing(one.name for one in terms)} always get the same decision. Leave out a control "
        "that the decision is made from, such as its score."
    )
    keep = undecided(whole.values, terms)
    if not keep.any() or not np.ptp(whole.values):
        raise decided
    rows, terms = whole.take(keep), [one.take(keep) for one in terms]
    solver = _solver(replace(scope, rows=rows), terms, matched)
    count, hits = rows.count, round(by_row(rows, rows.values).sum())
    rarer = min(hits, count - hits)
    if count < _ROWS_A_LOG_ODDS * solver.rank or rarer < solver.rank:
        raise _too_many(terms, solver.rank, f"{count:,} rows, {rarer:,} with the rarer decision,")
    logit = (StackedLogitFit if rows.is_stacked else LogitFit).of(
        rows, solver.design, solver.compared
    )
    if logit.is_perfect:
        raise decided
    parts = explained(rows, logit.solver, logit.solution, scope.reference)
    # Rows that their category decides lose no chance, and still count in the group's mean.
    sizes, figures = whole.groups.totals(whole.weights), {}
    for at in np.flatnonzero(solver.compared & matched & logit.settled).tolist():
        coefficient, (error, reach) = float(logit.coefficients[at]), logit.errors(at, tails[at])
        value, *bounds = logit.chances_lost(at, np.array([0, *np.outer(reach, [1, -1]).flat]))
        figures[at] = {
            "coefficient": coefficient,
            "standard_error": error,
            "coefficient_bounds": (coefficient - reach[0], coefficient + reach[0]),
            "gap": Gap.of(value / sizes[at], np.reshape(bounds, (2, 2)) / sizes[at]),
            "explained": {one.name: float(parts[one.name][at]) for one in terms},
        }
    return figures
