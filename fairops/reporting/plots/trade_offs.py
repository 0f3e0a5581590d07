"""Utility against fairness. Models are numbered by their row, since names would overlap."""

import io
import math
import re

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fairops.metrics import FAIRNESS, METRICS, utility_of
from fairops.model.policy import DEFAULT_POLICY, Policy
from fairops.reporting.plots.style import COLOURS, INK, MUTED, label_points, save, shorten, style

_LEGEND = (
    "Up and right is better. Bars: one deviation over the folds. Grey line: the Pareto front. "
    "Crosses: collapsed models. Triangles: collapsed and off the scale, with their value."
)


def pareto_front(points: np.ndarray) -> np.ndarray:
    """Which rows no other row matches in every column and beats in one. Higher is better."""
    others = points[:, None]
    return np.logical_not(((others >= points).all(2) & (others > points).any(2)).any(0))


def model_colours(models: pd.DataFrame) -> list[str]:
    """One colour for the models whose names differ only in a last `-suffix`; grey if collapsed."""
    stems = pd.Index([re.sub(r"-[^-]*$", "", str(name)) for name in models.index])
    return [
        MUTED if collapsed else COLOURS[code % len(COLOURS)]
        for code, collapsed in zip(pd.factorize(stems)[0], models["collapsed"], strict=True)
    ]


def fairness_axes(policy: Policy) -> tuple[str, ...]:
    """Where a policy sets the share or the costs, selection rates are compared by their ratio."""
    return ("impact_ratio", *FAIRNESS[1:]) if policy.needs_fit else FAIRNESS


def trade_off_figure(
    models: pd.DataFrame, fairness: str, chance: float = math.nan, utility: str = "accuracy"
) -> Figure:
    """One fairness definition, sized for a phone or a third of a page."""
    with style():
        figure = Figure(figsize=(4.4, 4.6))
        _draw(figure.add_axes((0.155, 0.105, 0.825, 0.825)), models, fairness, chance, utility)
    return figure


def trade_off_png(models: pd.DataFrame, policy: Policy = DEFAULT_POLICY) -> bytes:
    """All three definitions above a key to the numbers.

    `models` is indexed by name, with each metric's key, `<key>_std` and `collapsed` as columns.
    """
    key_columns = 5
    key_rows = math.ceil(len(models) / key_columns)
    below = 1.1 + 0.22 * key_rows
    height = below + 4.3
    with style():
        figure = Figure(figsize=(14, height), dpi=110)
        for position, fairness in enumerate(fairness_axes(policy)):
            box = (0.052 + position / 3, below / height, 0.272, 3.9 / height)
            _draw(figure.add_axes(box), models, fairness, math.nan, utility_of(policy))
        for row, (name, colour) in enumerate(zip(models.index, model_colours(models), strict=True)):
            x = 0.065 + 0.19 * (row // key_rows)
            y = (below - 0.85 - 0.22 * (row % key_rows)) / height
            figure.text(x, y, str(row + 1), color=colour, weight="bold", ha="right")
            figure.text(x + 0.005, y, shorten(str(name), 30), color=INK)
        figure.text(0.052, 0.12 / height, _LEGEND, color=MUTED)
    buffer = io.BytesIO()
    save(figure, buffer, "png")
    return buffer.getvalue()


def _draw(axes: Axes, models: pd.DataFrame, fairness: str, chance: float, utility: str) -> None:
    axes.set(title=METRICS[fairness].name, xlabel=f"{fairness} (1 is no gap)", ylabel=utility)
    points = models.reindex(columns=[fairness, utility]).to_numpy(dtype=float, copy=True)
    if not METRICS[utility].higher_is_better:  # Drawn negated, so that up stays better.
        points[:, 1] *= -1
        axes.set_ylabel(f"{utility} (lower is higher up)")
        axes.yaxis.set_major_formatter(lambda value, _: f"{-value:zg}")
    shown = np.isfinite(points).all(1)
    if not shown.any():
        axes.set(xticks=[], yticks=[])
        axes.text(0.5, 0.5, "Undefined for these groups", ha="center", color=MUTED)
        return
    deviations = models.reindex(columns=[f"{fairness}_std", f"{utility}_std"]).to_numpy(dtype=float)
    points, deviations = points[shown], np.nan_to_num(deviations[shown])
    collapsed = models["collapsed"].to_numpy(dtype=bool)[shown]
    colours = np.array(model_colours(models))[shown]
    labels = [str(row + 1) for row in np.flatnonzero(shown)]

    off_scale = _set_limits(axes, points, deviations, collapsed, chance)
    bottom, top = axes.get_ylim()
    for row in np.flatnonzero(off_scale):
        labels[row] += f": {abs(points[row, 1]):.3f}"
    points[off_scale, 1], deviations[off_scale] = bottom + 0.02 * (top - bottom), 0

    bars = [
        np.stack([points - deviations * way, points + deviations * way], 1) for way in np.eye(2)
    ]
    axes.add_collection(
        LineCollection(list(np.concatenate(bars)), colors=[*colours] * 2, linewidths=1, alpha=0.22),
        autolim=False,
    )
    front = points[~collapsed][pareto_front(points[~collapsed])]
    axes.plot(*front[np.argsort(front[:, 0])].T, color="#b6bdc9", linewidth=2, zorder=1)
    for marker, rows in (("o", ~collapsed), ("X", collapsed & ~off_scale), ("v", off_scale)):
        size = 30 if marker == "o" else 55
        x, y = points[rows].T
        axes.scatter(x, y, s=size, c=colours[rows], marker=marker, ec="white", lw=0.5, zorder=3)
    if math.isfinite(chance):
        axes.axvline(chance, color=MUTED, linestyle="--", linewidth=1, zorder=1)
    label_points(axes, points, labels, list(colours))


def _set_limits(
    axes: Axes, points: np.ndarray, deviations: np.ndarray, collapsed: np.ndarray, chance: float
) -> np.ndarray:
    """Returns the collapsed models so far below the rest that they would squash them."""
    lows, highs = points - deviations, points + deviations
    off_scale = np.zeros_like(collapsed)
    if not collapsed.all():
        low, high = lows[~collapsed, 1].min(), highs[~collapsed, 1].max()
        off_scale = collapsed & (points[:, 1] < low - max(high - low, 0.01))
    left, right = np.fmin(lows[:, 0].min(), chance), np.fmax(highs[:, 0].max(), chance)
    bottom, top = lows[~off_scale, 1].min(), highs[~off_scale, 1].max()
    width, height = max(min(right, 1) - left, 0.02), max(top - bottom, 0.01)
    axes.set_xlim(left - 0.08 * width, min(right, 1) + 0.08 * width)
    axes.set_ylim(bottom - (0.25 if off_scale.any() else 0.1) * height, top + 0.15 * height)
    for axis in (axes.xaxis, axes.yaxis):
        ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(*axis.get_view_interval())
        first, last = axis.get_view_interval()
        least = first if axis is axes.yaxis and points[:, 1].min() < 0 else max(first, 0)
        axis.set_ticks([tick for tick in ticks if least <= tick <= min(last, 1 + 1e-9)])
    return off_scale
