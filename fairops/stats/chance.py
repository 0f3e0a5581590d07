"""The fairness values that a model with no real gap would score, given the groups' sizes."""

import numpy as np

from fairops.metrics import divide, gap


def chance_levels(counts: np.ndarray, *, draws: int = 2000, seed: int = 0) -> dict[str, float]:
    """The mean fairness values when the groups are dealt out to the rows at random.

    `counts` is indexed [group, label, prediction]. For TPR and FPR the groups are permuted within
    each label. A level is NaN where its gap is undefined.
    """
    random = np.random.default_rng(seed)
    counts = np.asarray(counts, dtype=np.int64)
    selection, tpr, fpr = (
        _mean_gap(part, draws, random) for part in (counts.sum(1), counts[:, 1], counts[:, 0])
    )
    return {"dem_disp": 1 - selection, "disp_eq_odds": 1 - (tpr + fpr) / 2, "disp_eq_opp": 1 - tpr}


def _mean_gap(counts: np.ndarray, draws: int, random: np.random.Generator) -> float:
    """From counts indexed [group, prediction]."""
    sizes = counts.sum(1)
    # Permuting keeps the sizes and the number selected: that is a hypergeometric draw.
    selected = random.multivariate_hypergeometric(sizes, counts[:, 1].sum(), size=draws)
    return float(gap(divide(selected, sizes)).mean())
