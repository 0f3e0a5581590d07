"""The sum of many trees, found for all of them at once without walking down any.

A tree's leaves are bits. For each feature, a table says which leaves remain possible for a value
between two of its thresholds. The AND over the features leaves one bit in each tree. This is a
relative of QuickScorer (Lucchese et al., 2015).
"""

from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

if TYPE_CHECKING:
    from .predictors import Trees

_BITS = 32
_ALL = np.uint32(2**_BITS - 1)
_WORDS = 128
"""A table has so many words at most, since its size grows with their square."""
_ROWS, _LONG = 512, 4096  # in one step's arrays, which then stay in the cache


def count_below(cuts: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Do as `cuts.searchsorted(values)`, for which a gap lies above all cuts."""
    if len(values) < _ROWS or len(cuts) > 255:
        return cuts.searchsorted(values)
    # A search mispredicts most of its branches, and so is slower than all the comparisons.
    counts, values = np.empty(len(values), np.uint8), np.ascontiguousarray(values)
    for start in range(0, len(values), _LONG):
        passed = values[start : start + _LONG] <= cuts[:, None]
        passed.view(np.uint8).sum(0, np.uint8, counts[start : start + _LONG])
    return len(cuts) - counts


class _Table(NamedTuple):
    """The masks of some words, each of which holds up to 32 leaves of one tree."""

    features: list[tuple[int, np.ndarray, np.ndarray]]
    """Each feature's place, its sorted thresholds and then infinity, and its masks. Those are
    indexed [thresholds below the value, word], and the last are a gap's."""
    leaves: np.ndarray
    """For each word, the bits that stand for a leaf."""
    values: np.ndarray
    """The leaves' values, indexed [word, bit], and then a 0 for a word that has no bit left."""

    def add(self, rows: np.ndarray, totals: np.ndarray) -> None:
        """Add the leaves that each row reaches to its total."""
        steps = [(masks, count_below(cuts, rows[:, k])) for k, cuts, masks in self.features]
        firsts = np.arange(0, self.values.size, _BITS + 1)
        for start in range(0, len(rows), _ROWS):
            own = slice(start, start + _ROWS)
            possible = np.tile(self.leaves, (len(totals[own]), 1))
            for masks, below in steps:
                possible &= masks.take(below[own], 0)
            reached = self.values.take(np.bitwise_count(possible - 1) + firsts)
            reached[:, 0] += totals[own]
            # Unlike `sum`, this adds in one order whatever the shape, so a score never varies.
            totals[own] = reached.cumsum(1, out=reached)[:, -1]


# Kept beside the trees and not in them, so that no pickle or copy of a model holds its tables.
_TABLES: "WeakKeyDictionary[Trees, list[_Table]]" = WeakKeyDictionary()


def margins(trees: "Trees", rows: np.ndarray) -> np.ndarray:
    """Add up the baseline and the leaves that each row reaches, from the last tree to the first."""
    if trees not in _TABLES:
        _TABLES[trees] = _tables(trees)
    totals = np.full(len(rows), float(trees.baseline))
    for table in _TABLES[trees]:
        for start in range(0, len(rows), _LONG):
            table.add(rows[start : start + _LONG], totals[start : start + _LONG])
    return totals


def _bits(trees: "Trees") -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give the leaves bits from left to right, with each tree at the start of a word.

    Return the nodes that can be reached, and for every node the first bit and the number of the
    leaves under it.
    """
    levels, nodes = [], [trees.roots]
    while len(inner := nodes[-1][trees.feature[nodes[-1]] >= 0]):
        levels.append((inner, trees.left[inner], trees.right[inner]))
        nodes.append(np.concatenate(levels[-1][1:]))
    first, count = np.zeros(len(trees.feature), np.intp), np.ones(len(trees.feature), np.intp)
    for inner, left, right in reversed(levels):
        count[inner] = count[left] + count[right]
    words = -(-count[trees.roots] // _BITS)
    first[trees.roots] = _BITS * (words.sum() - words.cumsum())
    for inner, left, right in levels:
        first[left], first[right] = first[inner], first[inner] + count[left]
    return np.concatenate(nodes), first, count


def _tables(trees: "Trees") -> list[_Table]:
    nodes, first, count = _bits(trees)
    leaves, inner = nodes[trees.feature[nodes] < 0], nodes[trees.feature[nodes] >= 0]
    words, bits = np.divmod(first[leaves], _BITS)
    values = np.zeros((words.max(initial=-1) + 1, _BITS + 1))
    values[words, bits] = trees.value[leaves]
    used = _below(np.bincount(words))

    # A node has an entry for each word that holds some of its leaves.
    lowest = first[inner] // _BITS
    spans = (first[inner] + count[inner] - 1) // _BITS + 1 - lowest
    inner = inner.repeat(spans)
    words = (lowest + spans - spans.cumsum()).repeat(spans) + np.arange(len(inner))
    start = first[inner] - _BITS * words
    middle, end = start + count[trees.left[inner]], start + count[inner]
    lefts, rights = _below(middle) ^ _below(start), _below(end) ^ _below(middle)

    tables = []
    for at in range(0, len(values), _WORDS):
        own, block = np.flatnonzero((at <= words) & (words < at + _WORDS)), slice(at, at + _WORDS)
        features, split = [], trees.feature[inner[own]]
        for feature in np.unique(split).tolist():
            k = own[split == feature]
            entries = inner[k], words[k] - at, lefts[k], rights[k]
            features.append((feature, *_masks(trees, len(used[block]), *entries)))
        tables.append(_Table(features, used[block], values[block]))
    return tables


def _below(bits: np.ndarray) -> np.ndarray:
    """Return words in which so many of the lowest bits are set."""
    return ((1 << bits.clip(0, _BITS).astype(np.int64)) - 1).astype(np.uint32)


def _masks(
    trees: "Trees",
    width: int,
    nodes: np.ndarray,
    words: np.ndarray,
    lefts: np.ndarray,
    rights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return one feature's thresholds and masks, from the leaves on either side of its nodes."""
    cuts, places = np.unique(np.append(trees.threshold[nodes], np.inf), return_inverse=True)
    passed, unpassed = np.full((2, len(cuts) + 1, width), _ALL)
    np.bitwise_and.at(passed, (places[:-1] + 1, words), ~lefts)
    np.bitwise_and.at(unpassed, (places[:-1], words), ~rights)
    masks = np.bitwise_and.accumulate(passed) & np.bitwise_and.accumulate(unpassed[::-1])[::-1]
    # NumPy sorts a gap after infinity.
    masks[-1], gaps_left = _ALL, trees.goes_left(nodes, np.full(len(nodes), np.nan))
    np.bitwise_and.at(masks[-1], words, ~np.where(gaps_left, rights, lefts))
    return cuts, masks
