"""The fairness of predictions made anywhere."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from fairops import metrics
from fairops.analysis import coding as direction
from fairops.analysis.requirements import parse_requirements
from fairops.config import Config, parse
from fairops.data import arrays
from fairops.data.definition import Decimal, EdgesOption, MissingGroups, Texts
from fairops.data.protected import doubtful_groups, parse_edges, refuse_unbucketed, rows_to_keep
from fairops.errors import InputError, listing, warn
from fairops.io.reading import Layout, read_table
from fairops.io.table import Table, cell_at
from fairops.metrics import Groups
from fairops.model.columns import Column, group_frame
from fairops.reporting.audit import Audit
from fairops.stats.chance import chance_levels
from fairops.stats.intervals import UNDEFINED, auc_intervals, decision_intervals, wilson
from fairops.values import as_categories, as_written, widened

_MOST_WARNINGS = 8


class _Options(Config):
    threshold: float | None = None
    positive: Any = None
    edges: Any = None
    missing: Texts | None = None
    missing_groups: MissingGroups = "refuse"
    decimal: Decimal = None
    require: Texts | None = None
    draws: int = Field(1000, ge=100, le=20_000)
    confidence: float = Field(0.95, ge=0.5, le=0.999)
    seed: int = Field(0, ge=0)


@dataclass(frozen=True)
class _Inputs:
    """Unchecked columns that share one index of row numbers."""

    labels: pd.Series
    predictions: pd.Series | None
    scores: pd.Series | None
    groups: Table
    file: Table | None = None
    """All its columns, if the inputs came from one."""


def audit(
    labels: Any,
    predictions: Any = None,
    groups: Any = None,
    *,
    scores: Any = None,
    threshold: float | None = None,
    positive: object = None,
    edges: EdgesOption = None,
    missing_groups: str = "refuse",
    require: str | Sequence[str] | None = None,
    draws: int = 1000,
    confidence: float = 0.95,
    seed: int = 0,
    missing: str | Sequence[str] | None = None,
) -> Audit:
    """Measure decisions, scores or both against the true labels, overall and for each group.

    Each input is a list, array or Series; `groups` may also be a DataFrame or a dict of columns,
    whose intersections are compared. Without `predictions`, a row is selected when its score is
    above `threshold` (0.5). `require` takes conditions such as "dem_disp>=0.9": see `.passed`.
    """
    if isinstance(threshold, np.floating):
        threshold = float(as_written(np.asarray(threshold)))
    given = {"threshold": threshold, "positive": positive, "edges": edges, "require": require}
    given |= {"missing_groups": missing_groups, "draws": draws, "confidence": confidence}
    options = _check_options(given | {"seed": seed, "missing": missing}, predictions, scores)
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
        scores = Table(column.to_frame()).numbers(str(column.name), options.missing or ())
    decisions = None if predictions is None else arrays.as_series(predictions, "predictions")
    inputs = _Inputs(arrays.as_series(labels, "labels"), decisions, scores, Table(protected))
    return _audit(inputs, options)


def audit_file(
    file: str | Path,
    *,
    label: str,
    group: str | Sequence[str],
    prediction: str | None = None,
    score: str | None = None,
    sheet: str | None = None,
    **options: Any,
) -> Audit:
    """`audit` for the named columns of a table file. It takes `decimal` and `audit`'s options."""
    checked = _check_options(options, prediction, score)
    table = read_table(file, Layout(sheet=sheet, decimal=checked.decimal))
    names = list(dict.fromkeys(map(table.find, [group] if isinstance(group, str) else group)))
    if not names or table.find(label) in names:
        raise InputError("An audit needs at least one --group, and the label cannot be one.")
    if score is not None:
        score = table.find(score)
        table.cells[score] = widened(table.cells[score])
    inputs = _Inputs(
        table.cells[table.find(label)],
        None if prediction is None else table.cells[table.find(prediction)],
        None if score is None else table.numbers(score, checked.missing or ()),
        Table(table.cells[names], table.delimiter, table.decimal),
        table,
    )
    return _audit(inputs, checked)


