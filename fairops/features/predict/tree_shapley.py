"""Exact Shapley values of boosted trees against a background of rows, one leaf at a time.

A row mixed with a background row reaches a leaf if each feature on its path comes from a side that
passes that feature's splits. So all that counts of a row is which features it fails, and rows that
fail the same ones share their values. The `shap` package walks every pair of rows instead, which
is many times slower: see benchmarks/explain_speed.py.
"""

import numpy as np
import pandas as pd
from scipy.special import beta

from fairops.model.predictors import Trees

_BITS = 62


def fits_in_bits(trees: Trees) -> bool:
    """Whether no path reads more features than an integer has bits."""
    nodes = trees.roots
    for _ in range(_BITS + 1):
        nodes = nodes[trees.feature[nodes] >= 0]
        nodes = np.concatenate([trees.left[nodes], trees.right[nodes]])
    return not len(nodes)


def tree_contributions(trees: Trees, rows: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Return the Shapley values of `ranked` rows in log-odds, indexed [row, feature]."""
    columns, count = np.ascontiguousarray(np.vstack([rows, background]).T), len(rows)
    values = np.zeros((rows.shape[1], count))
    # A node, the features on the way to it, and for each row a bit for each that it fails.
    pending = [(root, list[int](), np.zeros(columns.shape[1], np.int64)) for root in trees.roots]
    while pending:
        node, path, failed = pending.pop()
        if (feature := int(trees.feature[node])) >= 0:
            path = path if feature in path else [*path, feature]
            bit = 1 << path.index(feature)
            goes_left = trees.goes_left(node, columns[feature]) * bit
            pending.append((trees.left[node], path, failed | (goes_left ^ bit)))
            pending.append((trees.right[node], path, failed | goes_left))
        elif path:
            places, patterns = pd.factorize(failed[:count])
            shares = trees.value[node] * _shares(patterns, failed[count:], len(path))
            for feature, own in zip(path, shares, strict=True):
                values[feature] += own.take(places)
    return values.T


def _shares(patterns: np.ndarray, background: np.ndarray, features: int) -> np.ndarray:
    """Return each feature's Shapley value in reaching the leaf, indexed [feature, pattern]."""
    others, counts = np.unique(background, return_counts=True)
    own_fails, other_fails = (p >> np.arange(features)[:, None] & 1 for p in (patterns, others))
    reachable = ((patterns[:, None] & others) == 0) * (counts / len(background))
    # `needed` features must come from the row, and `barred` ones must not. One of them tips the
    # result where it is the last of the needed to join, or the first of the barred.
    needed, barred, sizes = other_fails.sum(0), own_fails.sum(0)[:, None], np.arange(features + 1)
    weights = beta(np.maximum(sizes, 1)[:, None], sizes + 1)
    gains, losses = reachable * weights[needed, barred], reachable * weights[barred, needed]
    return other_fails @ gains.T - own_fails * losses.sum(1)
