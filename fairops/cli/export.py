from pathlib import Path
from typing import Annotated, Any

import typer

from fairops.cli.options import with_flags
from fairops.cli.output import ForceFlag, JsonFlag, print_json
from fairops.cli.predict import TrustFlag
from fairops.options import Layout


@with_flags(Layout)
def export(
    model_uri: Annotated[str, typer.Argument(help="As `benchmark` or `promote` gave it.")],
    format: Annotated[str, typer.Option(metavar="NAME", help="onnx, sql or scorecard.")],
    out: Annotated[
        Path,
        typer.Option(metavar="FILE", help="Ends in .onnx or .sql; a scorecard in .csv or .xlsx."),
    ],
    check: Annotated[
        Path | None,
        typer.Option(
            metavar="TABLE",
            help="Run it on these rows beside the model. If a decision differs, write nothing and "
            "exit with 1.",
        ),
    ] = None,
    table: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The table that the SQL reads; by default applicants."),
    ] = None,
    dialect: Annotated[
        str | None, typer.Option(metavar="NAME", help="sqlite (default), postgres or duckdb.")
    ] = None,
    force: ForceFlag = False,
    trust_model: TrustFlag = False,
    as_json: JsonFlag = False,
    **options: Any,
) -> None:
    """Write a model as ONNX, SQL or a scorecard, to decide without Python."""
    from fairops.features.export.steps import export

    options |= {"force": force, "trust_model": trust_model}
    result = export(model_uri, format, out, check=check, table=table, dialect=dialect, **options)
    if as_json:
        print_json(result.to_dict())
    else:
        print(*result.lines(), sep="\n")
    if not result.passed:
        raise typer.Exit(1)
