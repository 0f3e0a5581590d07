"""The figures that the whole and each of its parts both have: metrics and impact ratios."""

import math
from typing import Any

import numpy as np
import pandas as pd

from fairops.metrics import Groups, metric_keys, metric_named
from fairops.metrics.views import Views
from fairops.stats.impact import impact_table


def metric_values(views: Views, has_labels: bool) -> dict[str, float]:
    """Return every metric, with NaN for those that need labels where there are none."""
    return {
        key: views.value(key) if has_labels or not metric_named(key).needs_labels else np.nan
        for key in metric_keys(views.alone, views.everyone.target)
    }


def by_group(table: pd.DataFrame, groups: Groups) -> pd.DataFrame:
    """Index a table that has a row for each group by the protected columns."""
    return table.set_axis(groups.keys.set_index(groups.columns).index)


def group_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return the rows of such a table for JSON, each with its `group`."""
    keys = table.index.to_frame(index=False).to_dict("records")
    return [{"group": key, **row} for key, row in zip(keys, table.to_dict("records"), strict=True)]


def attribute_tables(views: Views, confidence: float) -> tuple[pd.DataFrame, ...]:
    """Return the impact ratios by each protected column, and then by their intersections."""
    return tuple(by_group(impact_table(own, confidence), own.groups) for own in views.tables)


def attribute_record(table: pd.DataFrame) -> dict[str, Any]:
    """Return one of those tables for JSON."""
    references = group_records(table[table["is_reference"]])
    ratios = table.loc[table["judged"], "lower_ratio"]
    return {
        "columns": list(table.index.names),
        "reference": references[0]["group"] if references else None,
        "impact_ratio": float(ratios.min()) if len(ratios) > 1 else math.nan,
        "groups": group_records(table.drop(columns=["is_reference", "lower_ratio"])),
    }
