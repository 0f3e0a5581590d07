"""The fairness values that a model with no real gap would score, given the groups' sizes."""

from collections.abc import Sequence

import numpy as np

from fairops.metrics import METRICS, by_key, defined_mean


def chance_levels(counts: np.ndarray, *, draws: int = 2000, seed: int = 0) -> dict[str, float]:
    """The mean fairness values when the groups are dealt out to the rows at random.

    `counts` is indexed [group, label, decision]. Under separation the groups are permuted within
    each label. A level is NaN where its gap is undefined.
    """
    random = np.random.default_rng(seed)
    counts = np.asarray(counts, dtype=np.int64)
    overall, positives, negatives = (
        _permuted(part, draws, random) for part in (counts.sum(1), counts[:, 1], counts[:, 0])
    )
    permuted = {
        "independence": overall[:, :, None],
        "separation": np.stack([negatives, positives], -2),
    }
    return {
        key: float(metric.function(permuted[metric.criterion]).mean())
        for key, metric in METRICS.items()
        if metric.criterion
    }


def mean_chance_levels(folds: Sequence[np.ndarray], draws: int) -> dict[str, float]:
    """From each fold's counts, with `draws` for each."""
    levels = [chance_levels(counts, draws=draws, seed=seed) for seed, counts in enumerate(folds)]
    return {key: float(defined_mean(np.array(values))) for key, values in by_key(levels).items()}


def _permuted(counts: np.ndarray, draws: int, random: np.random.Generator) -> np.ndarray:
    """From counts indexed [group, decision]."""
    sizes = counts.sum(1)
    # Permuting keeps the sizes and the number selected: that is a hypergeometric draw.
    selected = random.multivariate_hypergeometric(sizes, counts[:, 1].sum(), size=draws)
    return np.stack([sizes - selected, selected], -1)
