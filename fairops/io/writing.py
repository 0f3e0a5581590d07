"""Writing a table in the format that its suffix names: all of it, or nothing."""

import csv
import gzip
import json
import math
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from fairops.errors import InputError, listing

SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".xlsx")
SHEET_ROWS = 1_048_575
_CELL_LENGTH = 32_767


def check_destination(
    path: str | Path,
    suffixes: tuple[str, ...] = SUFFIXES,
    *,
    inputs: Iterable[str | Path] = (),
    force: bool = False,
) -> Path:
    """Refuse a path that cannot be written, before the work that would fill it."""
    path = Path(path).expanduser().absolute()
    if path.is_dir() or not path.name.lower().endswith(suffixes):
        raise InputError(f"Cannot write {path}. Name a file that ends in {listing(suffixes)}.")
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist. Create it, or choose another.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"The folder {path.parent} is not writable. Choose another.")
    for read in (Path(file).expanduser() for file in inputs if path.exists()):
        if read.exists() and read.samefile(path):
            raise InputError(f"That would overwrite the input {read}. Choose another name.")
    return path


def check_folder(
    folder: str | Path,
    names: Iterable[str],
    *,
    inputs: Iterable[str | Path] = (),
    force: bool = False,
) -> Path:
    """Make the folder for a report, and refuse it now if its files `names` cannot be written."""
    folder, inputs = Path(folder).expanduser().absolute(), list(inputs)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another.") from None
    for name in names:
        check_destination(folder / name, (name.lower(),), inputs=inputs, force=force)
    return folder


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file beside `path`, which takes its place only if the block succeeds."""
    draft = path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.part")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        with suppress(OSError):  # There is none, or the disk is read-only.
            draft.unlink()


def _strict(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def json_text(value: Any) -> str:
    """With null for what is undefined."""
    return json.dumps(_strict(value), allow_nan=False)


def copy_whole(source: Path, target: Path) -> None:
    """Copy a folder's files over another's, replacing none until all of them have found room."""
    with tempfile.TemporaryDirectory(".part", ".", target) as scratch:
        files = [path.relative_to(source) for path in sorted(source.rglob("*")) if path.is_file()]
        for place, file in enumerate(files):
            shutil.copyfile(source / file, Path(scratch, str(place)))
        for file in files:
            (target / file).parent.mkdir(exist_ok=True)
        for place, file in enumerate(files):
            Path(scratch, str(place)).replace(target / file)


def write_table(frames: pd.DataFrame | Iterable[pd.DataFrame], path: str | Path) -> Path:
    """Write one DataFrame, or chunks with the same columns, without the index."""
    path = check_destination(path)
    chunks = [frames] if isinstance(frames, pd.DataFrame) else frames
    name = path.name.lower()
    with replacing(path) as draft:
        if name.endswith(".parquet"):
            _parquet(chunks, draft)
        elif name.endswith(".xlsx"):
            _workbook(chunks, draft)
        else:
            delimiter = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
            _text(chunks, draft, delimiter, packed=name.endswith(".gz"))
    return path


def _text(chunks: Iterable[pd.DataFrame], path: Path, delimiter: str, packed: bool) -> None:
    with ExitStack() as stack:
        file: Any = stack.enter_context(path.open("wb"))
        if packed:
            file = stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0))
        for index, chunk in enumerate(chunks):
            file.write(csv_text(chunk, sep=delimiter, header=not index).encode())


def csv_text(table: pd.DataFrame, **options: Any) -> str:
    write = partial(table.to_csv, index=False, lineterminator="\n", **options)
    text = write()
    # The csv module quotes only the line ends that it writes itself, and so not a lone CR.
    return write(quoting=csv.QUOTE_NONNUMERIC) if "\r" in text else text


def _parquet(chunks: Iterable[pd.DataFrame], path: Path) -> None:
    import pyarrow.parquet as pq

    with ExitStack() as stack:
        writer = None
        for chunk in chunks:
            table = pa.table({str(name): _one_type(values) for name, values in chunk.items()})
            writer = writer or stack.enter_context(pq.ParquetWriter(path, table.schema))
            writer.write_table(table.cast(writer.schema))


def _one_type(values: pd.Series) -> pa.Array:
    if isinstance(values.dtype, pd.CategoricalDtype):  # Each chunk has its own categories.
        return pa.array(values).dictionary_decode()
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):  # a spreadsheet's mix of text and numbers
        return pa.array(values.astype("str"))


def _workbook(chunks: Iterable[pd.DataFrame], path: Path) -> None:
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    sheet, rows = book.create_sheet(), 0
    try:
        for index, chunk in enumerate(chunks):
            if (rows := rows + len(chunk)) > SHEET_ROWS:
                raise InputError(f"A sheet holds {SHEET_ROWS:,} rows. Write CSV or Parquet.")
            if not index:
                sheet.append([_cell(sheet, str(name)) for name in chunk.columns])
            for row in chunk.itertuples(index=False, name=None):
                sheet.append([_cell(sheet, value) for value in row])
    finally:
        book.save(path)  # This is also what removes openpyxl's temporary file.


def _cell(sheet: Any, value: Any) -> Any:
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    if pd.isna(value) or value == "":
        return None
    too_exact = pd.api.types.is_integer(value) and abs(value) >= 10**15
    infinite = isinstance(value, float) and math.isinf(value)
    if not (isinstance(value, str | bytes) or too_exact or infinite or getattr(value, "tzinfo", 0)):
        return value
    text = str(value)
    if len(text) > _CELL_LENGTH or ILLEGAL_CHARACTERS_RE.search(text):
        raise InputError(f"A sheet cannot hold the cell {text[:40]!r}. Write CSV or Parquet.")
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"  # or '=1+1' would be a formula
    return cell
