"""The rows of an audit, read from its columns and checked."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairops.data.copies import find_copies
from fairops.data.cutoff import Cutoff
from fairops.data.inference import missing_code_doubt
from fairops.data.labels import read_decisions
from fairops.data.missing import check_missing, refuse_empty
from fairops.data.protected import doubtful_groups
from fairops.data.rows import Rows
from fairops.errors import InputError, listing
from fairops.features.audit import coding, cuts, notices
from fairops.features.audit.classes import favorable_side, outcome_column, with_classes
from fairops.features.audit.costs import RowCosts
from fairops.features.audit.estimated import estimate_notices
from fairops.features.audit.grouping import Grouped
from fairops.features.audit.inputs import Inputs
from fairops.features.audit.parts import Parts
from fairops.metrics import Predictions, undefined_rates
from fairops.metrics.outcomes import Outcomes
from fairops.metrics.views import Views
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
    """The checked rows of an audit, with their decisions."""

    rows: Predictions
    """Without labels, the decisions stand in for them, and no metric that needs them is read."""
    has_labels: bool
    collapsed: bool
    classes: tuple[str, str]
    cut: Policy | Cutoff | None = None
    """What made the decisions from the scores, if they were not given."""
    unknown: dict[str, int] = field(default_factory=dict)
    """The number of empty cells in each protected column."""
    parts: Parts | None = None
    warnings: tuple[str, ...] = ()
    drops_missing: bool = False
    """Whether some rows lack one of the protected columns, and count only in the others' tables."""
    decided_in: str | None = None
    """The column of decisions."""
    backward_scores: np.ndarray | None = None
    """The scores as they were written, if those are low for the positive class."""
    source: Rows | None = None
    """The same rows with all their cells, for controls and for the scan."""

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


class _Decided(NamedTuple):
    decisions: np.ndarray
    policy: Policy
    cut: Policy | Cutoff | None = None
    column: str | None = None


def read_audited(inputs: Inputs, options: AuditOptions, cuts_at_half: bool = True) -> Audited:
    """Read and check the rows, and make decisions of their scores where none are given.

    `cuts_at_half` is False where the model behind the scores is known to decide otherwise.
    """
    written = inputs.read_scores(options)
    warnings = check_missing(inputs.table, options.missing)
    outcome, grouping = outcome_column(inputs, options)
    everyone, rows, drops = grouped = Grouped.read(inputs, grouping)
    rows = with_classes(rows, outcome, options) if outcome else rows
    groups = grouped.groups(rows, options)
    labels, classes = rows.labels if inputs.label else None, rows.target.classes
    warnings += rows.notices

    scores = None
    if written is not None:
        column = written.iloc[rows.places]
        refuse_empty(column, column.isna().to_numpy(), _UNSCORED)
        scores = column.to_numpy()
        warnings += filter(None, [missing_code_doubt(str(column.name), scores)])
    costs = RowCosts.read(rows, inputs.costs, options) if inputs.costs else None
    if costs:
        options = options.model_copy(update={"cost": costs.means})
    side = favorable_side(inputs, rows, scores, options)
    policy = (
        options.policy(any_scale=True) if side is None else options.policy(side, True, "stated")
    )
    ids, cutoff = rows.ids, Cutoff.parse(options.cutoff) if options.cutoff else None
    if inputs.is_whole and labels is not None:
        names = inputs.prediction, None if cutoff else inputs.score
        coding.check_coding(rows.table, labels, classes, *names)
    rising = cutoff.oriented(scores, policy.favorable) if cutoff and scores is not None else scores
    given = None
    if inputs.prediction:
        cells = widened(rows.table.cells[inputs.prediction])
        given = rows.labels if labels is None else read_decisions(cells, classes, rows.members)
    warnings += coding.check_ways(rows, inputs.columns, given, rising, cutoff)

    if given is not None:
        decided = _Decided(given, policy, column=inputs.prediction)
    else:
        assert written is not None
        weighed = replace(rows, weights=costs.weighing(rows)) if costs else rows
        decided = _decide(inputs, weighed, everyone, written, policy, options, cuts_at_half)

    decisions = decided.decisions
    truth = decisions if labels is None else labels
    target = replace(rows.target, favorable=policy.favorable, direction=policy.direction)
    own = Predictions(
        truth, decisions, groups, rising, None, rows.weights, ids, decided.policy, target
    )
    own = replace(own, costs=costs.values) if costs else own
    # Where no labels say how rare a decision should be, only its absence tells.
    collapsed = bool(own.confusion.collapsed or not np.ptp(decisions))
    warnings += _copies(rows, inputs.score, scores) if inputs.is_whole else []
    warnings += cuts.cut_warnings(decided.cut if isinstance(decided.cut, Policy) else None)
    warnings += _warnings(Views(own, drops).crossed, labels is not None, collapsed)
    if groups.probable:
        warnings += estimate_notices([Outcomes.selected(notices.DECISIONS, own)])
    return Audited(
        own,
        labels is not None,
        collapsed,
        classes,
        decided.cut,
        rows.unknown,
        inputs.parts(rows, options),
        tuple(warnings),
        drops_missing=grouped.drops_missing,
        decided_in=decided.column,
        backward_scores=None if rising is scores else scores,
        source=rows,
    )


