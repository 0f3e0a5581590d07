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
    as_json: JsonFlag = False,
    **options: Any,
) -> None:
    """Add the columns `score`, `prediction` and `predicted_label` to a table."""
    from fairops.commands.predict import predict

    result = predict(model_uri, file, out, **options)
    if as_json:
        print_json(result)
    else:
        label = f"predicted_label = {result['favorable']}" if result["favorable"] else "positive"
        share = f" ({result['selected'] / result['rows']:.1%})" if result["rows"] else ""
        print(
            f"Scored {result['rows']:,} rows by the policy {result['policy']}: {result['out']}\n"
            f"Selected {result['selected']:,}{share}; selected means {label}."
        )
