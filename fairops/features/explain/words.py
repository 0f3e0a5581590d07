"""An explanation in plain sentences."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from fairops.errors import favorable_choices, listing
from fairops.features.explain.gaps import Gap
from fairops.render.text import amount_text

if TYPE_CHECKING:
    from fairops.features.explain.result import Explanation, Proxies

CAVEAT = (
    "Shares can exceed 100% where other inputs work the other way. "
    "This describes the model, not causes. An input that makes a gap may still be a sound one to "
    "use, and if it is dropped, others may take its place."
)
NOT_CAUSES = "This describes the model, not causes. If an input is dropped, others may stand in."
SHIFTED = "The model then moves each group’s scores to even them out. These shares are from before."
WEAK, _STRONG = 0.6, 0.75


def decision(found: "Explanation") -> str:
    if found.policy.is_amount:
        good = f" A {counted(found)} one is good for a person." * found.policy.has_direction
        return "A score is a predicted amount." + good.replace("'", "")
    if not found.policy.has_direction:
        choices = favorable_choices("predicted_label", found.classes or ("0", "1"))
        return f"A higher score leans to {counted(found)}. To see who fares worse, add {choices}."
    return (
        f"“Selected” means that it predicts {counted(found)}, the good outcome. A "
        f"higher score is {'better' if found.policy.favorable else 'worse'} for a person."
    )


def outcome(found: "Explanation", value: float) -> str:
    """Format a group's selection rate, or its mean prediction."""
    return amount_text(value) if found.policy.is_amount else f"{value:.1%}"


def counted(found: "Explanation") -> str:
    """Name the decision that the rates count."""
    if found.classes:
        return f"'{found.classes[found.policy.favorable]}'"
    return f"the {'positive' if found.policy.favorable else 'negative'} class"


def side(found: "Explanation", gap: Gap) -> str:
    """Say in one word how the group's mean score compares with the reference's."""
    if not found.policy.has_direction:
        return "higher" if gap.gap > 0 else "lower"
    return "better" if (gap.gap > 0) == bool(found.policy.favorable) else "worse"


def findings(found: "Explanation") -> Iterator[str]:
    for column in found.protected:
        for gap in found.main_gaps(column) or found.gaps_of(column)[:1]:
            yield _gap_text(found, gap)
        inputs = f"The model does not read {column}. Its inputs"
        if column in found.reads:
            inputs = f"The model reads {column} itself. Its other inputs"
        yield proxy_text(found, column, inputs)
    if found.is_shifted:
        yield SHIFTED
    if len(set((thresholds := found.thresholds).values())) > 1:
        ordered = sorted(thresholds, key=thresholds.__getitem__)
        easiest, *_, hardest = ordered[:: 1 if found.policy.favorable else -1]
        ends = ("easiest", "hardest") if found.policy.has_direction else ("lowest", "highest")
        yield (
            f"The model also has a threshold for each group, {ends[0]} for '{easiest}' "
            f"({thresholds[easiest]:.3f}) and {ends[1]} for '{hardest}' "
            f"({thresholds[hardest]:.3f}). That moves decisions but not scores, "
            "so it is in none of these shares."
        )


def _gap_text(found: "Explanation", gap: Gap) -> str:
    does = "selects" if found.policy.has_direction else f"predicts {counted(found)} for"
    does, of = ("predicts on average", "for") if found.policy.is_amount else (does, "of")
    text = (
        f"By {gap.column}: the model {does} {outcome(found, gap.selection_rate)} {of} "
        f"'{gap.group}' and {outcome(found, gap.reference_rate)} {of} '{gap.reference}'."
    )
    if not gap.is_clear:
        return f"{text} Their mean scores differ by no more than chance explains."
    shares = {name: value / gap.gap for name, value in gap.contributions.items()}
    most = [f"'{name}' ({share:.0%})" for name, share in islice(shares.items(), 3) if share >= 0.05]
    text += f" '{gap.group}' score {side(found, gap)} on average"
    if gap.gap_weighted is not None:
        text = text.replace(": the model", ", as estimated: the model", 1)
    if most:
        text += f", and that gap in scores comes from {listing(most)}."
    else:
        text += ", from many small parts."
    if shares[last := list(shares)[-1]] <= -0.1:
        text += f" '{last}' works the other way ({shares[last]:.0%})."
    return text


def degree(auc: float) -> str:
    return "little" if auc < WEAK else "something" if auc < _STRONG else "much"


def proxy_text(found: "Proxies", column: str, inputs: str) -> str:
    """Finish a sentence that begins with `inputs`, on how much they reveal of a column."""
    alone, together = found.proxies_of(column)
    if math.isnan(together):
        return f"{inputs} cannot be tested as proxies: too few groups or inputs."
    strength = max(together, alone.max())
    text = f"{inputs} together reveal {degree(strength)} about it "
    text += f"({together:.2f}, where 0.5 is a guess and 1 is certain)."
    if named := [f"'{name}' ({auc:.2f})" for name, auc in alone[:3].items() if auc >= WEAK]:
        return f"{text} Its proxies, or stand-ins, are led by {listing(named)}."
    return text + " No input does alone." * bool(strength >= WEAK)
