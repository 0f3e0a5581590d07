"""Whether a person's number was too high or too low, found by trying others in its place.

Being above the usual does not tell, since a model may bend either way.
"""

import numpy as np
import pandas as pd

from .contributions import Explainer
from .reason_codes import TOO_HIGH, TOO_LOW

_BATCH_ROWS = 10_000


class Trials:
    """Tries the background's numbers in these rows. `sign` is 1 if a higher score is better."""

    def __init__(self, explainer: Explainer, rows: pd.DataFrame, sign: int) -> None:
        self._explainer, self._mixer, self._sign = explainer, explainer.mixer(rows), sign
        self._scores = explainer.scores(rows)

    def directions(self, names: np.ndarray) -> np.ndarray:
        """Return the direction of each input that is named, indexed [row, place], or None where
        it is no number or neither way helps."""
        mixer, ways = self._mixer, np.full(names.shape, None, dtype=object)
        inputs, numbers = np.full(names.shape, -1), {}
        for column in self._explainer.model.columns:
            if column.kind == "number" and column.name in mixer.inputs:
                own, place = (
                    column.numbers(mixer.table[column.name]),
                    mixer.inputs.index(column.name),
                )
                is_known = ~np.isnan(own[: mixer.count]) & ~np.isnan(own[mixer.count :]).all()
                inputs[(names == column.name) & is_known[:, None]], numbers[place] = place, own
        undecided = inputs >= 0
        # All inputs are tried at once, since each call of another library's model is slow.
        for thorough in (False, True):
            rows, places = np.nonzero(undecided)
            for start in range(0, len(rows), _BATCH_ROWS):
                cells = rows[start : start + _BATCH_ROWS], places[start : start + _BATCH_ROWS]
                lower, higher = self._gains(numbers, cells[0], inputs[cells], thorough)
                ways[cells] = np.where(lower > higher, TOO_HIGH, TOO_LOW)
                undecided[cells] = np.maximum(lower, higher) <= 1e-9
        ways[undecided] = None
        return ways

    def _gains(
        self, numbers: dict[int, np.ndarray], rows: np.ndarray, inputs: np.ndarray, thorough: bool
    ) -> np.ndarray:
        """Estimate what each row would gain in its input, summed over the background's lower
        numbers and over its higher ones. If `thorough`, it tries more of them, and counts only
        those that help."""
        mixer, tries = self._mixer, 10 if thorough else 2
        sizes, partners = np.zeros((2, len(rows))), np.zeros((2, len(rows), tries), np.intp)
        for place in np.unique(inputs).tolist():
            own, others = inputs == place, numbers[place][mixer.count :]
            order = np.argsort(others, kind="stable")[: (~np.isnan(others)).sum()]
            values = numbers[place][rows[own]]
            below, upto = (others[order].searchsorted(values, side) for side in ("left", "right"))
            sizes[:, own] = below, len(order) - upto
            steps = (sizes[:, own, None] * (np.arange(tries) + 0.5) / tries).astype(int)
            steps[1] += upto[:, None]
            partners[:, own] = mixer.count + order.take(steps, mode="clip")

        (sides, members), gains = np.nonzero(sizes), np.zeros(sizes.shape)
        if len(tried := rows[members].repeat(tries)):
            donors = partners[sides, members].ravel()
            source = mixer.swapped(tried, inputs[members].repeat(tries), donors)
            changes = self._explainer.mixed_scores(mixer, source) - self._scores[tried]
            changes = (self._sign * changes).clip(0 if thorough else -np.inf)
            gains[sides, members] = changes.reshape(-1, tries).mean(1)
        return sizes * gains
