"""The fairness of predictions made anywhere."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fairops.data import arrays
from fairops.data.cutoff import Cutoff
from fairops.data.first_run import advising, find_roles
from fairops.errors import InputError, warn
from fairops.features.audit import coding
from fairops.features.audit.audited import read_rows
from fairops.features.audit.gates import Gate
from fairops.features.audit.inputs import Inputs
from fairops.features.audit.measuring import measure, with_parts
from fairops.features.audit.parts import split_by
from fairops.features.audit.periods import Piece, split
from fairops.features.audit.result import Audit
from fairops.io.reading import read_table
from fairops.io.table import Table
from fairops.metrics import Comparison, metric_named
from fairops.metrics.requirements import parse_requirements
from fairops.options import AuditOptions, Layout, RowOptions, takes
from fairops.values import as_written, widened

if TYPE_CHECKING:
    from fairops.features.audit.logged import AuditLog

_CUTS = ("cutoff", "threshold", "select", "above_median")


class _Options(Layout, RowOptions, AuditOptions):
    pass


@takes(AuditOptions)
def audit(
    labels: Any = None,
    predictions: Any = None,
    groups: Any = None,
    *,
    scores: Any = None,
    sample_weight: Any = None,
    count: Any = None,
    id: Any = None,
    by: Any = None,
    period: str | None = None,
    **given: Any,
) -> Audit:
    """Measure decisions, scores or both for each group, against the true labels if there are any.

    Each input is a list, array or Series; `groups` may also be a DataFrame or a dict of columns,
    whose intersections are compared. `favorable` names the label that is good for a person, which
    impact ratios need. Without `predictions`, `cutoff`, `threshold`, `select`, `cost` or
    `above_median` makes decisions from the scores. `count` says how many people a row stands for,
    and `id` who it is about. `by` gives each row's site, or its date with `period="month"`.
    `require` takes conditions such as "dem_disp>=0.9": see `.passed`.
    """
    if isinstance(given.get("threshold"), np.floating):
        given["threshold"] = float(as_written(np.asarray(given["threshold"])))
    options = _check_options(given, labels, predictions, scores)
    if period and by is None:
        raise InputError(
            "`period` cuts the dates of `by` into months, quarters or years. Give both."
        )
    if groups is None:
        raise InputError("An audit needs `groups`: the protected group of each row.")
    protected = arrays.as_frame(groups, "group")
    indexed = groups if isinstance(groups, dict) else {"groups": groups}
    arrays.check_paired(
        labels=labels,
        predictions=predictions,
        scores=scores,
        sample_weight=sample_weight,
        count=count,
        id=id,
        by=by,
        **{key if key == "groups" else f"groups[{key!r}]": v for key, v in indexed.items()},
    )
    if scores is not None:
        column = widened(arrays.as_series(scores, "scores"))
        scores = Table(column.to_frame()).numbers.read(
            str(column.name), options.missing_in(column.name)
        )
    labels, decisions, ids = (
        None if values is None else arrays.as_series(values, name)
        for name, values in {"labels": labels, "predictions": predictions, "id": id}.items()
    )
    weights, parts, counts = (
        None if values is None else Table(arrays.as_series(values, name).to_frame())
        for name, values in {"sample_weight": sample_weight, "by": by, "count": count}.items()
    )
    inputs = Inputs(
        labels, decisions, scores, Table(protected), None, weights, ids, parts, period, counts
    )
    return _audit(inputs, options, "predictions")


@takes(Layout, RowOptions, AuditOptions)
def audit_file(
    file: str | Path,
    *,
    label: str | None = None,
    group: str | Sequence[str] = (),
    prediction: str | None = None,
    score: str | None = None,
    by: str | None = None,
    **options: Any,
) -> Audit:
    """`audit` for the named columns of a table file. It also takes the options for reading it."""
    checked = _check_options(options, label, prediction, score)
    with advising(read_table(file, checked)) as table:
        inputs = _file_inputs(table, label, group, prediction, score, by, checked)
        return _audit(inputs, checked, Path(file).name)


def _file_inputs(
    table: Table,
    label: str | None,
    group: str | Sequence[str],
    prediction: str | None,
    score: str | None,
    by: str | None,
    checked: _Options,
) -> Inputs:
    label, names = find_roles(table, label, group)
    if label in names:
        raise InputError("An audit needs at least one --group, and the label cannot be one.")
    if score is not None:
        score = table.find(score)
        table.cells[score] = widened(table.cells[score])
    by, period = (None, None) if by is None else split_by(table, by)
    if by in names:
        raise InputError(f"--by {by} would leave one group in each part. Choose another column.")
    labels, decisions, ids = (
        None if name is None else table.cells[table.find(name)]
        for name in (label, prediction, checked.id or None)
    )
    weights, parts, counts = (
        replace(table, cells=table.cells[[table.find(name)]]) if name else None
        for name in (checked.weight, by, checked.count)
    )
    scores = None if score is None else table.numbers.read(score, checked.missing_in(score))
    groups = Table(table.cells[names], table.delimiter, table.decimal)
    return Inputs(labels, decisions, scores, groups, table, weights, ids, parts, period, counts)


def _check_options(given: dict[str, Any], labels: Any, predictions: Any, scores: Any) -> _Options:
    options = _Options.of(given)
    needs = parse_requirements(options.require)
    if predictions is None and scores is None:
        raise InputError(
            "Give the decisions with --prediction, or the scores with --score. --label is for "
            "what truly happened later, such as a default, and may be left out."
        )
    options.policy(any_scale=True)
    if options.cutoff is not None:
        Cutoff.parse(options.cutoff)
    stated = [
        name for name in _CUTS if (own := vars(options)[name]) is not None and own is not False
    ]
    cuts = [f"--{name.replace('_', '-')}" for name in stated]
    if len(ways := cuts + ["--cost"] * bool(options.cost)) > 1:
        raise InputError(f"{ways[0]} and {ways[1]} are different ways to decide. Give one.")
    if cuts and predictions is not None:
        raise InputError(f"{cuts[0]} makes decisions from scores. Leave it or --prediction out.")
    if labels is None:
        wanting = [f"--require {need}" for need in needs if metric_named(need.metric).needs_labels]
        if wanting := wanting + ["--cost"] * bool(options.cost):
            raise InputError(f"{wanting[0]} needs the true outcomes. Give them with --label.")
    return options


def _audit(inputs: Inputs, options: _Options, subject: str) -> Audit:
    log, cuts_at_half = None, True
    if options.log:
        from fairops.features.audit.logged import AuditLog

        log = AuditLog.of(options.log)
        options, cuts_at_half = _by_the_model(log, inputs, options)
    audited = read_rows(inputs, options, cuts_at_half)
    views, policy, level = audited.views, audited.rows.policy, options.confidence
    needs = [
        need.checked(list(views.alone), policy) for need in parse_requirements(options.require)
    ]
    pieces = list[Piece]()
    if parts := audited.parts:
        pieces = list(split(views, parts, options.min_group or Comparison.min_group, level))
    result = with_parts(measure(audited, inputs.columns, options, subject), audited, pieces)
    measured = result.metrics, result.intervals, result.collapsed
    gate = Gate(views, *measured, pieces, level, options.draws, options.seed)
    result = replace(result, requirements=tuple(gate.verdicts(needs)))
    for warning in result.warnings:
        warn(warning)
    return replace(result, run_id=log.write(result)) if log else result


def _by_the_model(log: "AuditLog", inputs: Inputs, options: _Options) -> tuple[_Options, bool]:
    """Return the options with the class that the logged model calls favorable, where they name
    none, and whether a cut at 0.5 can be that model's own."""
    has_direction = options.favorable or options.cutoff
    cuts = [getattr(options, name) for name in (*_CUTS, "cost")]
    is_decided = inputs.predictions is not None or any(cut is not None for cut in cuts)
    wanted = ["--favorable"] * (not has_direction) + ["--prediction"] * (not is_decided)
    terms = wanted and log.terms(f"To audit without reading it, give {' and '.join(wanted)}.")
    if not terms:
        return options, True
    if terms.policy.is_stated and not has_direction:
        side, classes = terms.policy.favorable, terms.classes or ("0", "1")
        update = {"favorable": classes[side]}
        if inputs.labels is None and inputs.predictions is None:
            update = {"favorable": "high" if side else "low"}
        elif inputs.labels is None and coding.is_added(inputs.columns["prediction"], "prediction"):
            update = {"favorable": str(side)}
        elif inputs.labels is None and not options.positive:
            update["positive"] = classes[1]
        options = options.model_copy(update=update)
    return options, terms.policy.threshold == 0.5 and not terms.has_rule
