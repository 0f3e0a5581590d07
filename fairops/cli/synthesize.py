from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fairops.cli.answer import print_answer
from fairops.cli.options import DataOption, DatasetOption, given, with_flags
from fairops.cli.output import ForceFlag, JsonFlag, print_json
from fairops.options import DataOptions, Training

if TYPE_CHECKING:
    from fairops.features.synthesize.result import Synthesis


@with_flags(DataOptions, Training)
def synthesize(
    context: typer.Context,
    out: Annotated[
        str, typer.Option(metavar="FILE", help="Ends in .csv, .tsv, .csv.gz, .parquet or .xlsx.")
    ],
    dataset: DatasetOption = None,
    data: DataOption = None,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="fairgan, fairgan_plus or naive_fairgan.")
    ] = "fairgan",
    rows: Annotated[
        int | None, typer.Option(metavar="N", help="By default, as many as the real table.")
    ] = None,
    report: Annotated[
        str | None, typer.Option(metavar="FILE", help="By default NAME-report.html beside --out.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="A setting of the method; repeatable."),
    ] = None,
    force: ForceFlag = False,
    as_json: JsonFlag = False,
    **options: Any,
) -> None:
    """Generate a fair synthetic table, and a report that compares it with the real one."""
    from fairops.features.synthesize.steps import synthesize as run

    result = run(**given(context))
    if as_json:
        print_json(result.to_dict())
    else:
        _show(result)


def _show(result: "Synthesis") -> None:
    # The warnings have been given already.
    print_answer(replace(result.answer, caveats=result.answer.caveats[:1]))
    print(f"\nWrote {len(result.table):,} rows: {result.out}\nReport: {result.report}")
