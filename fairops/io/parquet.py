"""Parquet files, measured before they are unpacked: a few kilobytes can hold gigabytes."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fairops.errors import InputError
from fairops.limits import MAX_BYTES, check_size
from fairops.values import column_names

_CHUNK_BYTES = 2**26
_KEPT_IN_ARROW = (
    pa.types.is_integer,
    pa.types.is_boolean,
    pa.types.is_decimal,
    pa.types.is_date,
    pa.types.is_time,
    pa.types.is_binary,
)


def read(path: Path, chunk_rows: int | None) -> Iterator[pd.DataFrame]:
    """The whole table, or parts of at most `chunk_rows` rows, with rows numbered from 1."""
    pa.array(pd.PeriodIndex([], freq="D"))  # Only after this does Arrow know pandas's periods.
    try:
        with pq.ParquetFile(path) as file:
            for field in file.schema_arrow:
                if pa.types.is_nested(field.type):
                    raise InputError(
                        f"Column '{field.name}' of {path} holds lists or records. Flatten or "
                        "remove it."
                    )
            # An unnamed index is nothing to learn from, but may identify the rows being scored.
            kept = [
                field.name
                for field in file.schema_arrow
                if "__index_level_" not in field.name
                or (chunk_rows and not pa.types.is_integer(field.type))
            ]
            names, start = column_names(kept, str(path)), 1
            for part in _parts(file, path, kept, chunk_rows):
                cells = part.to_pandas(ignore_metadata=True, types_mapper=_nullable)
                cells.columns, cells.index = names, pd.RangeIndex(start, start + len(cells))
                start += len(cells)
                periods = [n for n, t in cells.dtypes.items() if isinstance(t, pd.PeriodDtype)]
                yield cells.astype(dict.fromkeys(periods, "str")) if periods else cells
    except (InputError, PermissionError):
        raise
    except (pa.ArrowException, OSError, ValueError):
        raise InputError(f"{path} is not a readable Parquet file. Write it again.") from None


def _nullable(kind: pa.DataType) -> pd.ArrowDtype | None:
    """Types that NumPy lacks, or loses beside an empty cell, as it would round a long id."""
    return pd.ArrowDtype(kind) if any(test(kind) for test in _KEPT_IN_ARROW) else None


def _parts(
    file: pq.ParquetFile, path: Path, names: list[str], chunk_rows: int | None
) -> Iterator[pa.Table | pa.RecordBatch]:
    meta, schema = file.metadata, file.schema_arrow
    texts = [
        field.name
        for field, column in zip(schema, file.schema, strict=True)
        if column.physical_type == "BYTE_ARRAY" and not pa.types.is_decimal(field.type)
    ]
    fixed = [f.type for f in schema if f.name not in texts and not pa.types.is_null(f.type)]
    width = 1 + 2 * len(texts) + sum(max(kind.bit_width // 8, 1) for kind in fixed)
    if chunk_rows is None:
        stored = sum(meta.row_group(i).total_byte_size for i in range(meta.num_row_groups))
        check_size(path, stored)
        check_size(path, size := width * meta.num_rows)
        for name in texts:
            if not pa.types.is_dictionary(schema.field(name).type):  # Categories stay packed.
                for lengths in _text_lengths(file, path, name):
                    check_size(path, size := size + (pc.sum(lengths).as_py() or 0))
        yield file.read(names)
        return
    for name in texts:
        longest = 0
        for lengths in _text_lengths(file, path, name):
            check_size(path, pc.sum(lengths).as_py() or 0)
            longest = max(longest, pc.max(lengths).as_py() or 0)
        width += longest
    yield from file.iter_batches(max(min(chunk_rows, _CHUNK_BYTES // width), 1), None, names)


def _text_lengths(file: pq.ParquetFile, path: Path, name: str) -> Iterator[pa.Array]:
    """The bytes in each cell of a column, in batches, with no repeated text written out."""
    meta, place = file.metadata, file.schema_arrow.names.index(name)
    chunks = [meta.row_group(group).column(place) for group in range(meta.num_row_groups)]
    largest = max((chunk.total_uncompressed_size for chunk in chunks), default=0)
    check_size(path, largest)
    # Arrow makes no dictionary of delta-encoded text, but no cell is longer than its chunk.
    delta = any("DELTA" in encoding for chunk in chunks for encoding in chunk.encodings)
    with pq.ParquetFile(path, metadata=meta, read_dictionary=None if delta else [name]) as again:
        rows = min(max(MAX_BYTES // (4 * largest), 1), 50_000) if delta else 50_000
        for batch in again.iter_batches(rows, columns=[name]):
            cells = batch.column(0)
            packed = pa.types.is_dictionary(cells.type)
            lengths = pc.binary_length((cells.dictionary if packed else cells).cast("large_binary"))
            yield lengths.take(cells.indices) if packed else lengths
