"""Cutting lines of text into cells."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fairops.errors import InputError
from fairops.limits import MAX_COLUMNS

NumberedRow = tuple[int, list[str]]
_SHEET_WIDTH = 2**14  # Spreadsheets can save rows of this many cells, most of them empty.


class Rows:
    """Numbered rows, one by one from the strict `csv` module or in regular blocks from Arrow.

    Arrow is ten times as fast, but a stray quotation mark makes it swallow the rows below.
    """

    def __init__(self, lines: Iterator[str], delimiter: str, padded: bool, path: Path) -> None:
        self.delimiter = delimiter
        self.number = 0
        """Of the last row that was read."""
        self._lines, self._padded, self._path = lines, padded, path
        self._put_back: deque[str] = deque()
        self._lines_in_blocks = 0
        self._reader = csv.reader(
            self._feed(), delimiter=delimiter, skipinitialspace=padded, strict=True
        )

    def _feed(self) -> Iterator[str]:
        while line := self._put_back.popleft() if self._put_back else next(self._lines, ""):
            yield line

    def __iter__(self) -> "Rows":
        return self

    def __next__(self) -> NumberedRow:
        line = self._lines_in_blocks + self._reader.line_num + 1
        try:
            row = next(self._reader)
        except csv.Error:
            raise InputError(
                f"{self._path}, line {line}: a quotation mark is not closed where its cell ends. "
                'Close it, or write a mark inside a quoted cell twice ("").'
            ) from None
        if len(row) > _SHEET_WIDTH:
            raise InputError(
                f"{self._path}, line {line} has {len(row):,} cells; the limit is {MAX_COLUMNS:,} "
                "columns. A table needs one line for each row."
            )
        self.number += 1
        return self.number, row

    def blocks(self, size: int, width: int) -> Iterator[pa.Table | list[NumberedRow]]:
        """The remaining rows: tables of `width` columns where the lines allow, else lists."""
        while lines := list(islice(self._lines, size)):
            table = None if self._padded else _regular(lines, self.delimiter, width)
            if table is not None:
                self.number += len(lines)
                self._lines_in_blocks += len(lines)
                yield table
            else:
                self._put_back.extend(lines)
                rows = []
                while self._put_back:
                    rows.append(next(self))
                yield rows


def _regular(lines: list[str], delimiter: str, width: int) -> pa.Table | None:
    """The lines as a table, if each is one well-formed row of `width` cells."""
    text = "".join(lines)
    if '"' in text:
        mark = re.escape(delimiter)
        cell = rf'(?:"(?:[^"]|"")*"|[^"{mark}]*)'
        well_formed = pc.match_substring_regex(
            pa.array(lines), rf"^{cell}(?:{mark}{cell})*[\r\n]*$"
        )
        if not pc.all(well_formed).as_py():
            return None
    names, data = [str(place) for place in range(width)], text.encode()
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=len(data) + 1
            ),
            pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    return table if len(table) == len(lines) else None
