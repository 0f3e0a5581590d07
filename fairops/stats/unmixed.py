"""Fits on groups that are known only as probabilities.

The probabilities cannot stand in for the groups' columns: a control that differs by group would
take over part of the gap, and a logit of a mean is no mean of logits. Instead each row is fitted
once in each group, weighted by its share in it. On average that gives the sums that the true
groups would, and so their fit: the corrected score of Nakamura (1990).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.special import stdtrit

from fairops.metrics import divide
from fairops.metrics.outcomes import Outcomes, bands_of, quantiles
from fairops.metrics.probable import ProbableGroups
from fairops.stats.amounts import Spread
from fairops.stats.bends import Bends
from fairops.stats.design import Design, Solver, Term, renumbered
from fairops.stats.least_squares import Errors, LinearFit, freedom_of
from fairops.stats.logit import LogitFit

_BANDS = 20
_SETTLED = 0.01


def stacked_for(rows: Outcomes, terms: Sequence[Term]) -> Outcomes:
    """Return the rows to fit on these controls, which for known groups are the rows themselves.

    Unmixing would overstate how far a control such as a branch sets the groups apart, so the
    shares come from within the control that has most to do with names and places.
    """
    groups = rows.groups
    if not isinstance(groups, ProbableGroups) or not len(rows):
        return rows
    if not groups.is_weighted:
        bends, each = Bends.of(rows), [_banded(one) for one in terms]
        strains = [bends.strain(codes) for codes in each]
        if any(strains):
            groups = groups.within(each[np.argmax(strains)], rows.weights) or groups
    return replace(rows, groups=groups.without_vague()).stacked


def _banded(term: Term) -> np.ndarray:
    if not term.is_number:
        return renumbered(term.values)
    edges = quantiles(term.values, None, np.arange(1, _BANDS) / _BANDS)
    return renumbered(bands_of(term.values, edges))


def by_row(rows: Outcomes, values: np.ndarray) -> np.ndarray:
    """Average a value over each row's copies, by their shares."""
    if not rows.is_stacked:
        return values
    copies = renumbered(rows.places)
    return np.bincount(copies, rows.row_weights * values) / np.bincount(copies, rows.row_weights)


def _leverages(rows: Outcomes, design: Design) -> np.ndarray:
    """Return about how much of each row the controls fit, beyond what its mean would."""
    weights = np.bincount(copies := renumbered(rows.places), rows.row_weights)
    sizes = np.empty(len(weights))
    sizes[copies] = np.bincount(design.strata, rows.row_weights)[design.strata]
    return (weights / sizes + (design.first_group - 1) * weights / weights.sum()).clip(0, 1)


def steadied(design: Design, rows: Outcomes, reference: int) -> Design:
    """Allow for small categories, which would fit the noise of unmixed shares as if it were a
    difference between the groups, and so inflate what is left of the gap."""
    if not rows.is_stacked or rows.row_weights.min() >= 0:
        return design
    copies, weights, codes = renumbered(rows.places), rows.row_weights, rows.groups.codes
    totals, leverages = np.bincount(copies, weights), _leverages(rows, design)
    shape = len(totals), len(rows.groups)
    shares = sparse.csr_array((weights * (codes != reference), (copies, codes)), shape)
    noise = (shares.T @ (shares * (leverages / totals)[:, None])).toarray()
    return replace(design, penalty=(noise - np.diag(leverages @ shares)) / totals.sum())


def _errors(
    rows: Outcomes, solver: Solver, weights: np.ndarray, residuals: np.ndarray, group: int
) -> Errors:
    """Return the sandwich's errors, with a person's copies and rows as one observation."""
    assert rows.ids is not None
    copies, influence = renumbered(rows.places), solver.influence(group)
    ids = np.empty(copies.max() + 1, np.intp)
    ids[copies] = renumbered(rows.ids)
    totals, left = np.bincount(copies, weights), 1 - _leverages(rows, solver.design)
    pulls, own = totals * by_row(rows, influence), by_row(rows, residuals)
    stretch = np.nan_to_num(divide(np.array(1), left.round(6)))
    between_copies = np.bincount(copies, weights * influence * residuals) - pulls * own
    terms = np.bincount(ids, pulls * own * stretch + left * between_copies)
    known = np.bincount(ids, pulls**2 / totals)
    shares = known / known.sum()
    terms = terms / np.sqrt(1 - np.minimum(shares, 0.9))
    usual = pulls @ pulls * np.mean(own**2 * stretch)
    freedom = np.array(freedom_of(shares, len(totals) - solver.rank) * (shares.max() < 0.9))
    squares = terms @ terms
    return Errors(float(squares**0.5), Spread.of(squares, terms**2 @ terms, freedom, usual), terms)


@dataclass(frozen=True, eq=False)
class StackedLinearFit(LinearFit):
    def errors(self, group: int) -> Errors:
        return _errors(self.rows, self.solver, self.solver.weights, self.residuals, group)


@dataclass(frozen=True, eq=False)
class StackedLogitFit(LogitFit):
    @property
    def settled(self) -> np.ndarray:
        """A group's unmixed count of one outcome can be under 0, and its fit then has no end."""
        return self.solver.compared & (abs(self.last_step) < _SETTLED)

    def errors(self, group: int, tails: np.ndarray) -> tuple[float, np.ndarray]:
        weights = self.rows.row_weights / self.rows.row_weights.mean()
        found = _errors(self.rows, self.solver, weights, self.residuals, group)
        place = self.solver.design.first_group + group
        # The sandwich is too small where outcomes are rare.
        model = self.solver.inverse[place, place] * len(self.rows) / self.rows.count
        error = max(found.standard, model**0.5)
        return error, error * stdtrit(found.spread.freedom, 1 - tails)
