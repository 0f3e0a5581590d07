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
