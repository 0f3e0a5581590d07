"""The one reader of rows, for training, audits, explanations and the estimator."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from fairops.data import notices
from fairops.data.first_run import find_roles
from fairops.data.labels import read_amounts, read_labels
from fairops.data.missing import refuse_empty
from fairops.data.probabilities import check_probable, read_probabilities
from fairops.data.protected import (
    WITH_FLAGS,
    Advice,
    read_comparison,
    read_groups,
    read_stated_groups,
)
from fairops.data.times import read_times
from fairops.errors import InputError, warn
from fairops.io.table import Table
from fairops.metrics import Groups
from fairops.metrics.probable import grouped
from fairops.metrics.target import TWO_CLASSES, Amount, Target
from fairops.model.columns import Column
from fairops.model.numbers import NOT_A_NUMBER
from fairops.options import ClassOptions, GroupReading, Options, ReferenceOptions
from fairops.values import as_categories, cell_at, codes_in, match_key, row_at, widened

SAME_INPUTS = "(inputs)"
"""In place of an id column's name, where rows share an id for being copies of one another."""
MAX_PEOPLE = 10_000_000
"""People under --count."""
MAX_COUNTED_CELLS = 100_000_000
"""People times columns under --count."""
_ROW_ROLES = ("weight", "count", "id", "time")
_TOTAL = r"\s*((grand |sub-?)?totals?|sum|all):?\s*"
_FEW_ROWS = 100


@dataclass(frozen=True)
class Roles:
    """Which columns of a table have which role, spelled as the table spells them."""

    groups: tuple[str, ...] = ()
    label: str | None = None
    weight: str | None = None
    count: str | None = None
    id: str | None = None
    time: str | None = None
    probable: Mapping[str, tuple[str, ...]] = field(default_factory=dict, kw_only=True)
    """For each protected trait that is known only as probabilities, their columns."""

    @classmethod
    def find(
        cls, table: Table, options: Options, group: str | Sequence[str], label: str | None = None
    ) -> Self:
        """Look up the columns that a user has named, whatever their spacing and letter case."""
        given = getattr(options, "probabilities", {})
        label, groups = find_roles(table, label, group, bool(given))
        probable = {name: tuple(map(table.find, columns)) for name, columns in given.items()}
        named = {role: name for role in _ROW_ROLES if (name := getattr(options, role, None))}
        found: dict[str, Any] = {role: table.find(name) for role, name in named.items()}
        return cls(tuple(groups), label, **found, probable=probable).checked()

    def checked(self) -> Self:
        for name, columns in self.probable.items():
            if len(set(columns)) < max(len(columns), 2):
                raise InputError(f"--probabilities {name}: list two or more columns, each once.")
            if match_key(name) in map(match_key, self.groups):
                raise InputError(f"'{name}' is both a --group and in --probabilities. Rename one.")
        return self

    @property
    def of_chances(self) -> set[str]:
        return {name for own in self.probable.values() for name in own}

    @property
    def of_groups(self) -> set[str]:
        """The protected columns, and those of probabilities."""
        return {*self.groups, *self.of_chances}

    @property
    def of_rows(self) -> dict[str, str]:
        """Those of the weight, count, id and time columns that there are, by their role."""
        return {role: name for role in _ROW_ROLES if (name := getattr(self, role))}


