from typing import TYPE_CHECKING, Annotated, Any

import typer

from fairops.cli.options import DataOption, DatasetOption, given, with_flags
from fairops.cli.output import JsonFlag, console, print_json, train
from fairops.errors import counted
from fairops.options import ConstraintOptions, DataOptions, Execution, PolicyOptions

if TYPE_CHECKING:
    from fairops.features.search.result import SearchResult

MethodOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="From `fairops methods`; by default arl, for amounts fair_boosting."
    ),
]
GridOption = Annotated[
    str | None, typer.Option(metavar="YAML", help="Settings to try; by default the method's grid.")
]
MetricOption = Annotated[
    str | None,
    typer.Option(metavar="METRIC", help="What to optimise; by default auc, or fu_ks or rmse."),
]


@with_flags(DataOptions, ConstraintOptions, PolicyOptions, Execution)
def search(
    context: typer.Context,
    dataset: DatasetOption = None,
    data: DataOption = None,
    method: MethodOption = None,
    grid: GridOption = None,
    metric: MetricOption = None,
    study: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A name for the study; by default one is derived."),
    ] = None,
    trials: Annotated[
        int | None, typer.Option(metavar="N", help="The most trials that this call adds.")
    ] = None,
    as_json: JsonFlag = False,
    **options: Any,
) -> None:
    """Search for a method's best settings with Optuna. The same command again resumes it."""
    from fairops.features.search.steps import search as run

    result = train(run, given(context))
    if as_json:
        print_json(result.to_dict())
    else:
        show_search(result)
        console().print(result.ui_hint, soft_wrap=True)
    if result.best is None and not result.remaining:
        console(stderr=True).print("No trial can win: each collapsed, diverged or had no score.")
        raise typer.Exit(1)


def show_search(result: "SearchResult") -> None:
    out = console()
    out.print(
        f"Study {result.study}: {counted(result.trained, 'trial')} trained by this call.",
        soft_wrap=True,
    )
    out.print(result.decision)
    if result.best:
        out.print(
            f"Best {result.metric} in cross-validation: {result.best.value:.4f}", style="bold"
        )
        for name, value in result.best.params.items():
            out.print(f"  {name}: {value}")
    if result.remaining:
        out.print(f"{counted(result.remaining, 'trial')} left; the same command continues.")
    elif result.best:
        out.print(f"To benchmark the winner:\n  {result.next_command}", soft_wrap=True)
