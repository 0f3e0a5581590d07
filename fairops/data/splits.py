"""The protocols: which rows train and which test."""

import hashlib
from dataclasses import dataclass

import numpy as np

from fairops.data.dataset import Dataset
from fairops.errors import InputError, unknown
from fairops.metrics import Groups

PROTOCOLS = ("5x2", "holdout", "fixed")
HOLDOUT_SEEDS = (13, 29, 42, 55, 73)
FIXED_REPEATS = 10
TEST_SHARE = 0.3
# Independent of --seed, so that the training part is the same rows in every search.
TRAINING_PART_SEED = 2022


@dataclass(frozen=True, eq=False)
class Split:
    train: np.ndarray
    test: np.ndarray
    seed: int
    """Seeds the initial weights and the order of the batches."""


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


def make_splits(dataset: Dataset, protocol: str, seed: int = 0) -> list[Split]:
    labels, rows = dataset.labels.to_numpy(), np.arange(len(dataset.labels))
    if protocol == "5x2":
        groups = Groups.of(dataset.groups).codes
        repeats = (k_fold(labels, groups, 2, derive_seed(seed, repeat)) for repeat in range(5))
        return [split for halves in repeats for split in halves]
    if protocol == "holdout":
        # scikit-learn's train_test_split(test_size=0.3), without the seconds its import takes.
        cut = int(np.ceil(TEST_SHARE * len(rows)))
        orders = (np.random.RandomState(state).permutation(rows) for state in HOLDOUT_SEEDS)
        return [
            Split(np.sort(order[cut:]), np.sort(order[:cut]), derive_seed(seed, fold))
            for fold, order in enumerate(orders)
        ]
    if protocol != "fixed":
        raise unknown("protocol", protocol, PROTOCOLS)
    if dataset.test_rows is None:
        raise InputError(
            f"The protocol 'fixed' needs a dataset with its own test part, and '{dataset.name}' "
            "has none. Use --protocol 5x2 or --protocol holdout."
        )
    train, test = training_part(dataset), np.sort(dataset.test_rows)
    return [Split(train, test, derive_seed(seed, fold)) for fold in range(FIXED_REPEATS)]


def training_part(dataset: Dataset) -> np.ndarray:
    """The rows that a search may see: the dataset's own training part, or a seeded 70%."""
    if dataset.test_rows is not None:
        return np.setdiff1d(np.arange(len(dataset.labels)), dataset.test_rows)
    groups = Groups.of(dataset.groups).codes
    part = deal(dataset.labels.to_numpy(), groups, 10, TRAINING_PART_SEED)
    return np.flatnonzero(~np.isin(part, (1, 4, 7)))


def splits_digest(splits: list[Split]) -> str:
    digest = hashlib.sha256()
    for split in splits:
        digest.update(split.train.astype("<i8").tobytes() + b"|")
        digest.update(split.test.astype("<i8").tobytes() + b"|")
    return digest.hexdigest()[:32]
