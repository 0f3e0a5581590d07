"""A paired bootstrap over the rows of one test set, for every metric."""

import numpy as np

from fairops.metrics import Groups, decision_metrics, divide
from fairops.stats.basics import Significance, z_test
from fairops.stats.folds import defined_mean
from fairops.stats.roc import Placements


def resample(rows: int, draws: int, seed: int) -> np.ndarray:
    """How often each row is drawn, indexed [row, draw]."""
    random = np.random.default_rng(seed)
    weights = np.empty((rows, draws), dtype=np.float32)
    for draw in range(draws):
        weights[:, draw] = np.bincount(random.integers(rows, size=rows), minlength=rows)
    return weights


def resampled_metrics(
    weights: np.ndarray,
    labels: np.ndarray,
    predictions: np.ndarray,
    groups: Groups,
    scores: np.ndarray,
) -> dict[str, np.ndarray]:
    """Each metric indexed [model, draw], from predictions and scores indexed [model, row]."""
    counts = np.zeros((len(predictions), weights.shape[1], len(groups), 2, 2))
    for group, label in np.ndindex(len(groups), 2):
        rows = (groups.codes == group) & (labels == label)
        drawn = weights[rows]
        selected = predictions[:, rows].astype(np.float32) @ drawn
        counts[:, :, group, label] = np.stack([drawn.sum(0) - selected, selected], -1)
    keys, masks = zip(*(pair for pair in groups.subgroups() if pair[1].any()), strict=True)
    aucs = np.stack([_aucs(weights[m], labels[m], scores[:, m]) for m in masks], -1)
    return decision_metrics(counts) | {
        "auc": _aucs(weights, labels, scores),
        "auc_macro": defined_mean(aucs),
        "auc_min": np.fmin.reduce(aucs, -1),
        "auc_minority": aucs[..., keys.index(groups.minority())],
    }


def _aucs(weights: np.ndarray, labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """To first order an AUC moves with its rows' placements, which spares a sort for each draw."""
    placements = Placements.of(labels, scores)
    observed = placements.aucs[:, None]
    shifts = [
        divide((part - observed).astype(np.float32) @ drawn, drawn.sum(0))
        for part, drawn in (
            (placements.positives, weights[labels == 1]),
            (placements.negatives, weights[labels == 0]),
        )
    ]
    return observed + shifts[0] + shifts[1]


def bootstrap_z(difference: np.ndarray, resampled: np.ndarray) -> Significance:
    """A difference against its bootstrap standard error; `resampled` is indexed [..., draw].

    Counting draws would stop p at 1 / draws, too coarse to adjust for hundreds of pairs.
    """
    draws = np.isfinite(resampled).sum(-1)
    squares = np.nansum((resampled - defined_mean(resampled)[..., None]) ** 2, axis=-1)
    return z_test(difference, divide(squares, np.maximum(draws - 1, 0)))
