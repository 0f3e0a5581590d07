"""`fairops pipeline`"""

import typer

from fairops.cli import data_options as options
from fairops.cli import training_options as training
from fairops.cli.analyze import print_analysis
from fairops.cli.benchmark import report_problems, show_leaderboard
from fairops.cli.output import JsonFlag, console, print_json
from fairops.cli.search import GridOption, MethodOption, MetricOption, show_search


def pipeline(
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
    method: MethodOption = "arl",
    grid: GridOption = None,
    metric: MetricOption = "auc",
    storage: training.Storage = None,
    epochs: training.Epochs = None,
    seed: training.Seed = 0,
    jobs: training.Jobs = None,
    scheduler: training.Scheduler = None,
    as_json: JsonFlag = False,
) -> None:
    """Search, benchmark the winner beside its baseline under 5x2, and analyze."""
    from fairops.commands.pipeline import pipeline as run

    found, measured, analysis = training.train(run, context)
    if as_json:
        analyzed = {"run_id": analysis.run_id, "report": str(analysis.report)}
        print_json(
            {"search": found.to_json(), "benchmark": measured.to_json(), "analysis": analyzed}
        )
    else:
        show_search(found)
        show_leaderboard(measured)
        console().print()
        print_analysis(analysis)
    report_problems(measured)