@dataclass(frozen=True, eq=False)
class Rows:
    """A checked table with its roles, in which each row is one person.

    It is read in steps, as in `Rows.of(table, roles).grouped_as(options).labelled(...)`. Each
    step checks the columns of a role, and may drop rows from all the fields alike.
    """

    table: Table
    """Every column, with the cells as they were given."""
    roles: Roles
    missing: Collection[str]
    """The values of --missing."""
    places: np.ndarray
    """Each row's position in the table that was given."""
    weights: np.ndarray | None = None
    protected: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Each row's group in each protected column, as categories, indexed 0 … n − 1."""
    probabilities: dict[str, pd.DataFrame] = field(default_factory=dict)
    """For each trait that is known only as probabilities, a column for each of its groups."""
    unknown: dict[str, int] = field(default_factory=dict)
    """The number of empty cells that each protected column had."""
    labels: np.ndarray | None = None
    """1 for the positive class and 0 for the other, or the amounts."""
    target: Target = TWO_CLASSES
    members: tuple[tuple[str, ...], ...] = ()
    """The label's values in the negative class, and those in the positive one."""
    notices: tuple[str, ...] = ()
    """What a result on these rows should be stored with. The caller warns of them."""

    @classmethod
    def of(
        cls,
        table: Table,
        roles: Roles,
        missing: Collection[str] = (),
        keep_weightless: bool = False,
    ) -> Self:
        """Repeat each row by its count and read its weight. A row of weight 0 is dropped."""
        places = np.arange(len(table.cells))
        if roles.count:
            places = np.repeat(places, _read_counts(table, roles.count, missing))
            table = replace(table, cells=table.cells.iloc[places])
        if not roles.weight:
            return cls(table, roles, missing, places)
        weights = _read_weights(table, roles.weight, missing)
        doubts = [] if roles.count else _count_doubts(table.cells, weights, roles.weight)
        rows = cls(table, roles, missing, places, weights, notices=tuple(doubts))
        if keep_weightless or (keep := weights > 0).all():
            return rows
        warn(notices.dropped_weightless(int((~keep).sum()), len(keep), roles.weight))
        return rows.take(keep)

    def __len__(self) -> int:
        return len(self.places)

    def take(self, keep: np.ndarray) -> Self:
        """Return the rows for which the mask is true."""
        if keep.all():
            return self
        arrays = {name: vars(self)[name] for name in ("places", "weights", "labels")}
        kept = {name: values[keep] for name, values in arrays.items() if values is not None}
        if not self.protected.empty:
            kept["protected"] = self.protected[keep].reset_index(drop=True)
        chances = {n: own[keep].reset_index(drop=True) for n, own in self.probabilities.items()}
        return replace(self, table=self.table.take(keep), probabilities=chances, **kept)

    def grouped(
        self,
        columns: Sequence[Column],
        missing_groups: str,
        declared: Collection[str] = (),
        advice: Advice = WITH_FLAGS,
    ) -> Self:
        """Read the groups as these columns say. Those `declared` categories may hold any number."""
        rows = self.with_probabilities(missing_groups)
        if not columns:
            return rows
        keep, frame, unknown = read_groups(rows.table, columns, missing_groups, declared, advice)
        return replace(rows.take(keep), protected=frame, unknown=unknown)

    def grouped_as(self, options: GroupReading) -> Self:
        """Read the groups of a table that no dataset describes, as the options say."""
        rows = self.with_probabilities(options.missing_groups)
        if not self.roles.groups:
            return rows
        own = replace(rows.table, cells=rows.table.cells[list(self.roles.groups)])
        keep, frame, unknown = read_stated_groups(own, options)
        return replace(rows.take(keep), protected=frame, unknown=unknown)

    def with_probabilities(self, missing_groups: str) -> Self:
        """Read the groups that are known only as probabilities."""
        rows = self
        for name, columns in self.roles.probable.items():
            own = read_probabilities(
                rows.table, name, columns, self.missing, missing_groups == "drop"
            )
            rows = replace(rows, probabilities=rows.probabilities | {name: own})
            rows = rows.take(own.iloc[:, 0].notna().to_numpy())
        return rows

    def labelled(
        self, column: Column, options: ClassOptions, allow_one_class: bool = False
    ) -> Self:
        """Read the column as two classes or as amounts, once the groups are read."""
        if getattr(options, "regression", None):
            read = read_amounts(self.table, column, options, self.protected)
            target: Target = Amount(column.name)
        else:
            read = read_labels(self.table, column, options, self.protected, allow_one_class)
            target = Target(column.name, read.classes)
        return replace(
            self.take(read.keep),
            labels=target.cast(read.values),
            target=target,
            members=read.members,
            notices=(*self.notices, *read.notices),
        )

    def groups(self, options: ReferenceOptions) -> Groups:
        """Return the intersections of the protected columns, to be compared as the options say."""
        groups = grouped(self.protected, self.probabilities, self.weights)
        check_probable(groups)
        return replace(groups, comparison=read_comparison(options, groups))

    @cached_property
    def ids(self) -> np.ndarray | None:
        """Codes from 0, in the order of first appearance. The rows of one person share theirs."""
        return _read_ids(self.table.cells[self.roles.id], self.missing) if self.roles.id else None

    @cached_property
    def times(self) -> np.ndarray | None:
        """Ranks from 0. The rows of one date or period share theirs."""
        return read_times(self.table, self.roles.time, self.missing) if self.roles.time else None

    @property
    def facts(self) -> dict[str, Any]:
        """The weights, ids and times that there are, as fields of a `Dataset` or a `Problem`."""
        given = {"weights": self.weights, "ids": self.ids, "times": self.times}
        return {name: values for name, values in given.items() if values is not None}


