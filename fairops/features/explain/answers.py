"""What an explanation opens with: its answer at a glance."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from fairops.errors import listing, number
from fairops.features.explain import words
from fairops.features.explain.gaps import Gap
from fairops.render.answer import Answer, KeyFigure
from fairops.render.text import amount_text

if TYPE_CHECKING:
    from fairops.features.explain.result import Explanation, Proxies

_SCALE = "0.5 is a guess, 1 is certain"


def of_gaps(found: "Explanation") -> Answer:
    detail = f"On {found.rows:,} rows of {found.subject}. {found.decision}"
    if not (gap := found.widest_gap):
        return Answer("No two groups are large enough to compare.", detail, tone="unsure")
    pair, top = (
        f"{gap.column} “{gap.group}” and “{gap.reference}”",
        next(iter(gap.contributions), ""),
    )
    figures, revealed = [_rates(found, gap)], _revealed(found, gap.column)
    if not gap.is_clear:
        line = f"The model’s scores for {pair} differ by no more than chance explains."
        sureness = "A small gap may still exist. More rows would tell."
        caveats = list(_caveats(found, gap))
        return Answer(line, detail, [*figures, *revealed], sureness, caveats, "unsure")

    share = gap.contributions[top] / gap.gap
    part = (
        "the whole gap"
        if share >= 1
        else "most of the gap"
        if share > 0.5
        else "the largest part of the gap"
    )
    line = (
        f"The model scores {gap.column} “{gap.group}” {words.side(found, gap)} than "
        f"“{gap.reference}”{', before it evens them out' * found.is_shifted}. "
        f"The input “{top}” makes {part}."
    )
    margin, offset = gap.top_share_margin, "others work the other way" * (share > 1)
    interval = f"very likely {share - margin:z.0%} to {share + margin:.0%}" * (margin >= 0.005)
    figures.append(
        KeyFigure(f"Share of the gap from “{top}”", f"{share:.0%}", "", interval, offset)
    )
    sureness = "The gap in scores cannot be put down to chance."
    sureness += " Each input’s share of it is an estimate." * (not found.exact)
    caveats = [words.NOT_CAUSES, *_caveats(found, gap)]
    return Answer(line, detail, [*figures, *revealed], sureness, caveats)


def _rates(found: "Explanation", gap: Gap) -> KeyFigure:
    if found.policy.is_amount:
        low, high = (gap.selection_rate - gap.reference_rate + s * gap.rate_margin for s in (-1, 1))
        own, other = amount_text(gap.selection_rate), amount_text(gap.reference_rate)
        interval = f"the difference is very likely {amount_text(low)} to {amount_text(high)}"
        against = f"against {other} for “{gap.reference}”"
        return KeyFigure(f"Average prediction for “{gap.group}”", own, "", interval, against)
    counted = "selected" if found.policy.has_direction else f"predicted {words.counted(found)}"
    moved, margin = 100 * (gap.selection_rate - gap.reference_rate), 100 * gap.rate_margin
    low, high = abs(moved) - margin, abs(moved) + margin
    down, up = ("fewer", "more") if moved < 0 else ("more", "fewer")
    interval = f"{low:.1f}" if low >= 0 else f"{-low:.1f} {up}"
    return KeyFigure(
        f"“{gap.group}” {counted}",
        f"{gap.selection_rate:.1%}",
        interval=f"very likely {interval} to {high:.1f} {down} per 100" * (margin > 0),
        note=f"against {gap.reference_rate:.1%} of “{gap.reference}”",
        tone="unsure" if low <= 0 else "bad" if found.policy.has_direction else "plain",
    )


def _revealed(found: "Proxies", column: str) -> list[KeyFigure]:
    together = found.proxies_of(column)[1]
    figure = KeyFigure(f"How well the inputs reveal {column}", number(together, 2), note=_SCALE)
    return [] if math.isnan(together) else [figure]


def _caveats(found: "Explanation", shown: Gap) -> Iterator[str]:
    if found.reads:
        yield f"The model reads {listing(found.reads)} itself: check that this is allowed."
    if len(set(found.thresholds.values())) > 1:
        yield "Each group has its own pass mark, which moves decisions but none of these shares."
    if found.is_shifted:
        yield words.SHIFTED
    if shown.gap_weighted is not None:
        yield f"No one’s {shown.column} is known, so the figures are estimates."
    clear = [gap for gap in found.gaps if gap.judged and gap.is_clear and gap is not shown]
    if others := [f"“{gap.group}” ({gap.column})" for gap in clear]:
        yield f"There is a gap in scores for {listing(others, 3)} too."


def of_proxies(found: "Proxies") -> Answer:
    column, detail = (
        found.most_revealed,
        f"On {found.rows:,} rows of {found.subject}, with no model.",
    )
    alone, together = found.proxies_of(column)
    if math.isnan(together):
        return Answer("There are too few groups or columns to test.", detail, tone="unsure")
    top, auc = alone.index[0], alone.iloc[0]
    line = f"The other columns reveal {words.degree(max(together, auc))} about {column}"
    figures = [
        KeyFigure("All the columns together", number(together, 2), note=_SCALE),
        KeyFigure(f"“{top}” alone", number(auc, 2), note="the most of any column"),
    ]
    return Answer(
        line + (f", above all “{top}”." if auc >= words.WEAK else "."),
        detail,
        figures,
        "Each figure is measured on rows that were held back from learning.",
        [
            f"Dropping {column} does not hide it from a model. Whether that makes a gap depends "
            "on how the model uses these columns."
        ]
        * bool(max(together, auc) >= words.WEAK),
    )
