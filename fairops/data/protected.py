"""Protected columns as groups, and what is doubtful about those groups."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairops.data import notices
from fairops.data.inference import missing_code_doubt, packed
from fairops.data.missing import refuse_empty
from fairops.errors import InputError, listing, unknown, warn
from fairops.io.table import Table
from fairops.limits import MAX_GROUPS, MAX_UNBUCKETED
from fairops.metrics import Comparison, Groups
from fairops.metrics.groups import protected_column
from fairops.model.columns import Column, group_frame
from fairops.model.numbers import NOT_A_NUMBER
from fairops.options import GroupReading, ReferenceOptions
from fairops.values import as_categories, match_key, places_among, widened

SMALL_GROUP = 30
_MANY = 5 * MAX_GROUPS  # More spellings than this are refused as groups anyway.
_PLACEHOLDERS = {*map(match_key, NOT_A_NUMBER), "n.a.", "nil", "missing", "unknown", "--", "??"}
_PLACEHOLDERS |= {"-9", "-99", "-999", "-9999"}


class Advice(NamedTuple):
    """The ways out of bad protected columns, in the caller's own terms."""

    missing: str
    numbers: str


WITH_FLAGS = Advice(
    "Leave such rows out with --missing-groups drop, or make them a group with "
    "--missing-groups group.",
    "Cut it into groups, for example with --edges '{name}={edges}' (an edge written >=40 "
    "puts 40 in the upper group), or give "
    "--category '{name}' if the numbers are codes.",
)


def read_groups(
    table: Table,
    columns: Sequence[Column],
    missing_groups: str,
    declared: Collection[str] = (),
    advice: Advice = WITH_FLAGS,
) -> tuple[np.ndarray, pd.DataFrame, dict[str, int]]:
    """Return which rows are kept, their groups, and each column's number of empty cells."""
    cells, unknown_rows, keep = {}, {}, np.ones(len(table.cells), dtype=bool)
    for column in columns:
        name, values = column.name, table.cells[column.name]
        if column.edges:
            values = table.numbers.read(name, column.missing)
            if doubt := missing_code_doubt(name, values.to_numpy()):
                warn(doubt)
        else:
            values = packed(values)
            if name not in declared and len(values.cat.categories) > MAX_UNBUCKETED:
                _refuse_unbucketed(table, column, advice.numbers)
        cells[name], empty = values, as_categories(values, column.missing).isna()
        unknown_rows[name] = int(empty.sum())
        if missing_groups == "refuse":
            refuse_empty(values, empty, advice.missing)
        elif missing_groups == "drop" and empty.any():
            warn(notices.dropped_ungrouped(unknown_rows[name], len(keep), name))
            keep &= ~empty
    if not keep.any():
        raise InputError(f"No row has a group in {listing(cells)}.")
    groups = group_frame(pd.DataFrame(cells)[keep], columns)
    if (count := len(groups.drop_duplicates())) > MAX_GROUPS:
        raise InputError(
            f"{' × '.join(groups.columns)} makes {count:,} groups; the limit is {MAX_GROUPS}. "
            "Use fewer protected columns, merge values, or bucket numbers with --edges."
        )
    return keep, groups, unknown_rows


def read_stated_groups(
    table: Table, options: GroupReading
) -> tuple[np.ndarray, pd.DataFrame, dict[str, int]]:
    """Call `read_groups` on a table of protected columns alone, as the options describe them."""
    edges = {table.find(name): cuts for name, cuts in options.edges.items() if cuts}
    columns = [Column(name, "category", missing=options.missing_in(name)) for name in table.cells]
    columns = [
        replace(c, kind="number", edges=edges[c.name]) if c.name in edges else c for c in columns
    ]
    cells = pd.DataFrame({n: v if n in edges else widened(v) for n, v in table.cells.items()})
    declared = [name for name in cells if match_key(name) in map(match_key, options.category)]
    for place, column in enumerate(columns):
        if not column.edges and column.name not in declared:
            renames, told = other_spellings(cells[column.name], column.missing)
            columns[place] = replace(column, rename=tuple(renames.items()))
            for sentence in told:
                warn(sentence)
    return read_groups(replace(table, cells=cells), columns, options.missing_groups, declared)


