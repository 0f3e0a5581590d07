"""Exact Shapley values of a sum of trees against a background of rows, leaf by leaf.

A row mixed with a background row reaches a leaf if each input on its path comes from a side that
passes that input's splits. So all that counts of a row is which inputs it fails, and rows that fail
the same ones share their values. The `shap` package walks every pair of rows instead, which is many
times slower: see benchmarks/explain_speed.py.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import beta

from .predictors import Trees

_BITS = 62
_FEW_ROWS = 50
_CELLS = 200_000  # in one step's arrays, which then stay in the cache


class _Nodes(NamedTuple):
    places: np.ndarray
    inputs: np.ndarray
    """The distinct inputs on the way to each node, and then −1, indexed [node, bit]."""
    failed: np.ndarray
    """A bit for each of those inputs that a row fails, indexed [node, row]."""

    def take(self, which: np.ndarray | slice) -> "_Nodes":
        return _Nodes(self.places[which], self.inputs[which], self.failed[which])


def _depth(trees: Trees) -> int:
    nodes, depth = trees.roots, 0
    while len(nodes := nodes[trees.feature[nodes] >= 0]):
        nodes, depth = np.append(trees.left[nodes], trees.right[nodes]), depth + 1
    return depth


def fits_in_bits(trees: Trees, inputs: int) -> bool:
    """Whether no path reads more inputs than an integer has bits."""
    return inputs <= _BITS or _depth(trees) <= _BITS


def tree_contributions(
    trees: Trees, rows: np.ndarray, background: np.ndarray, origins: np.ndarray, inputs: int
) -> np.ndarray:
    """Return the Shapley values of a matrix's rows in the trees' margins, indexed [row, input].

    `origins` gives each feature's input, so the one-hot features of an input play as one.
    """
    leaves = _leaves(trees, np.ascontiguousarray(np.vstack([rows, background]).T), origins)
    share_out = _of_few if len(rows) <= _FEW_ROWS else _of_many
    return share_out(trees, leaves, len(rows), inputs).T


def _leaves(trees: Trees, columns: np.ndarray, origins: np.ndarray) -> Iterator[_Nodes]:
    """Walk down the trees, and yield their leaves in batches."""
    roots, rows = trees.roots, columns.shape[1]
    most = min(_depth(trees), int(origins.max(initial=0)) + 1) + 1
    bits = np.min_scalar_type(-(1 << (most - 1)))
    pending = [_Nodes(roots, np.full((len(roots), most), -1), np.zeros((len(roots), rows), bits))]
    while pending:
        nodes = pending.pop()
        if (count := len(nodes.places)) > max(_CELLS // rows, 1):
            pending += nodes.take(slice(count // 2)), nodes.take(slice(count // 2, None))
            continue
        if (is_leaf := trees.feature[nodes.places] < 0).any():
            yield nodes.take(is_leaf)
            nodes = nodes.take(~is_leaf)
        if len(places := nodes.places):
            features, inputs = trees.feature[places], nodes.inputs.copy()
            slots = ((inputs == origins[features, None]) | (inputs < 0)).argmax(1)
            inputs[np.arange(len(places)), slots] = origins[features]
            bit = (1 << slots[:, None]).astype(bits)
            left = trees.goes_left(places[:, None], columns[features]) * bit
            children = np.append(trees.left[places], trees.right[places])
            failed = np.vstack([nodes.failed | (left ^ bit), nodes.failed | left])
            pending.append(_Nodes(children, np.vstack([inputs, inputs]), failed))


def _of_few(trees: Trees, batches: Iterator[_Nodes], rows: int, inputs: int) -> np.ndarray:
    """Take each row against each background row, for many leaves at once."""
    values, step = np.zeros((inputs + 1, rows)), max(_CELLS // (100 * rows), 1)
    for batch in batches:
        for start in range(0, len(batch.places), step):
            places, path, failed = batch.take(slice(start, start + step))
            path, others = path[:, : (path >= 0).sum(1).max()], failed[:, rows:]
            weights = (trees.value[places] / others.shape[1])[:, None, None]
            np.add.at(values, path, _shares(failed[:, :rows], others, weights, path.shape[1]))
    return values[:-1]


def _of_many(trees: Trees, batches: Iterator[_Nodes], rows: int, inputs: int) -> np.ndarray:
    """Take the distinct failures of the rows against those of the background, for each leaf."""
    values = np.zeros((inputs, rows))
    for batch in batches:
        for place, path, failed in zip(*batch, strict=True):
            path, (kinds, own) = path[path >= 0], pd.factorize(failed[:rows])
            others, counts = np.unique(failed[rows:], return_counts=True)
            weights = counts * (trees.value[place] / (len(failed) - rows))
            # In a deep tree, most rows reach a leaf with no background row.
            live = ((own[:, None] & others) == 0).any(1)
            members = slice(None) if live.mean() > 0.3 else np.flatnonzero(live.take(kinds))
            shares, kinds = np.zeros((len(path), len(own))), kinds[members]
            shares[:, live] = _shares(own[live], others, weights, len(path))
            for one, part in zip(path, shares, strict=True):
                values[one][members] += part.take(kinds)
    return values


@cache
def _turns() -> np.ndarray:
    """The chance that one of n inputs joins after the rest of them and before m others, at n, m."""
    sizes = np.arange(_BITS + 1)
    return beta(np.maximum(sizes, 1)[:, None], sizes + 1)


def _shares(own: np.ndarray, others: np.ndarray, weights: np.ndarray, bits: int) -> np.ndarray:
    """Return each input's Shapley value in reaching a leaf, indexed […, bit, row]."""
    own_fails, other_fails = (
        p[..., None, :] >> np.arange(bits)[:, None] & 1 for p in (own, others)
    )
    reachable = ((own[..., :, None] & others[..., None, :]) == 0) * weights
    # `needed` inputs must come from the row, and `barred` ones must not. One of them tips the
    # result where it is the last of the needed to join, or the first of the barred.
    needed, barred = np.bitwise_count(others)[..., None, :], np.bitwise_count(own)[..., :, None]
    gains, losses = reachable * _turns()[needed, barred], reachable * _turns()[barred, needed]
    return other_fails @ gains.swapaxes(-1, -2) - own_fails * losses.sum(-1)[..., None, :]
