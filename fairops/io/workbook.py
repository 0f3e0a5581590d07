"""One sheet of an xlsx workbook."""

import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from itertools import chain, count, islice
from typing import Any

import openpyxl

from fairops.errors import InputError, unknown, warn
from fairops.io import notices
from fairops.io.header import find_header
from fairops.io.table import Source, Table, typed
from fairops.limits import check_size
from fairops.values import match_key

Rows = Iterator[list[Any]]
# Rows and runs of cells that hold a style and nothing else, which cost openpyxl minutes.
# Atomic groups, since Debian 12's Python 3.11.2 matches a possessive repeat of a group wrongly.
_CELL = rb"<(?:x:)?c r=[^>]*+(?:(?<=/)>|></(?:x:)?c>)\s*+"
_ROW = rb"<(?:x:)?row r=[^>]*+(?:(?<=/)>|>\s*+(?>(?:%b)*)</(?:x:)?row>)\s*+" % _CELL
_BLANKS = re.compile(rb"(?>(?:%b){1,1000})|(?>(?:%b){64,})" % (_ROW, _CELL))


def read(source: Source) -> Iterator[Table]:
    lean = io.BytesIO()
    with zipfile.ZipFile(source.file) as archive, zipfile.ZipFile(lean, "w") as copy:
        check_size(source.path, sum(part.file_size for part in archive.infolist()))
        for name in dict.fromkeys(archive.namelist()):
            copy.writestr(name, _BLANKS.sub(b"", archive.read(name)))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles
        book = openpyxl.load_workbook(lean, read_only=True, data_only=True)
        has_formulas = re.search(rb"</(\w+:)?f>", lean.getbuffer())
        written: Any = has_formulas and openpyxl.load_workbook(lean, read_only=True)

    def cells(sheet: Any, **how: bool) -> Any:
        sheet.reset_dimensions()  # Some writers state a wrong size, which cuts the table short.
        return sheet.iter_rows(**how)

    def rows(title: str) -> Rows:
        return (
            [c if c is not None else "" for c in r] for r in cells(book[title], values_only=True)
        )

    title = choose_sheet({s.title: s.sheet_state == "visible" for s in book}, rows, source)
    views = [chain.from_iterable(cells(one[title])) for one in (written, book) if written]
    for formula, result in zip(*views, strict=True):  # Programs write formulas with no results.
        if formula.data_type == "f" and result.value is None and result.data_type == "n":
            raise InputError(
                f"Cell {formula.coordinate} of {source.path} holds a formula with no saved "
                "result. Open the workbook in a spreadsheet program and save it, or write values."
            )
    yield sheet_table(rows(title), source)


def choose_sheet(visible: dict[str, bool], rows: Callable[[str], Rows], source: Source) -> str:
    """Choose the sheet that is asked for, or the first with a table rather than notes."""
    if (name := source.layout.sheet) is not None:
        if not (named := [title for title in visible if match_key(title) == match_key(name)]):
            raise unknown("sheet", name, visible)
        return named[0]
    tables = [
        title
        for title in filter(visible.get, visible)
        if sum(len(row) - row.count("") > 1 for row in islice(rows(title), 100)) > 1
    ]
    if len(tables) > 1:
        warn(notices.several_sheets(source.path.name, tables))
    return [*tables, *visible][0]


def sheet_table(rows: Rows, source: Source) -> Table:
    numbered = zip(rows, count(1))
    (header, head), records, size = find_header(numbered, source), {}, 0
    for number, row in header.records(chain(head, numbered)):
        # A workbook stores a repeated text once, so its own size says too little.
        size += sum(len(cell) + 1 for cell in row if isinstance(cell, str))
        check_size(source.path, size)
        records[number] = row
    names = list(header.table.cells)
    return header.table.filled(typed(list(records.values()), names), list(records))
