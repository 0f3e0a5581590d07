"""The answer of an audit of amounts, which is about the first amount."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from fairops.errors import listing
from fairops.features.audit.amounts.figures import AmountTable, GroupAmounts
from fairops.features.audit.answers import closer, costs
from fairops.features.audit.answers.joining import (
    Answered,
    Look,
    gap_figure,
    how_sure,
    in_how_many,
    joined,
)
from fairops.features.audit.comparing import Gap
from fairops.features.audit.words import amounts, ranges, terms
from fairops.features.audit.words.shares import amount_text, directed
from fairops.render.answer import KeyFigure
from fairops.render.text import percent

if TYPE_CHECKING:
    from fairops.features.audit.amounts.result import AmountAudit

_AVERAGES = {"mean": ("average", "On average"), "median": ("median", "The person in the middle")}


class Amounts(NamedTuple):
    """A table, and the group that the answer names."""

    table: AmountTable
    group: GroupAmounts


class GapsInParts(Amounts):
    pass


def answer(audit: "AmountAudit") -> Answered:
    """Answer by the protected column with the gravest gap, from the figures that may be shown."""
    name = audit.amount_names[0]
    detail = f"{terms.compared(audit)} A {audit.favorable} {name} counts as good for a person."
    alone = [table for table in audit.whole() if len(table.columns) == 1]
    led = [Amounts(table, one) for table in alone if (one := amounts.gravest(table))]
    first = (own for own in led if own.table.amount == name)
    lead = max(first, key=lambda own: amounts.gravity(*own), default=None)
    caveats = list(_caveats(audit, alone, lead))
    if lead is None:
        whole = Look(f"There are too few people to show a gap in {name}.", caveats=caveats)
        return joined(audit, whole, [], detail)
    whole, worth = _whole(audit, lead), lead.table.reference.everyone.mean
    adjusted = (own for own in audit.adjusted if own.outcome == name)
    looks = [
        closer.among_alike(audit, adjusted, whole, worth if worth > 0 else None),
        closer.in_pocket(audit, whole),
        _in_parts(audit, lead),
    ]
    return joined(audit, whole._replace(caveats=caveats), looks, detail)


class _Shown(NamedTuple):
    words: str
    gap: Gap
    figure: KeyFigure


def _gaps(audit: "AmountAudit", table: AmountTable, one: GroupAmounts) -> Iterator[_Shown]:
    """Yield each gap that may be shown, with the average's first."""
    both = one, table.reference
    whom = f"for '{one.name}' than for '{table.reference_name}'"
    key = table.amount, table.columns, one.name
    spread = {own.metric: own for own in audit.ranges if own[1:4] == key}
    for name, (word, label) in _AVERAGES.items():
        if (gap := getattr(one.everyone, f"{name}_gap")).is_defined:
            if outer := spread.get(f"{name}_gap"):
                gap = outer.widened(gap)
            note = " against ".join(amount_text(getattr(own.everyone, name)) for own in both)
            words = f"{word} {table.amount} is {directed(gap.value, table.side)} {whom}"
            yield _Shown(words, gap, gap_figure(label, gap, table.side, note))
    if table.has_zeros and (gap := one.receiving_gap).is_defined:
        note = " against ".join(percent(own.receiving) for own in both)
        figure = gap_figure(f"Who gets any {table.amount}", gap.signed(table.side), 0, note)
        yield _Shown(amounts.receiving(table, one)[:-1], gap, figure)


def _whole(audit: "AmountAudit", lead: Amounts) -> Look:
    table, one = lead
    if not (each := list(_gaps(audit, *lead))):
        return Look(f"There are too few people to show a gap in {table.amount}.")
    cost = _cost(audit, lead, each[0].gap) if one.everyone.mean_gap.is_defined else None
    each.sort(key=lambda own: not own.gap.is_sure)
    words, gap, _ = each[0]
    sentence = f"By {'estimated ' * one.is_estimated}{table.scope}, {words}"
    sentence += "." if gap.is_sure else ", which could be luck."
    figures, pair = [own.figure for own in each], (one.name, table.reference_name)
    return Look(sentence, lead, gap.is_sure, how_sure(gap), figures, cost, pair=pair)


def _cost(audit: "AmountAudit", lead: Amounts, gap: Gap, where: str = "") -> KeyFigure:
    """Give the `gap` in the average as what it costs whichever of the two is behind."""
    way, reference = 1 if gap.value >= 0 else -1, lead.table.reference
    behind, ahead = (lead.group, reference)[::way]
    size = None if "weight" in audit.columns else behind.rows
    difference, worth = behind.everyone.mean - ahead.everyone.mean, reference.everyone.mean
    return costs.money(f"'{behind.name}'{where}", difference, worth, gap.signed(way), size)


def _in_parts(audit: "AmountAudit", lead: Amounts) -> Look | None:
    each = [(table, one) for table in audit.in_parts(lead.table) for one in table.others]
    if not (each := [own for own in each if own[1].everyone.mean_gap.is_defined]):
        return None
    if not (sure := [own for own in each if own[1].everyone.mean_gap.is_sure]):
        sentence = f"Split by {audit.by}, no part shows a clear gap in the average."
        return Look(sentence, GapsInParts(*lead))
    table, one = max(sure, key=lambda own: abs(own[1].everyone.mean_gap.value))
    parts = dict.fromkeys(own.part for own, _ in sure)
    gap, worth = one.everyone.mean_gap, table.reference.everyone.mean
    note = f"{amount_text(one.everyone.mean)} against {amount_text(worth)}"
    return Look(
        f"Split by {audit.by}, the widest clear gap is in {table.part}.",
        GapsInParts(*lead),
        True,
        in_how_many(len(parts), len(audit.parts)),
        [gap_figure(f"'{one.name}' in {table.part}", gap, table.side, note)],
        _cost(audit, Amounts(table, one), gap, " there"),
        where=f"in {listing(parts, 3)}",
    )


def _caveats(audit: "AmountAudit", alone: list[AmountTable], lead: Amounts | None) -> Iterator[str]:
    others = [
        amounts.named(table, one, f" {table.amount}")
        for table in alone
        for one in table.others
        if amounts.gravity(table, one)[0] and not (lead and one is lead.group)
    ]
    if others:
        yield f"Also clear: {listing(others, 2)}."
    for column in audit.probable:
        yield ranges.estimated(column)
    first = (table for table in alone if table.amount == audit.amount_names[0])
    yield from terms.unjudged(
        audit, (one.name for table in first for one in table.groups if not one.judged)
    )
