"""Choosing among decision rules by what they should score on new rows.

All functions take counts indexed [candidate, group, label, prediction].
"""

import numpy as np

from fairops.metrics import METRICS, is_collapsed
from fairops.metrics.definitions import accuracy

_DRAWS = 16


def expected_value(counts: np.ndarray, metric: str) -> np.ndarray:
    """A decision metric averaged over the sampling noise of these rows and of as many new ones.

    A gap that is zero on the rows at hand will not be zero on others, least of all between small
    groups; the plain value would reward fitting that noise.
    """
    noise = np.random.default_rng(0).standard_normal((_DRAWS, *counts.shape[1:]))
    spread, total = np.sqrt(2 * counts), np.zeros(len(counts))
    for draw in (*noise, *-noise):
        redrawn = np.maximum(counts + draw * spread, counts / 10)
        total += METRICS[metric].function(redrawn)
    return total / (2 * _DRAWS)


def beats_constant(counts: np.ndarray, margin: float) -> np.ndarray:
    """Whether accuracy passes the majority class's by `margin` and one standard error."""
    overall = counts.sum(1)
    minority = int(overall[0].sum(1).argmin())
    won, lost = overall[:, minority, minority], overall[:, 1 - minority, minority]
    return won - lost - np.sqrt(won + lost) >= margin * overall[0].sum()


def best_candidate(values: np.ndarray, counts: np.ndarray, margin: float | None) -> int:
    """The best of the candidates that beat a constant; failing that, of those not collapsed.

    `margin` is None for a ranking metric, which owes nothing to accuracy.
    """
    usable = ~is_collapsed(counts)
    correct = accuracy(counts)
    # With no defined gap, as with a single group, there is only accuracy to go by.
    values = correct if np.isnan(values).all() else np.nan_to_num(values, nan=-np.inf)
    preferred = usable if margin is None else usable & beats_constant(counts, margin)
    for allowed in (preferred, usable):
        if allowed.any():
            return int(np.flatnonzero(allowed)[values[allowed].argmax()])
    return int((values if margin is None else correct).argmax())
