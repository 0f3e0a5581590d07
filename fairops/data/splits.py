"""Stratified splits of rows."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fairops.data.dataset import Dataset

# Independent of --seed, so that the training part is the same rows in every search.
TRAINING_PART_SEED = 2022


@dataclass(frozen=True, eq=False)
class Split:
    train: np.ndarray
    test: np.ndarray
    seed: int
    """Seeds the initial weights and the order of the batches."""


InnerSplit = Callable[[np.ndarray, np.ndarray, int, int], list[Split]]
"""From labels, group codes, a number of folds and a seed."""


def derive_seed(*parts: int) -> int:
    return int(np.random.SeedSequence(parts).generate_state(1)[0])


def deal(labels: np.ndarray, groups: np.ndarray, parts: int, seed: int) -> np.ndarray:
    """Each row's part, stratified by label × group.

    Rows are shuffled, sorted by cell and dealt like cards. Cells too small to split are
    neighbours in the deck, which merges them within their label.
    """
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    deck = shuffled[np.lexsort((groups[shuffled], labels[shuffled]))]
    part = np.empty(len(labels), dtype=np.int64)
    part[deck] = np.arange(len(labels)) % parts
    return part


def k_fold(labels: np.ndarray, groups: np.ndarray, folds: int, seed: int) -> list[Split]:
    part = deal(labels, groups, folds, seed)
    return [
        Split(np.flatnonzero(part != fold), np.flatnonzero(part == fold), derive_seed(seed, fold))
        for fold in range(folds)
    ]


def training_part(dataset: Dataset) -> np.ndarray:
    """The rows that a search may see: the dataset's own training part, or a seeded 70%."""
    if dataset.test_rows is not None:
        return np.setdiff1d(np.arange(len(dataset.labels)), dataset.test_rows)
    part = deal(dataset.labels.to_numpy(), dataset.intersections.codes, 10, TRAINING_PART_SEED)
    return np.flatnonzero(~np.isin(part, (1, 4, 7)))


def splits_digest(splits: list[Split]) -> str:
    digest = hashlib.sha256()
    for split in splits:
        digest.update(split.train.astype("<i8").tobytes() + b"|")
        digest.update(split.test.astype("<i8").tobytes() + b"|")
    return digest.hexdigest()[:32]
