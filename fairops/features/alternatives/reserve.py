"""The rows that a search for alternatives keeps back for its certificate."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairops.data.dataset import Dataset
from fairops.data.splits import block_starts, shuffle_split
from fairops.errors import InputError
from fairops.metrics import Groups

# Not --seed, or a new seed would be a new draw. A larger share keeps a smaller one's rows.
RESERVE_SEED = 2021


@dataclass(frozen=True, eq=False)
class Reserve:
    searched: np.ndarray
    reserved: np.ndarray

    @classmethod
    def of(cls, dataset: Dataset, share: float) -> "Reserve":
        """Reserve the latest rows, or else random ids or rows, without reading a label."""
        if dataset.times is None:
            parts = shuffle_split(len(dataset.labels), dataset.ids, share, RESERVE_SEED)
        else:
            starts = block_starts(dataset.times, np.array([1 - share]))
            is_late = dataset.times >= min(starts, default=np.inf)
            parts = np.flatnonzero(~is_late), np.flatnonzero(is_late)
        if not all(map(len, parts)):
            units = "times" if dataset.times is not None else "rows or ids"
            raise InputError(f"'{dataset.name}' has too few {units} to reserve {share:.0%} of it.")
        return cls(*parts)

    @cached_property
    def digest(self) -> str:
        """A hash of the reserved rows' positions."""
        return hashlib.sha256(self.reserved.astype("<i8").tobytes()).hexdigest()[:32]


def expected_groups(searched: Groups, reserved_rows: int) -> tuple[Groups, float]:
    """Judge the searched rows' groups as the reserved rows' will be, and return them with a growth.

    It takes that many times the reserved rows to judge two groups. If it is above 1, the groups
    are judged as if there were so many rows.
    """

    def second_largest(groups: Groups) -> int:
        return max(sorted([0, 0, *own.sizes])[-2] for own in groups.by_column.values())

    comparison, own = searched.comparison, second_largest(searched)
    sizes = searched.sizes * reserved_rows / len(searched.codes)
    growth = comparison.least_rows(reserved_rows) * len(searched.codes) / reserved_rows / (own or 1)
    if not own or (growth > 1 and comparison.min_group.endswith("%")):
        raise InputError(
            "No protected column has two groups that are large enough to compare. Lower "
            "--min-group, or choose another --group."
        )
    return replace(searched, shared_sizes=sizes * max(growth, 1) + 1e-9), float(growth)
