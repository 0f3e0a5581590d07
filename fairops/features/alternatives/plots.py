"""The candidates of a search for alternatives, their front, and the incumbent."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from fairops.features.alternatives.claims import RATIO
from fairops.features.alternatives.review import Review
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


def front_plot(review: Review) -> Figure:
    """Plot every model as validation found it, and number those on the front."""
    ranking, terms, chosen = review.verdict.ranking, review.terms, review.verdict.chosen
    metric = metric_named(terms.metric)
    tried = [review.incumbent, *ranking.eligible]
    points = np.array([[one.metrics[RATIO], one.metrics[terms.metric]] for one in tried])
    place = {one.number: row for row, one in enumerate(tried)}
    ratio, limit = points[0] - [0, metric.merit(terms.tolerance)]
    with panel(left=0.17, width=0.8, below=1.42, body=2.8, above=0.08) as (figure, axes):
        axes.plot(*points[0], "*", ms=14, color=INK, label="incumbent", zorder=4)
        families = np.array([one.family for one in tried])
        for kind, family in enumerate(dict.fromkeys(families[1:])):
            own = points[families == family].T
            axes.plot(*own, SHAPES[kind], ms=5, color=COLOURS[kind], label=family, zorder=3)
        front = [place[one.number] for one in ranking.front]
        axes.plot(*points[front].T, color=MUTED, lw=1, label="front")
        if chosen:
            ring: dict[str, Any] = {"ms": 13, "mfc": "none", "mec": INK, "mew": 1.3}
            axes.plot(*points[place[chosen.tried.number]], "o", label="certified", **ring)
        axes.update_datalim([(ratio, limit)])
        axes.margins(0.1)
        (_, right), ends = axes.set_xlim(axes.get_xlim()), axes.set_ylim(axes.get_ylim())
        best = ends[1] if metric.higher_is_better else ends[0]
        label = "good enough on average"
        axes.fill_between([ratio, right], limit, best, color="#e2f1e8", lw=0, zorder=0, label=label)
        better = "higher" if metric.higher_is_better else "lower"
        axes.set(
            xlabel="impact ratio (higher is fairer)", ylabel=f"{metric.name} ({better} is better)"
        )
        axes.locator_params(nbins=5)
        label_points(axes, points, {row: str(tried[row].number) for row in front})
        Tips(axes, points, [f"{one.number}. {shorten(one.name, 24)}" for one in tried])
        legend_below(figure)
    return figure
