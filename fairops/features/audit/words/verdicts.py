"""Whether a requirement is met, and why, in one line."""

import math

from fairops.errors import counted, listing
from fairops.features.audit.gates import Verdict
from fairops.features.audit.words.terms import ratio_text
from fairops.metrics import split_key

_HARMS = {
    "adverse_ratio": "adverse decisions",
    "fpr_ratio": "false positives",
    "fnr_ratio": "false negatives",
}


def _spared(found: Verdict) -> str:
    """Say why a ratio of harms is undefined, and what to do if nothing else settles it."""
    who = listing((f"'{one.group}' ({counted(one.rows, 'row')})" for one in found.spared), 4)
    harms = _HARMS[split_key(found.need.metric)[0]]
    text = f" There are no {harms} among {who}, and a rate of 0 gives no ratio."
    if found.against:
        return text
    return (
        f"{text} No two groups are surely past the bound. Audit more rows, or judge only larger "
        f"groups with --min-group {max(one.rows for one in found.spared) + 1}."
    )


def verdict_text(found: Verdict) -> str:
    shown = "undefined" if math.isnan(found.value) else f"{found.value:.6g}"
    shown = " ".join(["withheld" if found.withheld else shown, found.where]).strip()
    shown += f", by the {found.estimate} estimate" * bool(found.estimate)
    text = f"{'Met' if found.met else 'Not met'}: {found.need} (it is {shown})."
    if found.collapsed:
        text += (
            " The decisions have collapsed: nearly everyone gets the same one. If that is meant, "
            "add a bound on selection_rate that allows it."
        )
    if found.spared:
        text += _spared(found)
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
    if found.met and found.undefined:
        text += f" Undefined, and so not checked: {listing(found.undefined, 4)}."
    if found.unchecked:
        text += f" Too small to measure: {listing(found.unchecked, 6)}."
    return text
