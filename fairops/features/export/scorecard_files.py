"""A scorecard as CSV or as a workbook, with every digit kept and users' text left as text."""

from pathlib import Path
from typing import Any

import pandas as pd

from fairops.errors import InputError
from fairops.features.export import words
from fairops.io.writing import csv_text, kept_text

_NUMBERS = ("from", "to", "points", "points_per_unit")
_FORMATS = {"points": "0.000000", "points_per_unit": "0.00000E+00"}
_WIDEST = 60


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
    from openpyxl.styles import Alignment, Border, Font, Side
    from openpyxl.utils import get_column_letter

    book, bold, rule = Workbook(), Font(bold=True), Border(top=Side("thin", "999999"))
    sheet, notes = book.active, book.create_sheet("How to read it")
    sheet.title, sheet.freeze_panes = "Scorecard", "B2"
    starts = (card["input"] != card["input"].shift()).tolist()
    for column, (name, cells) in enumerate(card.items(), 1):
        is_number = name in _NUMBERS
        aligned = Alignment("right") if is_number else Alignment("left", indent=int(column > 1))
        for row, (value, is_first) in enumerate(
            zip([name, *cells], [False, *starts], strict=True), 1
        ):
            cell = _filled(sheet.cell(row, column), value)
            cell.alignment, cell.number_format = aligned, _FORMATS.get(str(name), "General")
            if row == 1 or (is_first and column == 1):
                cell.font = bold
            if is_first:
                cell.border = rule
        longest = max(len(str(value)) for value in (name, *cells))
        width = max(len(str(name)), 12) if is_number else min(longest, _WIDEST)
        sheet.column_dimensions[get_column_letter(column)].width = width + 4
    sheet.page_setup.orientation, sheet.page_setup.fitToHeight = "landscape", 0
    sheet.sheet_properties.pageSetUpPr.fitToPage, sheet.print_title_rows = True, "1:1"
    notes.column_dimensions["A"].width = 80
    for row, text in enumerate(words.instructions(list(card), is_log_odds), 1):
        notes.cell(row, 1, f"{row}. {text}").alignment = Alignment(wrap_text=True, vertical="top")
    book.save(path)


def _filled(cell: Any, value: Any) -> Any:
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    if isinstance(value, str):
        if len(value) > 32_767 or ILLEGAL_CHARACTERS_RE.search(value):
            raise InputError(f"A sheet cannot hold the text {value[:40]!r}. Write a .csv file.")
        cell.value, cell.data_type = value, "s"  # or '=1+1' would be a formula
    elif not pd.isna(value):
        cell.value, cell.data_type = repr(float(value)), "n"  # openpyxl would write 16 digits.
    return cell
