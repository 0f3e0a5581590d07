"""The fairness of predictions made anywhere."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairops.analysis import coding
from fairops.analysis.requirements import parse_requirements
from fairops.data import arrays
from fairops.data.checks import copied_rows
from fairops.data.protected import doubtful_groups, read_comparison, read_groups
from fairops.data.rows import read_ids, read_weights, rows_with_weight
from fairops.errors import InputError, listing, warn
from fairops.io.reading import read_table
from fairops.io.table import Table
from fairops.metrics import Groups, Predictions, undefined_rates
from fairops.model.columns import Column
from fairops.model.policy import Policy
from fairops.options import AuditOptions, Layout, RowOptions, takes
from fairops.reporting.audit import Audit
from fairops.reporting.text import comparison_text, rows_text
from fairops.stats.chance import chance_levels
from fairops.stats.impact import impact_table
from fairops.stats.intervals import audit_intervals
from fairops.values import as_categories, as_written, cell_at, widened

_MOST_WARNINGS = 8


class _Options(Layout, RowOptions, AuditOptions):
    pass


@dataclass(frozen=True)
class _Inputs:
    """Unchecked columns that share one index of row numbers."""

    labels: pd.Series
    predictions: pd.Series | None
    scores: pd.Series | None
    groups: Table
    file: Table | None = None
    """All its columns, if the inputs came from one."""
    weights: Table | None = None
    """With that one column."""
    ids: pd.Series | None = None


@takes(AuditOptions)
def audit(
    labels: Any,
    predictions: Any = None,
    groups: Any = None,
    *,
    scores: Any = None,
    sample_weight: Any = None,
    id: Any = None,
    **given: Any,
) -> Audit:
    """Measure decisions, scores or both against the true labels, overall and for each group.

    Each input is a list, array or Series; `groups` may also be a DataFrame or a dict of columns,
    whose intersections are compared. Without `predictions`, `threshold`, `select` or `cost`
    makes decisions from the scores. `id` says who each row is about, where one person has
    several. `require` takes conditions such as "dem_disp>=0.9": see `.passed`.
    """
    if isinstance(given.get("threshold"), np.floating):
        given["threshold"] = float(as_written(np.asarray(given["threshold"])))
    options = _check_options(given, predictions, scores)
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
        **{key if key == "groups" else f"groups[{key!r}]": v for key, v in indexed.items()},
    )
    if scores is not None:
        column = widened(arrays.as_series(scores, "scores"))
        scores = Table(column.to_frame()).numbers.read(str(column.name), options.missing)
    decisions = None if predictions is None else arrays.as_series(predictions, "predictions")
    inputs = _Inputs(arrays.as_series(labels, "labels"), decisions, scores, Table(protected))
    if sample_weight is not None:
        inputs = replace(
            inputs, weights=Table(arrays.as_series(sample_weight, "sample_weight").to_frame())
        )
    if id is not None:
        inputs = replace(inputs, ids=arrays.as_series(id, "id"))
    return _audit(inputs, options)


@takes(Layout, RowOptions, AuditOptions)
def audit_file(
    file: str | Path,
    *,
    label: str,
    group: str | Sequence[str],
    prediction: str | None = None,
    score: str | None = None,
    **options: Any,
) -> Audit:
    """`audit` for the named columns of a table file. It also takes `decimal` and `sheet`."""
    checked = _check_options(options, prediction, score)
    table = read_table(file, checked)
    names = list(dict.fromkeys(map(table.find, [group] if isinstance(group, str) else group)))
    if not names or table.find(label) in names:
        raise InputError("An audit needs at least one --group, and the label cannot be one.")
    if score is not None:
        score = table.find(score)
        table.cells[score] = widened(table.cells[score])
    inputs = _Inputs(
        table.cells[table.find(label)],
        None if prediction is None else table.cells[table.find(prediction)],
        None if score is None else table.numbers.read(score, checked.missing),
        Table(table.cells[names], table.delimiter, table.decimal),
        table,
        replace(table, cells=table.cells[[table.find(checked.weight)]]) if checked.weight else None,
        table.cells[table.find(checked.id)] if checked.id else None,
    )
    return _audit(inputs, checked)


def _check_options(given: dict[str, Any], predictions: Any, scores: Any) -> _Options:
    options = _Options.of(given)
    parse_requirements(options.require)
    if predictions is None and scores is None:
        raise InputError("Give the decisions with --prediction, or the scores with --score.")
    options.policy(any_scale=True)
    for name in ("threshold", "select"):
        if predictions is not None and getattr(options, name) is not None:
            raise InputError(f"--{name} makes decisions from scores. Leave it or --prediction out.")
    return options


def _audit(inputs: _Inputs, options: _Options) -> Audit:
    keep, weights = np.ones(len(inputs.labels), dtype=bool), None
    if inputs.weights:
        (weighted_by,) = inputs.weights.cells.columns
        weights = read_weights(inputs.weights, weighted_by, options.missing)
        keep = rows_with_weight(weights, weighted_by)
    known, groups, unknown = _read_groups(inputs.groups.take(keep), options)
    keep[keep] = known
    cells = widened(inputs.labels[keep])
    labels, classes = arrays.binary_labels(
        cells, as_categories(cells, options.missing), options.positive, allow_one_class=True
    )
    policy = options.policy(_favorable(options, classes, cells.name), any_scale=True)
    needs = [need.checked(groups.columns, policy) for need in parse_requirements(options.require)]
    weights = None if weights is None else weights[keep]
    ids = None if inputs.ids is None else read_ids(inputs.ids[keep], options.missing)
    file = inputs.file and inputs.file.take(keep)
    if file:
        names = (None if c is None else str(c.name) for c in (inputs.predictions, inputs.scores))
        coding.check_coding(file, labels, classes, *names)
    scores = cut = given = None
    if inputs.scores is not None:
        column = inputs.scores[keep]
        arrays.refuse_empty(column, column.isna().to_numpy(), "Score or remove those rows.")
        scores = column.to_numpy()
    if inputs.predictions is not None:
        decisions = given = arrays.binary_decisions(widened(inputs.predictions[keep]), classes)
    else:
        if options.threshold is None and not policy.needs_fit:
            _check_probabilities(column)
        cut = policy.fit(column.to_numpy(), labels, weights)
        decisions = cut.decide(column.to_numpy())

    rows = Predictions(labels, decisions, groups, scores, None, weights, ids, policy)
    warnings = coding.backward(labels, given, scores, classes[1])
    if file and cut and options.threshold is None and not policy.needs_fit:
        warnings += coding.other_decisions(file, labels, classes, str(column.name), decisions)
    if file and ids is None:
        copies = copied_rows(file.cells.drop(columns=inputs.labels.name), labels)
        warnings += [
            f"{copies} The intervals are then too narrow, unless each is a person."
        ] * bool(copies)
    warnings += _cut_warnings(cut) + _warnings(rows)
    for warning in warnings:
        warn(warning)
    roles = {"weight": weighted_by} if inputs.weights else {}
    roles |= {} if inputs.ids is None else {"id": inputs.ids.name}
    return Audit(
        positive=classes[1],
        favorable=classes[policy.favorable],
        label=str(cells.name),
        policy=policy,
        threshold=cut.threshold if cut else None,
        notes=(*comparison_text(groups.comparison), *rows_text(roles)),
        unknown=unknown,
        requirements=tuple(needs),
        warnings=tuple(warnings),
        **_figures(rows, options),
    )


def _figures(rows: Predictions, options: _Options) -> dict[str, Any]:
    """As fields of an `Audit`."""
    values, groups = rows.measure(), rows.groups
    sampling = options.draws, options.confidence, options.seed
    intervals, table = audit_intervals(rows, *sampling)
    firsts = [next(iter(key.items())) for key, _ in groups.subgroups]
    table.index = pd.MultiIndex.from_tuples(firsts, names=["column", "value"])

    def indexed(table: pd.DataFrame, groups: Groups) -> pd.DataFrame:
        return table.set_axis(groups.keys.set_index(groups.columns).index)

    parts = [*rows.by_column.values(), *[rows] * (len(groups.columns) > 1)]
    return {
        "rows": len(rows.labels),
        "collapsed": bool(values.pop("collapsed")),
        "metrics": values,
        "intervals": intervals,
        "confidence": options.confidence,
        "draws": options.draws,
        "chance": chance_levels(rows, draws=options.draws, seed=options.seed),
        "groups": indexed(table.iloc[-len(groups) :], groups),
        "marginals": table.iloc[: -len(groups)],
        "attributes": tuple(indexed(impact_table(own, *sampling), own.groups) for own in parts),
    }


def _favorable(options: _Options, classes: tuple[str, str], label: object) -> int:
    """If all the rows are of one class, a value that is not theirs names the other."""
    try:
        return arrays.favorable_class(options.favorable, classes, label)
    except InputError:
        if "(none)" not in classes:
            raise
        return classes.index("(none)")


def _read_groups(table: Table, options: _Options) -> tuple[np.ndarray, Groups, dict[str, int]]:
    """Which rows are kept, their groups, and how many rows have none in each column."""
    edges = {table.find(name): cuts for name, cuts in options.edges.items() if cuts}
    columns = [Column(name, "category", missing=options.missing) for name in table.cells.columns]
    columns = [
        replace(c, kind="number", edges=edges[c.name]) if c.name in edges else c for c in columns
    ]
    cells = pd.DataFrame({n: v if n in edges else widened(v) for n, v in table.cells.items()})
    keep, frame, unknown = read_groups(replace(table, cells=cells), columns, options.missing_groups)
    groups = Groups.of(frame)
    return keep, replace(groups, comparison=read_comparison(options, groups)), unknown


def _check_probabilities(scores: pd.Series) -> None:
    if (outside := ~scores.between(0, 1).to_numpy()).any():
        raise InputError(
            f"The scores in '{scores.name}' are not probabilities "
            f"({cell_at(scores, int(outside.argmax()))}). Give a --threshold on their scale, or "
            "--select."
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


def _warnings(rows: Predictions) -> list[str]:
    found, labels, groups = [], rows.labels, rows.groups
    if rows.confusion.collapsed:
        found.append(
            "The predictions have collapsed: nearly every row gets the same decision, which looks "
            "fair and is of no use."
        )
    if len(groups) < 2:
        found.append(f"Every row is in the group {listing(groups.names)}, so no gap is defined.")
    undefined = undefined_rates(labels, groups)
    found += undefined[:_MOST_WARNINGS]
    if len(undefined) > _MOST_WARNINGS:
        found.append(f"{len(undefined) - _MOST_WARNINGS} more groups lack one of the labels.")
    return found + doubtful_groups(groups)
