"""From a table and its definition to a dataset."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fairops.config import parse
from fairops.data.arrays import favorable_class
from fairops.data.checks import data_warnings
from fairops.data.dataset import Dataset
from fairops.data.definition import ColumnRule, Definition
from fairops.data.first_run import find_roles
from fairops.data.inference import numbers_or_texts, packed
from fairops.data.labels import read_labels
from fairops.data.missing import check_missing
from fairops.data.people import keeping_people_together
from fairops.data.protected import other_spellings, read_comparison, read_groups
from fairops.data.rows import (
    SAME_INPUTS,
    count_doubts,
    one_row_each,
    read_counts,
    read_ids,
    read_times,
    read_weights,
    rows_with_weight,
)
from fairops.data.splits import shuffle_split
from fairops.data.tally import Tally
from fairops.errors import InputError, listing, warn
from fairops.io.table import ROW_NAMES, Table
from fairops.limits import MAX_CATEGORIES
from fairops.model.columns import Column
from fairops.model.numbers import NOT_A_NUMBER
from fairops.model.policy import Direction
from fairops.options import GroupOptions, Values, listed
from fairops.values import as_categories, match_key, places_among, tidy


def prepare(
    name: str,
    table: Table,
    definition: Definition,
    in_test: np.ndarray,
    bundled: bool,
    given: Collection[str] = (),
) -> Dataset:
    """`in_test` marks the rows from the definition's test files. A bundled one gets no warnings.

    `given` names the options that changed a YAML's definition.
    """
    label, groups, inputs, roles = _roles(table, definition)
    found = check_missing(table, definition.missing) if definition.is_checked else []
    rules = {table.find(column): rule for column, rule in definition.rules.items()}
    changes: list[tuple[str, Any]] = [(c, {"edges": cuts}) for c, cuts in definition.edges.items()]
    for named, change in changes + [(c, {"kind": "category"}) for c in definition.category]:
        column = table.find(named)
        written = rules.get(column, ColumnRule()).model_dump()
        rules[column] = parse(ColumnRule, written | change, f"Column '{column}'")
    for column, stated in rules.items():
        _check_renames(table.cells[column], stated)
    stated_kinds = [column for column, stated in rules.items() if stated.stated_kind]
    for column in groups if definition.is_checked and not bundled else ():
        if column not in stated_kinds:
            renames, told = other_spellings(table.cells[column], definition.missing_in(column))
            rules[column], found = ColumnRule(rename=renames), found + told

    def rule(column: str) -> ColumnRule:
        return rules.get(column, ColumnRule())

    keep = _wanted_rows(name, table, definition, report=not bundled)
    table, in_test = table.take(keep), in_test[keep]
    if "count" in roles:
        counts = read_counts(table, roles["count"], definition.missing)
        table, in_test = one_row_each(table, counts), np.repeat(in_test, counts)
    if "weight" in roles:
        weights = read_weights(table, roles["weight"], definition.missing)
        found += [] if "count" in roles else count_doubts(table.cells, weights, roles["weight"])
        keep = rows_with_weight(weights, roles["weight"])
        table, in_test = table.take(keep), in_test[keep]
    protected = [(_number if rule(g).edges else _category)(g, rule(g), definition) for g in groups]
    declared = [column for column in groups if rule(column).stated_kind == "category"]
    keep, members, _ = read_groups(table, protected, definition.missing_groups, declared)
    table, in_test = table.take(keep), in_test[keep]
    outcome = (_number if rule(label).edges else _category)(label, rule(label), definition)
    labels = read_labels(table, outcome, definition, members)
    table, in_test = table.take(labels.keep), in_test[labels.keep]

    used = [column for column in table.cells.columns if column in inputs or column in groups]
    read = {c: _read(table, c, rule(c), definition, protected=c in groups) for c in used}
    numbers = [c for c, (column, _) in read.items() if column.kind == "number"]
    if table.numbers.has_decimal_commas(numbers):
        read |= {c: (replace(read[c][0], decimal_comma=True), read[c][1]) for c in numbers}
    rows = _row_facts(table, roles, definition.missing)
    dataset = Dataset(
        name=name,
        table=pd.DataFrame({c: cells.array for c, (_, cells) in read.items()}, copy=False).copy(),
        labels=pd.Series(labels.values, name=label, dtype="int64"),
        classes=labels.classes,
        inputs=tuple(read[column][0] for column in inputs),
        protected=tuple(read[column][0] for column in groups),
        min_category_rows=definition.min_category_rows,
        description=definition.description,
        label_position=[c for c in table.cells.columns if c in read or c == label].index(label),
        roles=roles,
        suite=definition.suite,
        members=labels.members,
        **rows,
    )
    if len(dataset.intersections) < 2:
        raise InputError(
            f"Every row is in one group of {listing(groups)}, so there is nothing to compare. "
            "Choose another protected column, or other edges."
        )
    favorable = _favorable(dataset, definition, given)
    dataset = compared_as(dataset, definition.model_copy(update={"favorable": favorable}))
    if not bundled:
        values = dataset.labels.to_numpy()
        tallies = {c.name: Tally.of(dataset.table[c.name], values) for c in dataset.inputs}
        found += labels.warnings
        if definition.is_checked:
            dropped = table.cells[sorted({table.find_all(name)[0] for name in definition.drop})]
            dataset, told = keeping_people_together(dataset, tallies, dropped, stated_kinds)
            found += told
        found += data_warnings(dataset, tallies, table.cells.index)
    for warning in found:
        warn(warning)
    test_rows = _test_rows(definition, in_test, dataset.ids)
    return replace(dataset, test_rows=test_rows, warnings=tuple(found))


def _favorable(dataset: Dataset, definition: Definition, given: Collection[str]) -> Values:
    """What a YAML says is good or bad holds while the options leave those values one class."""
    if "favorable" in given:
        return definition.favorable
    classes, label = dataset.classes, dataset.labels.name
    favorable, adverse = definition.favorable, definition.adverse
    recut = match_key(label) in map(match_key, definition.edges) and "edges" in given
    is_chosen = definition.negative is not None or any(len(own) > 1 for own in dataset.members)
    if recut or (is_chosen and ("positive" in given or "negative" in given)):
        said = listed(favorable or adverse)
        whole = [*dataset.members, *((name,) for name in classes)]
        if not any(sorted(places_among(own, said)) == list(range(len(own))) for own in whole):
            return None
    if adverse is None or not definition.is_checked:
        return favorable
    try:
        good = 1 - favorable_class(adverse, classes, label, dataset.members)
    except InputError:
        shown = listing(f"'{name}'" for name in classes)
        raise InputError(f"adverse: '{adverse}' is not a value of '{label}': {shown}.") from None
    if (
        favorable is not None
        and favorable_class(favorable, classes, label, dataset.members) != good
    ):
        raise InputError("`favorable` and `adverse` name the same class. Keep only `favorable`.")
    return classes[good]


def compared_as(dataset: Dataset, options: GroupOptions) -> Dataset:
    label = dataset.labels.name
    favorable = favorable_class(options.favorable, dataset.classes, label, dataset.members)
    comparison = read_comparison(options, dataset.intersections)
    direction: Direction = "unknown" if options.favorable is None else "stated"
    if (favorable, direction, comparison) == (
        dataset.favorable,
        dataset.direction,
        dataset.comparison,
    ):
        return dataset
    return replace(dataset, favorable=favorable, direction=direction, comparison=comparison)


def _row_facts(table: Table, roles: dict[str, str], missing: tuple[str, ...]) -> dict[str, Any]:
    """As fields of a `Dataset`."""
    facts: dict[str, Any] = {}
    if "weight" in roles:
        facts["weights"] = read_weights(table, roles["weight"], missing)
    if "id" in roles:
        facts["ids"] = read_ids(table.cells[roles["id"]], missing)
    if "time" in roles:
        times = facts["times"] = read_times(table, roles["time"], missing)
        ends = table.cells[roles["time"]].iloc[[times.argmin(), times.argmax()]]
        facts["period"] = tuple(map(tidy, ends))
    return facts


def _roles(
    table: Table, definition: Definition
) -> tuple[str, list[str], list[str], dict[str, str]]:
    """The label, the protected columns, the inputs, and any weight, count, id and time columns."""
    label, groups = find_roles(table, definition.label, definition.group)
    assert label is not None
    dropped = {column for name in definition.drop for column in table.find_all(name)}
    if label in groups or label in dropped:
        other = "a protected column" if label in groups else "dropped"
        raise InputError(f"Column '{label}' cannot be both the label and {other}.")
    taken, roles = {label: "the label"} | dict.fromkeys(groups, "a protected column"), {}
    for role in ("weight", "count", "id", "time"):
        if (given := getattr(definition, role)) and given != SAME_INPUTS:
            column = roles[role] = table.find(given)
            if taken.setdefault(column, f"--{role}") != f"--{role}":
                raise InputError(f"Column '{column}' cannot be both {taken[column]} and --{role}.")
    left_out = {label, *dropped, *roles.values(), *(() if definition.protected_inputs else groups)}
    for copy, first in table.copies.items():
        if not table.differences(copy).any():
            left_out |= {copy, first} if copy in taken else {copy}
    if table.unnamed not in left_out and _has_row_names(table, definition):
        left_out.add(table.unnamed)
    inputs = [column for column in table.cells.columns if column not in left_out]
    if not set(inputs) - set(groups):
        raise InputError(
            "No column is left to learn from, besides the label and the protected columns. "
            "Add columns, or drop fewer."
        )
    return label, groups, inputs, roles


def _has_row_names(table: Table, definition: Definition) -> bool:
    """As R and pandas write them: first, with no header, and different in each row of a file."""
    name, described = table.unnamed, [*definition.rules, *definition.edges, *definition.category]
    if name is None or match_key(name) in map(match_key, described):
        return False
    cells = table.cells[name]
    files = cells.groupby(level=0) if cells.index.nlevels > 1 else [(None, cells)]
    if not all(part.is_unique for _, part in files) or (pd.to_numeric(cells, "coerce") % 1).any():
        return False
    if name != ROW_NAMES:  # or the reader has said so
        warn(
            "The first column has no name and differs in every row, so it is taken for row names "
            "and is no input. If it is one, name it."
        )
    return True


def _check_renames(values: pd.Series, rule: ColumnRule) -> None:
    """A misspelled value would quietly fall to `rest`."""
    present = set(map(match_key, values.unique())) if rule.rename else set()
    if absent := [f"'{old}'" for old in rule.rename if match_key(old) not in present]:
        warn(
            f"`rename` lists {listing(absent)}, which '{values.name}' does not hold. Check the "
            "spelling."
        )


def _wanted_rows(name: str, table: Table, definition: Definition, report: bool) -> np.ndarray:
    keep, complete = np.ones(len(table.cells), dtype=bool), len(table.cells)
    for option, unwanted, reason in definition.unwanted_rows(table):
        if unwanted[keep].all():
            raise InputError(f"No row is left without those that {reason}. Change `{option}`.")
        if report and unwanted[keep].any():
            warn(f"Dropped {unwanted[keep].sum():,} of {keep.sum():,} rows that {reason}.")
        keep &= ~unwanted
        complete -= unwanted.sum() if option == "drop_rows_without" else 0
    if definition.rows not in (None, complete):
        raise InputError(
            f"{name} should have {definition.rows:,} complete rows, but has {complete:,}. "
            "Check its files, or correct `rows`."
        )
    return keep


def _number(name: str, rule: ColumnRule, definition: Definition) -> Column:
    column = Column(name, "number", rule.scale or definition.scale, rule.edges, rule.floor)
    return replace(column, missing=(*definition.missing_in(name), *NOT_A_NUMBER))


def _category(name: str, rule: ColumnRule, definition: Definition) -> Column:
    renames, missing = tuple(rule.rename.items()), definition.missing_in(name)
    return Column(name, "category", rename=renames, rest=rule.rest, missing=missing)


def _read(
    table: Table, name: str, rule: ColumnRule, definition: Definition, protected: bool
) -> tuple[Column, pd.Series]:
    """How a column is to be read, and its cells as numbers or as categories."""
    kind = "category" if protected and not rule.edges else rule.stated_kind
    missing = definition.missing_in(name)
    if kind == "number":
        return _number(name, rule, definition), table.numbers.read(name, missing)
    values = packed(table.cells[name]) if kind else numbers_or_texts(table, name, missing)
    if values.dtype.kind == "f":
        return _number(name, rule, definition), values
    if (count := len(values.cat.categories)) > MAX_CATEGORIES:
        raise InputError(
            f"Column '{name}' has {count:,} categories; the limit is {MAX_CATEGORIES:,}. If it "
            f"identifies rows, leave it out with --drop '{name}'."
        )
    cells = pd.Series(as_categories(values, missing), values.index, name=name)
    return _category(name, rule, definition), cells


def _test_rows(
    definition: Definition, in_test: np.ndarray, ids: np.ndarray | None
) -> np.ndarray | None:
    if split := definition.test_split:
        return shuffle_split(len(in_test), ids, split.share, split.seed)[1]
    if definition.test_data and (in_test.all() or not in_test.any()):
        raise InputError("Dropping incomplete rows left `data` or `test_data` with no rows.")
    return np.flatnonzero(in_test) if definition.test_data else None