def _loose_key(name: str) -> str:
    return re.sub(r"(?<=\w)[\s_-]+(?=[^\W\d])|(?<=\w)[.,;]$", "", name.casefold())


def other_spellings(cells: pd.Series, missing: Collection[str]) -> tuple[dict[str, str], list[str]]:
    """Return renames that join groups such as M and M. under the commoner name, and notices."""
    if pd.api.types.is_numeric_dtype(cells) or len((cells := packed(cells)).cat.categories) > _MANY:
        return {}, []
    first: dict[str, str] = {}
    names = as_categories(cells, missing).value_counts().sort_values(ascending=False, kind="stable")
    usual = {name: first.setdefault(_loose_key(name), name) for name in names.index}
    renames = {name: other for name, other in usual.items() if other != name}
    column = str(cells.name)
    return renames, [notices.joined_groups(column, new, old) for old, new in renames.items()]


def read_comparison(options: ReferenceOptions, groups: Groups) -> Comparison:
    """Return how the groups are to be compared, with each reference spelled as its group is."""
    comparison = Comparison(min_group=options.min_group or Comparison.min_group)
    least, reference = comparison.least_rows(len(groups.codes)), {}
    for name, value in options.reference.items():
        column = protected_column(name, groups.columns)
        own = groups.by_column[column]
        if (place := places_among(own.names, [value])[0]) < 0:
            raise InputError(f"--reference {column}: {unknown('group', value, own.names)}")
        if not own.are_clear[place]:
            raise InputError(
                f"The probabilities of {column} tell too little of who is {own.names[place]} for "
                "that to be the reference. Choose another."
            )
        if own.sizes[place] < least:
            raise InputError(
                f"The reference '{own.names[place]}' in '{column}' has {own.sizes[place]:,} rows, "
                f"and a group needs {least:,} to be judged. Choose another, or lower --min-group."
            )
        reference[column] = own.names[place]
    separately = bool(getattr(options, "separately", False)) and len(groups.columns) > 1
    return Comparison(dict(sorted(reference.items())), comparison.min_group, separately)


def _refuse_unbucketed(table: Table, column: Column, way_out: str) -> None:
    """An age or an income is no list of groups."""
    values = table.cells[column.name]
    if isinstance(values.dtype, pd.CategoricalDtype):
        return
    numbers, unread = table.numbers.attempt(column.name, column.missing)
    distinct = np.unique(numbers[np.isfinite(numbers)])
    if len(distinct) > MAX_UNBUCKETED and not unread.any():
        edges = np.unique(np.nanquantile(numbers, [1 / 3, 2 / 3], method="lower"))
        raise InputError(
            f"The protected column '{column.name}' holds {len(distinct):,} different numbers. "
            + way_out.format(name=column.name, edges=",".join(f"{edge:g}" for edge in edges))
        )


def placeholder_groups(keys: pd.DataFrame, in_estimator: bool = False) -> list[str]:
    """Return a notice for each group whose name, such as ? or NA, may mean that it is unknown."""
    return [
        notices.placeholder_group(column, value, in_estimator)
        for column, values in keys.items()
        for value in values.unique()
        if match_key(value) in _PLACEHOLDERS
    ]


def doubtful_groups(groups: Groups) -> list[str]:
    """Return notices of groups that are too small to judge, misspelled, or no group at all."""
    found = placeholder_groups(groups.keys)
    for column, values in groups.keys.items():
        first: dict[str, str] = {}
        for value in values.unique():
            if (other := first.setdefault(_loose_key(value), value)) != value:
                found.append(notices.similar_groups(column, other, value))
    for compared in groups.compared:
        if small := _too_small(compared):
            found.append(notices.small_groups(small, bool(compared.gap_makers.all())))
    return found


def unjudged_groups(groups: Groups) -> list[str]:
    """Return notices of the groups that the impact ratio leaves out."""
    least = groups.comparison.least_rows(int(groups.sizes.sum()))
    return [
        notices.unjudged_groups(column, small, least, is_undefined=len(own) - len(small) < 2)
        for column, own in groups.by_column.items()
        if (small := _too_small(own))
    ]


def _too_small(groups: Groups) -> notices.Sizes:
    sizes = zip(groups.names, groups.sizes.tolist(), groups.judged | ~groups.are_clear, strict=True)
    return [(name, rows) for name, rows, judged in sizes if not judged]
