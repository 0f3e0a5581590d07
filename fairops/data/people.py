"""One person's rows in a table with no --id, which must not fall on both sides of a split."""

import re
import shlex
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from fairops.data import notices
from fairops.data.copies import Copies, find_copies
from fairops.data.dataset import Dataset
from fairops.data.rows import SAME_INPUTS
from fairops.data.tally import ENOUGH_ROWS, Tally
from fairops.errors import InputError
from fairops.model.columns import Column
from fairops.values import as_categories, factorized

ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|key)$|^(row[\W_]?)?index$)|[a-z](Id|ID)$")
_NUMBERING = re.compile(r"(?i:(^|[\W_])(no|nr)\.?$|^row([\W_]?num(ber)?)?$|^unnamed)|[a-z]N[or]$")
# Of the disagreement between random rows' labels, what is left among the rows of one value.
# Real inputs keep more: the census's occupations 0.71, COMPAS's charges 0.95.
_NEARLY_FIXED = 0.5
_LEAST_SHARE = 0.2
_STANDARD_ERRORS = 5
_UNEVEN = 10
_SORTED_AUC = 0.75


def keeping_people_together(
    dataset: Dataset, tallies: dict[str, Tally], dropped: pd.DataFrame, declared: Collection[str]
) -> tuple[Dataset, list[str]]:
    """Return the dataset with the ids that its rows show, and notices of that.

    An input that identifies people is refused, unless the user has `declared` its kind.
    """
    labels, told = dataset.sides, list[str]()
    suspects = [c.name for c in dataset.inputs if not c.edges and c not in dataset.protected]
    for name in suspects:
        if name not in declared:
            _refuse_row_order(name, tallies[name])
    suspects = [name for name in suspects if _stands_for_people(name, tallies[name])]
    suspects = [name for name in suspects if not _are_kinds(name, tallies[name], dataset)]
    if dataset.ids is not None:  # The user has said who is who; only another such column counts.
        suspects = [name for name in suspects if _may_name(name, tallies[name])]
    # What is said to be a real input also explains those that follow from it.
    for real in [name for name in suspects if name in declared]:
        codes = factorized(dataset.table[real])[0]
        suspects = [name for name in suspects if not _follows(dataset.table[name], codes)]

    if dataset.ids is None and (found := _dropped_id(dataset, dropped)):
        name, ids = found
        dataset = _with_ids(dataset, ids, name)
        told.append(notices.inferred_id(name))
    if dataset.ids is None and (copies := _copies(dataset, tallies)):
        if "count" not in dataset.roles:
            _refuse_people([name for name in suspects if _may_name(name, tallies[name])], tallies)
            told.append(notices.copied_rows(copies.repeats, len(labels), not copies.may_be_people))
        if not copies.may_be_people:
            dataset = _with_ids(dataset, copies.codes, SAME_INPUTS)
    if dataset.ids is not None and suspects:
        first = np.unique(dataset.ids, return_index=True)[1]
        tallies = {n: Tally.of(dataset.table[n].iloc[first], labels[first]) for n in suspects}
        suspects = [name for name in suspects if _stands_for_people(name, tallies[name])]
    _refuse_people(suspects, tallies)
    return dataset, told


def _with_ids(dataset: Dataset, ids: np.ndarray, name: str) -> Dataset:
    return replace(dataset, ids=ids, ids_are_inferred=True, roles=dataset.roles | {"id": name})


def _is_named(name: str) -> bool:
    return bool(ID_NAME.search(name) or _NUMBERING.search(name))


def _may_name(name: str, tally: Tally) -> bool:
    """Whether the column could be an identifier. In copied rows, every amount repeats as well."""
    return _is_named(name) or tally.counts_up or tally.values.dtype != float


def _stands_for_people(name: str, tally: Tally) -> bool:
    """Whether many values each have a few rows, which nearly always share their label."""
    rows, positives = tally.rows[:-1], tally.positives[:-1]
    if len(rows) < ENOUGH_ROWS:
        return False
    most = np.inf if _is_named(name) else 2 * len(rows)
    repeated = (rows > 1) & (rows <= most)
    rows, positives = rows[repeated], positives[repeated]
    total = rows.sum()
    if min(len(rows), positives.sum(), total - positives.sum()) < ENOUGH_ROWS:
        return False
    if total < _LEAST_SHARE * tally.rows.sum():
        return False
    rate, rates = positives.sum() / total, positives / rows
    between = 2 * rate * (1 - rate)
    within = (2 * positives * (rows - positives) / (rows - 1)).sum() / total
    if tally.values.dtype == float and not _is_named(name):
        # An amount that decides the label does so for the next amount too.
        beside = np.mean(rates[1:] + rates[:-1] - 2 * rates[1:] * rates[:-1])
        if beside < between / 2:
            return False
        between = min(between, beside)
    error = np.sqrt(2 * (rows / (rows - 1)).sum()) / total
    return bool(within / between <= min(_NEARLY_FIXED, 1 - _STANDARD_ERRORS * error))


