"""The closer looks of an answer: among people who are alike, and in a pocket."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from fairops.errors import counted
from fairops.features.audit import disparities as kinds
from fairops.features.audit.alike.figures import Adjusted
from fairops.features.audit.answers import costs
from fairops.features.audit.answers.joining import Look, gap_figure, gap_words, rounded
from fairops.features.audit.scan.figures import AMOUNT, Segment
from fairops.features.audit.words import alike, pockets
from fairops.render.answer import KeyFigure

if TYPE_CHECKING:
    from fairops.features.audit.judged import Judged

_MOST_CONTROLS = 3
_CAUTION = "“Explained” need not be fair: what explains a gap can come from discrimination."


def among_alike(
    audit: "Judged", gaps: Iterable[Adjusted], whole: Look, worth: float | None = None
) -> Look | None:
    """Look at the pair of the `whole`, unless only another's gap is sure.

    `worth` is the amount of which that pair's gap is a share.
    """
    own = (one for one in gaps if one.part is None and len(one.columns) == 1)
    own = (one for one in own if one.gap.is_defined)
    one = max(own, key=lambda one: _rank(one, whole.pair), default=None)
    if one is None:
        return None
    gap, is_pair = one.gap, (one.group, one.reference) == whole.pair
    for outer in (own for own in audit.ranges if own[:5] == one.compared[:5]):
        gap = outer.widened(gap)
    controls = alike.together(one.explained_gap)
    if len(one.explained_gap) > _MOST_CONTROLS:
        controls = f"{len(one.explained_gap)} respects"
    who = f"people alike in {controls}" + " who get any" * one.of_recipients
    whose = "" if is_pair else f" for '{one.group}' against '{one.reference}'"
    if not gap.is_sure:
        sentence = f"Among {who}, no clear gap remains{whose}."
        sentence = sentence if whole.is_sure else f"Nor is there a clear one{whose} among {who}."
    elif whole.is_sure and gap.value * one.raw_gap > 0:
        sentence = f"A gap remains{whose} among {who}."
    else:
        behind = one.group if gap.value > 0 else one.reference
        sentence = f"But among {who}, '{behind}' are behind."
    notes = [_explained(one)] * whole.is_sure
    if worth and is_pair and not one.of_recipients:
        notes.append(
            f"{'the rest is ' * whole.is_sure}about {rounded(abs(gap.value) * worth)} each"
        )
    figure = gap_figure(
        f"Among people who are alike{whose}", gap, one.side, "; ".join(filter(None, notes))
    )
    return Look(
        sentence,
        one,
        gap.is_sure,
        "What remains could be luck, but may be real." * (whole.is_sure and not gap.is_sure),
        [figure],
        caveats=[*[_CAUTION] * whole.is_sure, *alike.counterparts(one)],
        where="among people who are alike",
    )


def _rank(one: Adjusted, pair: tuple[str, str]) -> tuple[object, ...]:
    return one.gap.is_sure, (one.group, one.reference) == pair, one.judged, one.gap.gravity


def _explained(one: Adjusted) -> str:
    if not (exact := one.breakdown):
        return ""
    own = exact.rounded()
    share = own.explained / own.whole if own.whole else 0
    part = "none" if share <= 0 else "all" if share > 1 else f"{share:.0%}"
    return f"{part} of {'their' if one.of_recipients else 'the'} whole gap is explained"


def in_pocket(audit: "Judged", whole: Look, outcome: str = "") -> Look | None:
    """Look at the first pocket, which is the strongest. `outcome` names what rates count."""
    if not (known := [one for one in audit.segments if one.gap.is_defined]):
        return None
    one = known[0]
    sentence = (
        f"{'The gap is wider' if whole.is_sure else 'But there is a clear gap'} where {one.where}."
    )
    is_same = (
        one.outcome == audit.amount_names[0] if one.kind == AMOUNT else one.kind == kinds.SELECTION
    )
    if not is_same or (one.group, one.versus) != whole.pair:
        sentence = f"Where {one.where}, {pockets.lead(one, outcome)}"
    gap = one.gap if one.kind in (AMOUNT, kinds.SELECTION) else one.gap.signed(-1)
    elsewhere = gap_words(one.gap_elsewhere, one.side)
    note = f"for {counted(one.group_rows, 'row')}; elsewhere the gap is {elsewhere}"
    figure = gap_figure(f"'{one.group}' where {one.where}", gap, one.side, note)
    more = f"The scan found {counted(len(known) - 1, 'more set')} of people with a wider gap."
    return Look(
        sentence,
        one,
        True,
        "The wider gap showed in both halves of the rows, split at random.",
        [figure],
        None if "weight" in audit.columns else _pocket_cost(one),
        [more] * bool(known[1:]),
        where=f"where {one.where}",
    )


def _pocket_cost(one: Segment) -> KeyFigure | None:
    whom, size = f"'{one.group}' there", one.group_rows
    if one.kind == AMOUNT:
        return costs.money(whom, one.rate - one.versus_rate, one.versus_rate, one.gap, size)
    return costs.people(whom, size, one.gap, one.versus) if one.kind == kinds.SELECTION else None
