"""What an audit calls its decisions, and how it writes a ratio."""

import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from fairops.errors import counted, listing
from fairops.metrics import FOUR_FIFTHS
from fairops.metrics.requirements import Requirement
from fairops.render.text import comparison_text, rows_text

if TYPE_CHECKING:
    from fairops.features.audit.judged import Judged
    from fairops.features.audit.result import Audit

_UNDER = Requirement("impact_ratio", "<", FOUR_FIFTHS)


def is_under(ratio: float) -> bool:
    """Whether a ratio is under four fifths by more than the error of floats."""
    return _UNDER.is_met({"impact_ratio": ratio})


def ratio_text(ratio: float, fewest_digits: int = 2) -> str:
    """Format a ratio so that it is never rounded up to 0.8 or to 1, nor shown as a bare 0.80."""
    if round(ratio, 2) == FOUR_FIFTHS:
        fewest_digits = max(fewest_digits, 3)
    for digits in range(fewest_digits, 7):
        shown = round(ratio, digits)
        if is_under(shown) == is_under(ratio) and (shown < 1) == (ratio < 1):
            break
    return "no limit" if math.isinf(ratio) else f"{ratio:.{digits}f}"


def outcome(audit: "Audit") -> str:
    """Name the decision that the rates count: the favorable one, or else the positive one."""
    if name := audit.label or audit.columns.get("prediction"):
        return f"{name} = {audit.positive if audit.favorable is None else audit.favorable}"
    return f"a {'high' if audit.policy.favorable else 'low'} {audit.columns['score']}"


def _cut(audit: "Audit") -> str:
    """Say which scores are selected, or nothing if the decisions were given."""
    cut, is_high = audit.threshold, audit.policy.favorable
    if cut is None:
        return ""
    if audit.options.above_median:
        side = f"{'above' if is_high else 'below'} the median of all, {cut:g}"
    elif audit.cutoff:
        side = audit.cutoff.words
    else:
        side = f"above {cut:g}" if is_high else f"of {cut:g} or less"
    return f"a '{audit.columns['score']}' {side}"


def favorable(audit: "Audit") -> str:
    """Say in a few words what the favorable decision is."""
    return audit.tier_text if audit.tier else _cut(audit) or outcome(audit)


def compared(audit: "Judged") -> str:
    return f"{counted(audit.rows, 'row')}, compared by {' and by '.join(audit.protected)}."


def unjudged(audit: "Judged", groups: Iterable[str]) -> Iterator[str]:
    if names := [f"'{name}'" for name in groups]:
        why = "Too few" + ", or too hard to tell apart," * bool(audit.probable)
        yield f"{why} to judge: {listing(names, 4)}."


def decision(audit: "Audit") -> str:
    policy, columns, options = audit.policy, audit.columns, audit.options
    text = f"The rates count the decision {outcome(audit)}."
    if policy.has_direction:
        is_inferred = options.cutoff and audit.label and not options.favorable
        why = ", with which the cutoff's scores go" if is_inferred else ""
        text = f"“Selected” means the favorable decision, {outcome(audit)}{why}."
    if audit.boundaries:
        text = (
            f"The tiers are audited at each boundary. Where none is named, “selected” means "
            f"{audit.tier_text}, which has the lowest impact ratio."
        )
    if cut := _cut(audit):
        chosen = f" (from the policy {policy})" * policy.needs_fit
        chosen = " (where errors cost least)" if options.cost_columns else chosen
        text += f" That is {cut}{chosen * (not audit.cutoff)}."
    else:
        text += f" The decisions are in '{columns['prediction']}'."
    if audit.label:
        text += f" The true outcomes are in '{audit.label}', "
        text += f"with the positive class '{audit.positive}'."
    if options.cost_columns:
        costs = (f"the row's '{s}'" if isinstance(s, str) else f"{s:g}" for s in options.cost or ())
        text += " A false positive costs {}, and a false negative {}.".format(*costs)
    elif policy.cost and audit.threshold is None:
        text += " A false positive costs {:g}, and a false negative {:g}.".format(*policy.cost)
    roles = {role: name for role, name in columns.items() if role in ("weight", "count", "id")}
    return " ".join([text, *comparison_text(audit.comparison), *rows_text(roles)])


def too_few(audit: "Judged") -> str:
    """Say what keeps a group from being judged."""
    return f"under {audit.min_group:,} rows" + " or too few who can be told apart" * bool(
        audit.probable
    )


def ungrouped(unknown: dict[str, int], are_a_group: bool) -> Iterator[str]:
    """Yield a sentence on the rows that lack a protected column, if any do."""
    if counts := [f"{rows:,} with no {name}" for name, rows in unknown.items() if rows]:
        fate = "They are left out" + " of the tables that need it" * (len(unknown) > 1)
        fate = "They count as a group" if are_a_group else fate
        yield f"Rows with no group: {listing(counts)}. {fate}."
