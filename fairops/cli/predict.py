"""`fairops predict`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fairops.cli.options import with_flags
from fairops.cli.output import JsonFlag, print_json
from fairops.options import Layout


@with_flags(Layout)
def predict(
    model_uri: Annotated[str, typer.Argument(help="As `benchmark` or `promote` gave it.")],
    file: Annotated[Path, typer.Argument(help="The rows to score, with the model's columns.")],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="Ends in .csv, .tsv, .csv.gz, .parquet or .xlsx.")
    ],
    reasons: Annotated[
        int | None,
        typer.Option(metavar="K", help="Name the K inputs that did most for an adverse decision."),
    ] = None,
    background: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Typical rows for --reasons; by default those scored."),
    ] = None,
    favorable: Annotated[
        str | None,
        typer.Option(
            metavar="VALUE", help="The label that is good for a person; by default the model's."
        ),
    ] = None,
    as_json: JsonFlag = False,
    **options: Any,
) -> None:
    """Add the columns `score`, `prediction` and `predicted_label` to a table."""
    from fairops.commands.predict import predict

    result = predict(
        model_uri, file, out, reasons=reasons, background=background, favorable=favorable, **options
    )
    if as_json:
        print_json(result)
    else:
        label = f"predicted_label = {result['favorable']}" if result["favorable"] else "positive"
        share = f" ({result['selected'] / result['rows']:.1%})" if result["rows"] else ""
        print(
            f"Scored {result['rows']:,} rows by the policy {result['policy']}: {result['out']}\n"
            f"Selected {result['selected']:,}{share}; selected means {label}."
        )
        if reasons:
            print("The other rows have reasons. If it is they who fare better, give --favorable.")
