"""An audit's tables for the terminal, as rows of text.

A table's first row holds its headings. A row of one cell is a title, and an empty row is a break.
"""

import math
from collections.abc import Iterator

from fairops.errors import number, shortened
from fairops.features.audit.result import Audit
from fairops.render.text import exact_percent

TextRows = Iterator[list[str]]


def tables(audit: Audit) -> Iterator[TextRows]:
    yield _impact_ratios(audit)
    if audit.by:
        yield _periods(audit, audit.by)
    if audit.label:
        yield _groups(audit)
    yield _metrics(audit)


def _impact_ratios(audit: Audit) -> TextRows:
    compared = ["Ratio", _level(audit), "Shortfall"] * audit.policy.has_direction
    yield ["Group", "Rows", audit.rate_name, *compared]
    for attribute in audit.impact_records():
        yield [f"By {' × '.join(attribute['columns'])}"]
        for row in attribute["groups"]:
            interval = _interval(row["impact_ratio_low"], row["impact_ratio_high"])
            figures = [number(row["impact_ratio"]), interval, number(row["shortfall"], 1)]
            name = " × ".join(row["group"].values()) + " (few)" * (not row["judged"])
            shown = ["reference"] if row["group"] == attribute["reference"] else figures
            yield [name, f"{row['rows']:,}", number(row["selection_rate"]), *shown[: len(compared)]]
        yield []


def _periods(audit: Audit, by: str) -> TextRows:
    key, name = ("impact_ratio", "Ratio") if audit.policy.has_direction else ("dem_disp", "Parity")
    headings = (f"{name} by {shortened(column, 12)}" for column in audit.protected)
    yield [by, "Rows", audit.rate_name, *headings]
    keys = ["selection_rate", *(f"{key}[{column}]" for column in audit.protected)]
    for period in audit.periods:
        yield [period.name, f"{period.rows:,}", *(number(period.metrics[key]) for key in keys)]


def _groups(audit: Audit) -> TextRows:
    yield [" × ".join(audit.protected), "Rows", *audit.shown_rates.values(), "FN/FP"]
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
