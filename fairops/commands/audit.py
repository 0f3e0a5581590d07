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
from fairops.data.protected import doubtful_groups, read_groups
from fairops.errors import InputError, listing, warn
from fairops.io.reading import read_table
from fairops.io.table import Table
from fairops.metrics import Groups, Predictions, undefined_rates
from fairops.model.columns import Column
from fairops.model.policy import DEFAULT_POLICY, Policy
from fairops.options import AuditOptions, Layout, takes
from fairops.reporting.audit import Audit
from fairops.stats.chance import chance_levels
from fairops.stats.intervals import audit_intervals
from fairops.values import as_categories, as_written, cell_at, widened

_MOST_WARNINGS = 8


class _Options(Layout, AuditOptions):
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


@takes(AuditOptions)
def audit(
    labels: Any, predictions: Any = None, groups: Any = None, *, scores: Any = None, **given: Any
) -> Audit:
    """Measure decisions, scores or both against the true labels, overall and for each group.

    Each input is a list, array or Series; `groups` may also be a DataFrame or a dict of columns,
    whose intersections are compared. Without `predictions`, a row is selected when its score is
    above `threshold` (0.5). `require` takes conditions such as "dem_disp>=0.9": see `.passed`.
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
        **{key if key == "groups" else f"groups[{key!r}]": v for key, v in indexed.items()},
    )
    if scores is not None:
        column = widened(arrays.as_series(scores, "scores"))
        scores = Table(column.to_frame()).numbers.read(str(column.name), options.missing)
    decisions = None if predictions is None else arrays.as_series(predictions, "predictions")
    inputs = _Inputs(arrays.as_series(labels, "labels"), decisions, scores, Table(protected))
    return _audit(inputs, options)


@takes(Layout, AuditOptions)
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
    )
    return _audit(inputs, checked)


def _check_options(given: dict[str, Any], predictions: Any, scores: Any) -> _Options:
    options = _Options.of(given)
    parse_requirements(options.require)
    if predictions is None and scores is None:
        raise InputError("Give the decisions with --prediction, or the scores with --score.")
    if predictions is not None and options.threshold is not None:
        raise InputError("--threshold makes decisions from scores. Leave it or --prediction out.")
    return options


def _audit(inputs: _Inputs, options: _Options) -> Audit:
    keep, groups = _read_groups(inputs.groups, options)
    cells = widened(inputs.labels[keep])
    labels, classes = arrays.binary_labels(
        cells, as_categories(cells, options.missing), options.positive, allow_one_class=True
    )
    file = inputs.file and inputs.file.take(keep)
    if file:
        names = (None if c is None else str(c.name) for c in (inputs.predictions, inputs.scores))
        coding.check_coding(file, labels, classes, *names)
    scores = threshold = None
    if inputs.scores is not None:
        column = inputs.scores[keep]
        arrays.refuse_empty(column, column.isna().to_numpy(), "Score or remove those rows.")
        scores = column.to_numpy()
    if inputs.predictions is not None:
        decisions = arrays.binary_decisions(widened(inputs.predictions[keep]), classes)
    else:
        policy = _policy(column, options.threshold)
        threshold, decisions = policy.threshold, policy.decide(column.to_numpy())

    rows = Predictions(labels, decisions, groups, scores)
    values = rows.measure()
    collapsed = bool(values.pop("collapsed"))
    intervals, table = audit_intervals(rows, options.draws, options.confidence, options.seed)
    firsts = [next(iter(key.items())) for key, _ in groups.subgroups]
    table.index = pd.MultiIndex.from_tuples(firsts, names=["column", "value"])

    given = None if inputs.predictions is None else decisions
    warnings = coding.backward(labels, given, scores, classes[1])
    if file and given is None and options.threshold is None:
        warnings += coding.other_decisions(file, labels, classes, str(column.name), decisions)
    if file and (copies := copied_rows(file.cells.drop(columns=inputs.labels.name), labels)):
        warnings.append(f"{copies} The intervals are then too narrow, unless each is a person.")
    warnings += _warnings(labels, groups, collapsed)
    for warning in warnings:
        warn(warning)
    marginals, intersections = table.iloc[: -len(groups)], table.iloc[-len(groups) :]
    return Audit(
        rows=len(labels),
        positive=classes[1],
        threshold=threshold,
        collapsed=collapsed,
        metrics=values,
        intervals=intervals,
        confidence=options.confidence,
        draws=options.draws,
        chance=chance_levels(rows.counts, draws=options.draws, seed=options.seed),
        groups=intersections.set_axis(groups.keys.set_index(list(groups.keys.columns)).index),
        marginals=marginals,
        requirements=tuple(parse_requirements(options.require)),
        warnings=tuple(warnings),
    )


def _read_groups(table: Table, options: _Options) -> tuple[np.ndarray, Groups]:
    """Which rows are kept, and their groups."""
    edges = {table.find(name): cuts for name, cuts in options.edges.items() if cuts}
    columns = [Column(name, "category", missing=options.missing) for name in table.cells.columns]
    columns = [
        replace(c, kind="number", edges=edges[c.name]) if c.name in edges else c for c in columns
    ]
    cells = pd.DataFrame({n: v if n in edges else widened(v) for n, v in table.cells.items()})
    keep, groups = read_groups(replace(table, cells=cells), columns, options.missing_groups)
    return keep, Groups.of(groups)


def _policy(scores: pd.Series, given: float | None) -> Policy:
    outside = ~scores.between(0, 1).to_numpy()
    if given is None and outside.any():
        raise InputError(
            f"The scores in '{scores.name}' are not probabilities "
            f"({cell_at(scores, int(outside.argmax()))}). Give a --threshold on their scale."
        )
    return DEFAULT_POLICY if given is None else Policy(given)


def _warnings(labels: np.ndarray, groups: Groups, collapsed: bool) -> list[str]:
    found = []
    if collapsed:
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
