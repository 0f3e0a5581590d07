"""The protocols: which rows train and which test, and so which significance tests are valid."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fairops.data.dataset import Dataset
from fairops.data.splits import InnerSplit, Split, derive_seed, k_fold, training_part
from fairops.errors import InputError, unknown

HOLDOUT_SEEDS = (13, 29, 42, 55, 73)
FIXED_REPEATS = 10
TEST_SHARE = 0.3

Design = Literal["5x2", "resampled", "one test set"]
"""How the test sets relate. Each significance test names the designs that it is valid for."""


@dataclass(frozen=True)
class Protocol:
    name: str
    split: Callable[[Dataset, int], list[Split]]
    """From a dataset and a seed."""
    design: Design
    default_test: str
    needs_test_part: bool = False
    inner_split: InnerSplit = k_fold
    """For the methods that validate their choices inside a training fold."""

    @property
    def has_one_test_set(self) -> bool:
        """Then the folds differ in their training seeds alone."""
        return self.design == "one test set"

    def fits(self, dataset: Dataset) -> bool:
        return not self.needs_test_part or dataset.test_rows is not None


def _five_by_two(dataset: Dataset, seed: int) -> list[Split]:
    labels, groups = dataset.labels.to_numpy(), dataset.intersections.codes
    repeats = (k_fold(labels, groups, 2, derive_seed(seed, repeat)) for repeat in range(5))
    return [split for halves in repeats for split in halves]


def _holdout(dataset: Dataset, seed: int) -> list[Split]:
    # scikit-learn's train_test_split(test_size=0.3), without the seconds its import takes.
    rows = len(dataset.labels)
    cut = int(np.ceil(TEST_SHARE * rows))
    orders = (np.random.RandomState(state).permutation(rows) for state in HOLDOUT_SEEDS)
    return [
        Split(np.sort(order[cut:]), np.sort(order[:cut]), derive_seed(seed, fold))
        for fold, order in enumerate(orders)
    ]


def _fixed(dataset: Dataset, seed: int) -> list[Split]:
    assert dataset.test_rows is not None
    train, test = training_part(dataset), np.sort(dataset.test_rows)
    return [Split(train, test, derive_seed(seed, fold)) for fold in range(FIXED_REPEATS)]


_ALL = [
    Protocol("5x2", _five_by_two, "5x2", "5x2cv-t"),
    Protocol("holdout", _holdout, "resampled", "corrected-t"),
    Protocol("fixed", _fixed, "one test set", "bootstrap", needs_test_part=True),
]
PROTOCOLS = {protocol.name: protocol for protocol in _ALL}
DEFAULT_PROTOCOL = "5x2"


def protocol_named(name: str) -> Protocol:
    if name not in PROTOCOLS:
        raise unknown("protocol", name, PROTOCOLS)
    return PROTOCOLS[name]


def make_splits(dataset: Dataset, protocol: str, seed: int = 0) -> list[Split]:
    if not protocol_named(protocol).fits(dataset):
        others = [f"--protocol {name}" for name, other in PROTOCOLS.items() if other.fits(dataset)]
        raise InputError(
            f"The protocol '{protocol}' needs a dataset with its own test part, and "
            f"'{dataset.name}' has none. Use {' or '.join(others)}."
        )
    return PROTOCOLS[protocol].split(dataset, seed)
