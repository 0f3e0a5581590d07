"""The options that the training commands share."""

from typing import Annotated, Any

import typer

Epochs = Annotated[int | None, typer.Option(help="Train every network for this many epochs.")]
Seed = Annotated[int, typer.Option(help="Seeds the splits, the weights and the batches.")]
Jobs = Annotated[int | None, typer.Option(help="Worker processes; by default, the usable cores.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Train on this Dask cluster.")
]
Storage = Annotated[
    str | None,
    typer.Option(metavar="URL", help="Optuna's database; by default, optuna.db beside the store."),
]


def arguments(context: typer.Context) -> dict[str, Any]:
    """A command's options as its function's arguments. MLproject passes "" for one not given."""
    return {
        name: value
        for name, value in context.params.items()
        if name != "as_json" and value not in (None, "", (), [])
    }
