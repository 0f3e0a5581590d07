"""The rows of an audit, read from its columns and checked."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairops.data import arrays
from fairops.data.copies import find_copies
from fairops.data.cutoff import Cutoff
from fairops.data.inference import missing_code_doubt
from fairops.data.labels import Labels, read_decisions
from fairops.data.missing import check_missing
from fairops.data.protected import doubtful_groups, read_protected
from fairops.data.rows import count_doubts, read_counts, read_ids, read_weights, rows_with_weight
from fairops.errors import InputError, listing
from fairops.features.audit import coding
from fairops.features.audit import cuts as audit_cuts
from fairops.features.audit.classes import favorable_side, outcome_column, read_classes
from fairops.features.audit.inputs import Inputs
from fairops.features.audit.parts import Parts, read_parts
from fairops.io.table import Table
from fairops.metrics import Comparison, Groups, Predictions, undefined_rates
from fairops.metrics.views import Views, without_groups
from fairops.model.columns import MISSING
from fairops.model.policy import Policy
from fairops.options import AuditOptions
from fairops.values import widened

_MOST_WARNINGS = 8
_UNSCORED = (
    "Those people were decided too, so removing them could hide a gap. Audit the column of "
    "decisions with --prediction and no --score, or score them."
)


@dataclass(frozen=True)
class Audited:
    rows: Predictions
    """Without labels, the decisions stand in for them, and no metric that needs them is read."""
    has_labels: bool
    collapsed: bool
    classes: tuple[str, str]
    cut: Policy | Cutoff | None
    """What made the decisions from the scores, if they were not given."""
    unknown: dict[str, int]
    dropped: int
    """Rows that were left out for having no group."""
    parts: Parts | None
    warnings: list[str]
    drops_missing: bool = False
    """Whether some rows lack one of the protected columns, and count only in the others' tables."""
    decided_in: str | None = None
    """The column of decisions."""
    backward_scores: np.ndarray | None = None
    """The scores as they were written, if those are low for the positive class."""

    @cached_property
    def views(self) -> Views:
        return Views(self.rows, self.drops_missing)

    @property
    def as_written(self) -> Views:
        """The rows with their scores on the user's scale, and `favorable` as its good end."""
        if self.backward_scores is None:
            return self.views
        policy = replace(self.rows.policy, favorable=1 - self.rows.policy.favorable)
        rows = replace(self.rows, scores=self.backward_scores, policy=policy)
        return Views(rows, self.drops_missing)


class _Kept(NamedTuple):
    rows: np.ndarray
    """Which of the inputs' rows have a weight, a group and a class."""
    groups: Groups
    read: Labels
    unknown: dict[str, int]
    dropped: int


class _Decided(NamedTuple):
    decisions: np.ndarray
    policy: Policy
    cut: Policy | Cutoff | None = None
    column: str | None = None


def read_rows(inputs: Inputs, options: AuditOptions, cuts_at_half: bool = True) -> Audited:
    """`cuts_at_half` is False where the model behind the scores is known to decide otherwise."""
    warnings = check_missing(inputs.table, options.missing) if options.missing else []
    if inputs.counts:
        counts = read_counts(inputs.counts, inputs.columns["count"], options.missing)
        inputs = inputs.repeated(counts)
    weights = None
    if inputs.weights:
        weights = read_weights(inputs.weights, inputs.columns["weight"], options.missing)
        if not inputs.counts:
            warnings += count_doubts(inputs.table.cells, weights, inputs.columns["weight"])
    kept = _kept(inputs, weights, options)
    keep, read = kept.rows, kept.read
    labels, scores = None if inputs.labels is None else read.values, None
    if inputs.scores is not None:
        column = inputs.scores[keep]
        arrays.refuse_empty(column, column.isna().to_numpy(), _UNSCORED)
        scores = column.to_numpy()
        warnings += filter(None, [missing_code_doubt(str(column.name), scores)])
    side = favorable_side(inputs, read, scores, options)
    policy = (
        options.policy(any_scale=True) if side is None else options.policy(side, True, "stated")
    )
    ids = None if inputs.ids is None else read_ids(inputs.ids[keep], options.missing)
    file = inputs.file and inputs.file.take(keep)
    if file and labels is not None:
        names = (
            inputs.columns.get("prediction"),
            None if options.cutoff else inputs.columns.get("score"),
        )
        coding.check_coding(file, labels, read.classes, *names)

    written, cutoff = scores, Cutoff.parse(options.cutoff) if options.cutoff else None
    if cutoff and scores is not None:
        scores = cutoff.oriented(scores, policy.favorable)
    given = None
    if inputs.predictions is not None:
        cells = widened(inputs.predictions[keep])
        given = read.values if labels is None else read_decisions(cells, read)
    sides = coding.Sides(labels, given, scores, ids, read.classes, inputs.columns)
    warnings += read.warnings + sides.check_ways(cutoff, inputs.predictions)
    if given is None:
        decided = _decide(inputs, kept, weights, policy, options, cuts_at_half)
    else:
        decided = _Decided(given, policy, column=inputs.columns["prediction"])

    decisions, weights = decided.decisions, None if weights is None else weights[keep]
    truth = decisions if labels is None else labels
    rows = Predictions(truth, decisions, kept.groups, scores, None, weights, ids, decided.policy)
    if file and ids is None and labels is not None and not inputs.counts:
        warnings += _copies(file.cells.drop(columns=inputs.columns["label"]), labels)
    # Where no labels say how rare a decision should be, only its absence tells.
    collapsed = bool(rows.confusion.collapsed or not np.ptp(decisions))
    drops = options.missing_groups == "drop" and len(kept.groups.columns) > 1
    warnings += audit_cuts.cut_warnings(decided.cut if isinstance(decided.cut, Policy) else None)
    warnings += _warnings(Views(rows, drops).crossed, labels is not None, collapsed)
    parts = None
    if inputs.by:
        missing = options.missing_in(inputs.by.cells.columns[0])
        parts = read_parts(inputs.by.take(keep), inputs.period, missing)
    return Audited(
        rows,
        labels is not None,
        collapsed,
        read.classes,
        decided.cut,
        kept.unknown,
        kept.dropped,
        parts,
        warnings,
        drops_missing=drops and any(rows > kept.dropped for rows in kept.unknown.values()),
        decided_in=decided.column,
        backward_scores=None if scores is written else written,
    )