def _read_counts(table: Table, name: str, missing: Collection[str]) -> np.ndarray:
    cells = table.cells[name]
    counts = table.numbers.read(name, codes_in(name, missing)).to_numpy(dtype=float)
    refuse_empty(cells, np.isnan(counts), "Give every row a count, which may be 0.")
    if (odd := (counts < 0) | (counts % 1 != 0)).any():
        raise InputError(
            f"A count is a whole number of people, 0 or more, but in '{name}' "
            f"{cell_at(cells, int(odd.argmax()))}. If these are weights, give --weight instead."
        )
    if not counts.any():
        raise InputError(f"Every count in '{name}' is zero, so there is no one to compare.")
    most = min(MAX_PEOPLE, max(MAX_COUNTED_CELLS // table.cells.shape[1], len(counts)))
    if counts.max() > most or counts.sum() > most:
        raise InputError(
            f"The counts in '{name}' add up to more than {most:,} people, which is the limit for "
            "this table. If these are weights, give --weight instead; if not, use a sample."
        )
    _refuse_totals(table, counts)
    return counts.astype(np.int64)


def _refuse_totals(table: Table, counts: np.ndarray) -> None:
    """A table of counts often has rows of totals, which would count everyone again."""
    is_total = np.zeros(len(counts), dtype=bool)
    for _, cells in table.cells.select_dtypes(exclude="number").items():
        codes, texts = pd.factorize(cells)
        is_total |= np.append(texts.astype("str").str.fullmatch(_TOTAL, case=False), False)[codes]
    totals, others = counts[is_total].sum(), counts[~is_total].sum()
    if totals and others and totals % others == 0:
        raise InputError(
            f"The rows of totals, such as {row_at(table.cells, int(is_total.argmax()))}, count "
            "the people of the other rows again. Remove them."
        )


def _count_doubts(cells: pd.DataFrame, weights: np.ndarray, name: str) -> list[str]:
    """Return a notice if the weights look like counts: whole, in a table of few kinds of row."""
    if (weights % 1).any() or weights.sum() < 2 * len(weights):
        return []
    if len(weights) > _FEW_ROWS:
        # A larger table of counts has a row for most combinations of its values, and only one.
        others, kinds = cells.drop(columns=name, errors="ignore"), 1
        for _, values in others.items():
            if (kinds := kinds * values.nunique(dropna=False)) > 4 * len(weights):
                return []
        if others.duplicated().any():
            return []
    return [notices.weights_like_counts(name, len(weights), float(weights.sum()))]


def _read_weights(table: Table, name: str, missing: Collection[str]) -> np.ndarray:
    cells = table.cells[name]
    weights = widened(table.numbers.read(name, codes_in(name, missing))).to_numpy(dtype=float)
    refuse_empty(cells, np.isnan(weights), "Give every row a weight, or remove those rows.")
    if (weights < 0).any():
        raise InputError(
            f"Weights cannot be negative, but in '{name}' {cell_at(cells, int(weights.argmin()))}."
        )
    if not weights.any():
        raise InputError(f"Every weight in '{name}' is zero, so no row counts.")
    return weights


def _read_ids(cells: pd.Series, missing: Collection[str]) -> np.ndarray:
    ids = as_categories(cells, (*codes_in(cells.name, missing), *NOT_A_NUMBER))
    refuse_empty(cells, ids.isna(), "Give every row an id, or remove those rows.")
    codes = pd.factorize(ids.codes)[0]
    if not codes.any():
        raise InputError(f"Every row has the same id in '{cells.name}'. Choose another column.")
    return codes