def _are_kinds(name: str, tally: Tally, dataset: Dataset) -> bool:
    """Whether a few values are very common and span the groups, as charges or jobs do."""
    rows = np.sort(tally.rows[:-1])[:-1]  # The commonest may mean that the person is unknown.
    if _is_named(name) or np.average(rows, weights=rows) < _UNEVEN * rows.mean():
        return False
    return not _follows(dataset.intersections.codes, factorized(dataset.table[name])[0])


def _refuse_people(names: Iterable[str], tallies: dict[str, Tally]) -> None:
    def likeness(name: str) -> tuple[bool, bool, int]:
        return _is_named(name), _may_name(name, tallies[name]), len(tallies[name].values)

    if (name := max(names, key=likeness, default=None)) is None:
        return
    tally, word = tallies[name], shlex.quote(name)
    way_out = f"If it says who a row is about, give --id {word}; if another column does, name that."
    if tally.holds_dates:
        way_out = f"Give --time {word}, or --id {word} to keep each date's rows together."
    as_amount = " (for an amount, `kind: number` in a dataset YAML)" * (tally.values.dtype == float)
    raise InputError(
        f"Column '{name}' has {np.count_nonzero(tally.rows[:-1]):,} values, and the rows that "
        "share one mostly share their label, as one person's rows do. A model would be tested on "
        f"people whom it has learned, and score too high. {way_out} If it is a real input, say so "
        f"with --category {word}{as_amount}."
    )


def _refuse_row_order(name: str, tally: Tally) -> None:
    """In a file that was sorted by its label before it was numbered, the number tells the label."""
    if not _is_named(name) or tally.values.dtype != float or tally.share_distinct < 0.9:
        return
    rarer = min(tally.positives.sum(), (tally.rows - tally.positives).sum())
    if rarer >= ENOUGH_ROWS and (area := tally.separation(True)) >= _SORTED_AUC:
        raise InputError(
            f"Column '{name}' seems to number the rows, and their order tells the label (an AUC of "
            f"{area:.2f}), so a model would score too high. Leave it out with --drop "
            f"{shlex.quote(name)}. If it is a real input, give it `kind: number` in a dataset YAML."
        )


def _follows(cells: pd.Series | np.ndarray, codes: np.ndarray) -> bool:
    """Whether the rows that share a code all share their cell."""
    own, known = pd.factorize(cells)[0], codes >= 0
    last = np.zeros(codes.max() + 1, own.dtype)
    last[codes[known]] = own[known]
    return bool((last[codes[known]] == own[known]).all())


def _dropped_id(dataset: Dataset, dropped: pd.DataFrame) -> tuple[str, np.ndarray] | None:
    """Dropping a person's number hides nothing from a model if other inputs are that person's."""
    labels = dataset.sides
    for name in sorted(map(str, dropped), key=_is_named, reverse=True):
        cells = dropped[name]
        read = cells.astype(float) if pd.api.types.is_numeric_dtype(cells) else cells
        if not _stands_for_people(name, Tally.of(read, labels)):
            continue
        codes = as_categories(cells).codes.astype(np.int64)
        if any(_follows(own, codes) and own.nunique() > 1 for _, own in dataset.features.items()):
            return name, pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]
    return None


def _copies(dataset: Dataset, tallies: dict[str, Tally]) -> Copies | None:
    table = dataset.table
    names = [
        c.name for c in dataset.inputs if not _may_number_rows(c, table[c.name], tallies[c.name])
    ]
    described = table[list(dict.fromkeys([*names, *dataset.groups]))]
    return find_copies(described, dataset.sides)


def _may_number_rows(column: Column, cells: pd.Series, tally: Tally) -> bool:
    """Whether copies of a row would differ in this column."""
    values, named = tally.values, _is_named(column.name)
    if len(values) < ENOUGH_ROWS:
        return False
    if column.kind == "category":
        return named or tally.share_distinct >= 0.3
    if tally.share_distinct < 0.9:
        return named
    counts_up = np.ptp(values) < 1.5 * len(values) or cells.dropna().is_monotonic_increasing
    return bool((values % 1 == 0).all() and (counts_up or named))