def _kept(inputs: Inputs, weights: np.ndarray | None, options: AuditOptions) -> _Kept:
    keep = np.ones(len(inputs.groups.cells), dtype=bool)
    if weights is not None:
        keep = rows_with_weight(weights, inputs.columns["weight"])
    outcome, grouping = outcome_column(inputs, options)
    known, groups, unknown = _read_groups(inputs.groups.take(keep), grouping)
    keep[keep], dropped = known, int((~known).sum())
    read = read_classes(inputs, outcome, keep, groups, options)
    if not read.keep.all():
        keep[keep] = read.keep
        groups = _read_groups(inputs.groups.take(keep), grouping, dropped)[1]
    return _Kept(keep, groups, read, unknown, dropped)


def _read_groups(
    table: Table, options: AuditOptions, dropped: int = 0
) -> tuple[np.ndarray, Groups, dict[str, int]]:
    """A row is dropped only if it has no group at all. A share counts such rows too."""
    least = Comparison(min_group=options.min_group or Comparison.min_group).least_rows(
        len(table.cells) + dropped
    )
    options = options.model_copy(update={"min_group": str(least)})
    if options.missing_groups != "drop" or table.cells.shape[1] == 1:
        return read_protected(table, options)
    marking = options.model_copy(update={"missing_groups": "group"})
    _, groups, unknown = read_protected(table, marking)
    lacking = (groups.keys == MISSING).to_numpy()
    if lacking.any(1).all():
        raise InputError(f"No row has a group in each of {listing(groups.columns)}. Give fewer.")
    if MISSING in groups.comparison.reference.values():
        raise InputError(f"--missing-groups drop leaves no group {MISSING} to be the --reference.")
    return *without_groups(groups, lacking.all(1)), unknown


def _decide(
    inputs: Inputs,
    kept: _Kept,
    weights: np.ndarray | None,
    policy: Policy,
    options: AuditOptions,
    cuts_at_half: bool,
) -> _Decided:
    """Make the decisions from the scores, unless a file from `predict` holds other ones."""
    assert inputs.scores is not None
    column, favorable = inputs.scores[kept.rows], policy.favorable
    scores, labels = column.to_numpy(), None if inputs.labels is None else kept.read.values
    if options.cutoff or options.above_median:
        cutoff = (
            Cutoff.parse(options.cutoff)
            if options.cutoff
            else audit_cuts.median_cutoff(inputs.scores.to_numpy(), weights, favorable)
        )
        policy = audit_cuts.under_cutoff(policy, cutoff, scores) if options.cutoff else policy
        return _Decided(cutoff.decide(scores, favorable), policy, cutoff)
    cut = audit_cuts.fitted(policy, scores, labels, None if weights is None else weights[kept.rows])
    decided = _Decided(cut.decide(scores), policy, cut)
    if options.threshold is not None or policy.needs_fit:
        return decided
    audit_cuts.check_probabilities(column)
    classes = None if labels is None else kept.read.classes
    file = inputs.file and inputs.file.take(kept.rows)
    own = file and coding.own_decisions(file, column, classes, decided.decisions)
    if own:
        name, decisions = own
        same = (decisions == decided.decisions).all()
        return decided if same else _Decided(decisions, policy, column=name)
    if not cuts_at_half:
        raise InputError(
            f"The model of --log does not decide by cutting '{column.name}' at 0.5. Give the "
            "column of its decisions with --prediction, or a --threshold to try."
        )
    return decided


def _copies(cells: pd.DataFrame, labels: np.ndarray) -> list[str]:
    """Taking copies for one person would widen the intervals, and so could let a gate pass."""
    if not (copies := find_copies(cells, labels)):
        return []
    return [
        f"{copies.sentence} The intervals are then too narrow, unless each is a person. Remove the "
        "copies, or say who is who with --id."
    ]


def _warnings(rows: Predictions, has_labels: bool, collapsed: bool) -> list[str]:
    found, labels, groups = [], rows.labels, rows.groups
    if has_labels and not collapsed and (labels == rows.decisions).all():
        found.append(
            "The decisions equal the labels in every row. If --label names the decision and not "
            "what happened later, leave it out: the figures on errors then say nothing."
        )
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
