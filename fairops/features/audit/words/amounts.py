"""An audit of amounts in plain sentences. They name conventions, and give no legal verdict."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from fairops.errors import counted, listing
from fairops.features.audit.amounts.figures import AmountTable, Averages, GroupAmounts
from fairops.features.audit.comparing import Gap
from fairops.features.audit.words.alike import alike_findings, together
from fairops.features.audit.words.pockets import scan_findings
from fairops.features.audit.words.ranges import range_findings
from fairops.features.audit.words.shares import amount_text, directed, gap_text, how_sure, sureness
from fairops.features.audit.words.terms import too_few, ungrouped
from fairops.model.columns import MISSING
from fairops.render.text import comparison_text, exact_percent, percent, rows_text

if TYPE_CHECKING:
    from fairops.features.audit.amounts.result import AmountAudit


def description(audit: "AmountAudit") -> str:
    good = f"A {audit.favorable} {together(audit.amount_names)} is taken to be good for a person."
    given = comparison_text(audit.comparison)[: bool(audit.comparison.reference)]
    usual = ["Groups are compared with the best-off one."]
    return " ".join([good, *(given or usual), *rows_text(audit.columns)])


def how_to_read(audit: "AmountAudit") -> str:
    return (
        f"A gap is a share of the reference group's figure, and above 0 it is against the group. "
        f"Under it is where the gap very likely lies ({exact_percent(audit.confidence)} "
        "confidence), and * marks one that chance does not explain. “Borderline” would be more "
        "than chance alone, but not among all the figures tested here."
    )


def gravity(table: AmountTable, one: GroupAmounts) -> tuple[object, ...]:
    """Rank a group with a sure gap, and then a judged one, before any other."""
    gaps = _gaps(table, one)
    return any(gap.is_sure for gap in gaps), one.judged, *(gap.gravity for gap in gaps)


def gravest(table: AmountTable) -> GroupAmounts | None:
    known = (one for one in table.others if any(gap.is_defined for gap in _gaps(table, one)))
    return max(known, key=lambda one: gravity(table, one), default=None)


def _gaps(table: AmountTable, one: GroupAmounts) -> list[Gap]:
    gaps = [one.everyone.mean_gap, one.everyone.median_gap]
    return gaps + [one.receiving_gap, *one.recipients[2:]] * table.has_zeros


def _surely(table: AmountTable) -> float:
    """Return the widest gap in the mean or the median that chance does not explain."""
    gaps = (gap for one in table.others for gap in one.everyone[2:])
    return max((abs(gap.value) for gap in gaps if gap.is_sure), default=0)


def findings(audit: "AmountAudit") -> list[tuple[str, str]]:
    """Return each finding as its headline, which may be empty, and the rest."""
    found = [one for name in audit.amount_names for one in _of_amount(audit, name)]
    found += scan_findings(audit.scan, audit.protected) if audit.scan else ()
    return found + [("", text) for text in _limits(audit)]


def _of_amount(audit: "AmountAudit", amount: str) -> Iterator[tuple[str, str]]:
    alone = [one for one in audit.whole(amount) if len(one.columns) == 1]
    # Intersections get a sentence only where they add to what the columns show.
    least = max(map(_surely, alone)) + 0.02
    crossed = [one for one in audit.whole(amount) if one not in alone and _surely(one) > least]
    for table in sorted(alone, key=_surely, reverse=True) + crossed:
        yield _raw(table)
    ranges = [one for one in audit.ranges if one.outcome == amount]
    yield from range_findings(ranges, ["mean_gap"])
    yield from alike_findings(audit.alike, amount) if audit.alike else ()
    yield from range_findings(ranges, ["adjusted_gap"])
    for table in alone if audit.by else ():
        yield "", f"Split by {audit.by}, {_parts(table, audit.in_parts(table), len(audit.parts))}"


def lead(table: AmountTable, one: GroupAmounts) -> tuple[str, Gap]:
    """State a group's gap in the mean, or else in what is not withheld. Return that gap too."""
    own, reference = one.everyone, table.reference
    if own.mean_gap.is_defined or own.median_gap.is_defined:
        key, word = ("mean", "average") if own.mean_gap.is_defined else ("median", "median")
        gap: Gap = getattr(own, f"{key}_gap")
        figures = (amount_text(getattr(each.everyone, key)) for each in (one, reference))
        return (
            f"{word} {table.amount} is {directed(gap.value, table.side)} for '{one.name}' than for "
            f"'{reference.name}', {' against '.join(figures)}."
        ), gap
    return receiving(table, one), one.receiving_gap


def receiving(table: AmountTable, one: GroupAmounts) -> str:
    return (
        f"{percent(one.receiving)} of '{one.name}' get any {table.amount}, against "
        f"{percent(table.reference.receiving)} of '{table.reference_name}'."
    )


