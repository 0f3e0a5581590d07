"""Training curves: a small figure for each loss of a few related models."""

import math
from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from fairops.features.analyze.fold_results import FoldResults
from fairops.render.plot_style import COLOURS, legend_below, panel, shorten

_MOST_LINES = 6
_DASHES = ("-", "--", "-.", ":")


def curve_figures(results: FoldResults) -> Iterator[tuple[str, str, Figure]]:
    """Yield a name, a description and a figure for each loss of each batch of models."""
    trained = results.models[[not results.curves[name].empty for name in results.names]]
    for method, members in trained.groupby("method", sort=False):
        for names in _batches(members):
            curves = {name: results.curves[name] for name in names}
            for loss in dict.fromkeys(key for table in curves.values() for key in table):
                lines = {n: table[loss].dropna() for n, table in curves.items() if loss in table}
                yield (
                    f"{names[0]} {loss}",
                    f"The {loss} loss of {', '.join(lines)}",
                    _figure(f"{method}: {loss} loss", lines),
                )


def _batches(members: pd.DataFrame) -> list[list[str]]:
    """A method with too many models for one figure is split by family."""
    families = [members]
    if len(members) > _MOST_LINES:
        families = [family for _, family in members.groupby("family", sort=False)]
    return [
        list(family.index[start : start + _MOST_LINES])
        for family in families
        for start in range(0, len(family), _MOST_LINES)
    ]


def _figure(title: str, lines: dict[str, pd.Series]) -> Figure:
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
        legend_below(figure, handles, [shorten(name, 20) for name in lines])
    return figure
