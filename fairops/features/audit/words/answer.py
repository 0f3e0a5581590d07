"""The top of a page: what the gap is, how much of it is explained, and how sure that is."""

from typing import TYPE_CHECKING, NamedTuple

from fairops.features.audit.alike.figures import Adjusted
from fairops.features.audit.comparing import Gap
from fairops.features.audit.words import alike, amounts
from fairops.features.audit.words.shares import between, directed, gap_text, points_text, sureness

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


def _tile(heading: str, gap: Gap, side: int) -> Tile:
    span = between(gap, side)
    return Tile(heading, directed(gap.value, side), f"{span[0].upper()}{span[1:]}.", sureness(gap))


def of_amounts(audit: "AmountAudit") -> Answer | None:
    """Answer for the first amount, by the protected column with the gravest gap."""
    alone = (table for table in audit.whole(audit.amount_names[0]) if len(table.columns) == 1)
    led = [
        (table, one, *amounts.lead(table, one))
        for table in alone
        if (one := amounts.gravest(table))
    ]
    if not led:
        return None
    table, one, start, gap = max(led, key=lambda own: own[3].gravity)
    line = f"{start[0].upper()}{start[1:]}" + " That could be chance." * (not gap.is_sure)
    own = {
        "Gap in the average": one.everyone.mean_gap,
        "Gap in the median": one.everyone.median_gap,
    }
    tiles = [_tile(heading, gap, table.side) for heading, gap in own.items() if gap.is_defined]
    key = table.amount, table.columns, None, one.name
    same = (a for a in audit.adjusted if (a.outcome, a.columns, a.part, a.group) == key)
    if not (adjusted := alike.gravest(same)):
        return Answer(line, tiles, [])
    rest = _explained(adjusted)
    return rest._replace(line=f"{line} {rest.line}", tiles=[*tiles[:1], *rest.tiles])


def of_decisions(gaps: list[Adjusted]) -> Answer | None:
    if not (one := alike.gravest(own for own in gaps if len(own.columns) == 1)):
        return None
    size, rest = directed(one.raw_gap, 0), _explained(one)
    groups = f"for '{one.group}' than for '{one.reference}'"
    line = f"The chance of the favorable decision is {size} {groups}."
    tile = Tile(
        "The whole gap", size, f"'{one.group}' against '{one.reference}', with no controls."
    )
    return rest._replace(line=f"{line} {rest.line}", tiles=[tile, *rest.tiles])


def _explained(one: Adjusted) -> Answer:
    controls, left = alike.together(one.explained_gap), directed(one.gap.value, one.side)
    share = one.accounted / one.raw_gap if one.raw_gap else 0
    figure, text = points_text(abs(one.accounted)), f"by differences in {controls}."
    if share < 0:
        tile = Tile("Explained", "None of it", f"Differences in {controls} hide another {figure}.")
    elif share > 1:
        tile = Tile("Explained", "All of it", f"And more: {figure}, {text}")
    else:
        tile = Tile(
            "Explained",
            f"{share:.0%} of it",
            f"That is {figure} of the {gap_text(abs(one.raw_gap), one.side)}, {text}",
        )
    if one.of_recipients:
        tile = tile._replace(heading="Explained, for those who get any")
    chance = (
        "more than chance"
        if one.gap.is_sure
        else "borderline"
        if one.gap.is_borderline
        else "within chance"
    )
    who = "people who get any and are" if one.of_recipients else "people who are"
    line = f"Among {who} alike in {controls}, it is {left}, which is {chance}."
    tiles = [tile, _tile("Not explained: among people who are alike", one.gap, one.side)]
    return Answer(line, tiles, [alike.CAUTION, *alike.counterparts(one)], one)