def _check_options(given: dict[str, Any], predictions: Any, scores: Any) -> _Options:
    options = parse(_Options, given, "Options")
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
        cells, as_categories(cells, options.missing or ()), options.positive, allow_one_class=True
    )
    file = inputs.file and inputs.file.take(keep)
    if file:
        names = (None if c is None else str(c.name) for c in (inputs.predictions, inputs.scores))
        direction.check_coding(file, classes, *names)
    scores = threshold = None
    if inputs.scores is not None:
        column = inputs.scores[keep]
        arrays.refuse_empty(column, column.isna().to_numpy(), "Score or remove those rows.")
        scores = column.to_numpy()
    if inputs.predictions is not None:
        decisions = arrays.binary_decisions(widened(inputs.predictions[keep]), classes)
    else:
        threshold = _threshold(column, options.threshold)
        decisions = (column.to_numpy() > threshold).astype(np.int8)

    values = metrics.evaluate(labels, decisions, groups, scores)
    collapsed = bool(values.pop("collapsed"))
    counts = metrics.confusion(labels, decisions, groups)
    intervals = decision_intervals(
        counts, draws=options.draws, confidence=options.confidence, seed=options.seed
    )
    table = _subgroup_rates(labels, decisions, groups, scores, options.confidence)
    if scores is not None:
        overall, table[["auc_low", "auc_high"]] = auc_intervals(
            labels, scores, groups, options.confidence
        )
        intervals |= dict.fromkeys(metrics.SUBGROUP_AUCS, UNDEFINED) | overall
    given = None if inputs.predictions is None else decisions
    cautions = direction.backward(labels, given, scores, classes[1])
    if file and given is None and options.threshold is None:
        cautions += direction.other_decisions(file, classes, str(column.name), decisions)
    cautions += _cautions(labels, groups, collapsed)
    for caution in cautions:
        warn(caution)
    marginals, intersections = table.iloc[: -len(groups)], table.iloc[-len(groups) :]
    return Audit(
        rows=len(labels),
        positive=classes[1],
        threshold=threshold,
        collapsed=collapsed,
        metrics=values,
        intervals={key: intervals[key] for key in values if key in intervals},
        confidence=options.confidence,
        draws=options.draws,
        chance=chance_levels(counts, draws=options.draws, seed=options.seed),
        groups=intersections.set_axis(groups.keys.set_index(list(groups.keys.columns)).index),
        marginals=marginals,
        requirements=tuple(parse_requirements(options.require)),
        warnings=tuple(cautions),
    )


def _read_groups(table: Table, options: _Options) -> tuple[np.ndarray, Groups]:
    """Which rows are kept, and their groups."""
    edges = {table.find(name): tuple(cuts) for name, cuts in parse_edges(options.edges).items()}
    columns, cells, missing = [], {}, options.missing or ()
    for name in table.cells.columns:
        if edges.get(name):
            columns.append(Column(name, "number", edges=edges[name]))
            cells[name] = table.numbers(name, missing)
        else:
            refuse_unbucketed(table, name, missing)
            columns.append(Column(name, "category", missing=missing))
            cells[name] = widened(table.cells[name])
    frame = pd.DataFrame(cells)
    keep = rows_to_keep(frame, options.missing_groups, missing)
    groups = group_frame(frame[keep], columns)
    arrays.check_group_count(groups)
    return keep, Groups.of(groups)


def _threshold(scores: pd.Series, given: float | None) -> float:
    outside = ~scores.between(0, 1).to_numpy()
    if given is None and outside.any():
        raise InputError(
            f"The scores in '{scores.name}' are not probabilities "
            f"({cell_at(scores, int(outside.argmax()))}). Give a --threshold on their scale."
        )
    return 0.5 if given is None else given


def _subgroup_rates(
    labels: np.ndarray,
    decisions: np.ndarray,
    groups: Groups,
    scores: np.ndarray | None,
    confidence: float,
) -> pd.DataFrame:
    """A row for each of `groups.subgroups()`, indexed by its first column and value."""
    parts = [groups]
    if groups.keys.shape[1] > 1:
        parts = [groups.by(column) for column in groups.keys.columns] + parts
    table = pd.concat([metrics.group_rates(labels, decisions, part, scores) for part in parts])
    firsts = [(part.keys.columns[0], value) for part in parts for value in part.keys.iloc[:, 0]]
    table.index = pd.MultiIndex.from_tuples(firsts, names=["column", "value"])
    rows, positives = table["rows"].to_numpy(), table["positives"].to_numpy()
    for rate, base in {"selection_rate": rows, "tpr": positives, "fpr": rows - positives}.items():
        table[[f"{rate}_low", f"{rate}_high"]] = wilson(table[rate].to_numpy(), base, confidence)
    return table.assign(auc_low=np.nan, auc_high=np.nan)


def _cautions(labels: np.ndarray, groups: Groups, collapsed: bool) -> list[str]:
    found = []
    if collapsed:
        found.append(
            "The predictions have collapsed: nearly every row gets the same decision, which looks "
            "fair and is of no use."
        )
    if len(groups) < 2:
        found.append(f"Every row is in the group {listing(groups.names)}, so no gap is defined.")
    undefined = metrics.undefined_rates(labels, groups)
    found += undefined[:_MOST_WARNINGS]
    if len(undefined) > _MOST_WARNINGS:
        found.append(f"{len(undefined) - _MOST_WARNINGS} more groups lack one of the labels.")
    return found + doubtful_groups(groups)
