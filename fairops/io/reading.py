"""The one reader of every command: CSV, TSV, their .gz, Parquet and xlsx."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairops.errors import InputError, warn
from fairops.io import delimited
from fairops.io.rows import Rows
from fairops.io.table import Table
from fairops.limits import MAX_BYTES, check_size
from fairops.options import Layout
from fairops.values import column_names

Row = list[Any]
_BLOCK_CELLS = 100_000
_BLANK = " \t\xa0\x1a\ufeff"
_OTHER_FORMATS = {".xls", ".xlsb", ".ods", ".numbers", ".json", ".jsonl", ".zip", ".bz2", ".xz"}


def read_table(path: str | Path, layout: Layout | None = None) -> Table:
    (table,) = _read(Path(path).expanduser(), layout or Layout(), None)
    return table


def read_chunks(path: str | Path, rows: int, layout: Layout | None = None) -> Iterator[Table]:
    """The table in parts of `rows` rows, of any total size. A workbook is one part."""
    return _read(Path(path).expanduser(), layout or Layout(), rows)


def _read(path: Path, layout: Layout, chunk_rows: int | None) -> Iterator[Table]:
    if not path.is_file():
        cause = "is a folder, not a file" if path.is_dir() else "does not exist"
        raise InputError(f"{path.absolute()} {cause}. Give the path of a table.")
    if path.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"Cannot read {path.name}. Save it as CSV, TSV, Parquet or xlsx.")
    empty = True
    try:
        with path.open("rb") as file:
            magic = file.read(4)
        if magic == b"PAR1" or path.suffix.lower() == ".parquet":
            tables = _parquet(path, layout, chunk_rows)
        elif magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            tables = _workbook(path, layout)
        else:
            tables = _text(path, layout, chunk_rows)
        for table in tables:
            if len(table.cells):
                empty = False
                yield table
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    if empty:
        raise InputError(f"{path} has no rows of data.")


def _parquet(path: Path, layout: Layout, chunk_rows: int | None) -> Iterator[Table]:
    from fairops.io import parquet

    layout.warn_of_unused(path.name, "sheet", "header", "comment")
    empty = Table(pd.DataFrame(), decimal=layout.decimal)
    return (replace(empty, cells=cells) for cells in parquet.read(path, chunk_rows))


def _workbook(path: Path, layout: Layout) -> Iterator[Table]:
    from fairops.io import workbook

    layout.warn_of_unused(path.name, "comment")
    with workbook.open_rows(path, layout.sheet) as rows:
        numbered = enumerate(rows, 1)
        names, margin, head = _split_header(numbered, layout, path)
        records = dict(_records(chain(head, numbered), margin, len(names), path, pad=True))
    cells = pd.DataFrame(list(records.values()), list(records), names, dtype=object)
    cells = cells.mask(cells == "")
    # Beside an empty cell, the account 1001 would otherwise become 1001.0.
    whole = [name for name, values in cells.items() if _are_integers_with_gaps(values)]
    yield Table(cells.astype(dict.fromkeys(whole, "Int64")).infer_objects(), decimal=layout.decimal)


def _are_integers_with_gaps(values: pd.Series) -> bool:
    integers = values.hasnans and pd.api.types.infer_dtype(values) == "integer"
    return bool(integers and values.dropna().abs().max() < 2**63)


def _text(path: Path, layout: Layout, chunk_rows: int | None) -> Iterator[Table]:
    layout.warn_of_unused(path.name, "sheet")
    if chunk_rows is None:
        check_size(path, delimited.unpacked_size(path, MAX_BYTES))
    with delimited.open_rows(path, layout.comment) as rows:
        names, margin, head = _split_header(rows, layout, path)
        empty = Table(pd.DataFrame(), rows.delimiter, layout.decimal)
        for part in _regroup(_text_blocks(rows, head, margin, len(names), path), chunk_rows):
            cells = part.drop_columns("row").to_pandas().set_axis(names, axis="columns")
            yield replace(empty, cells=cells.set_axis(part["row"].to_numpy()))


def _text_blocks(
    rows: Rows, head: list[tuple[int, Row]], margin: int, width: int, path: Path
) -> Iterator[pa.Table]:
    """The rows that are not blank, with their numbers in a column "row"."""
    names = [str(place) for place in range(width)]
    size = max(100, _BLOCK_CELLS // width)
    rest = iter(lambda: list(islice(rows, size)), []) if margin else rows.blocks(size, width)
    for block in chain([head], rest):
        if isinstance(block, pa.Table):
            numbers = np.arange(rows.number - len(block), rows.number) + 1
            blank = [
                pc.equal(pc.utf8_trim(cells, _BLANK), "").to_numpy() for cells in block.columns
            ]
            yield block.append_column("row", [numbers]).filter(~np.all(blank, 0))
        elif records := list(_records(block, margin, width, path, pad=False)):
            places, cells = zip(*records, strict=True)
            columns = [pa.array(column, pa.large_string()) for column in zip(*cells, strict=True)]
            yield pa.table([*columns, pa.array(places, pa.int64())], [*names, "row"])


def _regroup(blocks: Iterator[pa.Table], size: int | None) -> Iterator[pa.Table]:
    """The same rows in parts of `size`, or in one part."""
    held: list[pa.Table] = []
    for block in blocks:
        held.append(block)
        while size and sum(map(len, held)) >= size:
            joined = pa.concat_tables(held)
            held = [joined.slice(size)]
            yield joined.slice(0, size)
    if held:
        yield pa.concat_tables(held)


def _filled(row: Row) -> list[int]:
    """The positions of the cells that hold something."""
    return [place for place, cell in enumerate(row) if str(cell).strip(_BLANK)]


def _split_header(
    numbered: Iterator[tuple[int, Row]], layout: Layout, path: Path
) -> tuple[list[str], int, list[tuple[int, Row]]]:
    """The column names, the number of empty columns left of them, and the rows read past them."""
    if layout.header:
        return column_names(layout.header, str(path)), 0, []
    head = list(islice(((number, row) for number, row in numbered if _filled(row)), 100))
    if not head:
        raise InputError(f"{path} is empty.")
    filled = [_filled(row) for _, row in head]
    ends = Counter(places[-1] for places in filled)
    end = max(ends, key=lambda place: (ends[place], place))
    # A title or a note stops short of the table's right edge, or leaves most of its row empty.
    reaching = [index for index, places in enumerate(filled) if places[-1] >= end]
    most = max(len(filled[index]) for index in reaching[:5])
    top = next(index for index in reaching if 2 * len(filled[index]) > most)
    if top and len(filled[top - 1]) >= max(3, most - 1):  # a header that lacks its last name
        top -= 1
    number, header = head[top]
    if top:
        warn(f"{path.name}: the header is row {number}; the text above it was skipped.")
    margin = min(places[0] for places in filled[top:])
    width = min(len(header), max(places[-1] for places in filled[top:]) + 1)
    return column_names(header[margin:width], str(path)), margin, head[top + 1 :]


def _records(
    rows: Iterable[tuple[int, Row]], margin: int, width: int, path: Path, pad: bool
) -> Iterator[tuple[int, Row]]:
    """The rows that are not blank, each exactly as wide as the header."""
    end = margin + width
    for number, row in rows:
        if not margin and len(row) == width and str(row[0]).strip(_BLANK):
            yield number, row
        elif filled := _filled(row):
            if filled[0] < margin or filled[-1] >= end or (len(row) < end and not pad):
                start = ", ".join(str(row[place]) for place in filled)[:50]
                raise InputError(
                    f"{path}, row {number} ('{start}'): the header has {end} cells, but this row "
                    f"has {len(row)}. Complete or remove the row, or put quotation marks around "
                    "a cell that holds the delimiter."
                )
            yield number, (row + [""] * (end - len(row)))[margin:end]
