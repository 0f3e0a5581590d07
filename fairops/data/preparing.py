"""From a table and its definition to a dataset."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fairops.config import parse
from fairops.data import notices
from fairops.data.checks import data_warnings
from fairops.data.classes import favorable_class
from fairops.data.dataset import Dataset
from fairops.data.definition import ColumnRule, Definition
from fairops.data.indicators import source_columns, with_made_columns
from fairops.data.inference import numbers_or_texts, packed
from fairops.data.missing import check_missing
from fairops.data.names import no_inputs
from fairops.data.people import keeping_people_together
from fairops.data.probabilities import check_probable, probable_notices
from fairops.data.protected import other_spellings, read_comparison
from fairops.data.rows import SAME_INPUTS, Roles, Rows
from fairops.data.splits import shuffle_split
from fairops.data.tally import Tally
from fairops.data.upgrades import favorable_of_adverse
from fairops.errors import InputError, listing, warn
from fairops.io.table import ROW_NAMES, Table
from fairops.limits import MAX_CATEGORIES
from fairops.model.columns import Column
from fairops.model.numbers import NOT_A_NUMBER
from fairops.model.policy import Direction
from fairops.options import ConstraintOptions, GroupOptions, Values, listed
from fairops.values import as_categories, match_key, places_among, tidy


def prepare(
    name: str,
    table: Table,
    definition: Definition,
    in_test: np.ndarray,
    bundled: bool,
    given: Collection[str] = (),
) -> Dataset:
    """Read a table as its definition says, and warn of its faults unless it is `bundled`.

    `in_test` marks the rows from the definition's test files. `given` names the options that
    changed a YAML's definition.
    """
    if not definition.is_checked:
        table = replace(table, knows_money=False)
    table = with_made_columns(table, definition)
    roles = _roles(table, definition)
    label, groups, inputs = str(roles.label), roles.groups, _inputs(table, definition, roles)
    found = check_missing(table, definition.missing) if definition.is_checked else []
    rules = _rules(table, definition)
    stated_kinds = [column for column, stated in rules.items() if stated.stated_kind]
    for column in groups if definition.is_checked and not bundled else ():
        if column not in stated_kinds:
            renames, told = other_spellings(table.cells[column], definition.missing_in(column))
            rules[column], found = ColumnRule(rename=renames), found + told

    def cut_or_named(column: str) -> Column:
        return (_number if rules[column].edges else _category)(column, rules[column], definition)

    keep = _wanted_rows(name, table, definition, report=not bundled)
    declared = [column for column in groups if rules[column].stated_kind == "category"]
    rows = Rows.of(table.take(keep), roles, definition.missing)
    rows = rows.grouped(list(map(cut_or_named, groups)), definition.missing_groups, declared)
    read_as = _number(label, rules[label], definition) if definition.regression else None
    rows = rows.labelled(read_as or cut_or_named(label), definition)

    table = rows.table
    used = [column for column in table.cells.columns if column in inputs or column in groups]
    read = {c: _read(table, c, rules[c], definition, protected=c in groups) for c in used}
    numbers = [c for c, (column, _) in read.items() if column.kind == "number"]
    if table.numbers.has_decimal_commas(numbers):
        read |= {c: (replace(read[c][0], decimal_comma=True), read[c][1]) for c in numbers}
    dataset = Dataset(
        name=name,
        table=pd.DataFrame({c: cells.array for c, (_, cells) in read.items()}, copy=False).copy(),
        labels=pd.Series(
            rows.labels, name=label, dtype=float if definition.regression else "int64"
        ),
        target=rows.target,
        inputs=tuple(read[column][0] for column in inputs),
        protected=tuple(read[column][0] for column in groups),
        min_category_rows=definition.min_category_rows,
        description=definition.description,
        label_position=[c for c in table.cells.columns if c in read or c == label].index(label),
        roles=roles.of_rows,
        suite=definition.suite,
        members=rows.members,
        columns=tuple(table.cells.columns),
        period=_period(rows),
        probabilities=rows.probabilities,
        probability_columns=dict(roles.probable),
        **rows.facts,
    )
    check_probable(dataset.intersections)
    found += probable_notices(dataset.intersections)
    if len(dataset.intersections) < 2:
        raise InputError(
            f"Every row is in one group of {listing(groups)}, so there is nothing to compare. "
            "Choose another protected column, or other edges."
        )
    favorable = _favorable(dataset, definition, given)
    dataset = compared_as(dataset, definition.model_copy(update={"favorable": favorable}))
    dataset = dataset.constrained(_constraint_options(table, definition, inputs, given))
    if not bundled:
        sides = dataset.sides
        tallies = {c.name: Tally.of(dataset.table[c.name], sides) for c in dataset.inputs}
        found += rows.notices
        if definition.is_checked:
            dropped = table.cells[sorted({table.find_all(name)[0] for name in definition.drop})]
            dataset, told = keeping_people_together(dataset, tallies, dropped, stated_kinds)
            found += told
        found += data_warnings(dataset, tallies, table.cells.index)
    for warning in found:
        warn(warning)
    test_rows = _test_rows(definition, in_test[keep][rows.places], dataset.ids)
    return replace(dataset, test_rows=test_rows, warnings=tuple(found))


def _favorable(dataset: Dataset, definition: Definition, given: Collection[str]) -> Values:
    """Return the favorable values. A YAML's hold while the options leave them one class."""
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
    return favorable_of_adverse(definition, dataset)


