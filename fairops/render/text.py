"""The words and number formats that the terminal, the pages and the runs share."""

import math
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import pandas as pd

from fairops.errors import favorable_choices, listing, number
from fairops.metrics import IN_UNITS, Comparison, Target, metric_named, metrics_of
from fairops.model.policy import Policy
from fairops.notices import Notice


def amount_text(value: float, like: float | None = None) -> str:
    """Format an amount to the third digit of `like`, by default its own, and to whole units."""
    size = abs(value if like is None else like)
    if math.isnan(value) or not size > 0:
        return number(value, 0)
    return f"{value:z,.{max(2 - math.floor(math.log10(size)), 0)}f}"


def figure_text(key: str, value: float, like: float | None = None) -> str:
    """Format a metric's value, or a deviation of the value `like`."""
    return amount_text(value, like) if key in IN_UNITS else number(value)


def mean_text(mean: float, deviation: float, key: str = "") -> str:
    spread = "" if pd.isna(deviation) else f" ± {figure_text(key, deviation, mean)}"
    return figure_text(key, mean) + spread


def percent(rate: float) -> str:
    """Format a measured rate, with a second decimal where it is within 1% of none or of all."""
    return f"{rate:.2%}" if 0 < min(rate, 1 - rate) < 0.01 else f"{rate:.1%}"


def exact_percent(share: float) -> str:
    """Format a share that someone chose, such as a confidence level, as they gave it: 97.5%."""
    return f"{100 * share:g}%"


def p_text(p: float) -> str:
    if math.isnan(p):
        return "p undefined"
    return "p<0.001" if p < 0.001 else f"p={p:.3f}"


@lru_cache(maxsize=1024)
def markdown_text(text: str) -> str:
    """Escape text for Markdown, but not an underscore inside a word: `dem_disp` is safe."""
    return re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def markdown_bullets(sentences: Iterable[str]) -> str:
    return "\n".join(f"- {markdown_text(sentence)}" for sentence in sentences)


def markdown_table(headings: list[str], rows: list[list[str]]) -> str:
    """Lay out cells that are Markdown already, with all but the first column to the right."""
    rule = [":--", *["--:"] * (len(headings) - 1)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (headings, rule, *rows))


def prefixed(prefix: str, warning: str) -> Notice:
    """Say first where a warning applies. It keeps its code and its values."""
    placed = Notice(f"{prefix}: {warning}")
    vars(placed).update(getattr(warning, "__dict__", {}))
    return placed


def direction_note(keys: Iterable[str] | None = None) -> str:
    lower = [key for key in keys or metrics_of() if metric_named(key).higher_is_better is False]
    return "1 is best" + (f", but lower is better for {listing(lower)}" if lower else "")


class Words(NamedTuple):
    """Names for the decision that rates count. It is "selected" only if known to be good."""

    selects: str
    selected: str
    heading: str

    @classmethod
    def of(cls, target: Target) -> "Words":
        if target.direction != "unknown":
            return cls("selects", "selected", "Selected")
        counted = f"{target.label} = {target.classes[target.favorable]}"
        return cls(f"decides {counted} for", f"given {counted}", f"Given {counted}")


def direction_text(policy: Policy, label: str, classes: Sequence[str]) -> list[str]:
    """Say how to state which outcome is good for a person, unless someone has stated it."""
    if policy.is_assumed:
        return [
            f"This run only assumed that {label} = {classes[1]} is the good outcome. If it is not, "
            "the impact ratios read backward: run the benchmark again with --favorable "
            f"{shlex.quote(classes[0])}."
        ]
    if policy.has_direction:
        return []
    what = "the gap in means" if policy.is_amount else "impact ratios"
    return [f"For {what}, benchmark with {favorable_choices(label, classes)}."]


def policy_text(policy: Policy, label: str, classes: Sequence[str]) -> str:
    negative, positive = (f"{label} = {name}" for name in classes)
    if policy.cost:
        return (
            f"Each model cuts its scores where errors cost least: {policy.cost[0]:g} for wrongly "
            f"deciding {positive}, and {policy.cost[1]:g} for wrongly deciding {negative}"
        )
    if share := policy.select:
        return f"Each model selects the {exact_percent(share)} with the most favorable scores"
    return f"A score above {policy.threshold:g} decides {positive}"


def rows_text(roles: Mapping[str, str]) -> list[str]:
    phrases = {
        "weight": "Rows are weighted by {}.",
        "count": "Each row of the file stands for as many people as {} says.",
        "id": "Rows with the same {} are taken as one person's.",
        "time": "Time is given by {}.",
    }
    return [phrases[role].format(column) for role, column in roles.items()]


def decision_text(
    policy: Policy,
    label: str,
    classes: Sequence[str],
    roles: Mapping[str, str],
    comparison: Comparison,
) -> str:
    """What a reader must know to understand a selection rate or a gap."""
    decided = f"{policy_text(policy, label, classes)}; {policy.meaning(label, classes)}."
    if policy.is_amount:
        good = f"; a {classes[policy.favorable]} one is good for a person" * policy.has_direction
        decided = f"Each model predicts {label} as an amount{good}."
    elif not policy.favorable:
        decided += f" Precision, recall and TPR are about {label} = {classes[1]}."
    if (policy.select or 0) >= 0.9:
        decided += (
            " At so high a share, an impact ratio stays near 1 even if one group gets the other "
            "decision several times as often: compare the groups' own rates."
        )
    decided = " ".join([decided, *direction_text(policy, label, classes)])
    return " ".join([decided, *comparison_text(comparison), *rows_text(roles)])


def comparison_text(comparison: Comparison) -> list[str]:
    given = listing(f"{column} = {group}" for column, group in comparison.reference.items())
    separately = ["Gaps go by each protected column alone, and the worst counts."]
    return [f"Reference: {given}."] * bool(given) + separately * comparison.separately
