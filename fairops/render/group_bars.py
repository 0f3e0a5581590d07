"""The groups' figures under one model and then another, as bars."""

from collections.abc import Callable, Mapping, Sequence

import pandas as pd

from fairops.render.answer import Tone
from fairops.render.bars import Bar, bar_chart
from fairops.render.frame import Plot

_MOST_GROUPS = 5


def before_and_after(
    title: str, rates: Mapping[str, pd.Series], sizes: pd.Series, text: Callable[[float], str]
) -> Plot:
    """Draw each model's `rates` under its heading, with the last model in colour.

    The series are indexed by protected column and group.
    """
    shown = _worth_showing(list(rates.values()), sizes)
    columns = list(shown.unique(0))
    labels = [f"{column}: " * (len(columns) > 1) + group for column, group in shown]
    panels = {}
    for heading, own in rates.items():
        tone: Tone = "plain" if heading == list(rates)[-1] else "unsure"
        pairs = zip(labels, own[shown], strict=True)
        panels[heading] = [Bar(label, rate, text(rate), tone=tone) for label, rate in pairs]
    caption = "The more even the bars, the smaller the gap."
    caption += f" These are {len(shown)} of {len(sizes)} groups." * (len(shown) < len(sizes))
    return Plot(f"{title}, by {' and '.join(columns)}", bar_chart(panels), caption)


def gaps_by_column(rates: pd.Series) -> pd.Series:
    by_column = rates.groupby(level=0, sort=False)
    return by_column.max() - by_column.min()


def _worth_showing(rates: Sequence[pd.Series], sizes: pd.Series) -> pd.Index:
    """Pick the two ends of each model's widest gap, and then the largest groups of its column."""
    widest = [own.loc[[gaps_by_column(own).idxmax()]] for own in rates]
    ends = [end for own in widest for end in (own.idxmax(), own.idxmin())]
    others = sizes if len(sizes) <= _MOST_GROUPS else sizes[sizes.index.isin(widest[0].index)]
    picked = list(dict.fromkeys([*ends, *others.sort_values(ascending=False).index]))
    return sizes.index[sizes.index.isin(picked[:_MOST_GROUPS])]
