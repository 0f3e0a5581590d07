from typing import Annotated

import typer


def ui(
    port: Annotated[int, typer.Option(metavar="N", min=1, max=65535, help="The port.")] = 5000,
) -> None:
    """Serve the MLflow UI on loopback, until Ctrl-C."""
    from fairops.tracking.ui import serve

    serve(port)
