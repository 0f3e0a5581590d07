"""Sweeps as curves of utility against fairness: all together, and each with its intervals."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from fairops.metrics import metric_named
from fairops.render.plot_style import (
    COLOURS,
    INK,
    MUTED,
    SHAPES,
    Tips,
    label_points,
    legend_below,
    panel,
    shorten,
)

_FAINT = "#d5dae2"


class Curve(NamedTuple):
    name: str
    setting: str
    points: pd.DataFrame
    """In the order of the setting: its `value`, `fairness`, `utility`, and their `<key>_margin`."""
    reads_groups: bool


class Chart(NamedTuple):
    """What all the plots of one fairness metric share."""

    curves: Sequence[Curve]
    baseline: pd.DataFrame
    """Its `fairness` and `utility`, or no row."""
    levels: Sequence[float]
    fairness: str
    utility: str
    fairness_text: str


def all_curves_figure(chart: Chart) -> Figure:
    """Draw every sweep, without the intervals, which would hide them."""
    keys = len(chart.curves) + len(chart.baseline[:1]) + any(c.reads_groups for c in chart.curves)
    below = 0.6 + 0.2 * math.ceil(keys / 2)
    with panel(left=0.18, width=0.79, below=below, body=3.6, above=0.12) as (figure, axes):
        handles = [_line(axes, chart, place) for place in range(len(chart.curves))]
        names = [shorten(curve.name, 20) for curve in chart.curves]
        if baseline := _frame(axes, chart):
            handles, names = [*handles, baseline], [*names, "baseline"]
        if any(curve.reads_groups for curve in chart.curves):
            handles.append(Line2D([], [], color=MUTED, ls="--", marker="o", mfc="white", ms=4.5))
            names.append("reads the group")
        legend_below(figure, handles, names)
    return figure


def one_curve_figure(chart: Chart, place: int) -> Figure:
    """Draw one sweep with its intervals, over the others and on the scale that they all share."""
    name, setting = chart.curves[place][:2]
    with panel(
        f"{shorten(name, 22)}, by {shorten(setting, 18)}",
        left=0.18,
        width=0.79,
        below=0.5,
        body=1.9,
    ) as (figure, axes):
        for curve in chart.curves:
            axes.plot(curve.points["fairness"], curve.points["utility"], color=_FAINT, lw=1)
        everyone = pd.concat([curve.points for curve in chart.curves]).fillna(0)
        for sign in (-1, 1):
            reach = everyone["utility"] + sign * everyone["utility_margin"]
            axes.update_datalim(list(zip(everyone["fairness"], reach, strict=True)))
        colour, own = _line(axes, chart, place).get_color(), chart.curves[place].points
        x, y, across, up = (
            own[key] for key in ("fairness", "utility", "fairness_margin", "utility_margin")
        )
        _frame(axes, chart)
        limits = axes.get_xlim(), axes.get_ylim()
        axes.vlines(x, y - up, y + up, colour, lw=1, alpha=0.45)
        axes.hlines(y, x - across, x + across, colour, lw=1, alpha=0.45)
        axes.set(xlim=limits[0], ylim=limits[1])
        marks = pd.concat([own, chart.baseline])[["fairness", "utility"]].to_numpy(dtype=float)
        ends = {row: shorten(own["value"].iloc[row], 12) for row in (0, len(own) - 1)}
        label_points(axes, marks, ends)
    return figure


def _line(axes: Axes, chart: Chart, place: int) -> Line2D:
    curve, colour = chart.curves[place], COLOURS[place % len(COLOURS)]
    texts = [shorten(f"{curve.name} {value}", 26) for value in curve.points["value"]]
    Tips(axes, curve.points[["fairness", "utility"]].to_numpy(dtype=float), texts)
    return axes.plot(
        curve.points["fairness"],
        curve.points["utility"],
        color=colour,
        linestyle="--" if curve.reads_groups else "-",
        linewidth=1.4,
        marker=SHAPES[place % len(SHAPES)],
        markersize=4.5,
        markerfacecolor="white" if curve.reads_groups else colour,
        zorder=3,
    )[0]


def _frame(axes: Axes, chart: Chart) -> Line2D | None:
    """Mark the levels and the baseline, whose mark it returns, and turn up and right to better."""
    for level in chart.levels:
        axes.axvline(level, color=MUTED, linestyle=":", linewidth=0.9, zorder=1)
    x, y = chart.baseline["fairness"], chart.baseline["utility"]
    (star,) = axes.plot(x, y, "*", color=INK, markersize=11, markeredgecolor="white", zorder=4)
    axes.autoscale_view()
    labels = chart.fairness_text, metric_named(chart.utility).name
    keys = chart.fairness, chart.utility
    for axis, key, label in zip((axes.xaxis, axes.yaxis), keys, labels, strict=True):
        axis.set_label_text(shorten(label, 44))
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_inverted(not metric_named(key).higher_is_better)
    return star if len(chart.baseline) else None
