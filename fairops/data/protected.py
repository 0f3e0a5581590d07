"""Protected columns: their buckets, their missing cells and their number of groups."""

import re
import shlex
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from fairops.config import parse
from fairops.data.arrays import refuse_empty
from fairops.data.definition import ColumnRule, EdgesOption, MissingGroups
from fairops.errors import InputError, listing, unknown, warn
from fairops.io.table import Table
from fairops.limits import MAX_UNBUCKETED
from fairops.metrics import Groups
from fairops.model.numbers import NOT_A_NUMBER
from fairops.values import as_categories, match_key

SMALL_GROUP = 30
_PLACEHOLDERS = {*map(match_key, NOT_A_NUMBER), "n.a.", "nil", "missing", "unknown", "--", "??"}
_PLACEHOLDERS |= {"-9", "-99", "-999", "-9999"}
_DECLARE_MISSING = (
    "say so with --missing {} (missing= in Python), and add --missing-groups drop or group."
)


def parse_edges(edges: EdgesOption) -> dict[str, list[float]]:
    """From {"age": [25, 60]}, or from texts such as "age=25,60"."""
    listed: dict[str, Any] = {}
    if isinstance(edges, Mapping):
        listed = dict(edges)
    else:
        for text in [edges] if isinstance(edges, str) else edges or ():
            name, _, numbers = text.rpartition("=")
            if not name.strip():
                raise InputError(f"--edges '{text}' should look like 'age=25,60'.")
            if name.strip() in listed:
                raise InputError(
                    f"--edges names '{name.strip()}' twice. Give all its edges at once."
                )
            listed[name.strip()] = [number.strip() for number in numbers.split(",")]
    return {
        name: list(parse(ColumnRule, {"edges": numbers}, f"Column '{name}'").edges)
        for name, numbers in listed.items()
    }


def rows_to_keep(
    cells: pd.DataFrame, policy: MissingGroups, missing: Collection[str]
) -> np.ndarray:
    """Apply the policy for rows whose group is missing in one of the columns."""
    if policy not in ("refuse", "drop", "group"):
        raise unknown("choice for missing groups", policy, ["refuse", "drop", "group"])
    keep = np.ones(len(cells), dtype=bool)
    for name, values in cells.items():
        empty = as_categories(values, missing).isna()
        if policy == "refuse":
            refuse_empty(
                values,
                empty,
                "Leave such rows out with --missing-groups drop, or make them a group with "
                "--missing-groups group.",
            )
        elif policy == "drop" and empty.any():
            warn(f"Dropped {empty.sum():,} of {len(cells):,} rows, in which '{name}' is missing.")
            keep &= ~empty
    if not keep.any():
        raise InputError(f"No row has a group in {listing(cells.columns)}.")
    return keep


def refuse_unbucketed(table: Table, name: str, missing: Collection[str]) -> None:
    """An age or an income is no list of groups."""
    if table.cells[name].nunique() <= MAX_UNBUCKETED:
        return
    numbers, unread = table.try_numbers(name, missing)
    distinct = np.unique(numbers[np.isfinite(numbers)])
    declared = isinstance(table.cells[name].dtype, pd.CategoricalDtype)
    if len(distinct) > MAX_UNBUCKETED and not unread.any() and not declared:
        edges = ",".join(
            f"{edge:g}"
            for edge in np.unique(np.nanquantile(numbers, [1 / 3, 2 / 3], method="lower"))
        )
        raise InputError(
            f"The protected column '{name}' holds {len(distinct):,} different numbers. Cut it into "
            f"groups, for example with --edges '{name}={edges}'."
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
            twin = first.setdefault(re.sub(r"[\s_-]+(?=\D)|[.,;]$", "", value.casefold()), value)
            if twin != value:
                found.append(
                    f"'{twin}' and '{value}' in '{column}' count as two groups. If they are one, "
                    "spell them alike."
                )
    sizes = zip(groups.names, np.bincount(groups.codes), strict=True)
    if small := [f"'{name}' ({rows})" for name, rows in sizes if rows < SMALL_GROUP]:
        found.append(
            f"Groups of under {SMALL_GROUP} rows are too small to judge: {listing(small, 8)}."
        )
    return found
