"""The two classes of an audit, and which of them is good for a person."""

import numpy as np
import pandas as pd

from fairops.data import arrays
from fairops.data.cutoff import Cutoff
from fairops.data.labels import Labels, read_labels
from fairops.errors import InputError, favorable_choices, listing, needs_favorable
from fairops.features.audit import coding
from fairops.features.audit.inputs import Inputs
from fairops.io.table import Table
from fairops.metrics import Groups, metric_named
from fairops.metrics.requirements import parse_requirements
from fairops.model.columns import Column
from fairops.model.numbers import NOT_A_NUMBER
from fairops.options import AuditOptions, listed
from fairops.values import as_categories, match_key, widened

_ENDS = {"low": "0", "high": "1"}


def outcome_column(inputs: Inputs, options: AuditOptions) -> tuple[Column | None, AuditOptions]:
    """The column that names the classes, and the options that are left for the groups."""
    if inputs.labels is None and options.missing_labels == "drop":
        raise InputError("--missing-labels needs the true outcomes. Give them with --label.")
    if inputs.labels is None and inputs.predictions is None and options.negative:
        raise InputError("--negative names a value of --label or --prediction. Give one of them.")
    column, edges = None, dict(options.edges)
    if (spelled := inputs.predictions if inputs.labels is None else inputs.labels) is not None:
        column = Column(str(spelled.name), "category", missing=options.missing_in(spelled.name))
        for name in options.edges:
            if inputs.labels is not None and match_key(name) == match_key(column.name):
                missing = (*column.missing, *NOT_A_NUMBER)
                column = Column(column.name, "number", edges=edges.pop(name), missing=missing)
    for name in options.category:
        (inputs.file or inputs.groups).find(name)
    return column, options.model_copy(update={"edges": edges})


def read_classes(
    inputs: Inputs, column: Column | None, keep: np.ndarray, groups: Groups, options: AuditOptions
) -> Labels:
    """Read the labels, or else the decisions. Scores alone have the classes 0 and 1."""
    spelled = inputs.predictions if inputs.labels is None else inputs.labels
    if spelled is None or column is None:
        return Labels(keep[keep], np.zeros(0), ("0", "1"), (), [])
    cells = widened(spelled[keep])
    if inputs.labels is None:
        values = as_categories(cells, column.missing)
        _check_decisions(cells, values, options)
        if options.positive is None and not arrays.say_yes_or_no(values.categories):
            options = options.model_copy(update={"positive": options.favorable})
    table = inputs.file.take(keep) if inputs.file else Table(cells.to_frame(column.name))
    members = groups.keys.astype("category").iloc[groups.codes]
    return read_labels(table, column, options, members, allow_one_class=True)


def _check_decisions(cells: pd.Series, values: pd.Categorical, options: AuditOptions) -> None:
    """Of an audit with no label, in which the decisions name the classes."""
    arrays.refuse_empty(cells, values.isna(), "Fill in the prediction, or remove those rows.")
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
    if not (options.favorable or options.positive or arrays.say_yes_or_no(names)):
        raise InputError(
            f"Which value of '{cells.name}' is good for a person? "
            f"Add {favorable_choices(cells.name, names)}."
        )
    if options.favorable and len(names) == 2:
        arrays.favorable_class(options.favorable, names, cells.name)


def favorable_side(
    inputs: Inputs, read: Labels, scores: np.ndarray | None, options: AuditOptions
) -> int | None:
    """Return 1 if the positive class is the good one, 0 if the other is, or None if no one says.

    Whatever needs to know is refused then. `scores` are those of the rows that were `read`.
    """
    columns, cutoff = inputs.columns, Cutoff.parse(options.cutoff) if options.cutoff else None
    name = columns.get("label", columns.get("prediction"))
    if name is None:
        side = _favorable_end(inputs, cutoff, options)
    elif options.favorable:
        side = _named_side(read, name, options)
        if inputs.file and inputs.labels is None:
            coding.check_flags(inputs.file, name, options.favorable, side)
    elif cutoff and scores is not None:
        side = coding.favored_label(read.values, scores if cutoff.favors_high else -scores)
    else:
        side = None
    if side is None and (what := _needs_direction(options)):
        if name is None:
            raise InputError(
                f"{what} needs to know which scores are the good ones. "
                f"Add {end_choices(columns['score'])}."
            )
        raise needs_favorable(what, name, [own for own in read.classes if own != "(none)"])
    return side


def end_choices(score: str) -> str:
    return f"--favorable high if a high {score} is good for a person, or --favorable low if not"


def _needs_direction(options: AuditOptions) -> str | None:
    needs = parse_requirements(options.require)
    wanting = [f"--require '{need}'" for need in needs if metric_named(need.metric).needs_direction]
    flags = {"--select": options.select, "--above-median": options.above_median}
    flags["--cutoff beside a label"] = bool(options.cutoff)
    return next(iter([flag for flag, given in flags.items() if given] + wanting), None)


def _named_side(read: Labels, name: str, options: AuditOptions) -> int:
    try:
        return arrays.favorable_class(options.favorable, read.classes, name, read.members)
    except InputError:
        if "(none)" not in read.classes:
            raise
        return read.classes.index("(none)")  # All rows are of one class, so it names the other.


def _favorable_end(inputs: Inputs, cutoff: Cutoff | None, options: AuditOptions) -> int | None:
    """With scores alone there are no classes to name, unless `predict` wrote them beside."""
    if not options.favorable:
        return int(cutoff.favors_high) if cutoff else None
    given = [match_key(value) for value in listed(options.favorable)]
    side = None
    if inputs.file is not None:
        side = coding.flag_of(inputs.file, inputs.columns["score"], options.favorable)
    try:
        if side is None or given[0] in _ENDS:
            side = arrays.favorable_class([_ENDS.get(end, end) for end in given], ("0", "1"), "")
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
