"""The picture on the report's first screen."""

from collections.abc import Sequence

import pandas as pd

from fairops.errors import listing, number
from fairops.features.analyze.summary import Summary
from fairops.metrics import GAP, METRICS
from fairops.render.answer import Answer
from fairops.render.bars import Bar, bar_chart
from fairops.render.frame import Plot
from fairops.render.group_bars import before_and_after, gaps_by_column

_MOST_RANKS = 8
_ROUNDING = 0.001


def groups_plot(summary: Summary) -> Plot | None:
    """Show what each group gets from the baseline, and from the recommended model."""
    advice, table = summary.advice, summary.findings.impact_ratios
    key, gap, title = "selection_rate", GAP, f"{summary.words.heading} per 1,000"
    if summary.results.policy.is_amount:
        key, gap = "mean_prediction", "mean_difference"
        title = f"Average {summary.results.target.label}"
    table = table[table["judged"]].dropna(subset=key).set_index(["column", "group"])
    if advice.best is None or table.empty:
        return None
    roles = {advice.baseline: "Baseline", advice.best: "Recommended"}
    rows = {name: table[table["model"] == name] for name in roles if name}
    rates = {name: own[key] for name, own in rows.items()}
    panels = {f"{roles[n]}: {n}, {summary.descriptions[n]}": own for n, own in rates.items()}
    if summary.results.policy.is_amount:
        panels = {"The true amounts": rows[advice.best]["mean_label"]} | panels
    plot = before_and_after(title, panels, rows[advice.best]["rows"], summary.scales[gap].text)
    if all(advice.values[gap][n] - gaps_by_column(rates[n]).max() < _ROUNDING for n in rates):
        return plot
    wider = "The gap in large figures is wider, being what to expect on new people."
    return plot._replace(caption=f"{plot.caption} {wider}")


def across_datasets(
    summaries: Sequence[Summary], ranks: pd.DataFrame
) -> tuple[Answer, Plot | None]:
    """Give the answer for several datasets, each of which has its own further down."""
    chosen: dict[str, list[str]] = {}
    for one in summaries:
        name = (one.advice.best or "no model") + " (not proven)" * (one.answer.tone == "unsure")
        chosen.setdefault(name, []).append(one.results.dataset)
    picks = "; ".join(f"{name} for {listing(datasets)}" for name, datasets in chosen.items())
    detail = "Each dataset’s section below says what that costs, and how sure it is."
    answer = Answer(f"Recommended: {picks}.", detail)
    if ranks.empty:
        return answer, None
    metric = METRICS[ranks["metric"].iloc[0]]
    means = ranks[ranks["metric"] == metric.key].groupby("model")["mean_rank"].first()
    best = means.nsmallest(_MOST_RANKS).to_dict()
    bars = [Bar(name, rank, number(rank, 1)) for name, rank in best.items()]
    title = f"Mean rank over the datasets: {metric.name}"
    return answer, Plot(title, bar_chart({"": bars}), "1 is best, so shorter is better.")
