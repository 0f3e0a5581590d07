"""What the tests share: their outcome, and Holm's adjustment of p-values."""

from typing import NamedTuple

import numpy as np


class Significance(NamedTuple):
    statistic: np.ndarray
    p_value: np.ndarray


def denoise(values: np.ndarray) -> np.ndarray:
    """Set rounding errors to 0, or equal results could differ significantly by 1e-17."""
    return np.where(np.abs(values) < 1e-13, 0.0, values)


def ratio(effect: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Divide an effect by its spread. With no spread, no effect gives 0 and any other infinity."""
    effect, spread = denoise(effect), denoise(spread)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where((effect == 0) & (spread == 0), 0.0, effect / spread)


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's (1979) adjustment. Undefined p-values stay so and do not count in the family."""
    p_values = np.asarray(p_values, dtype=float)
    defined = np.count_nonzero(~np.isnan(p_values))
    order = np.argsort(p_values)[:defined]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(defined, 0, -1))
    return np.minimum(adjusted, 1)


def fisher_exact(one: np.ndarray, other: np.ndarray) -> float:
    """Return the two-sided p of Fisher's test on two groups' counts of (hits, misses).

    scipy.stats gives the same, but takes longer to import than an audit to run.
    """
    seen, size, rest, hits = map(int, (one[0], one.sum(), other.sum(), one[0] + other[0]))
    # By Hoeffding's bound, a count that is farther from its mean has a chance that rounds to 0.
    mean, reach = hits * size // max(size + rest, 1), 20 * int(size**0.5 + 1)
    first, last = max(0, hits - rest, mean - reach), min(size, hits, mean + reach)
    if not first <= seen <= last:
        return 0.0
    k = np.arange(first, last, dtype=float)
    steps = np.log((size - k) * (hits - k) / ((k + 1) * (rest - hits + k + 1)))
    logs = np.append(0, steps.cumsum())
    chances = np.exp(logs - logs.max())
    return float(chances[logs <= logs[seen - first] + 1e-8].sum() / chances.sum())