def _raw(table: AmountTable) -> tuple[str, str]:
    if not (one := gravest(table)):
        return f"By {table.scope}:", f"too few people to show a gap in {table.amount}."
    start, gap = lead(table, one)
    is_share = gap is one.receiving_gap
    text = [how_sure(gap.signed(table.side), 0) if is_share else how_sure(gap, table.side)]
    if gap is one.everyone.mean_gap and one.everyone.median_gap.is_defined:
        median = _briefly(one.everyone.median_gap, table.side)
        text.append(f"The median, that of the person in the middle, is {median}.")
    if table.has_zeros and not is_share:
        text.append(f"{receiving(table, one)[:-1]} ({sureness(one.receiving_gap).lower()}).")
        text += _among_recipients(one.recipients, table.side)
    if also := [
        own for own in table.others if own is not one and any(g.is_sure for g in _gaps(table, own))
    ]:
        text.append(f"Also beyond chance: {listing((named(table, own) for own in also), 4)}.")
    return f"By {table.scope}: {start}", " ".join(text)


def _briefly(gap: Gap, side: int) -> str:
    return f"{directed(gap.value, side)} ({sureness(gap).lower()})"


def _among_recipients(own: Averages, side: int) -> Iterator[str]:
    gaps = {"average": own.mean_gap, "median": own.median_gap}
    if known := [f"the {k} is {_briefly(gap, side)}" for k, gap in gaps.items() if gap.is_defined]:
        yield f"Among those who do, {' and '.join(known)}."


def named(table: AmountTable, one: GroupAmounts, amount: str = "") -> str:
    """Name a group with the first of its gaps that is beyond chance."""
    names = "average", "median", "share who get any", "recipients' average", "recipients' median"
    name, gap = next(
        pair for pair in zip(names, _gaps(table, one), strict=False) if pair[1].is_sure
    )
    if gap is one.receiving_gap:
        return receiving(table, one)[:-1]
    return f"{name}{amount} {directed(gap.value, table.side)} for '{one.name}'"


def _parts(whole: AmountTable, tables: Sequence[AmountTable], parts: int) -> str:
    pairs = [(table, one) for table in tables for one in table.others]
    gaps = [
        (one.everyone.mean_gap.value, f"{table.part}" + f", '{one.name}'" * (len(whole.others) > 1))
        for table, one in pairs
        if one.everyone.mean_gap.is_defined
    ]
    text = f"no part has enough people to show a gap in {whole.amount} by {whole.scope}."
    if gaps:
        (least, first), (most, last) = min(gaps), max(gaps)
        span = f"runs from {gap_text(least)} ({first}) to {gap_text(most)} ({last})"
        span = span if gaps[1:] else f"can be shown only for {first}: {gap_text(least)}"
        text = f"the gap in average {whole.amount} by {whole.scope} {span}."
        text += _narrower(whole, [value for value, _ in gaps])
    if sure := [
        f"{t.part} ({named(t, one)})" for t, one in pairs if any(g.is_sure for g in _gaps(t, one))
    ]:
        return f"{text} It is beyond chance in {listing(sure, 4)}."
    return text + f" Among {counted(parts, 'part')}, chance can explain each gap." * bool(gaps)


def _narrower(whole: AmountTable, gaps: Sequence[float]) -> str:
    """Say why every part can have a narrower gap than the whole."""
    if len(whole.others) != 1 or len(gaps) < 2:
        return ""
    one = whole.others[0]
    overall = one.everyone.mean_gap.value
    if not all(overall * (overall - gap) > 0 for gap in gaps):
        return ""
    behind = one.name if overall > 0 else whole.reference_name
    return (
        f" Each is narrower than the whole gap, which also counts that '{behind}' are more often "
        f"where {whole.amount} is {'low' if whole.side > 0 else 'high'} for everyone."
    )


def _limits(audit: "AmountAudit") -> Iterator[str]:
    first = [one for one in audit.whole(audit.amount_names[0]) if len(one.columns) == 1]
    groups = [one for table in first for one in table.groups]
    if small := [f"'{one.name}' ({one.rows:,})" for one in groups if not one.judged]:
        yield (
            f"Too small to judge, with {too_few(audit)}, so they count only where a "
            f"gap is beyond chance: {listing(small, 8)}."
        )
    yield from ungrouped(audit.unknown, any(one.name == MISSING for one in groups))
    if any(one.withheld for table in audit.tables for one in table.groups):
        yield (
            f"Some figures are withheld: those of fewer than {audit.options.min_shown} people, and "
            "averages from which theirs could be worked out. For a reader who may see them, give "
            "--min-shown 1."
        )
