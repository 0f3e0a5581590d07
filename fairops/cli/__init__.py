"""The `fairops` command: parse, call, print. Heavy imports stay inside the commands."""

import typer

from fairops.cli.output import run_app

app = typer.Typer(
    help="Find out which fair-learning method to use on your data, and get the model.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def main() -> None:
    run_app(app)
