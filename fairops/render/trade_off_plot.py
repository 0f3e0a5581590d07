"""Utility against fairness. The models that matter are named; shapes tell the others' methods."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from fairops.metrics import FAIRNESS, METRICS, utility_of
from fairops.model.policy import DEFAULT_POLICY, Policy
from fairops.render.plot_style import (
    COLOURS,
    MUTED,
    SHAPES,
    Tips,
    image,
    label_points,
    legend_below,
    model_label,
    panel,
    shorten,
    style,
)

_LEGEND = (
    "Up and right is better. Grey line: the Pareto front. Bars: one deviation over the folds. "
    "A collapsed model far below the scale is drawn at its edge, with its value."
)
_COLLAPSED = "collapsed"
_MOST_NAMES = 7


def pareto_front(points: np.ndarray) -> np.ndarray:
    """Which rows no other row matches in every column and beats in one. Higher is better."""
    others = points[:, None]
    return np.logical_not(((others >= points).all(2) & (others > points).any(2)).any(0))


def _kinds(models: pd.DataFrame) -> pd.Series:
    """Name each model's method. A user's own goes by its name, less any setting of a sweep."""
    names = models.index.to_series().str.replace(r" [\w.]+=.*", "", regex=True)
    kinds = models["method"].mask(models["method"] == "sklearn", names)
    return kinds.mask(models["collapsed"], _COLLAPSED)


def _marks(models: pd.DataFrame) -> dict[str, tuple[str, str]]:
    """A shape and a colour for each method."""
    methods = _kinds(models)[~models["collapsed"]].unique()
    marks = {
        method: (SHAPES[place % len(SHAPES)], COLOURS[place % len(COLOURS)])
        for place, method in enumerate(methods)
    }
    return marks | ({_COLLAPSED: ("X", MUTED)} if models["collapsed"].any() else {})


def _key(figure: Figure, models: pd.DataFrame, columns: int, height: float = 0) -> None:
    marks = _marks(models)
    handles = [Line2D([], [], marker=shape, color=hue, ls="") for shape, hue in marks.values()]
    names = [shorten(kind, 14) for kind in marks]
    spacing = {"handletextpad": 0.1, "columnspacing": 0.6}
    legend_below(figure, handles, names, ncols=columns, bbox_to_anchor=(0.5, height), **spacing)


def fairness_axes(policy: Policy) -> tuple[str, ...]:
    """Where a policy sets the share or the costs, selection rates are compared by their ratio."""
    if policy.is_amount:
        return "ks_parity", "error_parity"
    return (
        ("impact_ratio", *FAIRNESS[1:]) if policy.needs_fit and policy.has_direction else FAIRNESS
    )


def trade_off_figure(
    models: pd.DataFrame,
    fairness: str,
    chance: float = math.nan,
    utility: str = "accuracy",
    named: Sequence[str] = (),
) -> Figure:
    """Plot one fairness definition. The models `named` get a label, and then the Pareto front."""
    below = 0.62 + 0.2 * math.ceil(len(_marks(models)) / 3)
    with panel(left=0.165, width=0.815, below=below, body=3.6, above=0.3) as (figure, axes):
        _draw(axes, models, fairness, chance, utility, named)
        _key(figure, models, 3)
    return figure


def trade_off_png(models: pd.DataFrame, policy: Policy = DEFAULT_POLICY) -> bytes:
    """Plot every definition of fairness in one picture.

    `models` is indexed by name, with `method`, `collapsed` and each metric's key and `<key>_std`.
    """
    with style():
        figure, keys = Figure(figsize=(14, 5.6), dpi=110), fairness_axes(policy)
        for position, fairness in enumerate(keys):
            axes = figure.add_axes((0.052 + position / len(keys), 0.23, 1 / len(keys) - 0.061, 0.7))
            _draw(axes, models, fairness, math.nan, utility_of(policy))
        _key(figure, models, 10, 0.06)
        figure.text(0.5, 0.02, _LEGEND, color=MUTED, ha="center")
    return image(figure, "png")


def _draw(
    axes: Axes,
    models: pd.DataFrame,
    fairness: str,
    chance: float,
    utility: str,
    named: Sequence[str] = (),
) -> None:
    useful = METRICS[utility].word
    axes.set(title=METRICS[fairness].name, xlabel="fairness (1 is no gap)", ylabel=useful)
    points = models.reindex(columns=[fairness, utility]).to_numpy(dtype=float, copy=True)
    if not METRICS[utility].higher_is_better:  # Drawn negated, so that up stays better.
        points[:, 1] *= -1
        axes.set_ylabel(f"{useful} (lower is higher up)")
        axes.yaxis.set_major_formatter(lambda value, _: f"{-value:zg}")
    shown = np.isfinite(points).all(1)
    if not shown.any():
        axes.set(xticks=[], yticks=[])
        axes.text(0.5, 0.5, "Undefined for these groups", ha="center", color=MUTED)
        return
    deviations = models.reindex(columns=[f"{fairness}_std", f"{utility}_std"]).to_numpy(dtype=float)
    points, deviations = points[shown], np.nan_to_num(deviations[shown])
    marks, models = _marks(models), models[shown]
    collapsed = models["collapsed"].to_numpy(dtype=bool)
    kinds = _kinds(models).to_numpy()
    front = np.flatnonzero(~collapsed)[pareto_front(points[~collapsed])]
    front = front[np.argsort(points[front, 0])]

    off_scale = _set_limits(axes, points, deviations, collapsed, chance)
    rows = _worth_naming(models.index, named, front, collapsed)
    labels = {
        row: model_label(models.index[row]) + f": {abs(points[row, 1]):.3f}" * int(off_scale[row])
        for row in rows
    }
    bottom, top = axes.get_ylim()
    points[off_scale, 1], deviations[off_scale] = bottom + 0.02 * (top - bottom), 0

    ends = [
        np.stack([points - deviations * way, points + deviations * way], 1) for way in np.eye(2)
    ]
    bars = LineCollection(
        [bar for own in ends for bar in own[rows]], colors=MUTED, lw=0.8, alpha=0.3
    )
    axes.add_collection(bars, autolim=False)
    axes.plot(*points[front].T, color="#b6bdc9", linewidth=2, zorder=1)
    for kind, (shape, colour) in marks.items():
        x, y = points[kinds == kind].T
        axes.scatter(x, y, s=46, c=colour, marker=shape, ec="white", lw=0.5, zorder=3)
    for row in rows[::-1]:  # Again, so that no other hides them.
        shape, colour = marks[kinds[row]]
        axes.plot(*points[row], marker=shape, color=colour, mec="white", mew=0.5, ms=7, zorder=4)
    if math.isfinite(chance):
        axes.axvline(chance, color=MUTED, linestyle="--", linewidth=1, zorder=1)
    label_points(axes, points, labels)
    Tips(axes, points, [shorten(name, 26) for name in models.index])


def _worth_naming(
    names: pd.Index, named: Sequence[str], front: np.ndarray, collapsed: np.ndarray
) -> list[int]:
    """Return the rows that get a label. The front's two ends come before its middle."""
    asked = [row for row in names.get_indexer(pd.Index(named)) if row >= 0]
    rows = [*asked, *front[-1:], *front[:1], *np.flatnonzero(collapsed)[-1:], *front]
    if len(names) <= _MOST_NAMES:
        rows += range(len(names))
    return list(dict.fromkeys(map(int, rows)))[:_MOST_NAMES]


def _set_limits(
    axes: Axes, points: np.ndarray, deviations: np.ndarray, collapsed: np.ndarray, chance: float
) -> np.ndarray:
    """Set the axes, and return the collapsed models so far below the rest as to squash them."""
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
