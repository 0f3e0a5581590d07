"""One sheet of an Excel 97–2003 workbook."""

import io
from collections.abc import Iterator
from typing import Any

import xlrd

from fairops.io.table import Source, Table
from fairops.io.workbook import Rows, choose_sheet, sheet_table


def read(source: Source) -> Iterator[Table]:
    book = xlrd.open_workbook(file_contents=source.file.read(), logfile=io.StringIO())

    def rows(title: str) -> Rows:
        sheet = book.sheet_by_name(title)
        return ([_value(cell, book.datemode) for cell in row] for row in sheet.get_rows())

    visible = {sheet.name: not sheet.visibility for sheet in book.sheets()}
    yield sheet_table(rows(choose_sheet(visible, rows, source)), source)


def _value(cell: Any, datemode: int) -> Any:
    """Return a cell's value as openpyxl would. The file holds all but text as floats."""
    if cell.ctype == xlrd.XL_CELL_DATE:
        moment = xlrd.xldate_as_datetime(cell.value, datemode)
        return moment if cell.value >= 1 else moment.time()
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return xlrd.error_text_from_code[cell.value]
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return bool(cell.value)
    whole = cell.ctype == xlrd.XL_CELL_NUMBER and cell.value.is_integer() and abs(cell.value) < 1e15
    return int(cell.value) if whole else cell.value
