"""The top of a page: what the gap is, how much of it is explained, and how sure that is."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from fairops.features.audit.alike.figures import Adjusted
from fairops.features.audit.amounts.figures import AmountTable
from fairops.features.audit.comparing import Gap
from fairops.features.audit.ranges import LINEAR, RATIO, Range
from fairops.features.audit.words import alike, amounts
from fairops.features.audit.words import ranges as words
from fairops.features.audit.words.shares import between, directed, points_text, sureness

if TYPE_CHECKING:
    from fairops.features.audit.amounts.result import AmountAudit


class Tile(NamedTuple):
    heading: str
    figure: str
    text: str
    verdict: str = ""


class Answer(NamedTuple):
    line: str
    tiles: list[Tile]
    cautions: list[str]
    adjusted: Adjusted | None = None
    """The gap whose waterfall goes with it."""
    table: AmountTable | None = None
    """The amounts whose spread does."""


def _tile(heading: str, gap: Gap, side: int) -> Tile:
    span = between(gap, side)
    return Tile(heading, directed(gap.value, side), f"{span[0].upper()}{span[1:]}.", sureness(gap))


def of_amounts(audit: "AmountAudit") -> Answer | None:
    """Answer for the first amount, by the protected column with the gravest gap."""
    alone = (table for table in audit.whole(audit.amount_names[0]) if len(table.columns) == 1)
    if not (led := [(table, one) for table in alone if (one := amounts.gravest(table))]):
        return None
    table, one = max(led, key=lambda pair: amounts.gravity(*pair))
    start, gap = amounts.lead(table, one)
    line = f"{start[0].upper()}{start[1:]}" + f" {_chance(gap)}" * (not gap.is_sure)
    adjusted = alike.gravest(audit.adjusted_for(table, one))
    # Beside the leading gap come the median if there is room, and whatever is surer than it.
    others = [("Gap in the median", one.everyone.median_gap, table.side)]
    others += [("Gap in the share who get any", one.receiving_gap, 0)] * table.has_zeros
    tiles = [_tile("Gap in the average", gap, table.side)] * (gap is one.everyone.mean_gap)
    for heading, own, side in others:
        if own.is_defined and (own is gap or not adjusted or own.is_sure > gap.is_sure):
            tiles.append(_tile(heading, own if side else own.signed(table.side), side))
    key = "mean_gap", table.amount, table.columns, one.name
    tiles[1:1] = [_range_tile(own) for own in audit.ranges if own[:4] == key]
    if not adjusted:
        return Answer(line, tiles, [], table=table)
    rest = _explained(adjusted, audit.ranges)
    return rest._replace(line=f"{line} {rest.line}", tiles=[*tiles, *rest.tiles], table=table)


def of_ratios(ranges: Sequence[Range], is_doubted: bool) -> Answer | None:
    """Answer for the estimated group with the gravest impact ratio. If the linear estimate
    `is_doubted`, the range leads."""
    if not (one := words.gravest(r for r in ranges if r.metric == RATIO and len(r.columns) == 1)):
        return None
    ratio = words.figure(one, one.estimates[LINEAR])
    size = words.ends(one) if is_doubted else ratio
    line = (
        f"By estimate, '{one.group}' get the favorable decision {size} times as often "
        f"as '{one.reference}'." + " That could well be chance." * (not one.gravity[0])
    )
    text = f"The best single figure, if {words.assumed(one)}."
    tiles = [Tile("Impact ratio", ratio, text), _range_tile(one)]
    return Answer(line, tiles[::-1] if is_doubted else tiles, [])


def _range_tile(one: Range) -> Tile:
    """Give one range, the widest. Readers cannot choose among three, which the findings have."""
    text = f"It allows for chance, and for {one.columns[0]} being estimated. {words.upshot(one)}"
    span = words.span(one, one.outer) if words.is_bounded(one) else "Too uncertain"
    return Tile("The range to quote", span.replace(" and ", " to "), text)


def of_decisions(gaps: list[Adjusted], ranges: Sequence[Range]) -> Answer | None:
    if not (one := alike.gravest(own for own in gaps if len(own.columns) == 1)):
        return None
    size, rest = directed(one.raw_gap, 0), _explained(one, ranges)
    groups = f"for '{one.group}' than for '{one.reference}'"
    line = f"The chance of the favorable decision is {size} {groups}."
    tile = Tile("The whole gap", size, f"'{one.group}' against '{one.reference}', among everyone.")
    return rest._replace(line=f"{line} {rest.line}", tiles=[tile, *rest.tiles])


def _explained(one: Adjusted, ranges: Sequence[Range]) -> Answer:
    controls, left = alike.together(one.explained_gap), directed(one.gap.value, one.side)
    who = "people who get any and are" if one.of_recipients else "people who are"
    still = "still " * (one.gap.is_sure and one.gap.value * one.raw_gap > 0)
    line = f"Among {who} alike in {controls}, it is {still}{left}. {_chance(one.gap)}"
    rest = _tile("Not explained", one.gap, one.side)
    for own in (own for own in ranges if own[:5] == one.compared[:5]):
        text = f"As {own.columns[0]} is estimated, its range is {words.ends(own)}."
        rest = rest._replace(text=f"{rest.text} {text}")
    cautions = [alike.CAUTION, *alike.counterparts(one)]
    return Answer(line, [_share_explained(one, controls), rest], cautions, one)


def _chance(gap: Gap) -> str:
    if gap.is_sure:
        return "That is too much to be chance."
    return "That may just be chance." if gap.is_borderline else "That could well be chance."


def _share_explained(one: Adjusted, controls: str) -> Tile:
    if not (exact := one.breakdown):
        return Tile("Explained", "–", "The whole gap is not defined.")
    own = exact.rounded()
    share = own.explained / own.whole if own.whole else 0
    figure = "None of it" if share <= 0 else "All of it" if share > 1 else f"{share:.0%} of it"
    whole = points_text(own.whole) + " among those who get any" * one.of_recipients
    text = f"Of the whole gap of {whole}, differences in {controls} explain "
    text += alike.bare(own.explained)
    text += ", as they run the other way" * (share < 0)
    if own.remainder:
        text += f", and {alike.bare(own.remainder)} come from {alike.remainder_words(one)[1]}"
    return Tile("Explained", figure, f"{text}. That leaves {alike.bare(own.left)}.")
