"""Advice for a first run on a file: which columns to name, and whether the header is the header."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd

from fairops.data import notices
from fairops.data.classes import say_yes_or_no
from fairops.errors import InputError, listing, warn
from fairops.io.table import Table
from fairops.limits import MAX_UNBUCKETED
from fairops.model.columns import looks_protected
from fairops.model.numbers import read_columns
from fairops.values import as_categories, match_key

_SAMPLE, _WIDEST = 1000, 300
_OUTCOME = re.compile(r"label|target|class|outcome|default|recid|^y$")


def _values(table: Table) -> dict[str, list[str]]:
    sample = table.cells.iloc[:: max(len(table.cells) // _SAMPLE, 1)]
    return {
        name: list(as_categories(cells).categories)
        for name, cells in sample.items()
        if name not in table.copies
    }


def _likely_labels(table: Table) -> str:
    values = _values(table)
    last = list(values)[-1]

    def evidence(name: str) -> int:
        named = bool(_OUTCOME.search(match_key(name))) - 2 * looks_protected(name)
        return 2 * named + 2 * (name == last) + say_yes_or_no(values[name])

    likely = [n for n in values if len(values[n]) == 2 or (len(values[n]) > 2 and evidence(n) > 1)]
    likely = sorted((name for name in likely if evidence(name) >= 0), key=evidence, reverse=True)
    return _suggestion("--label", likely, values)


def _likely_groups(table: Table, label: str | None) -> str:
    values = {n: v for n, v in _values(table).items() if match_key(n) != match_key(label)}
    named = [name for name in values if looks_protected(name)]
    few = [name for name in values if 2 <= len(values[name]) <= MAX_UNBUCKETED]
    return _suggestion("--group", sorted(named or few, key=lambda n: len(values[n])), values)


def _suggestion(flag: str, names: list[str], values: dict[str, list[str]]) -> str:
    shown = [f"'{name}' ({listing(values[name], 3)})" for name in names[:6]]
    return f" Likely for {flag}: {', '.join(shown)}." if shown else ""


def needs_roles(table: Table, label: str | None, groups: Sequence[str]) -> InputError:
    return InputError(
        "--data needs --label, the column to predict, and at least one --group."
        + ("" if label else _likely_labels(table))
        + ("" if groups else _likely_groups(table, label))
        + f" The columns are: {listing(table.cells.columns)}."
    )


def find_roles(
    table: Table, label: str | None, groups: str | Sequence[str], has_others: bool = False
) -> tuple[str | None, list[str]]:
    """Return the label's column and the protected ones, or list the likely ones in an error."""
    known = set(map(match_key, table.cells.columns))
    groups = [groups] if isinstance(groups, str) else groups
    try:
        found = None if label is None else table.find(label)
        if not (groups or has_others):
            raise InputError("Name a protected column: give at least one --group.")
        return found, list(dict.fromkeys(map(table.find, groups)))
    except InputError as error:
        has_label = label is None or match_key(label) in known
        has_groups = (groups or has_others) and known.issuperset(map(match_key, groups))
        raise InputError(
            str(error)
            + ("" if has_label else _likely_labels(table))
            + ("" if has_groups else _likely_groups(table, label))
        ) from None


@contextmanager
def advising(table: Table) -> Iterator[Table]:
    """Add the likely cause to an error that a wrong header may be behind, or else warn of it."""
    try:
        yield table
    except InputError as error:
        if doubt := _no_header(table) or _second_header(table):
            raise InputError(f"{error} {doubt}") from None
        raise
    if doubt := _no_header(table):
        warn(doubt)


def _are_numbers(cells: pd.DataFrame) -> np.ndarray:
    """Return for each cell 1 if it is a number, 0 if it is other text, and NaN if it is empty."""
    kinds = []
    for column in read_columns([values for _, values in cells.items()], ()):
        readable = ~np.isnan(column.read["."]) | ~np.isnan(column.read[","])
        kinds.append(np.append(np.where(column.empty, np.nan, readable), np.nan)[column.codes])
    return np.array(kinds).T


def _no_header(table: Table) -> str | None:
    head = table.cells.iloc[:_SAMPLE, :_WIDEST]
    if not table.header_row:
        return None
    names = [table.copies.get(name, name) for name in head.columns]
    numbers = pd.to_numeric(pd.Series(names), errors="coerce").dropna()
    if len(numbers) > 2 and numbers.is_unique and numbers.is_monotonic_increasing:
        return None  # such as years, or pandas's 0, 1, 2
    recurring = [
        place in numbers.index or name in map(str.strip, map(str, cells.unique()))
        for place, (name, (_, cells)) in enumerate(zip(names, head.items(), strict=True))
    ]
    if np.mean(recurring) < 0.75 or names[:1] == [table.unnamed]:
        return None
    return notices.no_header(names)


def _second_header(table: Table) -> str | None:
    """Return advice if the first row is text, above columns that are otherwise numbers."""
    head = table.cells.iloc[:50, :_WIDEST]
    if len(head) < 3 or table.header_row is None:
        return None
    kinds = _are_numbers(head)
    first, numeric = kinds[0], (kinds[1:] == 1).any(0) & ~(kinds[1:] == 0).any(0)
    if (first == 1).any() or (first[numeric] == 0).sum() < min(max(numeric.sum(), 1), 2):
        return None
    row = head.index[0]
    return (
        f"Row {row} ({listing(head.iloc[0], 4)}) looks like column names. If it is, give "
        f"--header {row} (`header_row` in a dataset YAML)."
    )
