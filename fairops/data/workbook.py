"""One sheet of an Excel workbook, as rows of typed cells."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import openpyxl

from fairops.errors import InputError, listing, unknown, warn
from fairops.values import match_key

_DAMAGE = (zipfile.BadZipFile, KeyError, SyntaxError, EOFError)  # XML faults are SyntaxErrors


def _unreadable(path: Path) -> InputError:
    return InputError(
        f"{path} is not a readable xlsx workbook. Save it again as xlsx, with no password."
    )


def unpacked_size(path: Path) -> int:
    try:
        with zipfile.ZipFile(path) as archive:
            return sum(part.file_size for part in archive.infolist())
    except _DAMAGE:
        raise _unreadable(path) from None


@contextmanager
def open_rows(path: Path, sheet: str | None) -> Iterator[Iterator[list[Any]]]:
    try:
        with _open(path, values=True) as book:
            chosen = _choose(book.worksheets, sheet, path)
            _check_formulas(path, chosen)
            yield _rows(chosen)
    except _DAMAGE:
        raise _unreadable(path) from None


@contextmanager
def _open(path: Path, values: bool) -> Iterator[Any]:
    with path.open("rb") as file:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles
            book = openpyxl.load_workbook(file, read_only=True, data_only=values)
        with closing(book):
            yield book


def _check_formulas(path: Path, sheet: Any) -> None:
    """Programs write formulas without their results, which would read as empty cells."""
    with zipfile.ZipFile(path) as archive:
        parts = [name for name in archive.namelist() if "worksheets/" in name]
        if not any(re.search(rb"</(\w+:)?f>", archive.read(name)) for name in parts):
            return
    with _open(path, values=False) as book:
        written = book[sheet.title]
        for view in (written, sheet):
            view.reset_dimensions()
        pairs = zip(*(chain.from_iterable(view.rows) for view in (written, sheet)), strict=True)
        for formula, result in pairs:
            if formula.data_type == "f" and result.value is None and result.data_type == "n":
                raise InputError(
                    f"Cell {formula.coordinate} of {path} holds a formula with no saved result. "
                    "Open the workbook in a spreadsheet program and save it, or write values."
                )


def _rows(sheet: Any) -> Iterator[list[Any]]:
    sheet.reset_dimensions()  # Some writers state a wrong size, which would cut the table short.
    for row in sheet.iter_rows(values_only=True):
        yield ["" if cell is None else cell for cell in row]


def _choose(sheets: list[Any], name: str | None, path: Path) -> Any:
    if name is not None:
        for sheet in sheets:
            if match_key(sheet.title) == match_key(name):
                return sheet
        raise unknown("sheet", name, [sheet.title for sheet in sheets])
    tables = [sheet for sheet in sheets if sheet.sheet_state == "visible" and _is_table(sheet)]
    if len(tables) > 1:
        warn(
            f"{path.name} has tables on the sheets {listing(sheet.title for sheet in tables)}; "
            "the first was read. Choose another with --sheet."
        )
    return (tables or sheets)[0]


def _is_table(sheet: Any) -> bool:
    """Unlike a cover or a page of notes."""
    return sum(len(row) - row.count("") > 1 for row in islice(_rows(sheet), 100)) > 1
