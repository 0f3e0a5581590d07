"""The options that the training commands share."""

from collections.abc import Callable
from typing import Annotated, TypeVar

import typer

from fairops.cli.output import training_output

T = TypeVar("T")

Epochs = Annotated[int | None, typer.Option(help="Train every network for this many epochs.")]
Seed = Annotated[int, typer.Option(help="Seeds the splits, the weights and the batches.")]
Jobs = Annotated[
    int | None,
    typer.Option(help="Worker processes; by default, one for each core, or for each GPU."),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Train on this Dask cluster.")
]
Storage = Annotated[
    str | None,
    typer.Option(metavar="URL", help="Optuna's database; by default, optuna.db beside the store."),
]


def train(function: Callable[..., T], context: typer.Context) -> T:
    """Call a command's function with the options that were given."""
    given = {
        name: value
        for name, value in context.params.items()
        if name != "as_json" and value not in (None, "", (), [])
    }
    with training_output():
        return function(**given)
