"""The report's kinds of plot: forest plots, training curves and critical-difference diagrams."""

import math
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from fairops.features.analyze.significance import ALPHA
from fairops.features.analyze.verdicts import AHEAD, BEHIND, COMPARABLE, UNDECIDED
from fairops.render.plot_style import COLOURS, INK, MUTED, legend_below, model_label, panel
from fairops.render.text import p_text

_MARKS: Mapping[str, tuple[str, str, str]] = {  # shape, outline, fill
    AHEAD: ("D", COLOURS[0], COLOURS[0]),
    COMPARABLE: ("^", COLOURS[2], COLOURS[2]),
    UNDECIDED: ("o", MUTED, "white"),
    BEHIND: ("s", COLOURS[1], COLOURS[1]),
}
_DASHES = ("-", "--", "-.", ":")
_ROW, _BELOW = 0.2, 0.95  # inches


def forest_figure(
    rows: pd.DataFrame,
    title: str,
    axis: str,
    tolerance: float | None = None,
    bold: Collection[str | None] = (),
) -> Figure:
    """`rows` is indexed by model, top down: `difference`, `ci_low`, `ci_high` and `finding`."""
    rows = rows.dropna(subset="difference")
    kinds = [kind for kind in _MARKS if (rows["finding"] == kind).any()]
    below = 0.56 + 0.21 * ((len(kinds) + bool(tolerance) + 1) // 2)
    body, places = _ROW * (len(rows) + 0.6), np.arange(len(rows))
    with panel(title, left=0.42, width=0.53, below=below, body=body) as (figure, axes):
        axes.axvline(0, color=INK, linewidth=0.8)
        for kind in kinds:
            shape, colour, fill = _MARKS[kind]
            own = (rows["finding"] == kind).to_numpy()
            axes.hlines(places[own], rows["ci_low"][own], rows["ci_high"][own], colour, lw=1.4)
            marks = {"marker": shape, "c": fill, "ec": colour, "s": 22, "zorder": 3}
            axes.scatter(rows["difference"][own], places[own], label=kind, **marks)  # type: ignore[arg-type]
        if tolerance:
            axes.axvline(tolerance, color=MUTED, linestyle="--", linewidth=1, label="tolerance")
        axes.set_yticks(places, [model_label(name) for name in rows.index])
        for label, name in zip(axes.get_yticklabels(), rows.index, strict=True):
            label.set_fontweight("bold" if name in bold else "normal")
        axes.set_ylim(len(rows) - 0.2, -0.8)
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        axes.grid(axis="y", color="#edf0f4", linewidth=0.6)
        axes.set_axisbelow(True)
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        figure.text(0.99, (below - 0.42) / figure.get_figheight(), axis, ha="right")
        if kinds:
            legend_below(figure, handletextpad=0.3)
    return figure


def curve_figure(title: str, lines: dict[str, pd.Series]) -> Figure:
    below = 0.55 + 0.2 * math.ceil(len(lines) / 2)
    with panel(left=0.155, width=0.8, below=below, body=1.8, above=0.3) as (figure, axes):
        handles = [
            axes.plot(line.index, line, color=COLOURS[index], ls=_DASHES[index % 4], lw=1.4)[0]
            for index, line in enumerate(lines.values())
        ]
        axes.set(title=title, xlabel="training step", ylabel="loss")
        axes.xaxis.set(
            major_locator=MaxNLocator(4, integer=True), major_formatter=EngFormatter(sep="")
        )
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        legend_below(figure, handles, [model_label(name) for name in lines])
    return figure


def cliques(means: np.ndarray, needed: float) -> list[tuple[int, int]]:
    """The first and last place of each longest run of sorted ranks that do not differ."""
    lasts = np.searchsorted(means, means + needed, side="right") - 1
    return [
        (first, int(last))
        for first, last in enumerate(lasts)
        if last > first and (first == 0 or last > lasts[first - 1])
    ]


def critical_difference_figure(
    means: pd.Series, needed: float, p_value: float, datasets: int, title: str
) -> Figure:
    """Draw Demšar's (2006) critical-difference diagram, on its side so that 22 names fit.

    Unless Friedman's test is significant, one bar joins all the models.
    """
    means = means.sort_values(kind="stable")
    models, places = len(means), np.arange(len(means))
    joined = cliques(means.to_numpy(), needed) if p_value < ALPHA else [(0, models - 1)]
    body = _ROW * (models + 2.4)
    with panel(title, left=0.42, width=0.42, below=_BELOW, body=body) as (figure, axes):
        height = figure.get_figheight()
        axes.hlines(places, 1, means, "#c9cfd9", linewidth=0.8)
        axes.scatter(means, places, s=22, c=COLOURS[0], zorder=3, clip_on=False)
        axes.plot([1, 1 + needed], [-1.2, -1.2], color=INK, marker="|", linewidth=1, clip_on=False)
        axes.set_yticks(
            [-1.2, *places],
            [f"critical difference {needed:.1f}", *(model_label(name) for name in means.index)],
        )
        axes.get_yticklabels()[0].set_color(MUTED)
        axes.set(xlim=(1, max(models, 1 + needed)), ylim=(models - 0.2, -2.2))
        axes.set_xlabel("mean rank (1 is best)")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.tick_params(axis="y", length=0, pad=6)
        bars = figure.add_axes((0.87, _BELOW / height, 0.12, body / height), ylim=axes.get_ylim())
        bars.vlines(
            np.arange(len(joined)),
            [a - 0.2 for a, _ in joined],
            [b + 0.2 for _, b in joined],
            INK,
            lw=2,
        )
        bars.set_xlim(-0.5, max(len(joined), 5) - 0.5)
        bars.set_axis_off()
        caption = [
            f"{datasets} datasets; Friedman’s test gives {p_text(p_value)}.",
            "Bars at the right join models that are not told apart.",
        ]
        for place, line in enumerate(reversed(caption)):
            figure.text(0.01, (0.08 + 0.19 * place) / height, line, color=MUTED)
    return figure
