"""What a scan found, in plain sentences."""

from collections.abc import Iterator, Sequence

from fairops.errors import counted, listing
from fairops.features.audit import disparities as kinds
from fairops.features.audit.scan.figures import AMOUNT, Scan, Segment
from fairops.features.audit.words.shares import amount_text, between, directed, gap_text, range_text
from fairops.render.text import percent

METHOD = (
    "The scan picks out people by one or two other columns. It looks for a wider gap in one random "
    "half of the rows, and keeps it only if the other half shows it too. These figures come from "
    "that other half, so they differ a little from the whole table's."
)
FROM_HALF = "figures come from the random half of the rows that confirmed the wider gap."
KINDS = {
    kinds.SELECTION: "get the favorable decision",
    kinds.POSITIVE_DECISION: "get {outcome}",
    kinds.WRONGLY_REFUSED: "get the adverse decision though their outcome was good",
    kinds.WRONGLY_SELECTED: "get the favorable decision though their outcome was bad",
    kinds.FALSE_NEGATIVE: "are missed though they are truly {outcome}",
    kinds.FALSE_POSITIVE: "wrongly get {outcome}",
}


def scan_findings(
    scan: Scan, protected: Sequence[str], outcome: str = ""
) -> Iterator[tuple[str, str]]:
    """Yield a finding for each pocket. `outcome` names the decision that rates count."""
    alike: dict[tuple[str, ...], list[Segment]] = {}
    for one in scan.segments:
        alike.setdefault((one.where, one.kind, one.column, one.group, one.versus), []).append(one)
    for one, *others in alike.values():
        also = f" It shows in {listing(own.outcome for own in others)} too." * bool(others)
        yield (
            f"By {one.column}, the gap is wider where {one.where}: {lead(one, outcome)}",
            _rest(one) + also,
        )
    if scan.segments:
        return
    if not scan.tested:
        yield "The scan could not look for pockets:", "no segment has enough rows of two groups."
    else:
        yield (
            f"The scan found no pocket by {listing(protected)}.",
            f"It searched {counted(len(scan.columns), 'column')}, alone and in pairs, for people "
            "among whom a gap is clearly wider than among everyone. A small pocket can escape it.",
        )


def lead(one: Segment, outcome: str) -> str:
    if one.kind == AMOUNT:
        size = directed(one.gap.value, one.side) if one.gap.is_defined else "worse"
        return (
            f"{one.outcome} is {size} for '{one.group}' than for '{one.versus}', "
            f"{amount_text(one.rate)} against {amount_text(one.versus_rate)}."
        )
    return (
        f"{percent(one.rate)} of '{one.group}' {KINDS[one.kind].format(outcome=outcome)}, against "
        f"{percent(one.versus_rate)} of '{one.versus}'."
    )


def _rest(one: Segment) -> str:
    span = between(one.gap, one.side) if one.side else f"very likely {range_text(one.gap, 0)}"
    return (
        f"This pocket has {one.all_rows:,} rows, and its gap is {span}. Everywhere else the gap is "
        f"{gap_text(one.gap_elsewhere, one.side)}. These {FROM_HALF}"
    )


def title(one: Segment, outcome: str) -> str:
    """Say what a pocket's rates or averages are of."""
    if one.kind == AMOUNT:
        return f"Average {one.outcome}"
    return f"How many {KINDS[one.kind].format(outcome=outcome)}"
