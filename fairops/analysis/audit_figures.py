"""What an audit measures on its rows."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fairops.analysis.audited import Audited
from fairops.analysis.disparities import error_disparities, selection_disparities
from fairops.analysis.score_curves import calibration_table, cut_table
from fairops.metrics import Groups, Predictions, metric_keys, metric_named
from fairops.stats.chance import chance_levels
from fairops.stats.impact import impact_table
from fairops.stats.intervals import audit_intervals

_WITHOUT_LABELS = ("rows", "selection_rate", "selection_rate_low", "selection_rate_high")


def measured(rows: Predictions, has_labels: bool) -> dict[str, float]:
    """Every metric; NaN for those that need the labels that are not there."""
    return {
        key: float(rows.value(key)) if has_labels or not metric_named(key).needs_labels else np.nan
        for key in metric_keys(rows.groups.columns)
    }


def _label_free(by_metric: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in by_metric.items() if not metric_named(key).needs_labels}


def _compared(rows: Predictions) -> list[Predictions]:
    """By each protected column alone, and then by their intersections."""
    return [*rows.by_column.values(), *[rows] * (len(rows.groups.columns) > 1)]


def _indexed(table: pd.DataFrame, groups: Groups) -> pd.DataFrame:
    return table.set_axis(groups.keys.set_index(groups.columns).index)


def attribute_tables(rows: Predictions, confidence: float) -> tuple[pd.DataFrame, ...]:
    return tuple(_indexed(impact_table(own, confidence), own.groups) for own in _compared(rows))


def figures(audited: Audited, draws: int, confidence: float, seed: int) -> dict[str, Any]:
    """As fields of an `Audit`."""
    rows, groups, has_labels = audited.rows, audited.rows.groups, audited.has_labels
    metrics = measured(rows, has_labels)
    intervals, table = audit_intervals(
        rows if has_labels else replace(rows, scores=None), draws, confidence, seed
    )
    chance = chance_levels(rows, draws=draws, seed=seed)
    disparities = [one for own in _compared(rows) for one in selection_disparities(own, confidence)]
    if has_labels:
        alone = rows.by_column.values()
        disparities += [one for own in alone for one in error_disparities(own, confidence)]
    else:
        intervals, chance = _label_free(intervals), _label_free(chance)
        table = table[list(_WITHOUT_LABELS)].reindex(columns=table.columns)
    firsts = [next(iter(key.items())) for key, _ in groups.subgroups]
    table.index = pd.MultiIndex.from_tuples(firsts, names=["column", "value"])
    scored = rows.scores is not None
    return {
        "rows": len(rows.labels),
        "collapsed": audited.collapsed,
        "metrics": metrics,
        "intervals": intervals,
        "confidence": confidence,
        "draws": draws,
        "chance": chance,
        "groups": _indexed(table.iloc[-len(groups) :], groups),
        "marginals": table.iloc[: -len(groups)],
        "attributes": attribute_tables(rows, confidence),
        "disparities": tuple(disparities),
        "cuts": cut_table(rows) if scored else pd.DataFrame(),
        "calibration": calibration_table(rows, confidence)
        if scored and has_labels
        else pd.DataFrame(),
    }
