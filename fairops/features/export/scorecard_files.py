"""A scorecard as CSV or as a workbook, with every digit kept and users' text left as text."""

import textwrap
from itertools import compress
from pathlib import Path
from typing import Any

import pandas as pd

from fairops.errors import InputError
from fairops.features.export import words
from fairops.features.export.scorecard import CUTOFF
from fairops.io.writing import csv_text, fits_a_cell, kept_text

_NUMBERS = ("from", "to", "points", "points_per_unit")
_FORMATS = {"points": "0.000000", "points_per_unit": "0.00000E+00"}
_WIDEST, _LINE_HEIGHT, _HOW = 48, 15, "How to read it"


def write(card: pd.DataFrame, path: Path, suffix: str, is_log_odds: bool) -> None:
    if suffix == ".xlsx":
        _write_workbook(card, path, is_log_odds)
        return
    # Text that only has apostrophes before a formula gets one more, so that reading can undo it.
    texts = {name: card[name].astype("str") for name in card if name not in _NUMBERS}
    safe = {name: cells.mask(_is_guarded(cells), "'" + cells) for name, cells in texts.items()}
    path.write_bytes(csv_text(card.assign(**safe)).encode())


def read(path: Path, suffix: str) -> pd.DataFrame:
    """Read a written scorecard back, with "" for an empty text."""
    if suffix == ".xlsx":
        with path.open("rb") as file:
            card = pd.read_excel(file, dtype=object, keep_default_na=False, engine="openpyxl")
    else:
        card = pd.read_csv(path, dtype="str", keep_default_na=False, compression=None)
        card = card.apply(lambda cells: cells.mask(_is_guarded(cells), cells.str.removeprefix("'")))
    numbers = [name for name in _NUMBERS if name in card]
    return card.assign(**{n: [float("nan" if c == "" else c) for c in card[n]] for n in numbers})


def _is_guarded(cells: pd.Series) -> pd.Series:
    bare = cells.str.lstrip("'")
    return bare.notna() & (kept_text(bare) != bare)


def _write_workbook(card: pd.DataFrame, path: Path, is_log_odds: bool) -> None:
    from openpyxl import Workbook
    from openpyxl.styles import Border, Font, Side

    book = Workbook()
    bold, rule = Font("Calibri", 11, bold=True), Border(top=Side("thin", "999999"))
    sheet = book.active
    sheet.title, sheet.freeze_panes, sheet.print_title_rows = "Scorecard", "B2", "1:1"
    _lay_out(sheet, card, _WIDEST)
    for cell in sheet[1]:
        cell.font = bold
    is_first = card["input"] != card["input"].shift()
    for cells in compress(sheet.iter_rows(min_row=2), is_first):
        cells[0].font = bold
        for cell in cells:
            cell.border = rule
    how = words.instructions(list(card), is_log_odds, CUTOFF in set(card["input"]))
    steps = [f"{k}. {text}" for k, text in enumerate(how, 1)]
    _lay_out(book.create_sheet(_HOW), pd.DataFrame({_HOW: steps}), 2 * _WIDEST)
    book.save(path)


def _lay_out(sheet: Any, table: pd.DataFrame, widest: int) -> None:
    """Fill a sheet so that all of it shows, on a screen and across one printed page."""
    from openpyxl.styles import Alignment
    from openpyxl.utils import get_column_letter

    for column, (name, cells) in enumerate(table.items(), 1):
        is_number = name in _NUMBERS
        side = "right" if is_number else "left"
        aligned = Alignment(side, "top", wrap_text=True, indent=int(not is_number))
        longest = 12 if is_number else max(len(str(value)) for value in cells)
        width = min(max(longest, len(str(name))), widest)
        sheet.column_dimensions[get_column_letter(column)].width = width + 5
        for row, value in enumerate([name, *cells], 1):
            cell = _filled(sheet.cell(row, column), value)
            cell.alignment = aligned
            if not isinstance(value, str):
                cell.number_format = _FORMATS.get(str(name)) or _format_of_end(value)
            elif (lines := len(textwrap.wrap(value, width))) > 1:  # Not every reader fits the row.
                own = sheet.row_dimensions[row]
                own.height = max(own.height or 0, _LINE_HEIGHT * lines)
    sheet.page_setup.orientation, sheet.page_setup.fitToHeight = "landscape", 0
    sheet.sheet_properties.pageSetUpPr.fitToPage = True


def _format_of_end(end: float) -> str:
    decimals = f"{end:.8f}".rstrip("0").partition(".")[2]
    return f"#,##0.{'0' * len(decimals)}".rstrip(".")


def _filled(cell: Any, value: Any) -> Any:
    if isinstance(value, str):
        if not fits_a_cell(value):
            raise InputError(f"A sheet cannot hold the text {value[:40]!r}. Write a .csv file.")
        cell.value, cell.data_type = value, "s"  # or '=1+1' would be a formula
    elif not pd.isna(value):
        cell.value, cell.data_type = repr(float(value)), "n"  # openpyxl would write 16 digits.
    return cell
