"""Which group each row is in, and how the groups are compared."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairops.errors import unknown
from fairops.values import match_key

# Not NA or None, which may be North America or no religion.
_NOT_KNOWN = {"unknown", "missing", "n/a", "#n/a", "<na>", "nan", "null", "?", "??", "-", "--"}
_NOT_KNOWN |= {"undisclosed", "unspecified", "unreported", "prefer not to say", "declined to state"}
_NOT_KNOWN |= {f"not {word}" for word in ("known", "stated", "given", "provided", "available")}
_NOT_KNOWN |= {f"not {word}" for word in ("reported", "recorded", "specified", "disclosed")}


@dataclass(frozen=True)
class Comparison:
    reference: Mapping[str, str] = field(default_factory=dict)
    """For a protected column, the group that the others are compared with."""
    min_group: str = "30"
    """The rows that a group needs to be judged: a number, or a share such as 2%."""
    separately: bool = False
    """Whether gaps go by each protected column alone, instead of by their intersections."""

    def least_rows(self, total: int) -> int:
        if self.min_group.endswith("%"):
            return max(math.ceil(Fraction(self.min_group[:-1]) * total / 100), 1)
        return max(int(self.min_group), 1)

    def stated(self) -> dict[str, Any]:
        """Return the fields that differ from their defaults."""
        usual = vars(Comparison())
        return {name: value for name, value in vars(self).items() if value != usual[name]}


@dataclass(frozen=True)
class Groups:
    """Each row's group: the intersection of its values in the protected columns.

    Every sum of rows by group goes through `totals` or `totals_by_draw`, and every look-up of a
    row's group through `per_row`, since `ProbableGroups` spreads a row over several.
    """

    codes: np.ndarray
    keys: pd.DataFrame
    """One row a group and one column a protected column; `codes` are positions in it."""
    comparison: Comparison = field(default_factory=Comparison)
    shared_sizes: np.ndarray | None = None
    """Folds share the sizes of all their rows, so that each judges the same groups."""
    table_sizes: np.ndarray | None = None
    """The sizes in the whole table, so that training evens out the groups that a test will."""

    @classmethod
    def of(cls, frame: pd.DataFrame, comparison: Comparison | None = None) -> "Groups":
        """Group the rows by protected columns that have no missing cell."""
        columns = [pd.Series(frame[name].array, name=name) for name in frame.columns]
        grouped = columns[0].groupby(columns, observed=True, sort=True)
        keys = grouped.size().index.to_frame(index=False).astype(str)
        return cls(grouped.ngroup().to_numpy(dtype=np.int32), keys, comparison or Comparison())

    @classmethod
    def numbered(cls, codes: np.ndarray, count: int) -> "Groups":
        """Make `count` groups that have no names but their codes."""
        return cls(codes, pd.DataFrame({"group": np.arange(count).astype(str)}))

    def __len__(self) -> int:
        return len(self.keys)

    def take(self, rows: np.ndarray | slice) -> "Groups":
        """The same groups, some perhaps empty, for a subset of the rows."""
        return replace(self, codes=self.codes[rows])

    def joined(self, others: Sequence["Groups"]) -> "Groups":
        """Put other rows of the same groups after these."""
        return replace(self, codes=np.concatenate([own.codes for own in (self, *others)]))

    def merged(self, hosts: np.ndarray) -> "Groups":
        """Count each group's rows in the group that `hosts` gives it."""
        return replace(self, codes=hosts[self.codes])

    @property
    def probable(self) -> list[str]:
        """The protected columns that are known only as probabilities."""
        return []

    @property
    def weighted(self) -> "Groups":
        """The groups under the weighted estimate, which differs only for probable ones."""
        return self

    def refitted(self, weights: np.ndarray | None = None) -> "Groups":
        """Unmix probable groups by these rows alone, where they are no random part of the table."""
        return self

    def other_estimates(self, weights: np.ndarray | None = None) -> dict[str, "Groups"]:
        """Probable groups under each assumption but the linear estimate's, by its name."""
        return {}

    def mixed(self, counts: np.ndarray) -> np.ndarray:
        """Turn counts, indexed [..., group, label, decision], into the `weighted` estimate's."""
        return counts

    def per_row(self, values: np.ndarray, by: np.ndarray | None = None) -> np.ndarray:
        """Give each row its group's value, from values indexed [group] or [group, `by`].

        From a mask of some groups, that is how much of each row lies in them.
        """
        return values[self.codes] if by is None else values[self.codes, by]

    def share_in(self, group: int) -> np.ndarray:
        """Return how much of each row lies in one group."""
        return self.codes == group

    def head_counts(self) -> np.ndarray:
        return self.totals()

    def judged_on(self, rows: np.ndarray) -> "Groups":
        """Have the groups judged by their sizes among these rows, each row counted once."""
        return replace(self, shared_sizes=self.take(np.unique(rows)).head_counts())

    def totals(
        self, values: np.ndarray | None = None, by: np.ndarray | None = None, levels: int = 2
    ) -> np.ndarray:
        """Sum `values` over each group's rows, or count the rows.

        `values` is indexed [..., row], and the result [..., group]. With `by`, which gives each
        row a code below `levels` (such as its label) and may have leading axes too, the result is
        indexed [..., group, level].
        """
        shape = (len(self),) if by is None else (len(self), levels)
        cells = self.codes if by is None else levels * self.codes.astype(np.int64) + np.asarray(by)
        if values is not None:
            cells, values = np.broadcast_arrays(cells, values)
        leading = cells.shape[:-1]
        sums = [
            np.bincount(cells[at], None if values is None else values[at], math.prod(shape))
            for at in np.ndindex(leading)
        ]
        return np.reshape(sums, leading + shape)

    def totals_by_draw(
        self, values: np.ndarray, weights: np.ndarray, among: np.ndarray | bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """Take `totals` under a bootstrap's weights, indexed [row, draw], as matrix products.

        Returns those of the `values`, as [model, draw, group], and those of the weights alone.
        """
        sums, sizes = [], []
        for group in range(len(self)):
            rows = (self.codes == group) & among
            drawn = weights[rows]
            sums.append(values[:, rows].astype(np.float32) @ drawn)
            sizes.append(drawn.sum(0))
        return np.stack(sums, -1), np.stack(sizes, -1)

    def clustered(self, ids: np.ndarray | None) -> tuple["Groups", np.ndarray]:
        """Join the rows of one id and group. Return the clusters' groups and each row's cluster."""
        if ids is None:
            return self, np.arange(len(self.codes))
        cells = ids.astype(np.int64) * len(self) + self.codes
        clusters, places = np.unique(cells, return_inverse=True)
        return replace(self, codes=clusters % len(self)), places

    @cached_property
    def columns(self) -> list[str]:
        return list(self.keys.columns)

    @cached_property
    def sizes(self) -> np.ndarray:
        return self.head_counts() if self.shared_sizes is None else np.array(self.shared_sizes)

    @cached_property
    def judged(self) -> np.ndarray:
        """Which groups are large enough to count in an impact ratio."""
        return self.are_enough(self.sizes)

    def are_enough(self, sizes: np.ndarray) -> np.ndarray:
        return sizes >= self.comparison.least_rows(int(sizes.sum()))

    @cached_property
    def clarity(self) -> np.ndarray:
        """How many people of known group each group's members are worth, from 0 to 1."""
        return np.ones(len(self))

    @property
    def are_clear(self) -> np.ndarray:
        """Which groups can be told from the others, as known ones always can."""
        return np.ones(len(self), dtype=bool)

    @cached_property
    def may_lead(self) -> np.ndarray:
        """Which groups can be the default reference: judged ones, other than such as `Unknown`."""
        unknown = self.keys.map(lambda name: match_key(name).strip("()[]") in _NOT_KNOWN)
        known = self.judged & ~unknown.to_numpy(dtype=bool).any(1)
        return known if known.any() else self.judged

    @cached_property
    def gap_makers(self) -> np.ndarray:
        """Which groups decide a gap: those that reach `min_group`, if two do, or else all."""
        is_training = self.shared_sizes is None and self.table_sizes is not None
        sizes = np.asarray(self.table_sizes) if is_training else self.sizes
        large = self.are_enough(sizes)
        return large if large.sum() > 1 else self.are_clear

    def stand_ins(self) -> np.ndarray:
        """Return for each group the one that a method trains it as. A large group is its own.

        Evened out like any other, one mistyped cell would count as much as a whole group. So the
        small groups train as one, and if that is still too small, as part of the largest.
        """
        sizes = self.sizes if self.table_sizes is None else self.table_sizes
        if self.are_separate:
            own = np.column_stack([members.argmax(1) for members in self.memberships.values()])
            places = {tuple(key): place for place, key in enumerate(own)}
            columns = zip(self.compared, own.T, strict=True)
            keys = zip(*(column.stand_ins()[values] for column, values in columns), strict=True)
            return np.array([places.get(key, sizes.argmax()) for key in keys], dtype=np.int32)
        small = ~self.gap_makers
        together = (sizes * self.are_clear)[small].sum()
        are_enough = together >= self.comparison.least_rows(int(sizes.sum()))
        host = (sizes * small if are_enough else sizes).argmax()
        return np.where(small, host, np.arange(len(self))).astype(np.int32)

    def in_gaps(self, rates: np.ndarray) -> np.ndarray:
        """Put NaN in place of the rates, indexed [..., group], of groups that decide no gap."""
        return rates if self.gap_makers.all() else np.where(self.gap_makers, rates, np.nan)

    @cached_property
    def reference(self) -> int | None:
        """The reference group, if one is given for every protected column."""
        wanted = tuple(map(self.comparison.reference.get, self.columns))
        keys = list(self.keys.itertuples(index=False, name=None))
        return keys.index(wanted) if wanted in keys else None

    def reference_by(self, merits: np.ndarray) -> np.ndarray:
        """Return the given reference, or else the best-off group that may lead, as [..., 1]."""
        most = np.where(self.may_lead, merits, -np.inf).argmax(-1)[..., None]
        return most if self.reference is None else np.full_like(most, self.reference)

    @cached_property
    def memberships(self) -> dict[str, np.ndarray]:
        """For each protected column, which of its values each group has: [group, value]."""
        places = {name: pd.factorize(self.keys[name])[0] for name in self.columns}
        return {name: np.eye(p.max() + 1, dtype=np.int64)[p] for name, p in places.items()}

    @cached_property
    def by_column(self) -> dict[str, "Groups"]:
        """The groups that each protected column makes alone."""
        return {self.columns[0]: self} if len(self.columns) == 1 else self._apart()

    def _apart(self) -> dict[str, "Groups"]:
        return {
            name: Groups(
                members.argmax(1).astype(np.int32)[self.codes],
                self.keys[[name]].iloc[members.argmax(0)].reset_index(drop=True),
                self.comparison,
                None if self.shared_sizes is None else self.shared_sizes @ members,
                None if self.table_sizes is None else self.table_sizes @ members,
            )
            for name, members in self.memberships.items()
        }

    @property
    def are_separate(self) -> bool:
        return self.comparison.separately and len(self.columns) > 1

    @property
    def compared(self) -> list["Groups"]:
        """The sets of groups that a method must even out: each column's, or the intersections."""
        return list(self.by_column.values()) if self.are_separate else [self]

    @cached_property
    def names(self) -> list[str]:
        return [" × ".join(key) for key in self.keys.itertuples(index=False, name=None)]

    @cached_property
    def subgroups(self) -> list[tuple[dict[str, str], np.ndarray]]:
        """Each column's values, then their intersections, with a mask over the groups."""
        alone = [
            ({column: value}, (values == value).to_numpy(dtype=bool))
            for column, values in (self.keys.items() if self.keys.shape[1] > 1 else ())
            for value in values.unique()
        ]
        records = self.keys.to_dict("records")
        return alone + list(zip(records, np.eye(len(self), dtype=bool), strict=True))

    @cached_property
    def clear_subgroups(self) -> np.ndarray:
        return np.ones(len(self.subgroups), dtype=bool)

    @property
    def subgroup_names(self) -> list[str]:
        if self.keys.shape[1] == 1:
            return self.names
        return [" × ".join(map("=".join, key.items())) for key, _ in self.subgroups]

    def minority(self) -> dict[str, str]:
        """The smallest subgroup that has rows."""
        sizes = self.sizes * self.are_clear
        filled = [(size, key) for key, mask in self.subgroups if (size := sizes[mask].sum())]
        # In a part of a few rows, no probable group may be clear.
        return min(filled, key=lambda pair: pair[0])[1] if filled else self.subgroups[0][0]


def protected_column(name: str, columns: list[str]) -> str:
    """Find a protected column by a loosely typed name, and return the table's spelling."""
    if name in columns:
        return name
    for column in columns:
        if match_key(column) == match_key(name):
            return column
    raise unknown("protected column", name, columns)
