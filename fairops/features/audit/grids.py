"""Tables of gaps as text, for the terminal and the page. A cell's second line is set smaller."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from fairops.errors import counted, number
from fairops.features.audit.alike.figures import Adjusted
from fairops.features.audit.amounts.figures import AmountTable, Averages, GroupAmounts
from fairops.features.audit.amounts.privacy import Withheld
from fairops.features.audit.comparing import Gap
from fairops.features.audit.ranges import LINEAR, RATIO, Range
from fairops.features.audit.scan.figures import AMOUNT, Segment
from fairops.features.audit.words.alike import bare, remainder_words
from fairops.features.audit.words.ranges import FIGURES, HEADINGS, meanings
from fairops.features.audit.words.reports import TIES
from fairops.features.audit.words.shares import amount_text, gap_text, points_text, range_text
from fairops.render.text import percent

if TYPE_CHECKING:
    from fairops.features.audit.amounts.result import AmountAudit
    from fairops.features.audit.result import Audit

QUARTERS = ("Lowest", "Lower middle", "Upper middle", "Highest")
WITHHELD = "withheld"


class Grid(NamedTuple):
    title: str
    headings: list[str]
    rows: list[list[str]]
    note: str = ""


def _gap(gap: Gap, side: int, is_withheld: bool = False) -> str:
    if not gap.is_defined:
        return WITHHELD if is_withheld else "–"
    return f"{gap_text(gap.value, side)}{'*' * gap.is_sure}\n{range_text(gap).rstrip('%')}"


def _share(value: float) -> str:
    return percent(value) if value >= 0 else WITHHELD


def _group(one: GroupAmounts) -> str:
    return f"{one.name}\n{'about ' * one.is_estimated}{counted(one.rows, 'row')}" + ", few" * (
        not one.judged
    )


def _gaps(table: AmountTable, one: GroupAmounts, own: Averages) -> list[str]:
    if one is table.reference:
        return ["reference", ""]
    hidden = max(one.withheld, table.reference.withheld)
    mean = _gap(own.mean_gap, table.side, bool(hidden))
    return [mean, _gap(own.median_gap, table.side, hidden > Withheld.MEAN)]


def _averages(table: AmountTable, one: GroupAmounts, own: Averages) -> list[str]:
    mean_gap, median_gap = _gaps(table, one, own)
    mean = WITHHELD if one.withheld else amount_text(own.mean)
    median = WITHHELD if one.withheld > Withheld.MEAN else amount_text(own.median)
    return [mean, mean_gap, median, median_gap]


def amount_grids(audit: "AmountAudit", amount: str) -> Iterator[Grid]:
    """Yield one amount's tables: averages, recipients, quarters, parts and adjusted gaps."""
    headings = ["Average", "Gap", "Median", "Gap"]
    for table in audit.whole(amount):
        groups, by = [one for one in table.groups if one.rows], f"{amount} by {table.scope}"
        rows = [[_group(one), *_averages(table, one, one.everyone)] for one in groups]
        yield Grid(by, ["Group", *headings], rows, "" if table.has_zeros else "Everyone gets some.")
        if table.has_zeros:
            rows = [
                [
                    one.name + f"\n{_share(one.receiving)} get any" * (one.receiving >= 0),
                    *_averages(table, one, one.recipients),
                ]
                for one in groups
            ]
            yield Grid(f"{by}, among those who get any", ["Group", *headings], rows)
        rows = [[one.name, *map(_share, one.quarters)] for one in groups]
        note = f"Everyone is ranked by {amount} and split into four. Each column adds up to 100%"
        note += ", less any group that is not shown." if table.reference.is_estimated else "."
        note += f" {TIES}"
        yield Grid(f"Quarters of {by}", ["Group", *QUARTERS], rows, note)
    for table in audit.whole(amount):
        if own := audit.in_parts(table):
            yield _parts(own, f"{amount} by {table.scope}, in each {audit.by}", str(audit.by))
    yield from alike_grids([one for one in audit.adjusted if one.outcome == amount], audit.by)
    yield from range_grids([one for one in audit.ranges if one.outcome == amount])


