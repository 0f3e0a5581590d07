"""Forest plots: a row for each model, with a difference and its interval."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fairops.features.analyze.verdicts import AHEAD, BEHIND, COMPARABLE, UNDECIDED
from fairops.render.plot_style import COLOURS, INK, MUTED, legend_below, panel, shorten

_MARKS: Mapping[str, tuple[str, str, str]] = {  # shape, outline, fill
    AHEAD: ("D", COLOURS[0], COLOURS[0]),
    COMPARABLE: ("^", COLOURS[2], COLOURS[2]),
    UNDECIDED: ("o", MUTED, "white"),
    BEHIND: ("s", COLOURS[1], COLOURS[1]),
}
_ROW = 0.2  # inches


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
        axes.set_yticks(places, [shorten(name, 20) for name in rows.index])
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
