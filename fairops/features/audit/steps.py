"""The fairness of predictions made anywhere."""

import tempfile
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
from fairops.features.audit.audited import Audited, read_rows
from fairops.features.audit.cuts import ties_at
from fairops.features.audit.gates import Gate
from fairops.features.audit.inputs import Inputs
from fairops.features.audit.measuring import figures
from fairops.features.audit.parts import split_by
from fairops.features.audit.period_words import disagreements
from fairops.features.audit.periods import Piece, period_of, reversals, split
from fairops.features.audit.result import FEWEST_IN_BAND, Audit, write_page
from fairops.features.audit.words import markdown
from fairops.io.reading import read_table
from fairops.io.table import Table
from fairops.io.writing import json_text
from fairops.metrics import Comparison, metric_named
from fairops.metrics.requirements import parse_requirements
from fairops.options import AuditOptions, Layout, RowOptions, takes
from fairops.render.text import comparison_text, rows_text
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
    result, pieces = _measured(audited, inputs, options), list[Piece]()
    if parts := audited.parts:
        pieces = list(split(views, parts, options.min_group or Comparison.min_group, level))
        in_decisions = [one for one in result.disparities if not one.is_error]
        result = replace(
            result,
            by=parts.column,
            periods_are_ordered=parts.are_ordered,
            periods=tuple(period_of(piece, views, audited.has_labels) for piece in pieces),
            reversals=tuple(reversals(views, pieces, in_decisions, level)),
        )
        result = replace(result, warnings=(*disagreements(result), *result.warnings))
    measured = result.metrics, result.intervals, result.collapsed
    gate = Gate(views, *measured, pieces, level, options.draws, options.seed)
    result = replace(result, requirements=tuple(gate.verdicts(needs)))
    for warning in result.warnings:
        warn(warning)
    return replace(result, run_id=_log(result, log, subject)) if log else result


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


def _measured(audited: Audited, inputs: Inputs, options: _Options) -> Audit:
    """The audit of the whole, with no requirement checked yet."""
    policy, comparison = audited.rows.policy, audited.rows.groups.comparison
    columns = inputs.columns | ({"prediction": audited.decided_in} if audited.decided_in else {})
    roles = {role: name for role, name in columns.items() if role in ("weight", "count", "id")}
    cut, classes = audited.cut, audited.classes
    cutoff = cut if isinstance(cut, Cutoff) else None
    return Audit(
        positive=classes[1],
        negative=classes[0],
        favorable=classes[policy.favorable] if policy.has_direction else None,
        is_inferred=bool(options.cutoff and audited.has_labels and not options.favorable),
        label=columns.get("label"),
        policy=policy,
        threshold=cut.value if isinstance(cut, Cutoff) else cut.threshold if cut else None,
        cutoff=cutoff,
        above_median=bool(options.above_median),
        ties=ties_at(cutoff.value, audited.views) if cutoff and options.above_median else None,
        scores_run_backward=audited.backward_scores is not None,
        notes=(*comparison_text(comparison), *rows_text(roles)),
        references=comparison.reference,
        unknown=audited.unknown,
        requirements=(),
        warnings=tuple(audited.warnings),
        columns=columns,
        dropped=audited.dropped,
        min_group=comparison.least_rows(len(audited.rows.labels)),
        **figures(audited, options.draws, options.confidence, options.seed),
    )


def _log(result: Audit, log: "AuditLog", subject: str) -> str:
    columns = result.protected
    params = {"file": subject, **result.columns, "favorable": result.favorable, "by": result.by}
    params |= {f"group.{place}": name for place, name in enumerate(columns)}
    params = {name: value for name, value in params.items() if value is not None}
    periods = [{**period.metrics, "rows": period.rows} for period in result.periods]
    stored = result.to_dict()
    # A band of one row would be that person's group, score and label.
    stored["calibration"] = [own for own in stored["calibration"] if own["rows"] >= FEWEST_IN_BAND]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_page(result, folder / "audit.html", subject)
        (folder / "audit.json").write_text(json_text(stored), encoding="utf-8")
        metrics = {**result.metrics, "rows": result.rows}
        passed = result.passed if result.requirements else None
        return log.write(folder, markdown(result), params, columns, metrics, periods, passed)
