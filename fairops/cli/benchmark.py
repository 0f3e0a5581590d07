"""`fairops benchmark`"""

from typing import TYPE_CHECKING, Annotated

import typer

from fairops.cli import data_options as options
from fairops.cli import training_options as training
from fairops.cli.output import JsonFlag, console, print_json

if TYPE_CHECKING:
    from fairops.commands.results import BenchmarkResult


def benchmark(
    context: typer.Context,
    dataset: options.DatasetOption = None,
    data: options.DataOption = None,
    label: options.LabelOption = None,
    group: options.GroupOption = None,
    positive: options.PositiveOption = None,
    drop: options.DropOption = None,
    edges: options.EdgesOption = None,
    missing: options.MissingOption = None,
    missing_groups: options.MissingGroupsOption = None,
    decimal: options.DecimalOption = None,
    sheet: options.SheetOption = None,
    suite: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|YAML", help="By default dissertation, or frontier for your own table."
        ),
    ] = None,
    models: Annotated[
        str | None, typer.Option(metavar="A,B", help="Only these models, and Constant.")
    ] = None,
    protocol: Annotated[str | None, typer.Option(help="5x2, holdout or fixed.")] = None,
    epochs: training.Epochs = None,
    seed: training.Seed = 0,
    study: Annotated[
        str | None, typer.Option(help="Use the winning settings of this search.")
    ] = None,
    storage: training.Storage = None,
    beside: Annotated[
        bool, typer.Option("--beside", help="Add the study's winner instead of replacing a model.")
    ] = False,
    tune: Annotated[
        bool, typer.Option("--tune", help="Choose each model's settings inside each training fold.")
    ] = False,
    metric: Annotated[
        str | None,
        typer.Option(help="What --tune maximises; by default a model's FU-score or auc."),
    ] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Train again what has finished.")] = False,
    jobs: training.Jobs = None,
    scheduler: training.Scheduler = None,
    as_json: JsonFlag = False,
) -> None:
    """Train and score a suite of models. The same command again resumes it."""
    from fairops.commands.benchmark import benchmark as run

    result = training.train(run, context)
    if as_json:
        print_json(result.to_json())
    else:
        show_leaderboard(result)
        console().print(result.ui_hint, soft_wrap=True)
    report_problems(result)


def show_leaderboard(result: "BenchmarkResult") -> None:
    from rich import box
    from rich.table import Table

    from fairops.reporting import leaderboard

    out, models = console(), result.leaderboard
    out.print(f"\n{result.dataset}, suite {result.suite}, protocol {result.protocol}", style="bold")
    # The replication's protocol is judged by subgroup AUCs.
    extra = [leaderboard.AUC_PANEL] if result.protocol == "fixed" or result.suite == "arl" else []
    for panel in [*leaderboard.PANELS, *extra]:
        cells = leaderboard.cells(models, panel)
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
        table.add_column("Model", overflow="fold")
        for heading in ("", *cells.columns):
            table.add_column(heading, no_wrap=True)
        for (name, row), marks in zip(cells.iterrows(), leaderboard.marks(models), strict=True):
            table.add_row(str(name), marks, *row, style="dim" if "c" in marks else None)
        out.print()
        out.print(table)
    out.print("", *leaderboard.legend(models), "", sep="\n")
    again = "" if result.trained else " had finished already (--fresh trains it again)"
    out.print(f"Benchmark {result.run_id}{again}.")


def report_problems(result: "BenchmarkResult") -> None:
    for model in result.failed:
        console(stderr=True).print(f"{model.name} failed. {model.failure}", soft_wrap=True)
    if result.failed:
        raise typer.Exit(1)
