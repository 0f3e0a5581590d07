"""An audit's findings in their order, what it could not measure, and its requirements' verdicts."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from fairops.errors import counted, favorable_choices, listing
from fairops.features.audit.classes import end_choices
from fairops.features.audit.gates import Verdict
from fairops.features.audit.words.gaps import gap_findings
from fairops.features.audit.words.parts import part_findings
from fairops.features.audit.words.terms import ratio_text
from fairops.model.columns import MISSING
from fairops.render.text import percent

if TYPE_CHECKING:
    from fairops.features.audit.result import Audit


def findings(audit: "Audit") -> list[tuple[str, str]]:
    """Return each finding as its headline, which may be empty, and the rest."""
    plain = [*part_findings(audit), *_limits(audit)]
    return [*gap_findings(audit), *(("", text) for text in plain)]


def _limits(audit: "Audit") -> Iterator[str]:
    small = [
        f"'{name}' ({row['rows']:,}, {percent(row['selection_rate'])})"
        for table in audit.attributes
        if table.index.nlevels == 1
        for name, row in table[~table["judged"]].iterrows()
    ]
    if small:
        yield (
            f"Too small to judge, with under {audit.min_group:,} rows, so they count only where a "
            f"gap is beyond chance. With their rows and rates: {listing(small, 8)}."
        )
    if unknown := [f"{rows:,} with no {name}" for name, rows in audit.unknown.items() if rows]:
        fate = "They count as a group"
        if MISSING not in audit.groups.index.to_frame().to_numpy():
            fate = "They are left out" + " of the tables that need it" * (len(audit.unknown) > 1)
        yield f"Rows with no group: {listing(unknown)}. {fate}."
    if not audit.policy.has_direction:
        if name := audit.label or audit.columns.get("prediction"):
            classes = [own for own in audit.classes if own != "(none)"]
            choices = favorable_choices(name, classes)
        else:
            choices = end_choices(audit.columns["score"])
        yield f"For impact ratios, say which outcome is the good one: add {choices}."
    if not audit.label:
        yield (
            "No true outcomes were given (--label), so accuracy, error rates and calibration are "
            "left out."
        )


def verdict_text(found: Verdict) -> str:
    shown = "undefined" if math.isnan(found.value) else f"{found.value:.6g}"
    text = f"{'Met' if found.met else 'Not met'}: {found.need} (it is {shown})."
    if found.collapsed:
        text += (
            " The decisions have collapsed: nearly everyone gets the same one. If that is meant, "
            "add a bound on selection_rate that allows it."
        )
    if found.against:
        text += f" It fails because {found.against}."
        if len(found.against.columns) > 1:
            text += " To judge each column alone, add --separately."
    if found.unmet_in:
        shown = listing((f"{name} ({why})" for name, why in found.unmet_in.items()), 4)
        text += f" Beyond chance, it fails in {shown}."
    if found.met and found.small_under:
        small = (
            f"'{one.group}' by {one.column} ({ratio_text(one.ratio)}, {counted(one.rows, 'row')})"
            for one in found.small_under
        )
        text += f" Under the bound, but too small to decide it: {listing(small, 4)}."
    if found.unchecked:
        text += f" Too small to measure: {listing(found.unchecked, 6)}."
    return text
