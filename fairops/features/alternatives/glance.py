"""A search's answer at a glance, with which its document and the terminal open."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fairops.errors import counted, number
from fairops.features.alternatives import words
from fairops.features.alternatives.changes import changes
from fairops.features.alternatives.claims import RATIO
from fairops.features.alternatives.review import Review
from fairops.features.alternatives.verdict import Tested
from fairops.metrics import FOUR_FIFTHS, metric_named
from fairops.render.answer import Answer, KeyFigure
from fairops.render.frame import Plot
from fairops.render.group_bars import before_and_after
from fairops.render.text import exact_percent
from fairops.stats.effective import variance_of_sum
from fairops.stats.rates import normal_reach

_RANKING = "how well it ranks people, from 0.5 to 1; "


def glance(review: Review, caveats: Sequence[str] = ()) -> Answer:
    verdict, data = review.verdict, review.dataset
    line, evidence, outlook = words.answer(review)
    detail = (
        f"To be “selected” is to get the favorable decision: that “{data.labels.name}” will be "
        f"“{data.classes[data.favorable]}”."
    )
    if not (shown := verdict.shown) or verdict.bar is None:
        return Answer(line, detail, (), f"{evidence} {outlook}", caveats, "unsure")
    tried, rows = counted(len(verdict.ranking.candidates), "candidate"), review.reserved_rows
    to = "this one" if verdict.chosen else f"the likeliest of {tried}, “{shown.tried.name}”"
    detail = f"Arrows lead from the incumbent, {review.incumbent.name}, to {to}. {detail}"
    figures = _ratio(review, shown), _utility(review, shown), _errors(review, shown)
    if verdict.chosen:
        sureness = (
            f"{exact_percent(review.terms.confidence)} sure that it is fairer and within the "
            f"limit{'s' * bool(review.terms.requirements)}, from a test on {rows:,} rows that the "
            "search never saw. That is statistical evidence, and no legal verdict."
        )
        caveats = [*_estimated(review, shown), *caveats]
        return Answer(line, detail, figures, sureness, caveats, "good")
    failures = words.failures(shown.claims, review.terms)
    sureness = (
        f"Not certified: {rows:,} rows that the search never saw do not show that {failures}."
    )
    return Answer(line, detail, figures, sureness, [outlook, *caveats], "unsure")


def _ratio(review: Review, shown: Tested) -> KeyFigure:
    before, after = (float(own.value(RATIO)) for own in (review.verdict.incumbent, shown.rows))
    bound = float(np.min([claim.bound for claim in shown.claims if claim.kind == "ratio"]))
    interval = f"very likely at least {bound:.3f} higher" if bound > 0 else "may be no higher"
    note = f"1 is equal, under {FOUR_FIFTHS} a concern"
    label = f"Fairness: {words.metric_name(RATIO)}"
    return KeyFigure(
        label, number(after), "", interval, note, "good" if bound > 0 else "unsure", number(before)
    )


def _utility(review: Review, shown: Tested) -> KeyFigure:
    terms, claim = review.terms, next(one for one in shown.claims if one.kind == "utility")
    worse = "lower" if metric_named(terms.metric).higher_is_better else "higher"
    loss = terms.tolerance - claim.bound
    interval = f"very likely at most {number(loss, 4)} {worse}"
    return KeyFigure(
        f"Usefulness: {words.metric_name(terms.metric)}",
        number(claim.value),
        interval=interval if loss > 0 else f"very likely no {worse}" * bool(loss <= 0),
        note=f"{_RANKING * (terms.metric == 'auc')}the loss allowed is {terms.tolerance:g}",
        tone="plain" if claim.holds else "unsure" if claim.margin > 0 else "bad",
        before=number(float(review.verdict.incumbent.value(terms.metric))),
    )


def _errors(review: Review, shown: Tested) -> KeyFigure:
    """Count the wrong decisions. Their interval is no claim of the certificate."""
    rows = shown.rows
    wrong = [1000.0 * (own.decisions != own.labels) for own in (review.verdict.incumbent, rows)]
    before, after = (float(rows.mean(own)) for own in wrong)
    terms = (wrong[1] - wrong[0] - (after - before)) * rows.row_weights / rows.row_weights.sum()
    margin = normal_reach(review.terms.confidence) * variance_of_sum(terms, rows.ids) ** 0.5
    low, high = (
        f"{abs(end):.0f} {'more' if end > 0 else 'fewer'}"
        for end in (after - before - margin, after - before + margin)
    )
    is_clear = abs(after - before) > margin
    return KeyFigure(
        "Wrong decisions",
        f"{after:,.0f}",
        "per 1,000",
        f"very likely {low} to {high}" * bool(margin > 0),
        tone="unsure" if not is_clear else "bad" if after > before else "good",
        before=f"{before:,.0f}",
    )


def _estimated(review: Review, shown: Tested) -> list[str]:
    if not (columns := shown.rows.groups.probable):
        return []
    ratios = (float(own.weighted.value(RATIO)) for own in (review.verdict.incumbent, shown.rows))
    return [
        f"No one’s {' or '.join(columns)} is known, so the ratios are estimates. They may lie as "
        f"far as {' → '.join(map(number, ratios))}, and the certificate holds for that too."
    ]


def rates_plot(review: Review) -> Plot | None:
    """Show how often the incumbent and the shown candidate select each group."""
    verdict = review.verdict
    if not verdict.shown or verdict.bar is None:
        return None
    table = pd.DataFrame(changes(verdict.incumbent, verdict.shown.rows))
    table = table[table["judged"] & table["column"].isin(verdict.incumbent.groups.columns)]
    table = table.set_index(["column", "group"])
    role = "Certified" if verdict.chosen else "Not certified"
    rates = {
        f"Incumbent, the model to beat: {review.incumbent.name}": table["before"],
        f"{role}: {verdict.shown.tried.name}": table["after"],
    }
    return before_and_after("Share selected", rates, table["rows"], words.share)
