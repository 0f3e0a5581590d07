"""An audit's gaps as one table with a row for each figure, to be filtered in a spreadsheet."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fairops.features.audit.alike.figures import Adjusted
from fairops.features.audit.amounts.figures import AmountTable, Averages, GroupAmounts
from fairops.features.audit.amounts.privacy import Withheld
from fairops.features.audit.comparing import Gap
from fairops.features.audit.grids import QUARTERS
from fairops.features.audit.ranges import LINEAR, RATIO, Range, is_estimated
from fairops.features.audit.scan.figures import Segment
from fairops.features.audit.words import reports
from fairops.features.audit.words.alike import remainder_words
from fairops.features.audit.words.ranges import FIGURES, HEADINGS
from fairops.features.audit.words.shares import sureness

if TYPE_CHECKING:
    from fairops.features.audit.amounts.result import AmountAudit
    from fairops.features.audit.result import Audit

Record = dict[str, Any]
_COLUMNS = ["Outcome", "Part", "By", "Group", "Reference", "Figure", "Value", "Low", "High", "Note"]
WHOLE = "(all)"


def amount_sheet(audit: "AmountAudit") -> pd.DataFrame:
    rows = [row for table in audit.tables for row in _of_table(table)]
    rows += [
        *_of_adjusted(audit.adjusted),
        *_of_segments(audit.segments),
        *_of_ranges(audit.ranges),
    ]
    sheet = pd.DataFrame(rows, columns=_COLUMNS).fillna({"Note": ""})
    why = reports.WITHHELD.format(audit.options.min_shown)
    return sheet.assign(Note=sheet["Note"].replace("Withheld", why))


def decision_sheet(audit: "Audit") -> pd.DataFrame:
    rows = []
    for one in audit.boundaries or [audit]:
        outcome = one.tier_text if one.tier else one.favorable or one.positive
        scopes = {None: one.attributes} | {part.name: part.attributes for part in one.periods}
        own = [row for part, tables in scopes.items() for t in tables for row in _of_rates(t, part)]
        own += [*_of_adjusted(one.adjusted), *_of_segments(one.segments), *_of_ranges(one.ranges)]
        rows += [row | {"Outcome": outcome} for row in own]
    return pd.DataFrame(rows, columns=_COLUMNS).fillna({"Note": ""})


def _place(outcome: str, part: str | None, by: str, group: str, reference: str) -> Record:
    return dict(zip(_COLUMNS, (outcome, part or WHOLE, by, group, reference), strict=False))


def _figure(name: str, value: float | Gap, is_withheld: bool = False) -> Record:
    """Make the cells of one figure. If its name ends in %, a fraction is given as a percentage."""
    gap, scale = value if isinstance(value, Gap) else Gap(value), 100 if name.endswith("%") else 1
    figures = [round(scale * own, 4) if np.isfinite(own) else np.nan for own in gap[:3]]
    note = sureness(gap) if isinstance(value, Gap) else ""
    note = note if gap.is_defined else "Withheld" if is_withheld else "Undefined"
    return dict(zip(_COLUMNS[5:], (name, *figures, note), strict=True))


def _rows(count: int, is_estimated: bool) -> Record:
    return _figure("Rows", count) | ({"Note": "Estimated"} if is_estimated else {})


def _of_table(table: AmountTable) -> Iterator[Record]:
    for one in (one for one in table.groups if one.rows):
        place = _place(table.amount, table.part, table.scope, one.name, table.reference_name)
        for row in _of_group(table, one):
            yield place | row


def _of_group(table: AmountTable, one: GroupAmounts) -> Iterator[Record]:
    is_hidden = bool(one.withheld or table.reference.withheld)

    def averages(own: Averages, among: str = "") -> Iterator[Record]:
        yield _figure(f"Mean{among}", own.mean, bool(one.withheld))
        yield _figure(f"Median{among}", own.median, one.withheld > Withheld.MEAN)
        if one is not table.reference:
            yield _figure(f"Mean gap{among}, %", own.mean_gap, is_hidden)
            hides_median = max(one.withheld, table.reference.withheld) > Withheld.MEAN
            yield _figure(f"Median gap{among}, %", own.median_gap, hides_median)

    yield _rows(one.rows, one.is_estimated)
    yield from averages(one.everyone)
    yield _figure(reports.RECEIVING, one.receiving, is_hidden)
    yield from averages(one.recipients, reports.AMONG) if table.has_zeros else ()
    for name, share in zip(QUARTERS, one.quarters, strict=True) if table.part is None else ():
        yield _figure(f"{reports.QUARTER} {name.lower()} quarter, %", share, is_hidden)


def _of_rates(table: pd.DataFrame, part: str | None) -> Iterator[Record]:
    names = [" × ".join(key) for key in table.index.to_frame().to_numpy()]
    reference = "".join(np.array(names)[table["is_reference"]])
    for name, row in zip(names, table.to_dict("records"), strict=True):
        place = _place("", part, " × ".join(table.index.names), name, reference)
        yield place | _rows(row["rows"], is_estimated(row))
        if row["rows"] and np.isnan(row["selection_rate"]):
            yield place | _figure("Rate, %", np.nan) | {"Note": "Cannot be told from the others"}
            continue
        yield place | _figure("Rate, %", row["selection_rate"])
        if reference and name != reference:
            ratio = Gap(row["impact_ratio"], row["impact_ratio_low"], row["impact_ratio_high"])
            yield (
                place
                | _figure("Impact ratio", ratio)
                | {"Note": "" if row["judged"] else "Few rows"}
            )


def _of_adjusted(gaps: Iterable[Adjusted]) -> Iterator[Record]:
    for one in gaps:
        place = _place(one.outcome, one.part, one.scope, one.group, one.reference)
        among = " and get any" * one.of_recipients
        yield place | _figure(f"Gap among people who are alike{among}, %", one.gap, one.withheld)
        if own := one.breakdown:
            for name, value in own.steps.items():
                yield place | _figure(f"Gap explained by {name}, %", value)
            if own.remainder:
                yield place | _figure(f"Gap from {remainder_words(one)[0]}, %", own.remainder)
            yield place | _figure("Whole gap that these add up to, %", own.whole)
        yield place | _figure("Rows with no counterpart", one.unmatched[0])
        yield place | _figure("Rows of the reference with no counterpart", one.unmatched[1])


def _of_ranges(ranges: Iterable[Range]) -> Iterator[Record]:
    for one in ranges:
        place = _place(one.outcome, None, " × ".join(one.columns), one.group, one.reference)
        name, unit = FIGURES[one.metric].capitalize(), "" if one.metric == RATIO else ", %"
        for estimate, value in list(one.estimates.items())[1:]:
            yield place | _figure(f"{name}, {HEADINGS[estimate].lower()}{unit}", value)
        every = _figure(
            f"{name}, under any assumption{unit}", Gap(one.estimates[LINEAR], *one.outer)
        )
        yield place | every | {"Note": "Low and high allow for chance too"}


def _of_segments(segments: Iterable[Segment]) -> Iterator[Record]:
    for one in segments:
        place = _place(one.outcome, one.name, one.column, one.group, one.versus)
        yield place | _figure(f"Gap in a pocket ({one.kind.replace('_', ' ')}), %", one.gap)
