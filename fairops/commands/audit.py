"""The fairness of predictions made anywhere."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fairops.analysis.audit_figures import figures
from fairops.analysis.audited import Inputs, read_rows
from fairops.analysis.disparities import SELECTION
from fairops.analysis.periods import periods_of, reversals, split
from fairops.analysis.requirements import parse_requirements
from fairops.data import arrays
from fairops.data.first_run import advising, find_roles
from fairops.data.parts import split_by
from fairops.errors import InputError, warn
from fairops.io.reading import read_table
from fairops.io.table import Table
from fairops.io.writing import json_text
from fairops.metrics import metric_named
from fairops.options import AuditOptions, Layout, RowOptions, takes
from fairops.reporting.audit import Audit, write_page
from fairops.reporting.audit_findings import disagreements, markdown
from fairops.reporting.text import comparison_text, rows_text
from fairops.values import as_written, widened

if TYPE_CHECKING:
    from fairops.tracking.audits import AuditLog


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
    id: Any = None,
    by: Any = None,
    period: str | None = None,
    **given: Any,
) -> Audit:
    """Measure decisions, scores or both for each group, against the true labels if there are any.

    Each input is a list, array or Series; `groups` may also be a DataFrame or a dict of columns,
    whose intersections are compared. Without `predictions`, `threshold`, `select`, `cost` or
    `above_median` makes decisions from the scores. `id` says who each row is about, where one
    person has several. `by` gives each row's site, or its date with `period="month"`. `require`
    takes conditions such as "dem_disp>=0.9": see `.passed`.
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
        id=id,
        by=by,
        **{key if key == "groups" else f"groups[{key!r}]": v for key, v in indexed.items()},
    )
    if scores is not None:
        column = widened(arrays.as_series(scores, "scores"))
        scores = Table(column.to_frame()).numbers.read(str(column.name), options.missing)
    labels, decisions, ids = (
        None if values is None else arrays.as_series(values, name)
        for name, values in {"labels": labels, "predictions": predictions, "id": id}.items()
    )
    weights, parts = (
        None if values is None else Table(arrays.as_series(values, name).to_frame())
        for name, values in {"sample_weight": sample_weight, "by": by}.items()
    )
    inputs = Inputs(labels, decisions, scores, Table(protected), None, weights, ids, parts, period)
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
    weights, parts = (
        replace(table, cells=table.cells[[table.find(name)]]) if name else None
        for name in (checked.weight, by)
    )
    scores = None if score is None else table.numbers.read(score, checked.missing)
    groups = Table(table.cells[names], table.delimiter, table.decimal)
    return Inputs(labels, decisions, scores, groups, table, weights, ids, parts, period)


def _check_options(given: dict[str, Any], labels: Any, predictions: Any, scores: Any) -> _Options:
    options = _Options.of(given)
    needs = parse_requirements(options.require)
    if predictions is None and scores is None:
        raise InputError("Give the decisions with --prediction, or the scores with --score.")
    options.policy(any_scale=True)
    cuts = [f"--{name}" for name in ("threshold", "select") if getattr(options, name) is not None]
    if options.above_median and (cuts or options.cost):
        other = cuts[0] if cuts else "--cost"
        raise InputError(f"--above-median and {other} are different ways to decide. Give one.")
    for flag in cuts + ["--above-median"] * bool(options.above_median):
        if predictions is not None:
            raise InputError(f"{flag} makes decisions from scores. Leave it or --prediction out.")
    if labels is None:
        wanting = [f"--require {need}" for need in needs if metric_named(need.metric).needs_labels]
        if wanting := wanting + ["--cost"] * bool(options.cost):
            raise InputError(f"{wanting[0]} needs the true outcomes. Give them with --label.")
    return options


def _audit(inputs: Inputs, options: _Options, subject: str) -> Audit:
    log = None
    if options.log:
        from fairops.tracking.audits import AuditLog

        log = AuditLog.of(options.log)
        model = None if options.favorable else log.model()
        if (
            model and model.classes and not model.policy.favorable
        ):  # It knows better than to assume.
            by_scores = inputs.labels is None and inputs.predictions is None
            options = options.model_copy(
                update={"favorable": "low" if by_scores else model.classes[0]}
            )
    audited = read_rows(inputs, options)
    rows, columns, classes = audited.rows, inputs.columns, audited.classes
    policy, groups = rows.policy, rows.groups
    needs = [need.checked(groups.columns, policy) for need in parse_requirements(options.require)]
    roles = {role: name for role, name in columns.items() if role in ("weight", "id")}
    result = Audit(
        positive=classes[1],
        favorable=classes[policy.favorable],
        label=columns.get("label"),
        policy=policy,
        threshold=audited.cut.threshold if audited.cut else None,
        notes=(*comparison_text(groups.comparison), *rows_text(roles)),
        unknown=audited.unknown,
        requirements=tuple(needs),
        warnings=tuple(audited.warnings),
        columns=columns,
        dropped=audited.dropped,
        assumed=options.favorable is None,
        above_median=bool(options.above_median),
        min_group=groups.comparison.least_rows(len(rows.labels)),
        **figures(audited, options.draws, options.confidence, options.seed),
    )
    if parts := audited.parts:
        pieces = list(split(rows, parts))
        in_selection = [one for one in result.disparities if one.kind == SELECTION]
        result = replace(
            result,
            by=parts.column,
            periods_are_ordered=parts.are_ordered,
            periods=tuple(periods_of(pieces, parts.names, audited.has_labels, options.confidence)),
            reversals=tuple(reversals(rows, pieces, in_selection, options.confidence)),
        )
        result = replace(result, warnings=(*disagreements(result), *result.warnings))
    for warning in result.warnings:
        warn(warning)
    return replace(result, run_id=_log(result, log, subject)) if log else result


def _log(result: Audit, log: "AuditLog", subject: str) -> str:
    columns = result.protected
    params = {"file": subject, **result.columns, "favorable": result.favorable}
    params |= {f"group.{place}": name for place, name in enumerate(columns)}
    params |= {"by": result.by} if result.by else {}
    periods = [{**period.metrics, "rows": period.rows} for period in result.periods]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_page(result, folder / "audit.html", subject)
        (folder / "audit.json").write_text(json_text(result.to_dict()), encoding="utf-8")
        metrics = {**result.metrics, "rows": result.rows}
        return log.write(folder, markdown(result), params, columns, metrics, periods, result.passed)
