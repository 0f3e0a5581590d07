"""An audit's tables of figures: metrics, impact ratios, calibration, and ratios at other cuts."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fairops.metrics import Confusion, Groups, Predictions, divide, metric_keys, metric_named
from fairops.metrics.outcomes import bands_of, quantiles
from fairops.metrics.views import Views
from fairops.stats.effective import effective_rate
from fairops.stats.impact import impact_table
from fairops.stats.rates import wilson

_BANDS, _CUTS = 10, 20
FEWEST_IN_BAND = 10
"""A band of scores with fewer of a group's rows is neither drawn nor logged."""


def metric_values(views: Views, has_labels: bool) -> dict[str, float]:
    """Return every metric, with NaN for those that need labels where there are none."""
    return {
        key: views.value(key) if has_labels or not metric_named(key).needs_labels else np.nan
        for key in metric_keys(views.alone, views.everyone.target)
    }


def by_group(table: pd.DataFrame, groups: Groups) -> pd.DataFrame:
    """Index a table that has a row for each group by the protected columns."""
    return table.set_axis(groups.keys.set_index(groups.columns).index)


def scope_of(table: pd.DataFrame) -> str:
    """Name the columns that make a table's groups, such as "race × sex"."""
    return " × ".join(map(str, table.index.names))


def by_name(table: pd.DataFrame) -> pd.DataFrame:
    """Index such a table by the groups' names, such as "Black × female"."""
    return table.set_axis([" × ".join(key) for key in table.index.to_frame().to_numpy()])


def group_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return the rows of such a table for JSON, each with its `group`."""
    names, columns = table.index.names, {name: own.tolist() for name, own in table.items()}
    keys = table.index if len(names) > 1 else zip(table.index.get_level_values(0))
    return [
        {"group": dict(zip(names, key, strict=True)), **dict(zip(columns, row, strict=True))}
        for key, *row in zip(keys, *columns.values(), strict=True)
    ]


def attribute_tables(views: Views, confidence: float) -> tuple[pd.DataFrame, ...]:
    """Return the impact ratios by each protected column, and then by their intersections."""
    return tuple(by_group(impact_table(own, confidence), own.groups) for own in views.tables)


def attribute_record(table: pd.DataFrame) -> dict[str, Any]:
    """Return one of those tables for JSON."""
    groups = group_records(table)
    references = [one["group"] for one in groups if one.pop("is_reference")]
    ratios = np.array([one.pop("lower_ratio") for one in groups])[table["judged"].to_numpy(bool)]
    return {
        "columns": list(table.index.names),
        "reference": references[0] if references else None,
        "impact_ratio": float(np.fmin.reduce(ratios)) if len(ratios) > 1 else math.nan,
        "groups": groups,
    }


def _edges(rows: Predictions, parts: int) -> np.ndarray:
    """Find the scores that split the rows evenly, as far as ties allow. Each ends a part."""
    scores, levels = np.asarray(rows.scores), np.arange(1, parts) / parts
    edges = np.unique(quantiles(scores, rows.weights, levels))
    return edges[edges < scores.max()]


def calibration_table(views: Views, confidence: float) -> pd.DataFrame:
    """Make a row for each protected column's group and each band of scores in which it has rows."""
    edges, tables = _edges(views.everyone, _BANDS), []
    for column, rows in views.alone.items():
        scores, groups, count = np.asarray(rows.scores), rows.groups, len(edges) + 1
        bands = bands_of(scores, edges)
        sizes, total, positives, summed = (
            groups.totals(values, by=bands, levels=count).ravel()
            for values in (None, *(rows.row_weights * v for v in (1, rows.labels, scores)))
        )
        worth, means = _worth_in_bands(rows, bands, count), divide(summed, total)
        if groups.probable:
            sizes = (sizes.round() * (worth > 0)).astype(np.int64)
            ends = np.tile([[scores.min(), *edges], [*edges, scores.max()]], len(groups))
            means = means.clip(*ends)
        rates = divide(positives, total).clip(0, 1)
        low, high = wilson(rates, worth, confidence).T
        index = pd.MultiIndex.from_product([[column], groups.names, range(count)])
        figures = {"rows": sizes, "score": means, "positive_rate": rates}
        tables.append(pd.DataFrame(figures | {"low": low, "high": high}, index)[sizes > 0])
    return pd.concat(tables).rename_axis(["column", "group", "band"]).reset_index()


def _worth_in_bands(rows: Predictions, bands: np.ndarray, count: int) -> np.ndarray:
    """Count the independent rows of each group in each band, with the bands running fastest."""
    groups = rows.groups
    if groups.probable:
        each = [effective_rate(rows, rows.labels, bands == band).sum(1) for band in range(count)]
        return np.transpose(each).ravel()
    cells = Groups.numbered(groups.codes * count + bands, len(groups) * count)
    return effective_rate(replace(rows, groups=cells), rows.labels).sum(1)


def cut_table(views: Views) -> pd.DataFrame:
    """Make a row for each protected column and each of up to 19 cuts, with the lowest ratio."""
    edges, tables = _edges(views.everyone, _CUTS), []
    for column, rows in views.alone.items():
        groups, count = rows.groups, len(edges) + 1
        bands = bands_of(np.asarray(rows.scores), edges)
        below = groups.totals(rows.weights, by=bands, levels=count).cumsum(1).T
        counts = np.stack([below[:-1], below[-1] - below[:-1]], -1)
        own = Confusion(counts[:, :, None], groups, rows.policy)
        lowest = np.nan_to_num(own.of_judged(own.lower_ratios), nan=np.inf).argmin(-1)
        figures = {key: own.value(key) for key in ("selection_rate", "impact_ratio")}
        table = pd.DataFrame({"column": column, "threshold": edges} | figures)
        tables.append(table.assign(group=np.array(own.groups.names)[lowest]))
    return pd.concat(tables, ignore_index=True).dropna(subset="impact_ratio")
