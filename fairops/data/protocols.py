"""The protocols: which rows train and which test, and so which significance tests are valid."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fairops.data import notices
from fairops.data.dataset import Dataset
from fairops.data.rows import SAME_INPUTS
from fairops.data.splits import (
    InnerSplit,
    Split,
    derive_seed,
    forward_inner,
    forward_splits,
    k_fold,
    shuffle_split,
    shuffled_inner,
    training_part,
)
from fairops.errors import InputError, counted, unknown, warn

HOLDOUT_SEEDS = (13, 29, 42, 55, 73)
FIXED_REPEATS = 10
TEST_SHARE = 0.3
TIME_BLOCKS = 6

Design = Literal["5x2", "resampled", "one test set", "periods"]
"""How the test sets relate. Each significance test names the designs that it is valid for."""


@dataclass(frozen=True)
class Protocol:
    name: str
    split: Callable[[Dataset, int], list[Split]]
    """Makes the splits of a dataset, given a seed."""
    design: Design
    default_test: str
    needs_test_part: bool = False
    needs_times: bool = False
    inner_split: InnerSplit = shuffled_inner
    """How a method that validates its choices splits a training fold."""

    @property
    def has_one_test_set(self) -> bool:
        """Whether the folds differ in their training seeds alone."""
        return self.design == "one test set"

    def lacks(self, dataset: Dataset) -> str | None:
        if self.needs_test_part and dataset.test_rows is None:
            return "its own test part"
        return "a --time column" if self.needs_times and dataset.times is None else None


def _five_by_two(dataset: Dataset, seed: int) -> list[Split]:
    labels, groups = dataset.sides, dataset.intersections.codes
    seeds = (derive_seed(seed, repeat) for repeat in range(5))
    return [split for own in seeds for split in k_fold(labels, groups, 2, own, dataset.ids)]


def _holdout(dataset: Dataset, seed: int) -> list[Split]:
    rows, ids = len(dataset.labels), dataset.ids
    return [
        Split(*shuffle_split(rows, ids, TEST_SHARE, state), derive_seed(seed, fold))
        for fold, state in enumerate(HOLDOUT_SEEDS)
    ]


def _fixed(dataset: Dataset, seed: int) -> list[Split]:
    assert dataset.test_rows is not None
    train, test = training_part(dataset), np.sort(dataset.test_rows)
    if dataset.ids is not None and dataset.times is None:
        shared = len(np.intersect1d(dataset.ids[train], dataset.ids[test]))
        if shared and dataset.roles["id"] == SAME_INPUTS:
            raise InputError(
                f"The test part holds copies of {counted(shared, 'training row')}. Remove them, or "
                "use --protocol 5x2. If they are different people, number the rows and give --id."
            )
        if shared:
            raise InputError(
                f"The training part and the test part share {counted(shared, 'id')} of "
                f"'{dataset.roles['id']}'. Keep each id's rows in one, or use --protocol 5x2."
            )
    return [Split(train, test, derive_seed(seed, fold)) for fold in range(FIXED_REPEATS)]


def _in_time(dataset: Dataset, seed: int) -> list[Split]:
    assert dataset.times is not None
    if (count := int(dataset.times.max()) + 1) < TIME_BLOCKS:
        raise InputError(
            f"The protocol 'time' needs {TIME_BLOCKS} different times, and "
            f"'{dataset.roles['time']}' has {count}. Give finer dates, or leave --time out."
        )
    return forward_splits(dataset.times, np.arange(1, TIME_BLOCKS) / TIME_BLOCKS, seed)


_ALL = [
    Protocol("5x2", _five_by_two, "5x2", "cv-bootstrap-t"),
    Protocol("holdout", _holdout, "resampled", "corrected-t"),
    Protocol("fixed", _fixed, "one test set", "bootstrap", needs_test_part=True),
    Protocol("time", _in_time, "periods", "bootstrap", needs_times=True, inner_split=forward_inner),
]
PROTOCOLS = {protocol.name: protocol for protocol in _ALL}


def protocol_named(name: str) -> Protocol:
    if name not in PROTOCOLS:
        raise unknown("protocol", name, PROTOCOLS)
    return PROTOCOLS[name]


def default_protocol(dataset: Dataset, preferred: str | None = None) -> str:
    """Return "time" for a dataset with times, or else a suite's `preferred` protocol, or "5x2"."""
    if dataset.times is not None:
        return "time"
    return preferred if preferred and not protocol_named(preferred).lacks(dataset) else "5x2"


def make_splits(dataset: Dataset, protocol: str, seed: int = 0) -> list[Split]:
    if lacking := protocol_named(protocol).lacks(dataset):
        others = [f"--protocol {name}" for name, one in PROTOCOLS.items() if not one.lacks(dataset)]
        raise InputError(
            f"The protocol '{protocol}' needs a dataset with {lacking}, and '{dataset.name}' has "
            f"none. Use {' or '.join(others)}."
        )
    splits, times = PROTOCOLS[protocol].split(dataset, seed), dataset.times
    if times is not None and any(times[s.train].max() >= times[s.test].min() for s in splits):
        warn(notices.time_ignored(protocol, dataset.roles["time"]))
    return splits
