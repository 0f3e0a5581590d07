"""Measures of predicted amounts that go by their order alone."""

import numpy as np

from fairops.metrics.counts import divide
from fairops.metrics.groups import Groups


def concordance(
    labels: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the share of pairs in the right order, and its slope in each row's weight.

    Two different labels' ranks first differ in one bit. So each bit makes an AUC's problem of
    every block of rows that agree in the higher bits, and the whole takes n log n.
    """
    weights = np.ones(len(labels)) if weights is None else weights
    ranks = np.unique(labels, return_inverse=True)[1]
    order, net = np.argsort(predictions), np.zeros(len(labels))
    for bit in reversed(range(int(ranks.max(initial=0)).bit_length())):
        own = ranks[order] >> bit
        is_high, starts_block = own & 1, np.diff(own >> 1, prepend=-1) != 0
        starts_tie = starts_block | (np.diff(predictions[order], prepend=0) != 0)
        ties, blocks = starts_tie.cumsum() - 1, starts_block[starts_tie].cumsum() - 1
        at = np.bincount(2 * ties + is_high, weights[order], 2 * len(blocks)).reshape(-1, 2)
        upto = at.cumsum(0)
        ends = np.vstack([[0, 0], upto[np.diff(blocks, append=-1) != 0]])
        # For each tie and side, the block's weight below it less that above it.
        lead = 2 * upto - at - (ends[:-1] + ends[1:]).take(blocks, 0)
        net[order] += (lead * [1, -1]).take(2 * ties + 1 - is_high)
        order = np.append(order[is_high == 0], order[is_high == 1])
    rivals = weights.sum() - np.bincount(ranks, weights)[ranks]
    pairs = np.asarray(weights @ rivals) * ranks.any()
    somers = divide(weights @ net, pairs)
    return (1 + somers) / 2, divide(net - somers * rivals, pairs)


def ks_distance(predictions: np.ndarray, groups: Groups, weights: np.ndarray) -> float:
    """The widest gap, at any cut, between two groups' shares of predictions up to that cut."""
    order, totals = np.argsort(predictions), groups.totals(weights)
    if len(compared := np.flatnonzero(groups.gap_makers & (totals > 0))) < 2:
        return np.nan
    cuts = np.diff(predictions[order], append=np.inf) != 0
    least, most = np.ones(cuts.sum()), np.zeros(cuts.sum())
    for group in compared.tolist():
        shares = ((groups.share_in(group) * weights)[order].cumsum()[cuts] / totals[group]).clip(
            0, 1
        )
        least, most = np.minimum(least, shares), np.maximum(most, shares)
    return float((most - least).max())
