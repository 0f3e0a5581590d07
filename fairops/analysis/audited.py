"""The rows of an audit, read from its columns and checked."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairops.analysis import coding
from fairops.data import arrays
from fairops.data.checks import copied_rows
from fairops.data.labels import Labels, read_labels
from fairops.data.parts import Parts, read_parts
from fairops.data.protected import doubtful_groups, read_protected
from fairops.data.rows import read_ids, read_weights, rows_with_weight
from fairops.errors import InputError, listing
from fairops.io.table import Table
from fairops.metrics import Groups, Predictions, undefined_rates
from fairops.model.columns import Column
from fairops.model.numbers import NOT_A_NUMBER
from fairops.model.policy import Policy
from fairops.options import AuditOptions
from fairops.values import as_categories, cell_at, match_key, widened

_MOST_WARNINGS = 8
_ENDS = {"low": "0", "high": "1"}


@dataclass(frozen=True)
class Inputs:
    """Unchecked columns that share one index of row numbers."""

    labels: pd.Series | None
    predictions: pd.Series | None
    scores: pd.Series | None
    groups: Table
    file: Table | None = None
    """All its columns, if the inputs came from one."""
    weights: Table | None = None
    """With that one column."""
    ids: pd.Series | None = None
    by: Table | None = None
    period: str | None = None

    @property
    def columns(self) -> dict[str, str]:
        """Their names, by role."""
        named = {"label": self.labels, "prediction": self.predictions, "score": self.scores}
        named |= {"weight": self.weights and self.weights.cells.iloc[:, 0], "id": self.ids}
        return {role: str(cells.name) for role, cells in named.items() if cells is not None}


@dataclass(frozen=True)
class Audited:
    rows: Predictions
    """Without labels, the decisions stand in for them, and no metric that needs them is read."""
    has_labels: bool
    collapsed: bool
    classes: tuple[str, str]
    cut: Policy | None
    """What made the decisions from the scores, if they were not given."""
    unknown: dict[str, int]
    dropped: int
    """Rows that were left out for having no group."""
    parts: Parts | None
    warnings: list[str]


def read_rows(inputs: Inputs, options: AuditOptions) -> Audited:
    keep, weights = np.ones(len(inputs.groups.cells), dtype=bool), None
    if inputs.weights:
        (weighted_by,) = inputs.weights.cells.columns
        weights = read_weights(inputs.weights, weighted_by, options.missing)
        keep = rows_with_weight(weights, weighted_by)
    every_weight = weights
    outcome, grouping = _outcome(inputs, options)
    known, groups, unknown = read_protected(inputs.groups.take(keep), grouping)
    keep[keep] = known
    read, favorable = _read_classes(inputs, outcome, keep, groups, options)
    labels, classes = None if inputs.labels is None else read.values, read.classes
    if not read.keep.all():
        keep[keep] = read.keep
        groups = read_protected(inputs.groups.take(keep), grouping)[1]
    policy = options.policy(favorable, any_scale=True, direction="assumed")
    weights = None if weights is None else weights[keep]
    ids = None if inputs.ids is None else read_ids(inputs.ids[keep], options.missing)
    file = inputs.file and inputs.file.take(keep)
    if file and labels is not None:
        coding.check_coding(
            file, labels, classes, *map(inputs.columns.get, ("prediction", "score"))
        )
    scores = cut = given = None
    by_default = options.threshold is None and not (policy.needs_fit or options.above_median)
    if inputs.scores is not None:
        column = inputs.scores[keep]
        arrays.refuse_empty(column, column.isna().to_numpy(), "Score or remove those rows.")
        scores = column.to_numpy()
    if inputs.predictions is not None and labels is None:
        decisions = given = read.values
    elif inputs.predictions is not None:
        decisions = given = _read_decisions(widened(inputs.predictions[keep]), read)
    else:
        assert inputs.scores is not None
        if by_default:
            _check_probabilities(column)
        if options.above_median:
            policy = _at_median(inputs.scores.to_numpy(), every_weight, favorable)
        truth = np.zeros(keep.sum(), np.int8) if labels is None else labels
        cut = policy.fit(column.to_numpy(), truth, weights)
        decisions = cut.decide(column.to_numpy())

    truth = decisions if labels is None else labels
    rows = Predictions(truth, decisions, groups, scores, None, weights, ids, policy)
    warnings = read.warnings + coding.backward(labels, given, scores, classes[1])
    if file and cut and by_default:
        warnings += coding.other_decisions(file, labels, classes, str(column.name), decisions)
    if file and ids is None and labels is not None:
        copies = copied_rows(file.cells.drop(columns=inputs.columns["label"]), labels)
        warnings += [
            f"{copies} The intervals are then too narrow, unless each is a person."
        ] * bool(copies)
    # With no labels to say how rare a decision should be, only its absence tells.
    collapsed = bool(rows.confusion.collapsed or (labels is None and not np.ptp(decisions)))
    warnings += _cut_warnings(cut) + _warnings(rows, labels is not None, collapsed)
    parts = read_parts(inputs.by.take(keep), inputs.period, options.missing) if inputs.by else None
    dropped = int((~known).sum())
    return Audited(
        rows, labels is not None, collapsed, classes, cut, unknown, dropped, parts, warnings
    )


def _outcome(inputs: Inputs, options: AuditOptions) -> tuple[Column | None, AuditOptions]:
    """The column that names the classes, and the options that are left for the groups."""
    if inputs.labels is None and options.missing_labels == "drop":
        raise InputError("--missing-labels needs the true outcomes. Give them with --label.")
    if inputs.labels is None and inputs.predictions is None and options.negative:
        raise InputError("--negative names a value of --label or --prediction. Give one of them.")
    column, edges = None, dict(options.edges)
    if (spelled := inputs.predictions if inputs.labels is None else inputs.labels) is not None:
        column = Column(str(spelled.name), "category", missing=options.missing)
        for name in options.edges:
            if inputs.labels is not None and match_key(name) == match_key(column.name):
                missing = (*options.missing, *NOT_A_NUMBER)
                column = Column(column.name, "number", edges=edges.pop(name), missing=missing)
    for name in options.category:
        (inputs.file or inputs.groups).find(name)
    return column, options.model_copy(update={"edges": edges})


def _read_classes(
    inputs: Inputs, column: Column | None, keep: np.ndarray, groups: Groups, options: AuditOptions
) -> tuple[Labels, int]:
    """The labels or else the decisions, and which of their classes is favorable."""
    spelled = inputs.predictions if inputs.labels is None else inputs.labels
    if spelled is None or column is None:
        return Labels(keep[keep], np.zeros(0), ("0", "1"), (), []), _favorable_end(options)
    cells = widened(spelled[keep])
    if inputs.labels is None:
        values = as_categories(cells, options.missing)
        _check_decisions(cells, values, options)
        if options.positive is None and not arrays.say_yes_or_no(values.categories):
            options = options.model_copy(update={"positive": options.favorable})
    table = inputs.file.take(keep) if inputs.file else Table(cells.to_frame(column.name))
    members = groups.keys.astype("category").iloc[groups.codes]
    read = read_labels(table, column, options, members, allow_one_class=True)
    classes = read.classes
    try:
        favorable = arrays.favorable_class(options.favorable, classes, cells.name)
    except InputError:
        if "(none)" not in classes:
            raise
        favorable = classes.index("(none)")  # All rows are of one class, so it names the other.
    return read, favorable


def _read_decisions(cells: pd.Series, labels: Labels) -> np.ndarray:
    """Under `--negative rest`, a decision for any of the merged values is a negative one."""
    if labels.merged:
        values, merged = as_categories(cells), set(map(match_key, labels.merged))
        negative = [name for name in values.categories if match_key(name) in merged]
        if arrays.say_yes_or_no(values.categories) and any(map(arrays.says_yes, negative)):
            raise InputError(
                f"The decisions in '{cells.name}' ({listing(values.categories)}) may say no and "
                "yes, or be labels that --negative rest makes negative. Spell them as "
                f"'{labels.classes[0]}' and '{labels.classes[1]}'."
            )
        cells = cells.astype(object).mask(values.isin(negative), labels.classes[0])
    return arrays.binary_decisions(cells, labels.classes)


def _check_decisions(cells: pd.Series, values: pd.Categorical, options: AuditOptions) -> None:
    """Of an audit with no label, in which the decisions name the classes."""
    arrays.refuse_empty(cells, values.isna(), "Fill in the prediction, or remove those rows.")
    shown = listing((f"'{name}'" for name in values.categories), 8)
    if options.negative:
        return
    if len(values.categories) > 2:
        raise InputError(
            f"The decisions in '{cells.name}' need two values, but have "
            f"{len(values.categories):,}: {shown}. If these are scores, give them with --score; "
            "if not, give --favorable VALUE with --negative rest."
        )
    if not (options.favorable or options.positive or arrays.say_yes_or_no(values.categories)):
        raise InputError(
            f"Which value of '{cells.name}' is good for a person: {shown}? "
            "Name it with --favorable."
        )
    if options.favorable and len(values.categories) == 2:
        arrays.favorable_class(options.favorable, list(values.categories), cells.name)


def _favorable_end(options: AuditOptions) -> int:
    """With scores alone there are no classes to name."""
    end = match_key(options.favorable or "high")
    try:
        return arrays.favorable_class(_ENDS.get(end, end), ("0", "1"), "")
    except InputError:
        raise InputError(
            "With no --label and no --prediction, --favorable says which scores are good for a "
            f"person: high or low, not '{options.favorable}'."
        ) from None


def _at_median(scores: np.ndarray, weights: np.ndarray | None, favorable: int) -> Policy:
    """Of every score, those with no group too. A score at the median is not selected."""
    scored = ~np.isnan(scores)
    if weights is None:
        median = np.median(scores[scored])
    else:  # The mean of the two middle values, as for repeated rows.
        own, counts = scores[scored], weights[scored]
        median = np.mean(
            [s * np.quantile(s * own, 0.5, weights=counts, method="inverted_cdf") for s in (1, -1)]
        )
    return Policy(
        float(median if favorable else np.nextafter(median, -np.inf)), favorable=favorable
    )


def _check_probabilities(scores: pd.Series) -> None:
    if (outside := ~scores.between(0, 1).to_numpy()).any():
        raise InputError(
            f"The scores in '{scores.name}' are not probabilities "
            f"({cell_at(scores, int(outside.argmax()))}). Give a --threshold on their scale, "
            "--select or --above-median."
        )


def _cut_warnings(cut: Policy | None) -> list[str]:
    if cut and cut.cost:
        return [
            "The cheapest cut was chosen on these same rows, so new rows will cost a little more."
        ]
    if cut and cut.select and round(cut.reached or 0, 3) != round(cut.select, 3):
        return [
            f"No cut selects {cut.select:.1%} of these rows. The nearest selects {cut.reached:.1%}."
        ]
    return []


def _warnings(rows: Predictions, has_labels: bool, collapsed: bool) -> list[str]:
    found, labels, groups = [], rows.labels, rows.groups
    if collapsed:
        found.append(
            "The predictions have collapsed: nearly every row gets the same decision, which looks "
            "fair and is of no use."
        )
    if len(groups) < 2:
        found.append(f"Every row is in the group {listing(groups.names)}, so no gap is defined.")
    undefined = undefined_rates(labels, groups) if has_labels else []
    found += undefined[:_MOST_WARNINGS]
    if len(undefined) > _MOST_WARNINGS:
        found.append(f"{len(undefined) - _MOST_WARNINGS} more groups lack one of the labels.")
    return found + doubtful_groups(groups)
