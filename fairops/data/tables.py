"""A `Table` from a file, a DataFrame or arrays."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from fairops.errors import InputError, listing
from fairops.io.reading import read_table
from fairops.io.table import Table
from fairops.options import Layout
from fairops.values import numbered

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
    table = Table.headed(list(frame.columns), "The table", None, layout.decimal).filled(frame)
    return replace(table, is_frame=True)


def table_name(data: Any) -> str:
    """Return what messages and pages call the table: its file's name, or else "the table"."""
    return Path(data).name if isinstance(data, str | Path) else "the table"


def side_by_side(
    groups: pd.DataFrame, columns: Mapping[str, pd.Series]
) -> tuple[Table, dict[str, str]]:
    """Join the protected columns and others, and return what the table calls each of the others.

    A column keeps its name, unless a different one has it: then its key is added, as in "y (id)".
    """
    cells, names = dict(groups.items()), {}
    for key, column in columns.items():
        name = str(column.name)
        if name in cells and not cells[name].equals(column):
            name = f"{name} ({key})"
        cells[name], names[key] = column, name
    return Table(pd.DataFrame(cells, copy=False)), names


def each_column(name: str, groups: Any) -> dict[str, Any]:
    """Return the arrays of an argument that may be a dict of columns, for `check_paired`."""
    if isinstance(groups, Mapping):
        return {f"{name}[{key!r}]": cells for key, cells in groups.items()}
    return {name: groups}


def check_paired(**parts: Any) -> None:
    """Refuse inputs whose rows do not pair up: by length, and by index where they have one."""
    given = {name: part for name, part in parts.items() if part is not None}
    lengths = {name: _length(part, name) for name, part in given.items()}
    if len(set(lengths.values())) > 1:
        counts = listing(f"{name} has {length:,}" for name, length in lengths.items())
        raise InputError(f"The inputs differ in their number of rows: {counts}.")
    indexed = [(n, p.index) for n, p in given.items() if isinstance(p, pd.Series | pd.DataFrame)]
    for name, index in indexed[1:]:
        if not index.equals(indexed[0][1]):
            raise InputError(
                f"{indexed[0][0]} and {name} have different indexes, so their rows may not belong "
                "together. Align them with .loc or .reindex, or pair them by position with "
                ".to_numpy()."
            )


def _length(part: Any, name: str) -> int:
    if getattr(part, "shape", ()):
        return int(part.shape[0])
    if isinstance(part, str | Mapping | set) or not hasattr(part, "__len__"):
        raise InputError(f"{name} should be a list, array or Series with a value for each row.")
    return len(part)


def as_pandas(values: Any) -> Any:
    """Convert a table or column of polars or Arrow to pandas, and leave anything else as it is."""
    return values.to_pandas() if hasattr(type(values), "to_pandas") else values


def as_frame(values: Any, name: str) -> pd.DataFrame:
    """Return an argument's one or more columns, with rows numbered from 1 for messages."""
    values = as_pandas(values)
    if isinstance(values, Mapping):
        check_paired(**{str(key): column for key, column in values.items()})
        frame = pd.DataFrame({key: as_series(column, name) for key, column in values.items()})
    elif isinstance(values, pd.Series):
        frame = values.to_frame(name if values.name is None else values.name)
    else:
        _length(values, name)
        if not isinstance(values, pd.DataFrame | pd.Categorical | list | tuple):
            values = np.asarray(values)
            if values.dtype.kind == "U":  # NumPy turns a NaN among texts into the text "nan".
                values = np.where(values == "nan", "", values)
        try:
            frame = pd.DataFrame(values)
        except (ValueError, TypeError):
            raise InputError(
                f"{name} should have one value, or one row of values, a row."
            ) from None
        if not isinstance(values, pd.DataFrame):
            several = [f"{name} {place + 1}" for place in range(frame.shape[1])]
            frame.columns = [name] if len(several) == 1 else several
    if frame.empty:
        raise InputError(f"There are no rows in {name}.")
    return numbered(frame, name)


def as_series(values: Any, name: str) -> pd.Series:
    frame = as_frame(values, name)
    if frame.shape[1] != 1:
        raise InputError(f"{name} should be one column, not {frame.shape[1]}.")
    return frame.iloc[:, 0]
