"""What an audit calls its decisions, ratios and verdicts."""

import math
from typing import TYPE_CHECKING

from fairops.errors import listing, shortened
from fairops.features.audit.gates import Verdict
from fairops.metrics import FOUR_FIFTHS
from fairops.metrics.requirements import Requirement
from fairops.render.text import markdown_text

if TYPE_CHECKING:
    from fairops.features.audit.result import Audit

_UNDER = Requirement("impact_ratio", "<", FOUR_FIFTHS)


def is_under(ratio: float) -> bool:
    return _UNDER.is_met({"impact_ratio": ratio})


def ratio_text(ratio: float, fewest_digits: int = 2) -> str:
    """Never rounded up to 0.8 or to 1 from below."""
    for digits in range(fewest_digits, 7):
        shown = round(ratio, digits)
        if is_under(shown) == is_under(ratio) and (shown < 1) == (ratio < 1):
            break
    return "no limit" if math.isinf(ratio) else f"{ratio:.{digits}f}"


def percent(rate: float) -> str:
    return f"{rate:.2%}" if 0 < min(rate, 1 - rate) < 0.01 else f"{rate:.1%}"


def outcome(audit: "Audit") -> str:
    """Name the decision that the rates count: the favorable one, or else the positive one."""
    if name := audit.label or audit.columns.get("prediction"):
        return f"{name} = {audit.positive if audit.favorable is None else audit.favorable}"
    return f"a {'high' if audit.policy.favorable else 'low'} {audit.columns['score']}"


def rate_name(audit: "Audit") -> str:
    return "Selected" if audit.policy.has_direction else shortened(outcome(audit), 20)


def decision(audit: "Audit") -> str:
    policy, columns = audit.policy, audit.columns
    text = f"The rates count the decision {outcome(audit)}."
    if policy.has_direction:
        why = ", with which the cutoff's scores go" * audit.is_inferred
        text = f"“Selected” means the favorable decision, {outcome(audit)}{why}."
    if audit.above_median:
        side = "above" if policy.favorable else "below"
        text += f" That is a '{columns['score']}' {side} the median of all, {audit.threshold:g}."
    elif audit.cutoff:
        text += f" That is a '{columns['score']}' {audit.cutoff.words}."
    elif audit.threshold is not None:
        side = (
            f"above {audit.threshold:g}" if policy.favorable else f"of {audit.threshold:g} or less"
        )
        chosen = f" (from the policy {policy})" * policy.needs_fit
        text += f" That is a '{columns['score']}' {side}{chosen}."
    else:
        text += f" The decisions are in '{columns['prediction']}'."
    if audit.label:
        text += f" The true outcomes are in '{audit.label}', "
        text += f"with the positive class '{audit.positive}'."
    if policy.cost and audit.threshold is None:
        text += " A false positive costs {:g}, and a false negative {:g}.".format(*policy.cost)
    return " ".join([text, *audit.notes])


def verdict(found: Verdict) -> str:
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
    if found.unchecked:
        text += f" Too small to measure: {listing(found.unchecked, 6)}."
    return text


def markdown(audit: "Audit") -> str:
    """For the run's description."""
    parts = ["The full page is audit.html, under Artifacts.", markdown_text(audit.decision)]
    if audit.periods:
        steps = listing((f"{step} is {one.name}" for step, one in enumerate(audit.periods)), 40)
        parts.append(markdown_text(f"Steps of the period/ metrics: {steps}."))
    lines = [*audit.verdicts(), *audit.findings(), *audit.warnings]
    return "\n\n".join([*parts, "\n".join(f"- {markdown_text(line)}" for line in lines)])
