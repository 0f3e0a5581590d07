"""The amounts of an audit, read from their columns and checked."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairops.data.labels import losses
from fairops.data.missing import check_missing, refuse_empty
from fairops.data.protected import doubtful_groups
from fairops.data.rows import Rows
from fairops.errors import InputError, listing
from fairops.features.audit import notices
from fairops.features.audit.classes import end_choices
from fairops.features.audit.estimated import estimate_notices
from fairops.features.audit.grouping import Grouped
from fairops.features.audit.inputs import Inputs, odd_codes, read_numbers
from fairops.features.audit.parts import Parts
from fairops.metrics.outcomes import Outcomes
from fairops.options import AuditOptions, listed
from fairops.values import cell_at, match_key

_SIDES = {"high": 1, "low": -1}
_FATES = ("refuse", "drop", "zero")


@dataclass(frozen=True)
class Amounts:
    rows: Rows
    outcomes: list[Outcomes]
    """One for each amount, without the rows that lack it."""
    drops_missing: bool
    parts: Parts | None
    warnings: list[str]


def read_amounts(inputs: Inputs, options: AuditOptions) -> Amounts:
    side = _side(next(iter(inputs.amounts)), options)
    warnings = check_missing(inputs.table, options.missing)
    for column in options.category:
        inputs.table.find(column)
    grouped = Grouped.read(inputs, options)
    rows, fates = grouped.rows, _fates(inputs, options)
    groups = grouped.groups(rows, options)
    if len(groups) < 2:
        raise InputError(notices.one_group(listing(groups.names)))
    read = {name: _column(rows, name, fate, options, warnings) for name, fate in fates.items()}
    outcomes = []
    for name, summed in inputs.amounts.items():
        values = np.sum([read[column] for column in summed], 0)
        own = Outcomes(name, values, groups, np.arange(len(rows)), rows.weights, rows.ids, side)
        outcomes.append(own := own.take(~np.isnan(values)))
        _check_means(own, grouped.drops_missing)
    known = outcomes[0].tables(grouped.drops_missing)[-1].groups
    warnings += [*rows.notices, *doubtful_groups(known), *estimate_notices(outcomes)]
    return Amounts(rows, outcomes, grouped.drops_missing, inputs.parts(rows, options), warnings)


def _side(name: str, options: AuditOptions) -> int:
    given = [match_key(value) for value in listed(options.favorable)]
    if len(given) != 1 or given[0] not in _SIDES:
        raise InputError(f"--amount needs to know which end is good. Give {end_choices(name)}.")
    return _SIDES[given[0]]


def _fates(inputs: Inputs, options: AuditOptions) -> dict[str, str]:
    """Say for each column of amounts what becomes of its empty cells."""
    named: dict[str | None, str] = {}
    columns = list(dict.fromkeys(name for summed in inputs.amounts.values() for name in summed))
    for text in options.missing_amounts:
        name, _, fate = text.rpartition("=")
        column = inputs.table.find(name) if name else None
        if match_key(fate) not in _FATES or column not in (None, *columns):
            raise InputError(
                f"--missing-amounts takes drop or zero, or such as '{columns[-1]}=zero' for one "
                f"column of --amount, not '{text}'."
            )
        named[column] = match_key(fate)
    return {column: named.get(column, named.get(None, "refuse")) for column in columns}


def _column(
    rows: Rows, name: str, fate: str, options: AuditOptions, warnings: list[str]
) -> np.ndarray:
    cells: pd.Series = rows.table.cells[name]
    values = read_numbers(rows.table, name, options).to_numpy()
    if (empty := np.isnan(values)).all():
        raise InputError(f"Every cell of the amount '{name}' is missing.")
    if fate == "refuse":
        way_out = (
            f"If that means none, give --missing-amounts '{name}=zero'. To leave those rows out of "
            f"this amount, give --missing-amounts '{name}=drop'."
        )
        refuse_empty(cells, empty, way_out)
    if options.percent and (values < 0).any():
        raise InputError(
            f"--percent compares amounts in proportion, so none may be negative, but in '{name}' "
            f"{cell_at(cells, int((values < 0).argmax()))}. Correct it, or leave --percent out."
        )
    warnings += odd_codes(name, values)
    if fate == "drop" and empty.any():
        warnings.append(
            notices.dropped_amounts(name, losses(~empty, rows.protected, rows.probabilities))
        )
    return np.where(empty, 0, values) if fate == "zero" else values


def _check_means(rows: Outcomes, drops_missing: bool) -> None:
    if not len(rows):
        raise InputError(f"No row has every part of '{rows.name}'.")
    for own in rows.tables(drops_missing, crossed=False):
        if len(own) and not own.means[own.reference] > 0:
            raise InputError(
                f"A gap is a share of the reference's mean, but the mean of '{rows.name}' is not "
                f"above 0 for '{own.groups.names[own.reference]}'. Audit an amount that is mostly "
                "above 0, or name another --reference."
            )
