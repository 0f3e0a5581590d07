"""The probabilities of a row's race and sex, given what it matched in the census.

P(race | names, place) ∝ P(race | surname) · P(first name | race) · P(place | race), after Elliott
et al. (2009) and Voicu (2018). Whatever did not match is left out of the product.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from fairops.features.bisg.census import EMPTY, UNLISTED, Counts
from fairops.features.bisg.mix import Mix, fit_mix

FEWEST_TO_FIT = 200
_MOST_TO_FIT = 100_000
_UNKNOWN_SHARE = 0.5


class Clue(NamedTuple):
    """One of the census's lists, and each row's place in it, or its code."""

    counts: Counts
    rows: np.ndarray

    def take(self, which: np.ndarray | slice) -> "Clue":
        return Clue(self.counts, self.rows[which])


@dataclass(frozen=True)
class Evidence:
    """What is known of each row. Sex has only first names, and race always has surnames."""

    surname: Clue | None = None
    first_name: Clue | None = None
    place: Clue | None = None

    @property
    def clues(self) -> list[Clue]:
        return [clue for clue in vars(self).values() if clue]

    @property
    def nation(self) -> np.ndarray:
        everyone = self.clues[0].counts.everyone
        return everyone / everyone.sum()

    def take(self, which: np.ndarray | slice) -> "Evidence":
        return Evidence(*(clue and clue.take(which) for clue in vars(self).values()))

    def rows_of(self, clue: Clue | None) -> np.ndarray:
        """Return a clue's rows, which are all empty if its column was not given."""
        return clue.rows if clue else np.full(len(self.clues[0].rows), EMPTY)

    def likelihood(self, *clues: Clue | None, smoothed: bool = True) -> np.ndarray:
        """Multiply P(clue | group) over these clues, for each row and group."""
        product = np.ones((len(self.clues[0].rows), len(self.nation)))
        for counts, rows in filter(None, clues):
            product *= (counts.smoothed if smoothed else counts.shares).take(rows, axis=0)
        return product


class Estimate(Protocol):
    def probabilities(self, evidence: Evidence) -> np.ndarray:
        """Return a row of probabilities for each row, with a column for each group."""


class Standard:
    """The formula as the US Consumer Financial Protection Bureau (2014) applies it."""

    def probabilities(self, evidence: Evidence) -> np.ndarray:
        odds = evidence.likelihood(*evidence.clues, smoothed=False)
        # Each group can have a zero in one list or another, and then the formula gives 0/0.
        clashing = evidence.take(clash := _sums(odds) == 0)
        odds[clash] = clashing.likelihood(*clashing.clues)
        prior = np.tile(evidence.nation, (len(odds), 1))
        if place := evidence.place:  # With no surname, the formula starts from P(race | place).
            prior[(place.rows >= 0) & (evidence.rows_of(evidence.surname) < 0)] = (
                place.counts.listed
            )
        return _normalized(odds * prior)


@dataclass(frozen=True)
class Fitted:
    """The formula with the table's own mix, which is fitted apart for rows with no known place."""

    placed: Mix
    unplaced: Mix

    @classmethod
    def to(cls, evidence: Evidence) -> "Fitted":
        nation, first_name = evidence.nation, evidence.first_name
        unlisted = np.full(len(nation), _UNKNOWN_SHARE)
        if first_name:
            unlisted = first_name.counts.others / first_name.counts.everyone
        expected, mixes = Mix(np.ones(len(nation)), unlisted, nation), []
        placed = evidence.rows_of(evidence.place) >= 0
        for rows in (_sample(evidence.take(placed)), _sample(evidence.take(~placed))):
            odds = rows.likelihood(rows.place) * expected.shares
            names = rows.likelihood(rows.surname, rows.first_name)
            mix = fit_mix(odds, names, rows.rows_of(rows.first_name), expected)
            mixes.append(mix._replace(factors=mix.factors * expected.shares))
            # Until their names say otherwise, rows with no place are like the table's others.
            expected = mix._replace(factors=expected.factors)
        return cls(*mixes)

    def probabilities(self, evidence: Evidence) -> np.ndarray:
        first_names = evidence.rows_of(evidence.first_name)
        weights = self.placed.weights(first_names)
        unplaced = evidence.rows_of(evidence.place) < 0
        weights[unplaced] = self.unplaced.weights(first_names[unplaced])
        return _normalized(weights * evidence.likelihood(*evidence.clues))


def _sample(evidence: Evidence) -> Evidence:
    """Take evenly spaced rows from the sorted table, so that the rows' order changes nothing."""
    sizes = [len(clue.counts.people) - UNLISTED for clue in evidence.clues]
    keys = np.ravel_multi_index([clue.rows - UNLISTED for clue in evidence.clues], sizes)
    keys.sort()
    if len(keys) > _MOST_TO_FIT:
        keys = keys[(2 * np.arange(_MOST_TO_FIT) + 1) * len(keys) // (2 * _MOST_TO_FIT)]
    rows = iter(np.unravel_index(keys, sizes))
    given = vars(evidence).values()
    return Evidence(*(clue and Clue(clue.counts, next(rows) + UNLISTED) for clue in given))


def _sums(odds: np.ndarray) -> np.ndarray:
    return np.einsum("ij->i", odds)  # several times as quick as `sum` over so few columns


def _normalized(odds: np.ndarray) -> np.ndarray:
    return odds / _sums(odds)[:, None]
