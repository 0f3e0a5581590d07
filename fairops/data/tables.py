"""A `Table` from a file or a DataFrame."""

from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from fairops.data.arrays import as_pandas
from fairops.errors import InputError
from fairops.io.reading import read_table
from fairops.io.table import Table
from fairops.options import Layout

PathOrFrame: TypeAlias = str | Path | pd.DataFrame


def open_table(data: Any, layout: Layout) -> Table:
    """Read a table file, or take a DataFrame of pandas, polars or Arrow, which stays unchanged."""
    if isinstance(data, str | Path):
        return read_table(data, layout)
    if not isinstance(frame := as_pandas(data), pd.DataFrame):
        raise InputError(f"data should be a path or a DataFrame, not a {type(frame).__name__}.")
    if frame.empty:
        raise InputError("The DataFrame has no rows of data.")
    layout.warn_of_unused("a DataFrame")
    return Table.headed(list(frame.columns), "The table", None, layout.decimal).filled(frame)


def table_name(data: Any) -> str:
    """Return what messages and pages call the table: its file's name, or else "the table"."""
    return Path(data).name if isinstance(data, str | Path) else "the table"
