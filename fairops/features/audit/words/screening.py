"""What a score means in each group, and what errors cost each, in plain sentences."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from fairops.features.audit.meanings import ALL
from fairops.features.audit.words.shares import amount_text
from fairops.render.text import percent

if TYPE_CHECKING:
    from fairops.features.audit.result import Audit


def meaning_findings(audit: "Audit") -> Iterator[tuple[str, str]]:
    for one in audit.meanings:
        where = "" if one.scores == ALL else f" in the {one.scores} half of the scores"
        yield (
            f"One score means different risks by {one.column}.",
            f"Among people with the same '{audit.columns['score']}'{where}, {percent(one.rate)} of "
            f"'{one.group}' had {audit.label} = {audit.positive}, against "
            f"{percent(one.versus_rate)} of '{one.versus}'. So beside '{one.group}', the score "
            f"overstates that outcome for '{one.versus}'. Chance does not explain this: the gap is "
            f"very likely between {100 * one.low:.1f} and {100 * one.high:.1f} points.",
        )


def cost_findings(audit: "Audit") -> Iterator[tuple[str, str]]:
    if "cost" in audit.groups:
        costs = {
            name: row["cost"]
            for name, row in audit.named_groups()
            if row["rows"] >= audit.min_group
        }
        text = f"Wrong decisions cost {amount_text(audit.metrics['cost'])} a row"
        if len(costs) > 1:
            least, most = min(costs, key=costs.__getitem__), max(costs, key=costs.__getitem__)
            text += ", from " + " to ".join(
                f"{amount_text(costs[n])} in '{n}'" for n in (least, most)
            )
        yield "", f"{text}."