def _decide(
    inputs: Inputs,
    rows: Rows,
    everyone: Rows,
    written: pd.Series,
    policy: Policy,
    options: AuditOptions,
    cuts_at_half: bool,
) -> _Decided:
    """Make the decisions from the scores, unless a file from `predict` holds other ones."""
    column = written.iloc[rows.places]
    scores, favorable = column.to_numpy(), policy.favorable
    if options.cutoff:
        cutoff = Cutoff.parse(options.cutoff)
        policy = cuts.under_cutoff(policy, cutoff, scores)
        return _Decided(cutoff.decide(scores, favorable), policy, cutoff)
    if options.above_median:  # The median is of every score, those with no group too.
        every = written.to_numpy()[everyone.places]
        cutoff = cuts.median_cutoff(every, everyone.weights, favorable)
        return _Decided(cutoff.decide(scores, favorable), policy, cutoff)
    cut = cuts.fitted(policy, scores, rows.labels, rows.weights)
    decided = _Decided(cut.decide(scores), policy, cut)
    if options.threshold is not None or policy.needs_fit:
        return decided
    cuts.check_probabilities(column)
    classes = rows.target.classes if inputs.label else None
    own = inputs.is_whole and coding.own_decisions(rows.table, column, classes, decided.decisions)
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


def _copies(rows: Rows, score: str | None, scores: np.ndarray | None) -> list[str]:
    """Only tell of copies: taken for one person, they would widen intervals and let a gate pass."""
    if not rows.roles.label or rows.labels is None or rows.roles.id or rows.roles.count:
        return []
    if scores is not None and len(np.unique(scores)) == len(scores):
        return []
    cells = rows.table.cells.drop(columns=rows.roles.label)
    if score in cells:  # Numbers are far quicker to compare than their texts.
        cells[score] = scores
    copies = find_copies(cells, rows.labels)
    return [notices.copied_audit_rows(copies.repeats, len(rows))] if copies else []


def _warnings(rows: Predictions, has_labels: bool, collapsed: bool) -> list[str]:
    found: list[str] = []
    if collapsed:
        found.append(notices.collapsed_predictions())
    elif has_labels and (rows.labels == rows.decisions).all():
        found.append(notices.decisions_equal_labels())
    if len(rows.groups) < 2:
        found.append(notices.one_group(listing(rows.groups.names)))
    undefined = undefined_rates(rows.labels, rows.groups) if has_labels else []
    found += undefined[:_MOST_WARNINGS]
    if len(undefined) > _MOST_WARNINGS:
        found.append(notices.more_undefined_rates(len(undefined) - _MOST_WARNINGS))
    return found + doubtful_groups(rows.groups)
