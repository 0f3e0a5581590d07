"""The one picture beside an audit's answer."""

import math
from typing import TYPE_CHECKING, cast

from fairops.features.audit.alike.figures import Adjusted
from fairops.features.audit.answers.amounts import Amounts, GapsInParts
from fairops.features.audit.answers.decisions import Rates, RatiosInParts, clear_gaps
from fairops.features.audit.answers.joining import gap_words, tone
from fairops.features.audit.comparing import Gap
from fairops.features.audit.disparities import by_columns
from fairops.features.audit.figures import by_name, scope_of
from fairops.features.audit.ranges import is_estimated
from fairops.features.audit.scan.figures import AMOUNT, Segment
from fairops.features.audit.words import alike, pockets, terms
from fairops.features.audit.words.gaps import sure_gaps
from fairops.features.audit.words.shares import amount_text
from fairops.metrics import FOUR_FIFTHS
from fairops.render.answer import Tone
from fairops.render.bars import Bar, Mark, bar_chart
from fairops.render.frame import Plot
from fairops.render.html import embed
from fairops.render.text import percent

if TYPE_CHECKING:
    from fairops.features.audit.amounts.result import AmountAudit
    from fairops.features.audit.judged import Judged
    from fairops.features.audit.result import Audit

_MOST_BARS, _MOST_STEPS = 8, 5
_LINES = "Thin lines show where the true figure very likely lies."
_ESTIMATED = "Bars are best guesses. Thin lines allow for luck, but not for the estimating."


def first_plot(audit: "Judged", subject: object) -> Plot | None:
    match subject:
        case Rates():
            return _rates(cast("Audit", audit), subject)
        case RatiosInParts():
            return _ratios(cast("Audit", audit), subject.place)
        case GapsInParts():
            return _gaps(cast("AmountAudit", audit), subject)
        case Amounts():
            return _averages(subject)
        case Adjusted():
            return _steps(subject)
        case Segment():
            is_amount = subject.kind == AMOUNT
            return _pocket(subject, "" if is_amount else terms.outcome(cast("Audit", audit)))
    return None


def _of_most(shown: int, count: int, which: str) -> str:
    return f" These are the {shown} {which} of {count}." * (shown < count)


def _rates(audit: "Audit", subject: Rates) -> Plot:
    table, pair = audit.attributes[subject.place], subject.pair
    scope = scope_of(table)
    rates = (
        audit.marginals.loc[scope] if len(audit.marginals) and table.index.nlevels == 1 else None
    )
    rates = by_name(audit.groups if rates is None else rates)
    rates = rates.assign(judged=table["judged"].to_numpy()).dropna(subset="selection_rate")
    order = rates["rows"].mask(rates.index.isin(pair[2:4]), math.inf)
    shown = rates.loc[order.nlargest(_MOST_BARS).index].sort_values("selection_rate")[::-1]
    behind = {one.group for one in clear_gaps(audit, table) if audit.policy.has_direction}
    doubtful = {one.group for one in sure_gaps(audit, table) if is_estimated(table)}
    doubtful |= set(rates.index[~rates["judged"]])
    bars = [
        Bar(
            f"{name}{' (few)' * (not row['judged'])}",
            row["selection_rate"],
            percent(row["selection_rate"]),
            (row["selection_rate_low"], row["selection_rate_high"]),
            "bad" if name in behind else "unsure" if name in doubtful else "plain",
        )
        for name, row in shown.iterrows()
    ]
    what, mark = terms.outcome(audit), None
    if audit.policy.has_direction:
        what = "the favorable decision"
        mark = Mark(
            FOUR_FIFTHS * pair.versus_rate,
            f"The usual warning line: 0.8 times the rate of '{pair.versus}'",
        )
    caption = "Orange is clearly behind. " * bool(behind)
    caption += "Grey is too uncertain to judge. " * any(bar.tone == "unsure" for bar in bars)
    caption += _ESTIMATED if is_estimated(table) else _LINES
    caption += _of_most(len(bars), len(rates), "chief groups")
    return Plot(f"Who gets {what}, by {scope}", bar_chart({"": bars}, mark), caption)


