"""An audit's findings in their order, and what it could not measure."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from fairops.errors import favorable_choices, listing
from fairops.features.audit.classes import end_choices
from fairops.features.audit.words import ranges
from fairops.features.audit.words.alike import alike_findings
from fairops.features.audit.words.gaps import gap_findings
from fairops.features.audit.words.parts import part_findings
from fairops.features.audit.words.pockets import scan_findings
from fairops.features.audit.words.screening import cost_findings, meaning_findings
from fairops.features.audit.words.terms import outcome, too_few, ungrouped
from fairops.model.columns import MISSING
from fairops.render.text import percent

if TYPE_CHECKING:
    from fairops.features.audit.result import Audit


def findings(audit: "Audit") -> list[tuple[str, str]]:
    """Return each finding as its headline, which may be empty, and the rest."""
    found = _of_decision(audit)
    if audit.boundaries:
        found = [
            (f"For {one.tier_text}. {lead}".strip(), rest)
            for one in audit.boundaries
            for lead, rest in _of_decision(one)
        ]
    return [*found, *(("", text) for text in _limits(audit))]


def _of_decision(audit: "Audit") -> list[tuple[str, str]]:
    return [
        *gap_findings(audit),
        *ranges.decision_findings(audit),
        *(alike_findings(audit.alike) if audit.alike else ()),
        *ranges.range_findings(audit.ranges, ["adjusted_gap"]),
        *(scan_findings(audit.scan, audit.protected, outcome(audit)) if audit.scan else ()),
        *meaning_findings(audit),
        *cost_findings(audit),
        *(("", text) for text in part_findings(audit)),
    ]


def _limits(audit: "Audit") -> Iterator[str]:
    small = [
        f"'{name}' ({row['rows']:,}, {percent(row['selection_rate'])})"
        for table in audit.attributes
        if table.index.nlevels == 1
        for name, row in table[~table["judged"]].iterrows()
        if row["selection_rate"] >= 0
    ]
    if small:
        yield (
            f"Too small to judge, with {too_few(audit)}, so they count only where a "
            f"gap is beyond chance. With their rows and rates: {listing(small, 8)}."
        )
    yield from ungrouped(audit.unknown, MISSING in audit.groups.index.to_frame().to_numpy())
    yield from ranges.left_out(audit)
    if not audit.policy.has_direction:
        yield which_is_good(audit)
    if not audit.label:
        yield (
            "No true outcomes were given (--label), so accuracy, error rates and calibration are "
            "left out."
        )


def which_is_good(audit: "Audit") -> str:
    if name := audit.label or audit.columns.get("prediction"):
        choices = favorable_choices(name, [own for own in audit.classes if own != "(none)"])
    else:
        choices = end_choices(audit.columns["score"])
    return f"For impact ratios, say which outcome is the good one: add {choices}."
