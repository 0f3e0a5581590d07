"""Models compared across datasets, as Demšar (2006) advises. Ranks are indexed [dataset, model]."""

import numpy as np

from fairops.stats.p_values import Significance, ratio
from fairops.stats.rates import tukey_reach

_PERMUTATIONS = 9999


def friedman(ranks: np.ndarray) -> Significance:
    """Friedman's (1937) statistic, corrected for ties.

    Its p comes from permuting each dataset's ranks: the χ² distribution needs many datasets.
    """
    centred = ranks - ranks.mean(1, keepdims=True)
    copies = np.broadcast_to(centred, (_PERMUTATIONS, *ranks.shape))
    permuted = np.random.default_rng(0).permuted(copies, axis=-1)
    observed, drawn = ((table.sum(-2) ** 2).sum(-1) for table in (centred, permuted))
    statistic = ratio((ranks.shape[1] - 1) * observed, (centred**2).sum())
    return Significance(statistic, (1 + (drawn >= observed - 1e-9).sum()) / (1 + _PERMUTATIONS))


def critical_difference(datasets: int, models: int, level: float) -> float:
    """Return how far apart two mean ranks must be to differ significantly (Nemenyi, 1963)."""
    return tukey_reach(models, 1 - level) * float(np.sqrt(models * (models + 1) / (6 * datasets)))