def _ratios(audit: "Audit", place: int) -> Plot:
    column = audit.protected[place]
    key, title = (
        f"impact_ratio[{column}]",
        f"The lowest impact ratio by {column}, split by {audit.by}",
    )
    caption = f"1 means no gap. {_LINES}"
    if len(audit.periods) > _MOST_BARS:
        from fairops.features.audit.plots import ratios_in_parts

        return Plot(title, embed(ratios_in_parts(audit, place, is_first=True), title), caption)
    bars = [
        Bar(
            part.name,
            ratio := part.metrics[key],
            terms.ratio_text(ratio) if ratio >= 0 else "too few",
            part.intervals[key],
            tone(bool(by_columns(part.disparities, [column]))),
        )
        for part in audit.periods
    ]
    mark = Mark(FOUR_FIFTHS, "The usual warning line of 0.8")
    return Plot(title, bar_chart({"": bars}, mark), caption)


def _averages(subject: Amounts) -> Plot | None:
    table, named = subject.table, (subject.group, subject.table.reference)
    key, word = (
        ("mean", "Average") if subject.group.everyone.mean_gap.is_defined else ("median", "Median")
    )
    groups = [one for one in table.groups if math.isfinite(getattr(one.everyone, key))]
    shown = sorted(groups, key=lambda one: (one not in named, -one.rows))[:_MOST_BARS]
    bars = []
    for one in shown:
        value, gap = getattr(one.everyone, key), getattr(one.everyone, f"{key}_gap")
        is_behind = gap.is_sure and gap.value > 0
        own: Tone = "bad" if is_behind else "plain" if one.judged else "unsure"
        bars.append(
            Bar(one.name + " (few)" * (not one.judged), value, amount_text(value), tone=own)
        )
    bars.sort(key=lambda bar: -table.side * bar.value)
    caption = _of_most(len(bars), len(groups), "chief groups").strip()
    title = f"{word} {table.amount}, by {table.scope}"
    return Plot(title, bar_chart({"": bars}), caption) if bars else None


def _gap_bar(label: str, gap: Gap, side: int) -> Bar:
    return Bar(label, gap.value, gap_words(gap.value, side), (gap.low, gap.high), tone(gap.is_sure))


def _gaps(audit: "AmountAudit", subject: GapsInParts) -> Plot | None:
    whole, group = subject
    gaps = audit.gaps_in_parts(whole, group.name)
    ranked = sorted(gaps, key=lambda part: gaps[part].gravity)[-_MOST_BARS:]
    bars = [_gap_bar(part, gap, whole.side) for part, gap in gaps.items() if part in ranked]
    title = f"The gap against '{group.name}' in average {whole.amount}, split by {audit.by}"
    caption = _LINES + _of_most(len(bars), len(gaps), "clearest")
    return Plot(title, bar_chart({"": bars}), caption) if bars else _averages(subject)


def _steps(one: Adjusted) -> Plot:
    bars = [_gap_bar("Not explained", one.gap, one.side)]
    if one.breakdown:
        whole, steps = one.breakdown.rounded().whole, alike.steps(one, _MOST_STEPS)
        bars[:0] = [
            Bar("The whole gap", whole, gap_words(whole, one.side)),
            *(
                Bar(f"Explained: {n}", own, gap_words(own, one.side), tone="unsure")
                for n, own in steps
            ),
        ]
    caption = "The lower bars add up to the first. " * bool(one.breakdown)
    if any(bar.value < 0 for bar in bars):
        caption += f"A minus is in favor of '{one.group}'. "
    title = f"What explains the gap between '{one.group}' and '{one.reference}'"
    return Plot(
        title,
        bar_chart({"": bars}),
        caption + _LINES.replace("Thin lines show", "The thin line shows"),
    )


def _pocket(one: Segment, outcome: str) -> Plot:
    text = amount_text if one.kind == AMOUNT else percent
    panels = {
        f"Where {one.where}": (one.rate, one.versus_rate),
        "Everywhere else": one.rates_elsewhere,
    }
    tones: list[Tone] = ["bad", "unsure"]
    bars = {
        heading: [
            Bar(one.versus, other, text(other)),
            Bar(one.group, own, text(own), tone=own_tone),
        ]
        for (heading, (own, other)), own_tone in zip(panels.items(), tones, strict=True)
    }
    return Plot(pockets.title(one, outcome), bar_chart(bars), f"These {pockets.FROM_HALF}")
