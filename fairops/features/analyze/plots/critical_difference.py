"""Demšar's (2006) critical-difference diagram, turned on its side so that 22 names fit."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fairops.features.analyze.significance import ALPHA
from fairops.render.plot_style import COLOURS, INK, MUTED, panel, shorten
from fairops.render.text import p_text

_ROW, _BELOW = 0.2, 0.95  # inches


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
    """Unless Friedman's test is significant, one bar joins all the models."""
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
            [f"critical difference {needed:.1f}", *(shorten(name, 20) for name in means.index)],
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
