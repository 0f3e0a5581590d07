"""Whether a person's number was too high or too low, found by trying others in its place.

Being above the usual does not tell, since a model may bend either way.
"""

import numpy as np
import pandas as pd

from .columns import Column
from .contributions import Explainer
from .reason_codes import TOO_HIGH, TOO_LOW

_BATCH_ROWS = 10_000


class Trials:
    """Tries the background's numbers in these rows. `sign` is 1 if a higher score is better."""

    def __init__(self, explainer: Explainer, rows: pd.DataFrame, sign: int) -> None:
        self._explainer, self._mixer, self._sign = explainer, explainer.mixer(rows), sign
        self._scores = explainer.scores(rows)

    def directions(self, column: Column, rows: np.ndarray) -> np.ndarray:
        """Return the direction for the rows at these positions, or None where neither way helps."""
        ways = np.full(len(rows), None, dtype=object)
        if column.kind != "number" or column.name not in self._mixer.inputs:
            return ways
        numbers = column.numbers(self._mixer.table[column.name])
        undecided = ~np.isnan(numbers[rows]) & ~np.isnan(numbers[self._mixer.count :]).all()
        for thorough in (False, True):
            places = np.flatnonzero(undecided)
            for start in range(0, len(places), _BATCH_ROWS):
                own = places[start : start + _BATCH_ROWS]
                lower, higher = self._gains(column.name, numbers, rows[own], thorough)
                ways[own] = np.where(lower > higher, TOO_HIGH, TOO_LOW)
                undecided[own] = np.maximum(lower, higher) <= 1e-9
        ways[undecided] = None
        return ways

    def _gains(
        self, name: str, numbers: np.ndarray, rows: np.ndarray, thorough: bool
    ) -> np.ndarray:
        """Estimate what each row would gain, summed over the background's lower numbers and over
        its higher ones. If `thorough`, it tries more of them, and counts only those that help."""
        mixer, others = self._mixer, numbers[self._mixer.count :]
        order = np.argsort(others, kind="stable")[: (~np.isnan(others)).sum()]
        below, upto = (others[order].searchsorted(numbers[rows], s) for s in ("left", "right"))
        sizes, tries = np.stack([below, len(order) - upto]), 10 if thorough else 2
        sides, members = np.nonzero(sizes)
        steps = (sizes[sides, members, None] * (np.arange(tries) + 0.5) / tries).astype(int)
        partners = mixer.count + order[steps + (sides * upto[members])[:, None]].ravel()
        own, gains = rows[members].repeat(tries), np.zeros(sizes.shape)

        if len(own):
            source = mixer.swapped(own, mixer.inputs.index(name), partners)
            changes = self._sign * (self._explainer.mixed_scores(mixer, source) - self._scores[own])
            changes = changes.clip(0) if thorough else changes
            gains[sides, members] = changes.reshape(-1, tries).mean(1)
        return sizes * gains
