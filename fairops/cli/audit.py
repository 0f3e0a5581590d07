"""`fairops audit`."""

import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fairops.cli.options import with_flags
from fairops.cli.output import ForceFlag, JsonFlag, console, figure_table, print_json
from fairops.options import AuditOptions, Layout, RowOptions

if TYPE_CHECKING:
    from rich.table import Table

    from fairops.features.audit.result import Audit


@with_flags(Layout, RowOptions, AuditOptions)
def audit(
    file: Annotated[Path, typer.Argument(help="A table: CSV, Parquet, Excel and others.")],
    group: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="A protected column; repeat it for intersections."),
    ] = None,
    label: Annotated[
        str | None, typer.Option(metavar="COL", help="The column of true outcomes, if any.")
    ] = None,
    prediction: Annotated[
        str | None, typer.Option(metavar="COL", help="The column of decisions.")
    ] = None,
    score: Annotated[
        str | None,
        typer.Option(metavar="COL", help="Scores: high for the positive class, or see --cutoff."),
    ] = None,
    by: Annotated[
        str | None,
        typer.Option(
            metavar="COL[:month]",
            help="Also audit each site, or each month, quarter or year of a column of dates.",
        ),
    ] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a page.")] = None,
    force: ForceFlag = False,
    as_json: JsonFlag = False,
    **options: Any,
) -> None:
    """Measure the fairness of predictions made anywhere."""
    from fairops.features.audit.result import write_page
    from fairops.features.audit.steps import audit_file
    from fairops.io.writing import check_destination
    from fairops.render.result import PAGE_SUFFIXES

    page = (
        None if html is None else check_destination(html, PAGE_SUFFIXES, inputs=[file], force=force)
    )
    result = audit_file(
        file, label=label, group=group or (), prediction=prediction, score=score, by=by, **options
    )
    if page:
        write_page(result, page, file.name, force=force)
    if as_json:
        print_json(result.to_dict() | {"report": page and str(page)})
    else:
        _show(result, page)
    for verdict in result.verdicts():
        print(verdict, file=sys.stderr if as_json else sys.stdout)
    if not result.passed:
        raise typer.Exit(1)


def _show(result: "Audit", page: Path | None) -> None:
    from fairops.render.text import direction_note

    out = console()
    out.print(f"{result.rows:,} rows. {result.decision}", end="\n\n")
    for finding in result.findings():
        out.print(finding, end="\n\n")
    out.print(_impact_table(result), "")
    if result.by:
        out.print(_period_table(result), "")
    if result.label:
        out.print(_group_table(result), "")
    out.print(_metric_table(result))
    directions = direction_note(result.shown_metrics)
    out.print(f"{directions}. Chance is what a model with no real gap would score.")
    if page:
        print(f"Page: {page}")
    if result.run_id:
        print(f"Logged as the MLflow run {result.run_id}.")


def _period_table(result: "Audit") -> "Table":
    from fairops.errors import number, shortened

    key, name = ("impact_ratio", "Ratio") if result.policy.has_direction else ("dem_disp", "Parity")
    headers = (f"{name} by {shortened(column, 12)}" for column in result.protected)
    table = figure_table(str(result.by), "Rows", result.rate_name, *headers)
    keys = ["selection_rate", *(f"{key}[{column}]" for column in result.protected)]
    for period in result.periods:
        table.add_row(
            period.name, f"{period.rows:,}", *(number(period.metrics[key]) for key in keys)
        )
    return table


def _metric_table(result: "Audit") -> "Table":
    from fairops.errors import number

    table = figure_table("Metric", "Value", f"{100 * result.confidence:g}% interval", "Chance")
    for key in result.shown_metrics:
        low, high = result.intervals[key]
        interval = "–" if math.isnan(low) else f"{low:.3f} to {high:.3f}"
        chance = number(result.chance[key]) if key in result.chance else ""
        table.add_row(key, number(result.metrics[key]), interval, chance)
    return table


def _group_table(result: "Audit") -> "Table":
    from fairops.errors import number

    def add(rows: list[tuple[str, dict[str, Any]]]) -> None:
        for name, row in rows:
            rates = [number(row[key]) for key in result.shown_rates]
            table.add_row(name, f"{row['rows']:,}", *rates, number(row["fn_fp_ratio"], 2))

    protected = " × ".join(result.protected)
    table = figure_table(protected, "Rows", *result.shown_rates.values(), "FN/FP")
    add(result.named_groups())
    table.add_section()
    add(result.named_marginals())
    return table


def _impact_table(result: "Audit") -> "Table":
    from fairops.errors import number

    level = f"{100 * result.confidence:g}% interval"
    compared = ["Ratio", level, "Shortfall"] * result.policy.has_direction
    table = figure_table("Group", "Rows", result.rate_name, *compared)
    for attribute in result.impact_records():
        table.add_row(f"By {' × '.join(attribute['columns'])}", style="bold")
        for row in attribute["groups"]:
            low, high = row["impact_ratio_low"], row["impact_ratio_high"]
            interval = "–" if math.isnan(low) else f"{low:.3f} to {high:.3f}"
            figures = [number(row["impact_ratio"]), interval, number(row["shortfall"], 1)]
            name = " × ".join(row["group"].values()) + " (few)" * (not row["judged"])
            shown = ["reference"] if row["group"] == attribute["reference"] else figures
            rate = number(row["selection_rate"])
            table.add_row(name, f"{row['rows']:,}", rate, *shown[: len(compared)])
        table.add_section()
    return table
