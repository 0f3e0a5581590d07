"""The one reader of protected columns, for training, audits and the estimator."""

import re
import shlex
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairops.data.arrays import refuse_empty
from fairops.errors import InputError, listing, warn
from fairops.io.table import Table
from fairops.limits import MAX_GROUPS, MAX_UNBUCKETED
from fairops.metrics import Groups
from fairops.model.columns import Column, group_frame
from fairops.model.numbers import NOT_A_NUMBER
from fairops.values import as_categories, match_key

SMALL_GROUP = 30
_PLACEHOLDERS = {*map(match_key, NOT_A_NUMBER), "n.a.", "nil", "missing", "unknown", "--", "??"}
_PLACEHOLDERS |= {"-9", "-99", "-999", "-9999"}
_DECLARE_MISSING = (
    "say so with --missing {} (missing= in Python), and add --missing-groups drop or group."
)


class Advice(NamedTuple):
    """The ways out of bad protected columns, in the caller's own terms."""

    missing: str
    numbers: str


_WITH_FLAGS = Advice(
    "Leave such rows out with --missing-groups drop, or make them a group with "
    "--missing-groups group.",
    "Cut it into groups, for example with --edges '{name}={edges}'.",
)


def read_groups(
    table: Table,
    columns: Sequence[Column],
    missing_groups: str,
    declared: Collection[str] = (),
    advice: Advice = _WITH_FLAGS,
) -> tuple[np.ndarray, pd.DataFrame]:
    """Which rows are kept, and their groups. Columns `declared` categories may hold any numbers."""
    cells, keep = {}, np.ones(len(table.cells), dtype=bool)
    for column in columns:
        name, values = column.name, table.cells[column.name]
        if column.edges:
            values = table.numbers.read(name, column.missing)
        elif name not in declared:
            _refuse_unbucketed(table, column, advice.numbers)
        cells[name], empty = values, as_categories(values, column.missing).isna()
        if missing_groups == "refuse":
            refuse_empty(values, empty, advice.missing)
        elif missing_groups == "drop" and empty.any():
            warn(f"Dropped {empty.sum():,} of {len(keep):,} rows, in which '{name}' is missing.")
            keep &= ~empty
    if not keep.any():
        raise InputError(f"No row has a group in {listing(cells)}.")
    groups = group_frame(pd.DataFrame(cells)[keep], columns)
    if (count := len(groups.drop_duplicates())) > MAX_GROUPS:
        raise InputError(
            f"{' × '.join(groups.columns)} makes {count:,} groups; the limit is {MAX_GROUPS}. "
            "Use fewer protected columns, merge values, or bucket numbers with --edges."
        )
    return keep, groups


def _refuse_unbucketed(table: Table, column: Column, way_out: str) -> None:
    """An age or an income is no list of groups."""
    values = table.cells[column.name]
    if isinstance(values.dtype, pd.CategoricalDtype) or values.nunique() <= MAX_UNBUCKETED:
        return
    numbers, unread = table.numbers.attempt(column.name, column.missing)
    distinct = np.unique(numbers[np.isfinite(numbers)])
    if len(distinct) > MAX_UNBUCKETED and not unread.any():
        edges = np.unique(np.nanquantile(numbers, [1 / 3, 2 / 3], method="lower"))
        raise InputError(
            f"The protected column '{column.name}' holds {len(distinct):,} different numbers. "
            + way_out.format(name=column.name, edges=",".join(f"{edge:g}" for edge in edges))
        )


def placeholder_groups(keys: pd.DataFrame, way_out: str = _DECLARE_MISSING) -> list[str]:
    """A sentence for each group whose name, such as ? or NA, may mean that it is not known."""
    return [
        f"'{value}' in '{column}' counts as a group, but looks like a missing value. If it is one, "
        + way_out.format(shlex.quote(value))
        for column, values in keys.items()
        for value in values.unique()
        if match_key(value) in _PLACEHOLDERS
    ]


def doubtful_groups(groups: Groups) -> list[str]:
    """Sentences about groups that are too small to judge, misspelled, or no group at all."""
    found = placeholder_groups(groups.keys)
    for column, values in groups.keys.items():
        first: dict[str, str] = {}
        for value in values.unique():
            other = first.setdefault(re.sub(r"[\s_-]+(?=\D)|[.,;]$", "", value.casefold()), value)
            if other != value:
                found.append(
                    f"'{other}' and '{value}' in '{column}' count as two groups. If they are one, "
                    "spell them alike."
                )
    sizes = zip(groups.names, np.bincount(groups.codes), strict=True)
    if small := [f"'{name}' ({rows})" for name, rows in sizes if rows < SMALL_GROUP]:
        found.append(
            f"Groups of under {SMALL_GROUP} rows are too small to judge: {listing(small, 8)}. They "
            "still count in the gaps, so check their spelling, or merge them with others."
        )
    return found
