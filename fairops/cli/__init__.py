"""The `fairops` command: parse, call, print. Heavy imports stay inside the commands."""

from collections.abc import Callable
from typing import Annotated

import typer

from fairops import __version__
from fairops.cli.alternatives import alternatives
from fairops.cli.analyze import analyze
from fairops.cli.audit import audit
from fairops.cli.benchmark import benchmark
from fairops.cli.bisg import bisg
from fairops.cli.datasets import datasets
from fairops.cli.explain import explain
from fairops.cli.export import export
from fairops.cli.help import Command, Commands, ListingChoices
from fairops.cli.methods import methods
from fairops.cli.output import run_app
from fairops.cli.pipeline import pipeline
from fairops.cli.predict import predict
from fairops.cli.promote import promote
from fairops.cli.search import search
from fairops.cli.synthesize import synthesize
from fairops.cli.ui import ui

app = typer.Typer(
    help="Find out which fair-learning method to use on your data, and get the model.",
    cls=Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_PANELS: dict[str, list[Callable[..., None]]] = {
    "Benchmark the methods": [benchmark, search, analyze, pipeline],
    "Examine and improve your own model": [audit, explain, alternatives, bisg],
    "Use a model": [promote, predict, export, synthesize],
    "Look up": [datasets, methods, ui],
}
for panel, commands in _PANELS.items():
    for command in commands:
        kind = ListingChoices if command in (benchmark, analyze) else Command
        app.command(cls=kind, rich_help_panel=panel)(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"fairops {__version__}")
        raise typer.Exit


_VERSION = typer.Option("--version", callback=_show_version, help="Show the version and exit.")


@app.callback()
def _before_any_command(version: Annotated[bool, _VERSION] = False) -> None:
    pass


def main() -> None:
    run_app(app)
