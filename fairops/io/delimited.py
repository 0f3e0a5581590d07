"""Lines of cells between commas or another delimiter."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain, count, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fairops.errors import InputError
from fairops.io import text
from fairops.io.header import BLANK, Header, find_header
from fairops.io.table import Source, Table
from fairops.limits import MAX_LINE

_BLOCK_CELLS = 100_000


def read(source: Source) -> Iterator[Table]:
    csv.field_size_limit(MAX_LINE)
    lines, numbers, size = text.lines(source), count(1), source.chunk_rows
    if comment := source.layout.comment:
        lines = ("\n" if line.startswith(comment) else line for line in lines)
    head = list(islice(lines, 100))
    if hint := re.fullmatch(r'(?i)"*sep=(.)"*[\r\n]*', "".join(head[:1])):  # Excel's own
        head[0] = "\n"
    delimiter = source.layout.delimiter or (hint[1] if hint else _delimiter(head, source))
    padded = delimiter == " " or any(f'{delimiter} "' in line for line in head)
    cut = partial(csv.reader, delimiter=delimiter, skipinitialspace=padded, strict=True)
    lines = chain(head, lines)
    try:
        header, rows = find_header(zip(cut(lines), numbers, strict=False), source, delimiter)
        held = [_as_arrow(header, rows)]
        while block := list(islice(lines, max(100, _BLOCK_CELLS // header.end))):
            if not (padded or header.margin) and (part := _regular(block, delimiter, header.end)):
                held.append(part.append_column("row", [np.fromiter(numbers, int, len(part))]))
            else:  # A cell of several lines may reach past the block.
                cells = islice(cut(chain(block, lines)), len(block))
                held.append(_as_arrow(header, list(zip(cells, numbers, strict=False))))
            while size and sum(map(len, held)) > size:
                held = [(joined := pa.concat_tables(held)).slice(size)]
                yield _as_table(header, joined.slice(0, size))
    except csv.Error:
        raise InputError(
            f"{source.path}, row {next(numbers)}: a quotation mark is not closed where its cell "
            'ends. Close it, or write a mark inside a quoted cell twice ("").'
        ) from None
    rest = pa.concat_tables(held)
    for start in range(0, len(rest), size := size or len(rest) or 1):
        yield _as_table(header, rest.slice(start, size))


def _delimiter(head: list[str], source: Source) -> str:
    """Find the delimiter that cuts most lines alike. Titles and 1,5 mislead `csv.Sniffer`."""
    head = [line for line in head if line.strip()]
    sample = "".join(head)[: MAX_LINE // 4]

    def fit(delimiter: str, least: int = 2) -> tuple[int, int]:
        rows = csv.reader(io.StringIO(sample, None), delimiter=delimiter, skipinitialspace=True)
        widths = Counter(len(row) for row in rows if len(row) >= least)
        return max(((lines, width) for width, lines in widths.items()), default=(0, 0))

    best, named = max("\t;|,", key=fit), len(source.layout.columns)
    if re.match(r'"[^"]*" "', sample) or fit(best)[1] < named <= fit(" ")[1]:  # R's, or UCI's
        return " "
    if 2 * fit(best)[0] >= min(len(head), 2):
        return best
    return " " if fit(" ", 3)[0] >= max(len(head) - 1, 2) else ","


def _regular(lines: list[str], delimiter: str, width: int) -> pa.Table | None:
    """The lines as a table, if each is one filled, well-formed row of `width` cells.

    Arrow is several times as fast as `csv`, but a stray quotation mark makes it swallow rows.
    """
    mark, names = f"\\x{{{ord(delimiter):x}}}", list(map(str, range(width)))
    cell, data = rf'(?:"(?:[^"]|"")*"|[^"{mark}]*)', "".join(lines).encode()
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, column_names=names
            ),
            pyarrow.csv.ParseOptions(delimiter=delimiter),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except ValueError:
        return None
    # A blank line is either left out of the table, or has a blank first cell.
    has_blanks = pc.any(pc.match_substring_regex(table[0], rf"^[{BLANK}]*$")).as_py()
    if b'"' not in data and len(table) == len(lines) and not has_blanks:
        return table
    faults = [pc.match_substring_regex(cells := pa.array(lines), rf'^[{BLANK}{mark}"\r\n]*$')]
    if b'"' in data:
        faults += [pc.invert(pc.match_substring_regex(cells, rf"^{cell}({mark}{cell})*[\r\n]*$"))]
    return None if any(pc.any(fault).as_py() for fault in faults) else table


def _as_arrow(header: Header, rows: list[tuple[list[str], int]]) -> pa.Table:
    records = dict(header.records(rows))
    columns = list(zip(*records.values(), strict=True)) or [()] * (header.end - header.margin)
    cells = {str(place): pa.array(one, pa.large_string()) for place, one in enumerate(columns)}
    return pa.table(cells | {"row": pa.array(list(records), pa.int64())})


def _as_table(header: Header, part: pa.Table) -> Table:
    return header.table.filled(part.drop_columns("row").to_pandas(), part["row"].to_numpy())
