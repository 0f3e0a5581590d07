"""An audit's plots, one of each kind for each protected column."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from fairops.features.audit.figures import FEWEST_IN_BAND
from fairops.features.audit.result import Audit
from fairops.metrics import FOUR_FIFTHS
from fairops.render.html import embed
from fairops.render.plot_style import (
    COLOURS,
    INK,
    MUTED,
    SHAPES,
    Tips,
    legend_below,
    panel,
    shorten,
)
from fairops.render.text import percent

MOST_GROUPS = 6


def audit_plots(audit: Audit) -> dict[str, list[Markup]]:
    """Draw the plots as SVG, under the keys `cuts`, `calibration` and `periods`."""
    drawn: dict[str, list[Figure]] = {"cuts": [], "calibration": [], "periods": []}
    for place, column in enumerate(audit.protected):
        judged = audit.attributes[place].query("judged")
        names = list(judged.index[judged.index.isin(judged.nlargest(MOST_GROUPS, "rows").index)])
        if len(audit.cuts) and len(names) > 1:
            drawn["cuts"].append(_cuts(audit, column))
        if len(audit.calibration) and names:
            drawn["calibration"].append(_calibration(audit, column, names))
        if audit.by and len(names) > 1:
            if audit.policy.has_direction:
                drawn["periods"].append(ratios_in_parts(audit, place))
            drawn["periods"].append(_rates(audit, place, names))
    return {kind: [embed(one, one.get_suptitle()) for one in own] for kind, own in drawn.items()}


@contextmanager
def _panel(title: str, entries: int, below: float = 0.55) -> Iterator[tuple[Figure, Axes]]:
    """Build a plot over a legend of so many entries: the lines that `_line` has labelled."""
    below += 0.2 * math.ceil(entries / 2)
    body, above = (2.35, 0.4) if title else (1.5, 0.08)
    with panel(title, left=0.17, width=0.79, below=below, body=body, above=above) as (figure, axes):
        yield figure, axes
        lines = [line for line in axes.lines if str(line.get_label())[:1] == " "]
        legend_below(figure, handles=lines, handletextpad=0.2)


def _line(name: str, place: int) -> dict[str, Any]:
    label = f" {shorten(name, 20)}"  # A legend skips a label that starts with an underscore.
    return {"label": label, "color": COLOURS[place], "marker": SHAPES[place], "ms": 4, "lw": 1.2}


def _tips(axes: Axes, xs: Any, ys: Any, texts: Iterable[str]) -> None:
    points = np.column_stack([xs, ys]).astype(float)
    drawn = np.isfinite(points).all(1)
    Tips(axes, points[drawn], list(compress(texts, drawn)))


def _ratio_axis(axes: Axes) -> None:
    axes.axhline(
        FOUR_FIFTHS, color=MUTED, linestyle="--", linewidth=1, label=" 0.8, the warning line"
    )
    axes.set(ylabel="lowest impact ratio", ylim=(min(max(axes.get_ylim()[0], -0.02), 0.7), 1.04))


def _cuts(audit: Audit, column: str) -> Figure:
    table = audit.cuts[audit.cuts["column"] == column]
    with _panel(f"Other cuts, by {shorten(column, 24)}", 3) as (figure, axes):
        axes.plot(table["selection_rate"], table["impact_ratio"], **_line("another cut", 0))
        now = audit.metrics["selection_rate"], audit.metrics[f"impact_ratio[{column}]"]
        axes.plot(*now, marker="*", ms=13, color=COLOURS[1], ls="", label=" these decisions")
        points = [*zip(table["selection_rate"], table["impact_ratio"], strict=True), now]
        names = [*(f"cut at {cut:.4g}" for cut in table["threshold"]), "now"]
        each = zip(names, points, strict=True)
        texts = (f"{name}: {percent(x)} selected, ratio {y:.2f}" for name, (x, y) in each)
        _tips(axes, [x for x, _ in points], [y for _, y in points], texts)
        _ratio_axis(axes)
        axes.set(xlim=(-0.02, 1.02), xticks=np.arange(5) / 4, xlabel="share of everyone selected")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _calibration(audit: Audit, column: str, names: list[str]) -> Figure:
    table = audit.calibration[audit.calibration["column"] == column]
    are_chances = table["score"].between(0, 1).all() and not audit.scores_run_backward
    table = table[table["rows"] >= FEWEST_IN_BAND]
    title = f"What a score means, by {shorten(column, 20)}"
    with _panel(title, len(names) + are_chances) as (figure, axes):
        for place, name in enumerate(names):
            own = table[table["group"] == name]
            axes.vlines(own["score"], own["low"], own["high"], COLOURS[place], lw=0.8, alpha=0.45)
            axes.plot(own["score"], own["positive_rate"], **_line(name, place))
            each = zip(own["score"], own["positive_rate"], strict=True)
            texts = (f"{shorten(name, 20)}: {percent(y)} at {x:.3g}" for x, y in each)
            _tips(axes, own["score"], own["positive_rate"], texts)
        if are_chances:
            ends = np.clip(axes.get_xlim(), 0, 1)
            axes.plot(ends, ends, color=MUTED, linestyle="--", linewidth=1, label=" score = share")
        outcome = f"{shorten(str(audit.label), 12)} = {shorten(audit.positive, 8)}"
        axes.set(xlabel=shorten(audit.columns["score"], 36), ylabel=f"share with {outcome}")
        axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _part_axis(axes: Axes, audit: Audit) -> None:
    names = [shorten(period.name, 12) for period in audit.periods]
    shown = range(0, len(names), math.ceil(len(names) / (8 if audit.periods_are_ordered else 18)))
    axes.set_xticks(shown, [names[place] for place in shown], rotation=90)
    axes.set_xlim(-0.5, len(names) - 0.5)


def _room(audit: Audit) -> float:
    return 0.25 + 0.09 * min(max(len(period.name) for period in audit.periods), 12)


def ratios_in_parts(audit: Audit, place: int, is_first: bool = False) -> Figure:
    """Draw each part's lowest ratio. On a first screen it is lower, and has its title outside."""
    column, joined = audit.protected[place], "-" if audit.periods_are_ordered else ""
    key = f"impact_ratio[{column}]"
    low, high = np.transpose([one.intervals[key] for one in audit.periods])
    # A group too small to count in the ratio can be surely behind, and the findings then say so.
    small = [
        (step, one.ratio, one.low, one.high)
        for step, period in enumerate(audit.periods)
        for one in period.disparities
        if one.columns == [column] and not one.high >= high[step]
    ]
    title = f"The gap by {shorten(column, 20)}, in each part"
    with _panel("" if is_first else title, 3 + bool(small), _room(audit)) as (figure, axes):
        axes.vlines(range(len(low)), low, high, COLOURS[0], lw=0.8, alpha=0.5)
        axes.plot(
            lowest := [one.metrics[key] for one in audit.periods],
            ls=joined,
            **_line("each part", 0),
        )
        texts = (f"{shorten(one.name, 24)}: {one.metrics[key]:.2f}" for one in audit.periods)
        _tips(axes, range(len(lowest)), lowest, texts)
        if small:
            steps, ratios, lows, highs = np.transpose(small)
            axes.vlines(steps + 0.15, lows, highs, COLOURS[1], lw=0.8, alpha=0.5)
            axes.plot(steps + 0.15, ratios, ls="", **_line("with a small group", 1))
            texts = (f"{shorten(audit.periods[at].name, 24)}: {own:.2f}" for at, own, *_ in small)
            _tips(axes, steps + 0.15, ratios, texts)
        axes.axhline(audit.metrics[key], color=INK, linestyle=":", linewidth=1.2, label=" all rows")
        _ratio_axis(axes)
        _part_axis(axes, audit)
    return figure


def _rates(audit: Audit, place: int, names: list[str]) -> Figure:
    counted = "Who is selected" if audit.policy.has_direction else shorten(audit.rate_name, 20)
    title = f"{counted}, by {shorten(audit.protected[place], 20)}"
    joined = "-" * audit.periods_are_ordered
    tables = (period.attributes[place] for period in audit.periods)
    rates = pd.DataFrame([own["selection_rate"][own["judged"]].reindex(names) for own in tables])
    with _panel(title, len(names), _room(audit)) as (figure, axes):
        for index, name in enumerate(names):
            axes.plot(rates[name].to_numpy(), ls=joined, **_line(name, index))
            each = zip(audit.periods, rates[name], strict=True)
            texts = (
                f"{shorten(name, 20)}, {shorten(one.name, 20)}: {own:.1%}" for one, own in each
            )
            _tips(axes, range(len(rates)), rates[name], texts)
        axes.set_ylabel("selected" if audit.policy.has_direction else "share of the group")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        _part_axis(axes, audit)
    return figure
