"""A generated table's answer at a glance, with which its page and the terminal open."""

import math
from typing import TYPE_CHECKING

from fairops.errors import number
from fairops.render.answer import Answer, KeyFigure
from fairops.render.frame import Plot
from fairops.render.group_bars import before_and_after
from fairops.render.text import percent

if TYPE_CHECKING:
    from fairops.features.synthesize.result import Synthesis


def glance(result: "Synthesis") -> Answer:
    own, real = result.metrics, result.comparison.real
    gap, accuracy = "risk_difference", "classifier_accuracy"
    line = "The generated table narrows the gap between groups."
    if math.isnan(own[gap]):
        line = "The generated table has too few rows to compare the groups."
    elif own[gap] >= real[gap]:
        line = "The generated table is no more even between groups than the real one."
    elif result.warnings:
        line = "The generated table narrows the gap between groups, but has faults."
    figures = [
        KeyFigure(
            "Widest gap between groups",
            number(100 * own[gap], 1),
            "per 100",
            note=f"in how many have {result.label} “{result.positive}”",
            tone="good" if own[gap] < real[gap] else "bad",
            before=number(100 * real[gap], 1),
        ),
        KeyFigure(
            "A model trained on it is right",
            percent(own[accuracy]),
            note="on this share of the real rows",
            before=percent(real[accuracy]),
        ),
        KeyFigure(
            "That model’s gap between groups",
            number(100 - 100 * own["classifier_dem_disp"], 1),
            "per 100",
            note="in its decisions on the real rows",
            before=number(100 - 100 * real["classifier_dem_disp"], 1),
        ),
    ]
    return Answer(
        line,
        f"{len(result.table):,} rows, made by {result.method.name} from "
        f"{result.comparison.groups['real_rows'].sum():,.0f} real ones. Arrows lead from the real "
        "table to the generated one.",
        figures,
        "This is one run, measured on the rows that it learned from. A rerun may differ.",
        [
            "Fair data is not private data: guard it as you guard the real table. "
            f"{percent(own['copied_share'])} of its rows equal a real one.",
            *result.warnings,
        ],
        "unsure" if result.warnings else "plain",
    )


def rates_plot(result: "Synthesis") -> Plot:
    """Show each group's share of positive labels in the real table and in the generated one."""
    groups = result.comparison.groups.query("generated_rows > 0")
    groups = groups.assign(column=" × ".join(result.protected)).set_index("column", append=True)
    groups = groups.swaplevel()
    rates = {kind: groups[f"{kind.lower()}_positive_rate"] for kind in ("Real", "Generated")}
    title = f"Share with {result.label} “{result.positive}”"
    return before_and_after(title, rates, groups["real_rows"], percent)
