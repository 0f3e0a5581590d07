"""`fairops analyze`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from fairops.cli.output import JsonFlag, console, print_json

if TYPE_CHECKING:
    from fairops.commands.analyze import Analysis

_JSON_TABLES = (
    "leaderboard",
    "verdicts",
    "comparisons",
    "subgroup_comparisons",
    "impact_ratios",
    "ranks",
    "left_out",
)


def analyze(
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
        typer.Option(help="The test behind the verdicts: {tests}. The default suits the protocol."),
    ] = None,
    share: Annotated[
        float, typer.Option(help="The share of training rows that the top-share policy selects.")
    ] = 0.2,
    out: Annotated[
        str, typer.Option(metavar="DIR", help="The folder for the report and its tables.")
    ] = "fairops-report",
    as_json: JsonFlag = False,
) -> None:
    """Test which differences between models are real, and write a report."""
    from fairops.commands.analyze import analyze as run_analysis

    run_ids = list(filter(None, run_ids or []))  # MLproject passes "" for none
    analysis = run_analysis(run_ids, dataset=dataset, test=test, share=share, out=out)
    if as_json:
        print_json(_as_json(analysis))
    else:
        print_analysis(analysis)


def _as_json(analysis: "Analysis") -> dict[str, Any]:
    return {
        "run_id": analysis.run_id,
        "benchmarks": analysis.benchmark_ids,
        "report": str(analysis.report),
        **{name: analysis.tables[name].to_dict("records") for name in _JSON_TABLES},
    }


def print_analysis(analysis: "Analysis") -> None:
    from rich.padding import Padding
    from rich.text import Text

    from fairops.reporting import conclusions
    from fairops.reporting.leaderboard import mark_legend

    out = console()
    for findings in analysis.findings:
        out.print(conclusions.scope(findings), style="bold")
        out.print(conclusions.decision(findings))
        for question, best, sentences in conclusions.conclusions(findings):
            out.print(Text.assemble(f"\n{question}: ", (best, "bold green")))
            for sentence in sentences:
                out.print(Padding(Text(sentence), (0, 0, 0, 2), expand=False))
        out.print()
        for line in (*mark_legend(findings.board), conclusions.method(findings)):
            out.print(line, style="dim")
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

    ranks = analysis.ranks.pivot_table("mean_rank", "model", "metric", sort=False)
    table = Table(title="Mean rank across datasets (1 is best)", box=None, title_justify="left")
    table.add_column("model", overflow="fold")
    for metric in ranks.columns:
        table.add_column(metric, justify="right")
    for model, *values in ranks.sort_values(ranks.columns[0]).itertuples(name=None):
        table.add_row(Text(model), *(number(value, 1) for value in values))
    console().print(table, "")