def _parts(tables: Sequence[AmountTable], title: str, by: str) -> Grid:
    has_zeros, rows = any(table.has_zeros for table in tables), []
    for table in tables:
        reference = table.reference
        for one in table.others:
            counts = f"{one.rows:,} {one.name}, {reference.rows:,} {reference.name}"
            name = f"{table.part}\n{'about ' * one.is_estimated}{counts}"
            theirs = _share(reference.receiving) if reference.rows else "–"
            receiving = [f"{_share(one.receiving)}\nagainst {theirs}"] * has_zeros
            rows.append([name, *_gaps(table, one, one.everyone), *receiving])
        if not table.others:
            rows.append([f"{table.part}\nonly {reference.name}", "–", "–", *["–"] * has_zeros])
    return Grid(title, [by, "Gap in average", "Gap in median", *["Get any"] * has_zeros], rows)


def _explained(one: Adjusted) -> str:
    if not (exact := one.breakdown):
        return "–"
    own = exact.rounded()
    rest = f"\nand {bare(own.remainder)}: {remainder_words(one)[0]}" * bool(own.remainder)
    return points_text(own.explained) + rest


def alike_grids(gaps: Sequence[Adjusted], by: str | None) -> Iterator[Grid]:
    headings = ["Whole gap", "Explained", "Not explained"]
    for scope, is_part in dict.fromkeys((one.scope, one.part is not None) for one in gaps):
        own = [one for one in gaps if (one.scope, one.part is not None) == (scope, is_part)]
        rows = [
            [
                f"{one.part}\n{one.group}" if is_part else f"{one.group}\nagainst {one.reference}",
                WITHHELD if one.withheld else gap_text(one.raw_gap, one.side),
                _explained(one),
                _gap(one.gap, one.side, one.withheld),
            ]
            for one in own
        ]
        what = own[0].outcome + " of those who get any" * own[0].of_recipients
        title = f"{what} by {scope}, like with like" + f", in each {by}" * is_part
        yield Grid(title, [str(by) if is_part else "Group", *headings], rows)


def range_grids(ranges: Sequence[Range], ending: str = "") -> Iterator[Grid]:
    """Yield a table for each estimated column, with its figures under each assumption."""

    def text(one: Range, *values: float) -> str:
        if one.metric == RATIO:
            return " to ".join(map(number, values))
        return " to ".join(gap_text(value).rstrip("%") for value in values)

    for columns in dict.fromkeys(one.columns for one in ranges if len(one.columns) == 1):
        own = [one for one in ranges if one.columns == columns]
        names = list(dict.fromkeys(name for one in own for name in one.estimates))
        rows = [
            [
                f"{one.group}\n{FIGURES[one.metric]}",
                f"{text(one, one.estimates[LINEAR])}\n{text(one, *one.interval)}",
                *(text(one, one.estimates.get(name, math.nan)) for name in names[1:]),
                text(one, *one.outer),
            ]
            for one in own
        ]
        note = meanings(names)
        if gaps := [one for one in own if one.metric != RATIO]:
            note += f" Gaps are in {'percent' if gaps[0].side else 'points'}."
        title = f"By {columns[0]} against {own[0].reference}, under each assumption{ending}"
        yield Grid(title, ["Group", *map(HEADINGS.__getitem__, names), "Very likely"], rows, note)


def conditional_grids(audit: "Audit") -> Iterator[Grid]:
    note = (
        "The disparity is a group's share of the adverse decisions less its share of the favorable "
        f"ones, so above 0 is against it. Within {audit.by} it is the mean over the parts, "
        "known as the conditional demographic disparity. The odds ratio there is Mantel and "
        "Haenszel's."
    )
    rows = [
        [
            f"{one.column}: {one.group}",
            *map(number, (one.disparity, one.conditional_disparity)),
            *map(number, (one.odds_ratio, one.conditional_odds_ratio)),
        ]
        for one in audit.conditional
    ]
    if rows:
        headings = [
            "Group",
            "Disparity\nin all",
            "Disparity\nwithin",
            "Odds ratio\nin all",
            "Odds ratio\nwithin",
        ]
        yield Grid(f"In all, and within {audit.by}", headings, rows, note)


def pocket_grid(segments: Sequence[Segment]) -> Grid:
    rows = []
    for one in segments:
        text = amount_text if one.kind == AMOUNT else percent
        what = one.outcome if one.kind == AMOUNT else one.kind.replace("_", " ")
        rows.append(
            [
                f"{one.where}\n{what}, {one.all_rows:,} rows, {len(one.places):,} used here",
                f"{text(one.rate)}\n{one.group}",
                f"{text(one.versus_rate)}\n{one.versus}",
                _gap(one.gap, one.side),
                f"{gap_text(one.gap_elsewhere, one.side)}\n"
                f"in all, {gap_text(one.gap_overall, one.side)}",
            ]
        )
    return Grid("", ["Pocket", "Group", "Against", "Gap", "Outside it"], rows)
