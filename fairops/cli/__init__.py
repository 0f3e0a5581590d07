"""The `fairops` command: parse, call, print. Heavy imports stay inside the commands."""

import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from fairops import __version__
from fairops.cli.help import Command, Commands, ListingChoices
from fairops.cli.output import run_app

_PANELS = {
    "Benchmark the methods": ["benchmark", "search", "analyze", "pipeline"],
    "Examine and improve your own model": ["audit", "explain", "alternatives", "bisg"],
    "Use a model": ["promote", "predict", "export", "synthesize"],
    "Look up": ["datasets", "methods", "ui"],
}


def _show_version(asked: bool) -> None:
    if asked:
        print(f"fairops {__version__}")
        raise typer.Exit


_VERSION = typer.Option("--version", callback=_show_version, help="Show the version and exit.")


def _before_any_command(version: Annotated[bool, _VERSION] = False) -> None:
    pass


def _app(first_word: str = "") -> typer.Typer:
    """Declare only the command of that name, which starts it sooner, or else all of them."""
    app = typer.Typer(
        help="Find out which fair-learning method to use on your data, and get the model.",
        cls=Commands,
        callback=_before_any_command,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    panels = {name: panel for panel, names in _PANELS.items() for name in names}
    for name in [first_word] if first_word in panels else panels:
        kind = ListingChoices if name in ("benchmark", "analyze") else Command
        command = getattr(import_module(f"fairops.cli.{name}"), name)
        app.command(cls=kind, rich_help_panel=panels[name])(command)
    return app


def __getattr__(name: str) -> typer.Typer:
    """Give `app`, with every command, to whatever documents or calls them."""
    if name != "app":
        raise AttributeError(f"module 'fairops.cli' has no attribute {name!r}")
    return _app()


def main() -> None:
    # Pydantic would look for its plugins in every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    run_app(_app(*sys.argv[1:2]))
