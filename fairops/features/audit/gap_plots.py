"""The plots of amounts and of adjusted gaps. They draw no single person's amount."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from fairops.features.audit.alike.figures import Adjusted, Breakdown
from fairops.features.audit.amounts.figures import AmountTable
from fairops.features.audit.amounts.result import AmountAudit
from fairops.features.audit.words import alike
from fairops.features.audit.words.alike import bare
from fairops.features.audit.words.amounts import gravest
from fairops.features.audit.words.shares import amount_text, gap_text
from fairops.render.plot_style import COLOURS, INK, MUTED, WIDTH, Tips, legend_below, panel, shorten

_MOST_GROUPS, _MOST_STEPS, _MOST_PARTS = 12, 8, 40
_PALE, _GREY = "#8dbbdb", "#a9b1be"


@contextmanager
def _rows(
    title: str, names: Sequence[str], below: float = 0.55, each: float = 0.32
) -> Iterator[tuple[Figure, Axes]]:
    """Build a plot with a named row for each entry, from the top down."""
    names = [shorten(name, 22) for name in names]
    left = min(0.22 + 0.075 * max(map(len, names)), 1.85) / WIDTH
    body, above = each * len(names) + 0.15, 0.2 + 0.18 * len(title.splitlines())
    with panel(title, left=left, width=0.93 - left, below=below, body=body, above=above) as (
        figure,
        axes,
    ):
        axes.set(ylim=(len(names) - 0.45, -0.55), yticks=range(len(names)), yticklabels=names)
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        axes.xaxis.set_major_locator(MaxNLocator(4))
        yield figure, axes


def _pair(group: str, reference: str) -> str:
    return f"{shorten(group, 20)} against {shorten(reference, 20)}"


def waterfall(one: Adjusted) -> Figure:
    """Step from the whole gap, past what each control accounts for, to the gap that is left."""
    parts = (one.breakdown or Breakdown(0, {one.outcome: 0}, 0, 0)).rounded()
    steps = alike.steps(one, _MOST_STEPS)
    controls = len(steps) - bool(parts.remainder)
    names = ["Whole gap", *(name for name, _ in steps), "Not explained"]
    title = (
        f"What explains the gap in {shorten(one.outcome, 20)}\n{_pair(one.group, one.reference)}"
    )
    with _rows(title, names) as (figure, axes):
        ends = parts.whole - np.cumsum([0, *(value for _, value in steps)])
        starts, stops = np.array([0, *ends[:-1], 0]), np.array([*ends, parts.left])
        colours = [COLOURS[0], *[_PALE] * controls, *[_GREY] * (len(steps) - controls), COLOURS[1]]
        axes.barh(range(len(names)), stops - starts, 0.62, starts, color=colours)
        axes.vlines(ends, np.arange(len(ends)) + 0.31, np.arange(len(ends)) + 0.69, MUTED, lw=0.7)
        rights, bounds = np.maximum(starts, stops), np.array([one.gap.low, one.gap.high])
        if np.isfinite(bounds).all():
            axes.plot(bounds, [len(names) - 1] * 2, color=INK, lw=1.2, marker="|")
            rights[-1] = max(rights[-1], bounds[1])
        values = [parts.whole, *(value for _, value in steps), parts.left]
        for place, (right, text) in enumerate(zip(rights, map(bare, values), strict=True)):
            axes.annotate(text, (right, place), (4, 0), textcoords="offset points", va="center")
        left = np.nanmin([*starts, *stops, *bounds[np.isfinite(bounds)]])
        span = (rights.max() - left) or 0.01
        axes.set_xlim(left - 0.03 * span, rights.max() + 0.24 * span)
        axes.axvline(0, color=MUTED, lw=0.8)
        axes.xaxis.set_major_formatter(
            FuncFormatter(lambda x, _: f"{100 * x:zg}".replace("-", "−"))
        )
        axes.set_xlabel("gap, in %" if one.side else "gap, in points of chance")
    return figure


def distributions(table: AmountTable) -> Figure | None:
    """Draw where each group's amounts lie, as far as enough people are beyond each mark."""
    groups = [one for one in table.groups if np.isfinite(one.everyone.median)]
    largest = sorted(groups, key=lambda one: -one.rows)[:_MOST_GROUPS]
    if not (groups := [one for one in groups if one in largest]):
        return None
    title = f"How {shorten(table.amount, 22)} is spread, by {shorten(table.scope, 14)}"
    with _rows(title, [one.name for one in groups], below=0.8, each=0.42) as (figure, axes):
        for place, one in enumerate(groups):
            lowest, low, high, highest = one.percentiles
            axes.plot([lowest, highest], [place] * 2, color=MUTED, lw=1.2)
            axes.plot([low, high], [place] * 2, color=_PALE, lw=14, solid_capstyle="butt")
            axes.plot(one.everyone.median, place, "|", color=INK, ms=14, mew=2)
            axes.plot(one.everyone.mean, place, "D", color=COLOURS[1], ms=5)
        marks = [
            (value, place, f"{word} {amount_text(value)}")
            for place, one in enumerate(groups)
            for word, value in (("median", one.everyone.median), ("average", one.everyone.mean))
            if np.isfinite(value)
        ]
        Tips(axes, np.array([mark[:2] for mark in marks]), [mark[2] for mark in marks])
        axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:z,.10g}"))
        keys = [
            Line2D([], [], color=INK, marker="|", ms=10, mew=2, ls="", label="median"),
            Line2D([], [], color=COLOURS[1], marker="D", ms=5, ls="", label="average"),
            Line2D([], [], color=_PALE, lw=8, solid_capstyle="butt", label="the middle half"),
            Line2D([], [], color=MUTED, lw=1.2, label="the middle eight in ten"),
        ]
        legend_below(figure, handles=keys)
    return figure


def in_parts(audit: AmountAudit, whole: AmountTable) -> Figure | None:
    """Draw the gravest group's gap in the mean in each part, with its interval."""
    if not (group := gravest(whole)):
        return None
    gaps = audit.gaps_in_parts(whole, group.name)
    if not 1 < len(gaps) <= _MOST_PARTS:
        return None
    title = f"Gap in average {shorten(whole.amount, 20)}, in each part"
    title += f"\n{_pair(group.name, whole.reference_name)}"
    with _rows(title, list(gaps), below=0.6, each=0.26) as (figure, axes):
        values, lows, highs = np.array([gap[:3] for gap in gaps.values()]).T
        # One small part's interval would squeeze all the others.
        room = 2 * np.median(np.nan_to_num(highs - lows, nan=0, posinf=1)) + 0.01
        ends = min(values.min() - room, 0), max(values.max() + room, 0)
        axes.hlines(
            range(len(gaps)), lows.clip(*ends), highs.clip(*ends), COLOURS[0], lw=1, alpha=0.6
        )
        axes.plot(values, range(len(gaps)), "o", color=COLOURS[0], ms=5, label="each part")
        axes.axvline(0, color=MUTED, lw=0.8)
        Tips(axes, np.column_stack([values, range(len(gaps))]), list(map(gap_text, values)))
        axes.axvline(group.everyone.mean_gap.value, color=INK, ls=":", lw=1.2, label="all rows")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        legend_below(figure)
    return figure
