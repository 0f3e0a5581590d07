from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from fairops.cli.options import with_flags
from fairops.cli.output import (
    ForceFlag,
    JsonFlag,
    console,
    figure_table,
    lasting_imports,
    print_json,
)
from fairops.errors import counted
from fairops.options import Layout

_column = partial(typer.Option, metavar="COL", show_default=False)
_METHODS = {"fitted": "fitted to this table's own mix", "standard": "by the standard formula"}


@with_flags(Layout)
def bisg(
    file: Annotated[Path, typer.Argument(help="A table with a row for each person.")],
    surname: Annotated[str, _column(help="The column of surnames.")],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="Ends in .csv, .tsv, .csv.gz, .parquet or .xlsx.")
    ],
    first_name: Annotated[
        str | None, _column(help="The column of first names, which give the sex too.")
    ] = None,
    zip: Annotated[str | None, _column(help="The column of ZIP codes.")] = None,
    tract: Annotated[
        str | None, _column(help="The column of 2020 census tracts, in place of --zip.")
    ] = None,
    standard: Annotated[
        bool,
        typer.Option("--standard", help="Use the CFPB's formula, and not the table's own mix."),
    ] = False,
    force: ForceFlag = False,
    as_json: JsonFlag = False,
    **options: Any,
) -> None:
    """Add the probabilities of each race to a table, from its names and places in the US."""
    with lasting_imports():
        from fairops.features.bisg.steps import bisg

    options |= {"surname": surname, "first_name": first_name, "zip": zip, "tract": tract}
    result: Any = bisg(file, out, standard=standard, force=force, **options)
    if as_json:
        print_json(result.to_dict())
        return
    rows = result["rows"]
    print(f"Estimated {counted(rows, 'row')}, {_METHODS[result['method']]}: {result['out']}\n")
    matches = figure_table("Matched in the 2020 census", "Rows", "Share")
    for columns, count in result["used"].items():
        matches.add_row(columns, f"{count:,}", f"{count / rows:.1%}")
    shares = figure_table("Added column", "Mean")
    for group, share in result["shares"].items():
        shares.add_row(f"p_{group}", f"{share:.1%}")
    console().print(matches, "", shares, "")
    print("These are for comparing groups. They do not say what any one person's race is.")
