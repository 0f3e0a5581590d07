"""Parquet files, measured before they are unpacked: a few kilobytes can hold gigabytes."""

from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fairops.errors import InputError
from fairops.io.table import Source, Table
from fairops.limits import MAX_BYTES, check_size

_CHUNK_BYTES = 2**26
_LAST_MS = 2**63 // 10**6
# Types that NumPy lacks, or loses beside an empty cell, as it would round a long id.
_KEPT_IN_ARROW = ("int", "uint", "bool", "decimal", "date", "time32", "time64", "binary")


def read(source: Source) -> Iterator[Table]:
    pa.array(pd.PeriodIndex([], freq="D"))  # Only after this does Arrow know pandas's periods.
    file, kept, start = pq.ParquetFile(source.file), {}, 1
    for place, field in enumerate(file.schema_arrow):  # which Arrow builds anew at each use
        if pa.types.is_nested(field.type):
            raise InputError(
                f"Column '{field.name}' of {source.path} holds lists or records. Flatten or "
                "remove it."
            )
        # An unnamed index is nothing to learn from, but may identify the rows being scored.
        if "__index_level_" not in field.name or (
            source.chunk_rows and not pa.types.is_integer(field.type)
        ):
            kept[place] = field.name
    empty = source.table(list(kept.values()))
    types = {
        t: pd.ArrowDtype(t) for t in file.schema_arrow.types if str(t).startswith(_KEPT_IN_ARROW)
    }
    rows = _rows_that_fit(file, source)
    if _has_far_times(file, source):
        file = pq.ParquetFile(source.file, coerce_int96_timestamp_unit="us")
    for part in file.iter_batches(rows) if source.chunk_rows else [file.read()]:
        part = part.select(list(kept)).rename_columns(list(empty.cells))
        cells = part.to_pandas(ignore_metadata=True, types_mapper=types.get)
        periods = [name for name, t in cells.dtypes.items() if isinstance(t, pd.PeriodDtype)]
        cells = cells.astype(dict.fromkeys(periods, "str")) if periods else cells
        yield empty.filled(cells, range(start, start := start + len(cells)))


def _has_far_times(file: pq.ParquetFile, source: Source) -> bool:
    """Whether an INT96 time, such as Spark's 9999-12-31, would wrap around as nanoseconds."""
    if not (names := [column.name for column in file.schema if column.physical_type == "INT96"]):
        return False
    coarse = pq.ParquetFile(source.file, coerce_int96_timestamp_unit="ms")
    columns = (one for batch in coarse.iter_batches(columns=names) for one in batch.columns)
    return any((pc.max(pc.abs(one.cast("int64"))).as_py() or 0) >= _LAST_MS for one in columns)


def _rows_that_fit(file: pq.ParquetFile, source: Source) -> int:
    """Return how many rows fit in one chunk, and refuse a file that is too large."""
    meta, whole, width, size = file.metadata, not source.chunk_rows, 1, 0
    groups, texts = [meta.row_group(group) for group in range(meta.num_row_groups)], {}
    for place, (field, column) in enumerate(zip(file.schema_arrow, file.schema, strict=True)):
        if column.physical_type != "BYTE_ARRAY" or pa.types.is_decimal(field.type):
            cell = 0 if pa.types.is_null(field.type) else max(field.type.bit_width // 8, 1)
            width, size = width + cell, size + cell * meta.num_rows
            check_size(source.path, size * whole)
            continue
        chunks = [group.column(place) for group in groups]
        largest = max((one.total_uncompressed_size for one in chunks), default=1)
        check_size(source.path, largest)
        # Arrow makes no dictionary of delta-encoded text, but no cell is longer than its chunk.
        delta = any("DELTA" in encoding for chunk in chunks for encoding in chunk.encodings)
        rows = min(max(MAX_BYTES // (4 * largest), 1), 50_000) if delta else 50_000
        texts[place] = field, rows, delta
    as_dictionary = [place for place, (*_, delta) in texts.items() if not delta]
    again = pq.ParquetFile(source.file, metadata=meta, read_dictionary=as_dictionary)
    for field, rows, _ in texts.values():
        longest = 0
        for batch in again.iter_batches(rows, columns=[field.name]):
            packed = getattr(batch[0], "storage", batch[0]).dictionary_encode()
            lengths = pc.binary_length(packed.dictionary.cast("large_binary"))
            if not (whole and pa.types.is_dictionary(field.type)):  # Categories stay packed.
                lengths = lengths.take(packed.indices)
            size = size * whole + 2 * len(batch) + (pc.sum(lengths).as_py() or 0)
            check_size(source.path, size)
            longest = max(longest, pc.max(lengths).as_py() or 0)
        width += 2 + longest
    return max(min(source.chunk_rows or 1, _CHUNK_BYTES // width), 1)
