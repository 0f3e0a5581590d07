"""The `fairops` command: parse, call, print. Heavy imports stay inside the commands."""

import typer

from fairops.cli.alternatives import alternatives
from fairops.cli.analyze import analyze
from fairops.cli.audit import audit
from fairops.cli.benchmark import benchmark
from fairops.cli.datasets import datasets
from fairops.cli.explain import explain
from fairops.cli.methods import methods
from fairops.cli.options import ListingChoices
from fairops.cli.output import run_app
from fairops.cli.pipeline import pipeline
from fairops.cli.predict import predict
from fairops.cli.promote import promote
from fairops.cli.search import search
from fairops.cli.synthesize import synthesize
from fairops.cli.ui import ui

app = typer.Typer(
    help="Find out which fair-learning method to use on your data, and get the model.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_TRAINING = benchmark, search, analyze, pipeline, alternatives
for command in (*_TRAINING, audit, explain, promote, predict, synthesize):
    app.command(cls=ListingChoices if command in (benchmark, analyze) else None)(command)
for lookup in (datasets, methods, ui):
    app.command()(lookup)


def main() -> None:
    run_app(app)
