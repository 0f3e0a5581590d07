from typing import TYPE_CHECKING, Annotated, Any

import typer

from fairops.cli.answer import print_answer
from fairops.cli.options import DataOption, DatasetsOption, given, with_flags
from fairops.cli.output import JsonFlag, console, lasting_imports, print_json, train
from fairops.options import ConstraintOptions, DataOptions, Execution, PolicyOptions

if TYPE_CHECKING:
    from fairops.features.benchmark.result import BenchmarkResult


@with_flags(DataOptions, ConstraintOptions, PolicyOptions, Execution)
def benchmark(
    context: typer.Context,
    dataset: DatasetsOption = None,
    data: DataOption = None,
    suite: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|YAML",
            help="By default dissertation, frontier for your own table, or regression.",
        ),
    ] = None,
    models: Annotated[
        str | None, typer.Option(metavar="A,B", help="Only these models or sweeps, and Constant.")
    ] = None,
    protocol: Annotated[
        str | None, typer.Option(metavar="NAME", help="One of: {protocols}.")
    ] = None,
    study: Annotated[
        str | None, typer.Option(metavar="NAME", help="Use the winning settings of this search.")
    ] = None,
    beside: Annotated[
        bool, typer.Option("--beside", help="Add the study's winner instead of replacing a model.")
    ] = False,
    tune: Annotated[
        bool, typer.Option("--tune", help="Choose each model's settings inside each training fold.")
    ] = False,
    metric: Annotated[
        str | None,
        typer.Option(
            metavar="METRIC", help="What --tune optimises; by default a model's FU-score or auc."
        ),
    ] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Train again what has finished.")] = False,
    as_json: JsonFlag = False,
    **options: Any,
) -> None:
    """Train and score a suite of models. The same command again resumes it."""
    with lasting_imports():
        from fairops.features.benchmark.result import BenchmarkResults
        from fairops.features.benchmark.steps import benchmark as run

    if len(dataset or ()) == 1:
        context.params["dataset"] = context.params["dataset"][0]
    outcome: BenchmarkResult | BenchmarkResults = train(run, given(context))
    results = outcome.benchmarks if isinstance(outcome, BenchmarkResults) else [outcome]
    if as_json:
        print_json(outcome.to_dict())
    else:
        for result in results:
            show_leaderboard(result)
        if isinstance(outcome, BenchmarkResults):
            console().print(f"\nTo compare them: {outcome.next_command}", soft_wrap=True)
        console().print(results[-1].ui_hint, soft_wrap=True)
    report_problems(*results)


def show_leaderboard(result: "BenchmarkResult") -> None:
    from rich.box import SIMPLE_HEAD
    from rich.table import Table

    from fairops.data.protocols import protocol_named
    from fairops.features.benchmark import words
    from fairops.render.descriptions import flags_of
    from fairops.render.metric_layout import panels

    out, board = console(), result.board
    out.print(f"\n{result.dataset}, suite {result.suite}, protocol {result.protocol}", style="bold")
    print_answer(words.answer(board, result.decision))
    if not result.policy.cuts_at_half:
        out.print("Models that are both useful and fair come first.")
    # The replication's protocol is judged by subgroup AUCs.
    with_aucs = protocol_named(result.protocol).has_one_test_set or result.suite == "arl"
    marks, shown = flags_of(board.table, letters=True), list[str]()
    for title, tables in panels(result.policy, result.groups, with_aucs).items():
        out.print(f"\n{title}", style="bold")
        for keys in tables:
            cells = words.cells(board, keys)
            table = Table(box=SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
            table.add_column("Model", overflow="fold")
            for heading in ("", *cells.columns):
                table.add_column(heading, no_wrap=True)
            for name, row in cells.iterrows():
                table.add_row(name, marks[name], *row, style="dim" if "c" in marks[name] else None)
            out.print()
            out.print(table)
            shown += keys
    out.print("", *words.legend(board, shown, letters=True), "", sep="\n")
    again = "" if result.trained else " had finished already (--fresh trains it again)"
    out.print(f"Benchmark {result.run_id}{again}.")


def report_problems(*results: "BenchmarkResult") -> None:
    for result in results:
        place = f" on {result.dataset}" * (len(results) > 1)
        for model in result.failed:
            console(stderr=True).print(
                f"{model.name} failed{place}. {model.failure}", soft_wrap=True
            )
    if any(result.failed for result in results):
        raise typer.Exit(1)
