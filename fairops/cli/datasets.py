from typing import Annotated, Any

import typer

from fairops.cli.options import DataOption, with_flags
from fairops.cli.output import JsonFlag, console, print_json
from fairops.options import ConstraintOptions, DataOptions


@with_flags(DataOptions, ConstraintOptions)
def datasets(
    dataset: Annotated[
        str | None, typer.Argument(metavar="NAME|YAML", help="Show how this one is read.")
    ] = None,
    data: DataOption = None,
    as_json: JsonFlag = False,
    **options: Any,
) -> None:
    """List the bundled datasets, or show how one dataset or table is read."""
    if not any((dataset, data, *options.values())):
        _list(as_json)
        return
    from fairops.data.loading import load_dataset
    from fairops.render.datasets import describe, outline

    loaded = load_dataset(dataset, data=data, **options)
    if as_json:
        print_json(outline(loaded))
    else:
        print(describe(loaded))


def _list(as_json: bool) -> None:
    from rich import box
    from rich.table import Column, Table

    from fairops.data.catalogue import catalogue

    entries = catalogue()
    if as_json:
        print_json({"datasets": entries})
        return
    columns = ("Name", Column("Rows", justify="right"), "Protected", "Own split", "About")
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False)
    for entry in entries:
        table.add_row(
            entry["name"],
            f"{entry['rows']:,}",
            " × ".join(entry["protected"]),
            "yes" if entry["own_split"] else "no",
            entry["description"] + (" (downloaded on first use)" * entry["needs_download"]),
        )
    console().print(table, "\n`fairops datasets NAME` shows a dataset's columns and groups.")
