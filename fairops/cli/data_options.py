"""The options that choose a dataset, named as the arguments of `load_dataset`."""

from typing import Annotated, Any

import typer


def _option(name: str, metavar: str, text: str) -> Any:
    return typer.Option(
        name, metavar=metavar, help=text, rich_help_panel="Data", show_default=False
    )


DatasetOption = Annotated[
    str | None, _option("--dataset", "NAME|YAML", "A name from `fairops datasets`, or a YAML file.")
]
DataOption = Annotated[
    str | None, _option("--data", "FILE", "Your own table: CSV, TSV, their .gz, Parquet or xlsx.")
]
LabelOption = Annotated[str | None, _option("--label", "COL", "The column of true outcomes.")]
GroupOption = Annotated[
    list[str] | None, _option("--group", "COL", "A protected column; repeat it for intersections.")
]
PositiveOption = Annotated[
    str | None, _option("--positive", "VALUE", "The positive class, unless it is 1, yes or true.")
]
DropOption = Annotated[
    list[str] | None, _option("--drop", "COL", "A column that models may not read; repeatable.")
]
EdgesOption = Annotated[
    list[str] | None,
    _option("--edges", "COL=A,B", "Cut a number into buckets, as in 'age=25,60'; repeatable."),
]
MissingGroupsOption = Annotated[
    str | None,
    _option("--missing-groups", "HOW", "For rows with no group: refuse (default), drop or group."),
]
MissingOption = Annotated[
    list[str] | None,
    _option("--missing", "TEXT", "A text or number that means an empty cell; repeatable."),
]
DecimalOption = Annotated[
    str | None, _option("--decimal", "MARK", "point or comma, where the file leaves it open.")
]
SheetOption = Annotated[str | None, _option("--sheet", "NAME", "The sheet of an xlsx workbook.")]
