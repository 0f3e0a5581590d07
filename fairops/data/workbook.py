"""One sheet of an Excel workbook, as rows of typed cells."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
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
        with path.open("rb") as file:
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles
                book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            with closing(book):
                yield _rows(_choose(book.worksheets, sheet, path))
    except _DAMAGE:
        raise _unreadable(path) from None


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
