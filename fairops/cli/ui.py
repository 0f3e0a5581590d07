from typing import Annotated

import typer


def ui(
    subject: Annotated[
        str | None,
        typer.Argument(metavar="[RUN_ID|MODEL]", help="A run or models:/NAME/VERSION to open on."),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=65535, help="By default 5000, or any that is free."),
    ] = None,
) -> None:
    """Serve the MLflow UI on loopback, until Ctrl-C."""
    from fairops.tracking.ui import serve

    serve(subject, port)
