"""One sheet of an Excel workbook, as rows of typed cells."""

import io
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
from fairops.limits import check_size
from fairops.values import match_key

# Rows and runs of cells that hold a style and nothing else. Each says its own place in `r`.
_CELL = rb"<(?:x:)?c r=[^>]*+(?:(?<=/)>|></(?:x:)?c>)\s*+"
_ROW = rb"<(?:x:)?row r=[^>]*+(?:(?<=/)>|>\s*+(?:%b)*+</(?:x:)?row>)\s*+" % _CELL
_BLANKS = re.compile(rb"(?:%b){1,1000}+|(?:%b){64,}+" % (_ROW, _CELL))


@contextmanager
def open_rows(path: Path, sheet: str | None) -> Iterator[Iterator[list[Any]]]:
    with _reporting_damage(path):
        lean, has_formulas = _without_blanks(path)
        book = _open(lean, values=True)
        chosen = _choose(book.worksheets, sheet, path)
        if has_formulas:
            _check_formulas(_open(lean, values=False)[chosen.title], chosen, path)
    with closing(book):
        yield _measured_rows(chosen, path)


@contextmanager
def _reporting_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (InputError, PermissionError, MemoryError):
        raise
    except Exception:  # openpyxl has no error of its own, and raises nearly every built-in one.
        raise InputError(
            f"{path} is not a readable xlsx workbook. Save it again as xlsx, with no password."
        ) from None


def _without_blanks(path: Path) -> tuple[io.BytesIO, bool]:
    """A copy that openpyxl need not spend minutes on, and whether it has formulas."""
    lean, has_formulas = io.BytesIO(), False
    with zipfile.ZipFile(path) as archive, zipfile.ZipFile(lean, "w") as copy:
        check_size(path, sum(part.file_size for part in archive.infolist()))
        for name in dict.fromkeys(archive.namelist()):
            content = archive.read(name)
            if "worksheets/" in name:
                content = _BLANKS.sub(b"", content)
                has_formulas |= bool(re.search(rb"</(\w+:)?f>", content))
            copy.writestr(name, content)
    return lean, has_formulas


def _open(file: io.BytesIO, values: bool) -> Any:
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles
        return openpyxl.load_workbook(file, read_only=True, data_only=values)


def _check_formulas(written: Any, sheet: Any, path: Path) -> None:
    """Programs write formulas without their results, which would read as empty cells."""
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


def _measured_rows(sheet: Any, path: Path) -> Iterator[list[Any]]:
    """A workbook stores a repeated text once, so its own size says too little."""
    size = 0
    with _reporting_damage(path):
        for row in _rows(sheet):
            size += sum(len(cell) + 1 for cell in row if isinstance(cell, str))
            check_size(path, size)
            yield row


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
