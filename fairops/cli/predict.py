from pathlib import Path
from typing import Annotated, Any

import typer

from fairops.cli.options import with_flags
from fairops.cli.output import JsonFlag, print_json
from fairops.options import Layout

ForceFlag = Annotated[
    bool,
    typer.Option(
        "--force",
        help="Use rows unlike those of training, and replace a file that fairops did not write.",
    ),
]
TrustFlag = Annotated[
    bool, typer.Option("--trust-model", help="Open a model that can run any code.")
]
ThresholdOption = Annotated[
    float | None,
    typer.Option(
        metavar="T",
        help="For another tool's model, cut its scores here and not at its own cut.",
    ),
]


@with_flags(Layout)
def predict(
    model_uri: Annotated[str, typer.Argument(help="Any MLflow model, by its URI or folder.")],
    file: Annotated[Path, typer.Argument(help="The rows to score, with the model's columns.")],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="Ends in .csv, .tsv, .csv.gz, .parquet or .xlsx.")
    ],
    reasons: Annotated[
        int | None,
        typer.Option(metavar="K", help="Name the K inputs that did most for a bad outcome."),
    ] = None,
    reason_codes: Annotated[
        Path | None, typer.Option(metavar="YAML", help="Your codes and sentences for the reasons.")
    ] = None,
    background: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Typical rows for --reasons. A fairops model has its own.",
        ),
    ] = None,
    favorable: Annotated[
        list[str] | None,
        typer.Option(
            metavar="VALUE", help="A label that is good for a person; by default the model's."
        ),
    ] = None,
    threshold: ThresholdOption = None,
    force: ForceFlag = False,
    trust_model: TrustFlag = False,
    as_json: JsonFlag = False,
    **options: Any,
) -> None:
    """Add the columns `score`, `prediction` and, for classes, `predicted_label` to a table."""
    from fairops.features.predict.steps import predict

    options |= {"force": force, "trust_model": trust_model, "threshold": threshold}
    options |= {"reason_codes": reason_codes}
    result = predict(
        model_uri, file, out, reasons=reasons, background=background, favorable=favorable, **options
    )
    if as_json:
        print_json(result.to_dict())
        return
    if result["selected"] is None:
        worse = " Those that are worse than typical rows get have reasons." * bool(reasons)
        print(f"Predicted {result['rows']:,} amounts, as `prediction`: {result['out']}.{worse}")
        return
    count = f"{result['selected']:,} ({result['selected'] / result['rows']:.1%})"
    counted = result["favorable"] or result["positive"]
    label = f"predicted_label = {counted}" if result["positive"] else f"prediction = {counted or 1}"
    print(f"Scored {result['rows']:,} rows by the policy {result['policy']}: {result['out']}")
    if result["favorable"]:
        print(
            f"Selected {count}; selected means {label}."
            + " The others have reasons." * bool(reasons)
        )
    else:
        print(f"{count} got {label}.")
