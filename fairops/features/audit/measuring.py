"""What an audit measures on its rows."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fairops.features.audit.audited import Audited
from fairops.features.audit.disparities import error_disparities, selection_disparities
from fairops.features.audit.score_curves import calibration_table, cut_table
from fairops.metrics import Groups, metric_keys, metric_named
from fairops.metrics.views import Views
from fairops.stats.chance import chance_levels
from fairops.stats.impact import impact_table
from fairops.stats.intervals import audit_intervals

_WITHOUT_LABELS = ("rows", "selection_rate", "selection_rate_low", "selection_rate_high")


def measured(views: Views, has_labels: bool) -> dict[str, float]:
    """Every metric; NaN for those that need the labels that are not there."""
    return {
        key: views.value(key) if has_labels or not metric_named(key).needs_labels else np.nan
        for key in metric_keys(views.alone)
    }


def _label_free(by_metric: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in by_metric.items() if not metric_named(key).needs_labels}


def _indexed(table: pd.DataFrame, groups: Groups) -> pd.DataFrame:
    return table.set_axis(groups.keys.set_index(groups.columns).index)


def attribute_tables(views: Views, confidence: float) -> tuple[pd.DataFrame, ...]:
    return tuple(_indexed(impact_table(own, confidence), own.groups) for own in views.tables)


def _chance(views: Views, draws: int, seed: int) -> dict[str, float]:
    levels = chance_levels(views.crossed, draws=draws, seed=seed)
    if views.crossed is not views.everyone:
        for name, own in views.alone.items():
            key = f"impact_ratio[{name}]"
            levels[key] = chance_levels(own, draws=draws, seed=seed)[key]
    return levels


def _marginals(views: Views, tables: list[pd.DataFrame]) -> pd.DataFrame:
    """The rates by each protected column alone; none where there is only one."""
    alone = views.alone.items() if len(views.alone) > 1 else ()
    keys = [(column, value) for column, own in alone for value in own.groups.names]
    index = pd.MultiIndex.from_tuples(keys, names=["column", "value"])
    return pd.concat(tables).iloc[: len(keys)].set_axis(index)


def figures(audited: Audited, draws: int, confidence: float, seed: int) -> dict[str, Any]:
    """As fields of an `Audit`."""
    views, rows, has_labels = audited.views, audited.rows, audited.has_labels
    scored = rows.scores is not None
    metrics, chance = measured(views, has_labels), _chance(views, draws, seed)
    intervals, tables = audit_intervals(
        views if has_labels else replace(views, everyone=replace(rows, scores=None)),
        draws,
        confidence,
        seed,
    )
    disparities = [one for own in views.tables for one in selection_disparities(own, confidence)]
    if has_labels:
        alone = views.alone.values()
        disparities += [one for own in alone for one in error_disparities(own, confidence)]
    else:
        intervals, chance = _label_free(intervals), _label_free(chance)
        tables = [own[list(_WITHOUT_LABELS)].reindex(columns=own.columns) for own in tables]
    written = audited.as_written if scored else views
    return {
        "rows": len(rows.labels),
        "collapsed": audited.collapsed,
        "metrics": metrics,
        "intervals": intervals,
        "confidence": confidence,
        "draws": draws,
        "chance": chance,
        "groups": _indexed(tables[-1], views.crossed.groups),
        "marginals": _marginals(views, tables),
        "attributes": attribute_tables(views, confidence),
        "disparities": tuple(disparities),
        "cuts": cut_table(written) if scored else pd.DataFrame(),
        "calibration": calibration_table(written, confidence)
        if scored and has_labels
        else pd.DataFrame(),
    }
