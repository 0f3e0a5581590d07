from typing import Any

import typer

from fairops.cli.analyze import print_analysis
from fairops.cli.benchmark import report_problems, show_leaderboard
from fairops.cli.options import DataOption, DatasetOption, given, with_flags
from fairops.cli.output import JsonFlag, console, print_json, train
from fairops.cli.search import GridOption, MethodOption, MetricOption, show_search
from fairops.options import ConstraintOptions, DataOptions, Execution, PolicyOptions


@with_flags(DataOptions, ConstraintOptions, PolicyOptions, Execution)
def pipeline(
    context: typer.Context,
    dataset: DatasetOption = None,
    data: DataOption = None,
    method: MethodOption = None,
    grid: GridOption = None,
    metric: MetricOption = None,
    as_json: JsonFlag = False,
    **options: Any,
) -> None:
    """Search, benchmark the winner beside its baseline, and analyze."""
    from fairops.features.pipeline.steps import pipeline as run

    result = train(run, given(context))
    if as_json:
        print_json(result.to_dict())
    else:
        show_search(result.search)
        show_leaderboard(result.benchmark)
        console().print()
        print_analysis(result.analysis)
    report_problems(result.benchmark)
