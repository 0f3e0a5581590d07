"""An audit's tables for the terminal, as rows of text.

A table's first row holds its headings. A row of one cell is a title, and an empty row is a break.
"""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from fairops.errors import number, shortened
from fairops.features.audit.grids import (
    Grid,
    alike_grids,
    amount_grids,
    conditional_grids,
    range_grids,
)
from fairops.features.audit.ranges import is_estimated
from fairops.features.audit.result import Audit
from fairops.features.audit.words.amounts import how_to_read
from fairops.render.text import direction_note, exact_percent

if TYPE_CHECKING:
    from fairops.features.audit.amounts.result import AmountAudit

TextRows = Iterator[list[str]]


def tables(audit: "Audit | AmountAudit") -> Iterator[TextRows]:
    if not isinstance(audit, Audit):
        for name in audit.amount_names:
            yield from map(_text_rows, amount_grids(audit.shown, name))
        return
    for one in audit.boundaries or [audit]:
        yield _impact_ratios(one)
        yield from map(_text_rows, alike_grids(one.adjusted, one.by))
        tier = f", {one.tier_text}" if one.tier else ""
        yield from map(_text_rows, range_grids(one.ranges, tier))
    if audit.by:
        yield _periods(audit, audit.by)
        yield from map(_text_rows, conditional_grids(audit))
    if audit.label:
        yield _groups(audit)
    yield _metrics(audit)


def footnote(audit: "Audit | AmountAudit") -> str:
    if not isinstance(audit, Audit):
        return how_to_read(audit)
    directions = direction_note(audit.shown_metrics)
    return f"{directions}. Chance is what a model with no real gap would score."


def _text_rows(grid: Grid) -> TextRows:
    yield [f"{grid.title}\n{grid.headings[0]}", *grid.headings[1:]]
    yield from grid.rows


def _impact_ratios(audit: Audit) -> TextRows:
    compared = ["Ratio", _level(audit), "Shortfall"] * audit.policy.has_direction
    yield ["Group", "Rows", audit.rate_name, *compared]
    for attribute in audit.impact_records():
        tier = f", {audit.tier_text}" if audit.tier else ""
        yield [f"By {' × '.join(attribute['columns'])}{tier}"]
        for row in attribute["groups"]:
            interval = _interval(row["impact_ratio_low"], row["impact_ratio_high"])
            figures = [number(row["impact_ratio"]), interval, number(row["shortfall"], 1)]
            why = " (unclear)" if row["rows"] and math.isnan(row["selection_rate"]) else " (few)"
            name = " × ".join(row["group"].values()) + why * (not row["judged"])
            shown = ["reference"] if row["group"] == attribute["reference"] else figures
            rows = f"{'about ' * is_estimated(row)}{row['rows']:,}"
            yield [name, rows, number(row["selection_rate"]), *shown[: len(compared)]]
        yield []


def _periods(audit: Audit, by: str) -> TextRows:
    key, name = ("impact_ratio", "Ratio") if audit.policy.has_direction else ("dem_disp", "Parity")
    headings = (f"{name} by {shortened(column, 12)}" for column in audit.protected)
    yield [by, "Rows", audit.rate_name, *headings]
    keys = ["selection_rate", *(f"{key}[{column}]" for column in audit.protected)]
    for period in audit.periods:
        yield [period.name, f"{period.rows:,}", *(number(period.metrics[key]) for key in keys)]


def _groups(audit: Audit) -> TextRows:
    yield [
        " × ".join(audit.protected),
        "Rows" + ", about" * bool(audit.probable),
        *audit.shown_rates.values(),
        "FN/FP",
    ]
    for section in audit.named_groups(), audit.named_marginals():
        for name, row in section:
            rates = [number(row[key]) for key in audit.shown_rates]
            yield [name, f"{row['rows']:,}", *rates, number(row["fn_fp_ratio"], 2)]
        yield []


def _metrics(audit: Audit) -> TextRows:
    yield ["Metric", "Value", _level(audit), "Chance"]
    for key in audit.shown_metrics:
        chance = number(audit.chance[key]) if key in audit.chance else ""
        yield [key, number(audit.metrics[key]), _interval(*audit.intervals[key]), chance]


def _level(audit: Audit) -> str:
    return f"{exact_percent(audit.confidence)} interval"


def _interval(low: float, high: float) -> str:
    return "–" if math.isnan(low) else f"{low:.3f} to {high:.3f}"
