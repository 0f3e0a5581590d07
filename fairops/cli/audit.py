import sys
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fairops.cli.answer import print_answer
from fairops.cli.options import with_flags
from fairops.cli.output import (
    ForceFlag,
    JsonFlag,
    console,
    figure_table,
    lasting_imports,
    print_json,
    warnings_after,
)
from fairops.options import AuditOptions, Layout, RowOptions

if TYPE_CHECKING:
    from fairops.features.audit.amounts.result import AmountAudit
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
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also write the gaps as a spreadsheet: xlsx or CSV."),
    ] = None,
    details: Annotated[
        bool, typer.Option("--details", help="Also print every finding and table.")
    ] = False,
    force: ForceFlag = False,
    as_json: JsonFlag = False,
    **options: Any,
) -> None:
    """Measure the fairness of decisions, scores or amounts from anywhere."""
    with lasting_imports():
        from fairops.features.audit.steps import audit as audit_table
        from fairops.io.writing import check_destination
        from fairops.render.result import PAGE_SUFFIXES

    page = html and check_destination(html, PAGE_SUFFIXES, inputs=[file], force=force)
    sheet = out and check_destination(out, inputs=[file], force=force)
    options |= {"label": label, "group": group or (), "prediction": prediction, "score": score}
    with warnings_after():
        result = audit_table(file, by=by, **options)
        if page:
            result.to_html(page, force)
        if sheet:
            result.to_spreadsheet(sheet, force)
        if not as_json:
            answer = result.answered.answer
            own = [caveat for caveat in answer.caveats if caveat not in result.warnings]
            print_answer(replace(answer, caveats=own))
    if as_json:
        written = {"report": page and str(page)} | ({"spreadsheet": str(sheet)} if sheet else {})
        print_json(result.to_dict() | written)
    else:
        _show(result, details, page, sheet)
    for verdict in result.verdicts():
        print(verdict, file=sys.stderr if as_json else sys.stdout)
    if not result.passed:
        raise typer.Exit(1)


def _show(
    result: "Audit | AmountAudit", details: bool, page: Path | None, sheet: Path | None
) -> None:
    from fairops.features.audit.terminal import footnote, tables

    out = console()
    for text in [result.decision, *result.findings()] if details else ():
        out.print("", text, sep="\n")
    for headings, *rows in islice(tables(result), None if details else 1):
        table = figure_table(*headings)
        for row in rows:
            if row:
                table.add_row(*row, style="bold" if len(row) == 1 else None)
            else:
                table.add_section()
        out.print("", table)
    out.print(footnote(result) if details else "For every finding and table, add --details.")
    if page:
        print(f"Page: {page}")
    if sheet:
        print(f"Spreadsheet: {sheet}")
    if result.run_id:
        print(f"Logged as the MLflow run {result.run_id}.")
