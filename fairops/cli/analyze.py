from typing import TYPE_CHECKING, Annotated

import typer

from fairops.cli.answer import print_answer
from fairops.cli.options import given
from fairops.cli.output import (
    ForceFlag,
    JsonFlag,
    console,
    lasting_imports,
    print_json,
    warnings_after,
)

if TYPE_CHECKING:
    from fairops.features.analyze import Analysis


def analyze(
    context: typer.Context,
    run_ids: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="RUN_ID",
            help="Benchmarks to read; by default the latest finished one. "
            "Those on the same splits are merged, and different datasets are ranked.",
        ),
    ] = None,
    dataset: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Read this dataset's latest benchmark. Repeat it for several."
        ),
    ] = None,
    test: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The test behind the verdicts: {tests}. The default suits the protocol.",
        ),
    ] = None,
    tolerance: Annotated[
        float | None,
        typer.Option(
            metavar="D",
            help="Ask whether a model is no worse: a loss under D, in the metric's own units, is "
            "comparable. 0.01 of accuracy is 10 wrong decisions per 1,000.",
        ),
    ] = None,
    at: Annotated[
        list[str] | None,
        typer.Option(
            metavar="METRIC=LEVEL",
            help="Compare sweeps at this level of fairness, such as impact_ratio=0.9. Repeat it "
            "for several. By default, a few round levels above the baseline's.",
        ),
    ] = None,
    share: Annotated[
        float,
        typer.Option(
            metavar="SHARE", help="The share of training rows that the top-share policy selects."
        ),
    ] = 0.2,
    out: Annotated[
        str,
        typer.Option(metavar="DIR", help="The folder for the report, its tables and its figures."),
    ] = "fairops-report",
    force: ForceFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Test which differences between models are real, and write a report."""
    with lasting_imports():
        from fairops.features.analyze.steps import analyze as run

    with warnings_after():
        analysis = run(**given(context))
        if as_json:
            print_json(analysis.to_dict())
        else:
            print_analysis(analysis)


def print_analysis(analysis: "Analysis") -> None:
    from rich.text import Text

    from fairops.features.analyze import sweep_words
    from fairops.features.analyze.amounts import summary_of

    out = console()
    for findings in analysis.findings:
        summary = summary_of(findings)
        if len(analysis.findings) > 1:
            out.print(findings.results.dataset, style="underline")
        print_answer(summary.answer)
        if findings.readings:
            out.print(f"\n{sweep_words.HEADING}", style="bold")
        for lead, text in map(sweep_words.answer, findings.readings):
            out.print(Text.assemble((lead, "bold"), " ", text))
        if summary.command:
            out.print(f"\nTo use it: {summary.command}", soft_wrap=True)
        if len(analysis.findings) > 1:
            out.print()
    if len(analysis.ranks):
        _print_ranks(analysis)
    for run in analysis.left_out.to_dict("records"):
        out.print(f"Left out: {run['name']} ({run['reason']}) {run['run_id']}", style="yellow")
    out.print(f"Report: {analysis.report}\n{analysis.ui_hint}", soft_wrap=True)


def _print_ranks(analysis: "Analysis") -> None:
    from rich.table import Table
    from rich.text import Text

    from fairops.errors import number
    from fairops.render.text import p_text

    ranks = analysis.ranks.pivot_table("mean_rank", "model", "metric", sort=False)
    table = Table(title="Mean rank across datasets (1 is best)", box=None, title_justify="left")
    table.add_column("model", overflow="fold")
    for metric in ranks.columns:
        table.add_column(metric, justify="right", overflow="fold")
    for model, *values in ranks.sort_values(ranks.columns[0]).itertuples(name=None):
        table.add_row(Text(model), *(number(value, 1) for value in values))
    console().print(table)
    for test in analysis.friedman.to_dict("records"):
        console().print(
            f"{test['metric']}: Friedman {p_text(test['p_value'])}, "
            f"critical difference {test['critical_difference']:.1f}"
        )
    console().print()