def _constraint_options(
    table: Table, definition: Definition, inputs: Collection[str], given: Collection[str]
) -> ConstraintOptions:
    """Return a YAML's constraints, less those on columns that the options took from the inputs."""
    if "drop" not in given and "group" not in given:
        return definition
    kept = {name: way for name, way in definition.monotone.items() if table.find(name) in inputs}
    return definition.model_copy(update={"monotone": kept})


def compared_as(dataset: Dataset, options: GroupOptions) -> Dataset:
    label = dataset.labels.name
    ends = set(map(match_key, listed(options.favorable)))
    if dataset.target.is_amount and ends and ends not in ({"high"}, {"low"}):
        raise InputError(f"'{label}' is an amount. Give {dataset.target.favorable_choices}.")
    favorable = favorable_class(options.favorable, dataset.classes, label, dataset.members)
    comparison = read_comparison(options, dataset.intersections)
    direction: Direction = "unknown" if options.favorable is None else "stated"
    target = replace(dataset.target, favorable=favorable, direction=direction)
    if (target, comparison) == (dataset.target, dataset.comparison):
        return dataset  # with all that it has cached
    return replace(dataset, target=target, comparison=comparison)


def _period(rows: Rows) -> tuple[str, str] | None:
    if rows.times is None:
        return None
    first, last = rows.table.cells[rows.roles.time].iloc[[rows.times.argmin(), rows.times.argmax()]]
    return tidy(first), tidy(last)


def _roles(table: Table, definition: Definition) -> Roles:
    """Find the columns of the roles, and refuse one that has two of them."""
    if definition.id == SAME_INPUTS:
        definition = definition.model_copy(update={"id": None})
    roles = Roles.find(table, definition, definition.group, definition.label)
    if roles.label in roles.of_groups or roles.label in _dropped(table, definition):
        other = "a protected column" if roles.label in roles.of_groups else "dropped"
        raise InputError(f"Column '{roles.label}' cannot be both the label and {other}.")
    taken = {roles.label: "the label"} | dict.fromkeys(roles.of_groups, "a protected column")
    for role, column in roles.of_rows.items():
        if taken.setdefault(column, f"--{role}") != f"--{role}":
            raise InputError(f"Column '{column}' cannot be both {taken[column]} and --{role}.")
    return roles


def _dropped(table: Table, definition: Definition) -> set[str]:
    return {column for name in definition.drop for column in table.find_all(name)}


def _inputs(table: Table, definition: Definition, roles: Roles) -> list[str]:
    """Return the columns that a model may read."""
    taken = {roles.label, *roles.of_groups, *roles.of_rows.values()}
    left_out = taken - set(roles.groups) if definition.protected_inputs else taken
    left_out = left_out | _dropped(table, definition) | no_inputs(table, roles.of_chances)
    left_out |= set(map(table.find, source_columns(definition)))
    for copy, first in table.copies.items():
        if not table.differences(copy).any():
            left_out |= {copy, first} if copy in taken else {copy}
    if table.unnamed not in left_out and _has_row_names(table, definition):
        left_out.add(table.unnamed)
    inputs = [column for column in table.cells.columns if column not in left_out]
    if not set(inputs) - set(roles.groups):
        raise InputError(
            "No column is left to learn from, besides the label and the protected columns. "
            "Add columns, or drop fewer."
        )
    return inputs


def _rules(table: Table, definition: Definition) -> dict[str, ColumnRule]:
    """Return each column's rule: that of the YAML, changed by `edges` and `category`."""
    rules = defaultdict(ColumnRule, {table.find(c): rule for c, rule in definition.rules.items()})
    changes: list[tuple[str, Any]] = [(c, {"edges": cuts}) for c, cuts in definition.edges.items()]
    for named, change in changes + [(c, {"kind": "category"}) for c in definition.category]:
        column = table.find(named)
        changed = rules[column].model_dump(by_alias=True) | change
        rules[column] = parse(ColumnRule, changed, f"Column '{column}'")
    for column, rule in rules.items():
        _check_renames(table.cells[column], rule)
    return rules


def _has_row_names(table: Table, definition: Definition) -> bool:
    """Whether the first column has no header and differs in each row, as R and pandas write it."""
    name, described = table.unnamed, [*definition.rules, *definition.edges, *definition.category]
    if name is None or match_key(name) in map(match_key, described):
        return False
    cells = table.cells[name]
    files = cells.groupby(level=0) if cells.index.nlevels > 1 else [(None, cells)]
    if not all(part.is_unique for _, part in files) or (pd.to_numeric(cells, "coerce") % 1).any():
        return False
    if name != ROW_NAMES:  # or the reader has said so
        warn(notices.row_names())
    return True


def _check_renames(values: pd.Series, rule: ColumnRule) -> None:
    """Warn of renamed values that the column lacks: a misspelled one would fall to `rest`."""
    present = set(map(match_key, values.unique())) if rule.rename else set()
    if absent := [old for old in rule.rename if match_key(old) not in present]:
        warn(notices.unused_rename(str(values.name), absent))


def _wanted_rows(name: str, table: Table, definition: Definition, report: bool) -> np.ndarray:
    keep, complete = np.ones(len(table.cells), dtype=bool), len(table.cells)
    for option, unwanted, reason in definition.unwanted_rows(table):
        if unwanted[keep].all():
            raise InputError(f"No row is left without those that {reason}. Change `{option}`.")
        if report and unwanted[keep].any():
            warn(notices.dropped_unwanted(int(unwanted[keep].sum()), int(keep.sum()), reason))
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
    """Return how a column is to be read, and its cells as numbers or as categories."""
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
