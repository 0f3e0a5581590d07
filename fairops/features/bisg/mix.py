"""Fitting a table's own mix of groups to its names, by expectation–maximisation.

A lender's customers are not the nation, nor a fair sample of the places that they live in. So each
group's odds in every place are multiplied by one factor, chosen to make the names likeliest. The
share of each group whose first name the census does not list is fitted with it, since that depends
on how well the names were typed as much as on the people.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fairops.features.bisg.census import EMPTY, UNLISTED

_PRIOR_PEOPLE = 20
"""The fit also sees this many people of the expected mix, so that no group's share falls to 0."""
_TOLERANCE, _MOST_ROUNDS, _LONGEST_LEAP = 1e-8, 200, 2.0


class Mix(NamedTuple):
    factors: np.ndarray
    """What each group's odds are multiplied by."""
    unlisted: np.ndarray
    """P(a first name is not listed | group)."""
    shares: np.ndarray
    """Each group's share of the table."""

    def weights(self, first_names: np.ndarray) -> np.ndarray:
        """Return what each row's odds are multiplied by, given its first name's row or code."""
        return (self.factors * _chances(self.unlisted))[_kinds(first_names)]


def _kinds(first_names: np.ndarray) -> np.ndarray:
    return (first_names != EMPTY).astype(np.intp) + (first_names == UNLISTED)


def _chances(unlisted: np.ndarray) -> np.ndarray:
    """Return each group's chance of each of `_kinds`: no first name, a listed one, another."""
    return np.array([np.ones_like(unlisted), 1 - unlisted, unlisted])


def fit_mix(odds: np.ndarray, names: np.ndarray, first_names: np.ndarray, expected: Mix) -> Mix:
    """Fit the mix of some rows, which may be none.

    For each row and group, `odds` is proportional to P(group | place) and `names` to
    P(names | group). `first_names` has rows in the census or codes.
    """
    joint, kinds = odds * names, _kinds(first_names)
    # With the groups in rows, the products below run along contiguous memory.
    blocks = [np.ascontiguousarray(joint[kinds == kind].T) for kind in range(3)]
    odds = np.ascontiguousarray(odds.T)
    prior = _PRIOR_PEOPLE * expected.shares

    def people(logs: np.ndarray) -> np.ndarray:
        """Count the people of each group that each kind of row is expected to hold."""
        factors, unlisted = _unpacked(logs)
        weights = factors * _chances(unlisted)
        return np.array([_summed(*pair) for pair in zip(blocks, weights, strict=True)])

    def step(logs: np.ndarray) -> np.ndarray:
        counts, factors = people(logs), _unpacked(logs)[0]
        by_place = _summed(odds, factors) + _PRIOR_PEOPLE * _summed(prior[:, None], factors)
        factors = factors * (counts.sum(axis=0) + prior) / by_place
        unlisted = counts[2] + _PRIOR_PEOPLE * expected.unlisted
        return _packed(factors, unlisted / (counts[1:].sum(axis=0) + _PRIOR_PEOPLE))

    logs = _fixed_point(step, _packed(expected.factors, expected.unlisted))
    counts = people(logs).sum(axis=0) + prior
    return Mix(*_unpacked(logs), counts / counts.sum())


def _summed(odds: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weight each column of odds, scale it to add up to 1, and sum the columns."""
    return weights * (odds @ (1 / (weights @ odds)))


def _packed(factors: np.ndarray, unlisted: np.ndarray) -> np.ndarray:
    """Put the parameters on scales that have no bounds to leap over."""
    logs = np.log(factors)
    return np.array([logs - logs.mean(), np.log(unlisted / (1 - unlisted))])


def _unpacked(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.exp(logs[0]), 1 / (1 + np.exp(-logs[1]))


def _fixed_point(step: Callable[[np.ndarray], np.ndarray], point: np.ndarray) -> np.ndarray:
    """Repeat a step until it stands still, leaping ahead as Varadhan and Roland (2008) do.

    Plain steps take thousands of rounds, since names hardly tell some groups from others.
    """
    for _ in range(_MOST_ROUNDS):
        once = step(point)
        if np.abs(move := once - point).max() < _TOLERANCE:
            return once
        twice = step(once)
        bend = twice - once - move
        reach = max(float(np.linalg.norm(move) / (np.linalg.norm(bend) + 1e-30)), 1.0)
        leap = point + 2 * reach * move + reach**2 * bend - twice
        point = step(twice + leap / max(np.abs(leap).max() / _LONGEST_LEAP, 1.0))
    return point
