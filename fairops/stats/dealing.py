"""Chance levels for predicted amounts, by dealing the people out to the groups at random."""

from dataclasses import replace

import numpy as np

from fairops.metrics import METRICS, Predictions, defined_mean, metrics_of

_DEALT_ROWS, _FEWEST_DRAWS, _MOST_DRAWS = 100_000, 5, 40


def dealt_levels(fold: Predictions, seed: int) -> dict[str, float]:
    """Return one model's mean fairness values over some deals, each of whole ids.

    The weights stay with the groups, so that each is worth as many rows as before.
    """
    keys, rows = [k for k in metrics_of(fold.target) if METRICS[k].criterion], len(fold.labels)
    ids = np.arange(rows) if fold.ids is None else np.unique(fold.ids, return_inverse=True)[1]
    seats = np.lexsort([ids, fold.groups.codes]).argsort()
    random, values = np.random.default_rng(seed), []
    for _ in range(np.clip(_DEALT_ROWS // rows, _FEWEST_DRAWS, _MOST_DRAWS)):
        dealt = random.permutation(ids.max() + 1)[ids].argsort()[seats]
        own = replace(fold, labels=fold.labels[dealt], decisions=fold.decisions[dealt])
        values.append([own.value(key) for key in keys])
    return dict(zip(keys, defined_mean(np.transpose(values)).tolist(), strict=True))
