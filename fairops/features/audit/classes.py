"""The two classes of an audit, and which of them is good for a person."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fairops.data.classes import favorable_class, say_yes_or_no
from fairops.data.cutoff import Cutoff
from fairops.data.missing import refuse_empty
from fairops.data.rows import Rows
from fairops.errors import InputError, favorable_choices, listing, needs_favorable
from fairops.features.audit import coding
from fairops.features.audit.inputs import Inputs
from fairops.metrics.gaps import audit_metric
from fairops.metrics.requirements import parse_requirements
from fairops.model.columns import Column
from fairops.model.numbers import NOT_A_NUMBER
from fairops.options import AuditOptions, listed
from fairops.values import as_categories, match_key, widened

_ENDS = {"low": "0", "high": "1"}


def outcome_column(inputs: Inputs, options: AuditOptions) -> tuple[Column | None, AuditOptions]:
    """Return the column that names the classes, and the options that are left for the groups."""
    name, edges = inputs.label or inputs.prediction, dict(options.edges)
    if not inputs.label and options.missing_labels == "drop":
        raise InputError("--missing-labels needs the true outcomes. Give them with --label.")
    if not name and options.negative:
        raise InputError("--negative names a value of --label or --prediction. Give one of them.")
    for column in options.category:
        inputs.table.find(column)
    if not name:
        return None, options
    outcome = Column(name, "category", missing=options.missing_in(name))
    for column in options.edges if inputs.label else ():
        if match_key(column) == match_key(name):
            missing = (*outcome.missing, *NOT_A_NUMBER)
            outcome = replace(outcome, kind="number", edges=edges.pop(column), missing=missing)
    return outcome, options.model_copy(update={"edges": edges})


def with_classes(rows: Rows, column: Column, options: AuditOptions) -> Rows:
    """Read the labels. Where there are none, the decisions are read in their place."""
    if not rows.roles.label:
        cells = widened(rows.table.cells[column.name])
        values = as_categories(cells, column.missing)
        _check_decisions(cells, values, options)
        if options.positive is None and not say_yes_or_no(values.categories):
            options = options.model_copy(update={"positive": options.favorable})
    return rows.labelled(column, options, allow_one_class=True)


def _check_decisions(cells: pd.Series, values: pd.Categorical, options: AuditOptions) -> None:
    """Refuse decisions that cannot name the classes of an audit with no label."""
    refuse_empty(cells, values.isna(), "Fill in the prediction, or remove those rows.")
    names = list(values.categories)
    if options.negative or listed(options.favorable)[1:] or listed(options.positive)[1:]:
        return
    if len(names) > 2:
        shown = listing((f"'{name}'" for name in names), 8)
        raise InputError(
            f"The decisions in '{cells.name}' need two values, but have {len(names):,}: {shown}. "
            "If these are scores, give them with --score; if not, give --favorable VALUE with "
            "--negative rest."
        )
    if not (options.favorable or options.positive or say_yes_or_no(names)):
        raise InputError(
            f"Which value of '{cells.name}' is good for a person? "
            f"Add {favorable_choices(cells.name, names)}."
        )
    if options.favorable and len(names) == 2:
        favorable_class(options.favorable, names, cells.name)


def favorable_side(
    inputs: Inputs, rows: Rows, scores: np.ndarray | None, options: AuditOptions
) -> int | None:
    """Return 1 if the positive class is the good one, 0 if the other is, or None if no one says.

    Whatever needs to know is refused then. `scores` are those of the `rows`.
    """
    cutoff = Cutoff.parse(options.cutoff) if options.cutoff else None
    name, classes = inputs.label or inputs.prediction, rows.target.classes
    if name is None:
        side = _favorable_end(inputs, cutoff, options)
    elif options.favorable:
        side = _named_side(rows, options)
        if inputs.is_whole and not inputs.label:
            coding.check_flags(inputs.table, name, options.favorable, side)
    elif cutoff and scores is not None and rows.labels is not None:
        side = coding.favored_label(rows.labels, scores if cutoff.favors_high else -scores)
    else:
        side = None
    if side is None and (what := _needs_direction(options)):
        if name is None:
            raise InputError(
                f"{what} needs to know which scores are the good ones. "
                f"Add {end_choices(inputs.columns['score'])}."
            )
        raise needs_favorable(what, name, [own for own in classes if own != "(none)"])
    return side


def end_choices(score: str) -> str:
    return f"--favorable high if a high {score} is good for a person, or --favorable low if not"


def _needs_direction(options: AuditOptions) -> str | None:
    needs = parse_requirements(options.require, audit_metric)
    wanting = [f"--require '{need}'" for need in needs if audit_metric(need.metric).needs_direction]
    flags = {"--select": options.select, "--above-median": options.above_median}
    flags["--control"] = bool(options.control)
    flags["--cutoff beside a label"] = bool(options.cutoff)
    return next(iter([flag for flag, given in flags.items() if given] + wanting), None)


def _named_side(rows: Rows, options: AuditOptions) -> int:
    classes = rows.target.classes
    try:
        return favorable_class(options.favorable, classes, rows.target.label, rows.members)
    except InputError:
        if "(none)" not in classes:
            raise
        return classes.index("(none)")  # All rows are of one class, so it names the other.


def _favorable_end(inputs: Inputs, cutoff: Cutoff | None, options: AuditOptions) -> int | None:
    """With scores alone there are no classes to name, unless `predict` wrote them beside."""
    if not options.favorable:
        return int(cutoff.favors_high) if cutoff else None
    given = [match_key(value) for value in listed(options.favorable)]
    side = None
    if inputs.is_whole:
        side = coding.flag_of(inputs.table, inputs.columns["score"], options.favorable)
    try:
        if side is None or given[0] in _ENDS:
            side = favorable_class([_ENDS.get(end, end) for end in given], ("0", "1"), "")
    except InputError:
        raise InputError(
            "With no --label and no --prediction, --favorable says which scores are good for a "
            f"person: high or low, not '{listing(listed(options.favorable))}'."
        ) from None
    if cutoff and cutoff.favors_high != side:
        raise InputError(
            f"--cutoff '{cutoff}' says that {'low' if side else 'high'} scores are good for a "
            "person, and --favorable says the opposite. Leave one out."
        )
    return side
