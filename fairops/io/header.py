"""Where the table lies among the rows of a text file or a sheet."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from fairops.errors import InputError, warn
from fairops.io import notices
from fairops.io.money import without_currency_name
from fairops.io.quoting import quoting
from fairops.io.table import ROW_NAMES, Source, Table
from fairops.limits import MAX_COLUMNS
from fairops.model.numbers import NOT_A_NUMBER

Row = tuple[list[Any], int]
"""A row's cells, and its number as a spreadsheet counts."""
BLANK = " \t\xa0\x1a\ufeff"
_NUMBER = re.compile(r"\W{0,3}\d[\d\s.,'’]*([eE][+-]?\d+)?\W{0,3}")
_NO_UNIT = ("", "-", "–")
_SHEET_WIDTH = 2**14  # Spreadsheets can save rows of this many cells, most of them empty.


class Header(NamedTuple):
    table: Table
    margin: int
    end: int
    source: Source

    def records(self, rows: Iterable[Row]) -> Iterator[tuple[int, list[Any]]]:
        """Yield the rows that are not blank, by number, each exactly as wide as the header."""
        margin, end, is_text = self.margin, self.end, self.table.delimiter
        for row, number in rows:
            if not margin and len(row) == end and str(row[0]).strip(BLANK):
                yield number, row
            elif filled := _filled(row, self.source):
                if filled[0] < margin or filled[-1] >= end or (len(row) < end and is_text):
                    start = ", ".join(str(row[place]) for place in filled)[:50]
                    start = quoting(f" ('{start}')")
                    names = "--columns" if self.source.layout.columns else "the header"
                    raise InputError(
                        f"{self.source.path}, row {number}{start}: {names} has {end} cells, "
                        f"but this row has {len(row)}. Complete or remove the row, put quotation "
                        "marks around a cell that holds the delimiter, or give --delimiter. To "
                        "skip notes, give their first character as --comment."
                    )
                yield number, (row + [""] * (end - len(row)))[margin:end]


def looks_like_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(without_currency_name(text)))


def _filled(row: list[Any], source: Source) -> list[int]:
    if len(row) > _SHEET_WIDTH:
        raise InputError(
            f"{source.path} has a row of {len(row):,} cells; the limit is {MAX_COLUMNS:,} "
            "columns. A table needs one line for each row."
        )
    return [place for place, cell in enumerate(row) if str(cell).strip(BLANK)]


def find_header(
    rows: Iterator[Row], source: Source, delimiter: str | None = None
) -> tuple[Header, list[Row]]:
    """Return the header, and the rows that were read past it."""
    given, names, name = source.layout.header or 0, source.layout.columns, source.path.name
    head = list(islice((row for row in rows if row[1] >= given and _filled(row[0], source)), 100))
    if not head or head[0][1] > given > 0:
        raise InputError(f"{source.path}{f', row {given} (--header)' * bool(given)} is empty.")
    if names:
        table = replace(source.table(names, delimiter), header_row=0)
        return Header(table, 0, len(names), source), head[bool(given) :]
    filled = [_filled(row, source) for row, _ in head]
    top = 0 if given else _below_title(filled, head)
    (header, number), body = head[top], head[top + 1 :]
    if top:
        warn(notices.title_skipped(name, number))
    if len(header) > 1 and _has_units([row for row, _ in body], source):
        warn(notices.units_skipped(name, body.pop(0)[1]))
    edge = max(places[-1] for places in filled[top:]) + 1
    firsts = {row[0] for row, _ in body if len(row) == len(header) + 1}
    if delimiter and edge > len(header) and len(firsts) == len(body):
        warn(notices.row_names(name))
        header = [ROW_NAMES, *header]
    margin, end = min(places[0] for places in filled[top:]), min(len(header), edge)
    table = replace(source.table(header[margin:end], delimiter), header_row=0 if given else number)
    return Header(table, margin, end, source), body


def _has_units(rows: list[list[Any]], source: Source) -> bool:
    """Whether the first row has only a word or a dash over some numbers, and nothing else."""
    first = [str(cell).strip(BLANK) for cell in rows[0]] if len(rows) > 3 else []
    gaps = {text.lower() for text in (*NOT_A_NUMBER, *source.layout.missing)} - {*_NO_UNIT}
    if any(re.search(r"\d", text) or text.lower() in gaps for text in first):
        return False

    def is_over_numbers(place: int) -> bool:
        texts = [str(row[place]).strip(BLANK) for row in rows[1:] if place < len(row)]
        texts = [text for text in texts if text and text.lower() not in gaps]
        return sum(map(looks_like_number, texts)) > 0.9 * len(texts) > 0

    words = (place for place, text in enumerate(first) if text not in _NO_UNIT)
    filled = (place for place, text in enumerate(first) if text)
    return all(map(is_over_numbers, words)) and any(map(is_over_numbers, filled))


def _below_title(filled: list[list[int]], head: list[Row]) -> int:
    """A title or a note stops short of the table's right edge, or leaves most of its row empty."""
    ends = Counter(places[-1] for places in filled)
    end = max(ends, key=lambda place: (ends[place], place))
    reaching = [index for index, places in enumerate(filled) if places[-1] >= end]
    most = max(len(filled[index]) for index in reaching[:5])
    top = next(index for index in reaching if 2 * len(filled[index]) > most)
    fewest = 2 if head[top][0][0] == "1" else 3  # names of a header that lacks one
    return top - bool(top and len(filled[top - 1]) >= max(fewest, most - 1))
