"""Splits of rows: stratified, with each id's rows on one side, or forward in time."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from fairops.data.dataset import Dataset

if TYPE_CHECKING:
    from fairops.data.problem import Problem

# Independent of --seed, so that the training part is the same rows in every search.
TRAINING_PART_SEED = 2022
ENOUGH_ROWS = 40_000


@dataclass(frozen=True, eq=False)
class Split:
    train: np.ndarray
    test: np.ndarray
    seed: int
    """Seeds the initial weights and the order of the batches."""


InnerSplit = Callable[["Problem", int], list[Split]]
"""A function that splits training rows into a number of folds."""


def derive_seed(*parts: int) -> int:
    return int(np.random.SeedSequence(parts).generate_state(1)[0])


def deal(
    labels: np.ndarray, groups: np.ndarray, parts: int, seed: int, ids: np.ndarray | None = None
) -> np.ndarray:
    """Return each row's part, stratified by label × group.

    Rows are shuffled, sorted by cell and dealt like cards. Cells too small to split are
    neighbours in the deck, which merges them within their label. Ids are dealt whole.
    """
    if ids is not None:
        _, first, places = np.unique(ids, return_index=True, return_inverse=True)
        # A rare label would otherwise go unseen in all but an id's first row.
        any_rare = np.bincount(places, labels == (labels.mean() < 0.5)) > 0
        strata = any_rare if labels.mean() < 0.5 else ~any_rare
        return deal(strata, groups[first], parts, seed)[places]
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    deck = shuffled[np.lexsort((groups[shuffled], labels[shuffled]))]
    part = np.empty(len(labels), dtype=np.int64)
    part[deck] = np.arange(len(labels)) % parts
    return part


def k_fold(
    labels: np.ndarray, groups: np.ndarray, folds: int, seed: int, ids: np.ndarray | None = None
) -> list[Split]:
    part = deal(labels, groups, folds, seed, ids)
    return [
        Split(np.flatnonzero(part != fold), np.flatnonzero(part == fold), derive_seed(seed, fold))
        for fold in range(folds)
    ]


def shuffle_split(
    rows: int, ids: np.ndarray | None, share: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return training and test rows. Without ids, as scikit-learn's train_test_split has them."""
    units = np.arange(rows) if ids is None else ids
    shuffled = np.random.RandomState(seed).permutation(units.max() + 1)
    tested = np.isin(units, shuffled[: math.ceil(share * len(shuffled))])
    return np.flatnonzero(~tested), np.flatnonzero(tested)


def block_starts(times: np.ndarray, shares: np.ndarray) -> list[int]:
    """Return the rising times before which about these shares of the rows lie.

    There are fewer if the times run out.
    """
    distinct, counts = np.unique(times, return_counts=True)
    before, starts = (counts.cumsum() - counts) / len(times), [0]
    shares = shares[max(len(shares) - len(distinct) + 1, 0) :]
    for done, share in enumerate(shares):
        room = len(distinct) - len(shares) + done
        starts.append(min(max(int(abs(before - share).argmin()), starts[-1] + 1), room))
    return distinct[starts[1:]].tolist()


def forward_splits(times: np.ndarray, shares: np.ndarray, seed: int) -> list[Split]:
    """Test each block of time after the first, and train on all the rows before it."""
    spans = pairwise([*block_starts(times, shares), times.max() + 1])
    return [
        Split(
            np.flatnonzero(times < start),
            np.flatnonzero((times >= start) & (times < end)),
            derive_seed(seed, fold),
        )
        for fold, (start, end) in enumerate(spans)
    ]


def shuffled_inner(rows: "Problem", folds: int) -> list[Split]:
    units = len(rows) if rows.ids is None else len(np.unique(rows.ids))
    return k_fold(rows.sides, rows.groups.codes, min(folds, units), rows.seed, rows.ids)


def forward_inner(rows: "Problem", folds: int) -> list[Split]:
    """Split by time. The first half only trains, since a model of very few rows says little."""
    assert rows.times is not None
    splits = forward_splits(rows.times, (1 + np.arange(folds) / folds) / 2, rows.seed)
    return [split for split in splits if np.ptp(rows.labels[split.train])]


def enough(splits: list[Split], rows: float = ENOUGH_ROWS) -> list[Split]:
    """Keep the last folds that test enough rows. Of a large table, one tells as much as all."""
    tested = np.cumsum([len(split.test) for split in reversed(splits)])
    return splits[-1 - int((tested < rows).sum()) :]


def training_part(dataset: Dataset) -> np.ndarray:
    """Return the rows that a search may see: the dataset's own training part, or else 70%."""
    if dataset.test_rows is not None:
        return np.setdiff1d(np.arange(len(dataset.labels)), dataset.test_rows)
    if dataset.times is not None:
        starts = block_starts(dataset.times, np.array([0.7]))
        return np.flatnonzero(dataset.times < min(starts, default=np.inf))
    labels, groups = dataset.sides, dataset.intersections.codes
    part = deal(labels, groups, 10, TRAINING_PART_SEED, dataset.ids)
    return np.flatnonzero(~np.isin(part, (1, 4, 7)))


def splits_digest(splits: list[Split]) -> str:
    digest = hashlib.sha256()
    for split in splits:
        digest.update(split.train.astype("<i8").tobytes() + b"|")
        digest.update(split.test.astype("<i8").tobytes() + b"|")
    return digest.hexdigest()[:32]
