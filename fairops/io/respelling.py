"""Keeping the meaning of a European file's numbers, once it is written with decimal points.

Between semicolons 12.345 is twelve thousand. Between commas, and beside a score such as
0.25, it would be read as twelve. So it is written 12345, and 1,234 is written 1,2340.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

import pandas as pd

from fairops.errors import InputError, warn
from fairops.io import notices
from fairops.io.table import Table
from fairops.options import Layout

_START, _END = r"^([^\d.,]*[1-9]\d{0,2})", r"(\d{3})([^\d.,]*)$"


def unambiguous(
    chunks: Iterable[Table], layout: Layout, read: Collection[str], strict: bool = True
) -> Iterator[Table]:
    """Yield the chunks with such numbers respelled, but not in the columns that are `read` as text.

    Unless `strict`, a column whose mark the file leaves open stays as it is.
    """
    respelled: dict[str, None] = {}
    for table in chunks:
        if table.delimiter != "," or table.decimal == ",":
            names = [
                n for n in table.cells if n not in read and _in_doubt(table, n, layout, strict)
            ]
            respelled |= dict.fromkeys(names)
            cells = table.cells.copy(deep=False)
            for name in names:
                cells[name] = _respelled(cells[name])
            table = replace(table, cells=cells)
        yield table
    if respelled:
        warn(notices.numbers_respelled(list(respelled)))


def _in_doubt(table: Table, name: str, layout: Layout, strict: bool) -> bool:
    """Whether a column has decimal commas, and none of its own cells proves it."""
    cells = table.cells[name]
    if not isinstance(cells.dtype, pd.StringDtype):
        return False
    doubtful = cells.str.match(f"{_START}[.,]{_END}")
    if not doubtful.any() or (cells.str.contains(r"\d[.,]\d") & ~doubtful).any():
        return False
    try:
        _, unread = table.numbers.attempt(name, layout.missing_in(name))
    except InputError:
        if strict:
            raise
        return False
    return not unread[doubtful].any() and table.numbers.has_decimal_commas([name])


def _respelled(cells: pd.Series) -> pd.Series:
    whole = cells.str.replace(rf"{_START}\.{_END}", r"\1\2\3", regex=True)
    parts = whole.str.extract(f"{_START},{_END}")
    return (parts[0] + "," + parts[1] + "0" + parts[2]).fillna(whole)
