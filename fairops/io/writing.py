"""Writing a table in the format that its suffix names: all of it, or nothing."""

import csv
import errno
import gzip
import json
import math
import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairops.errors import InputError, listing
from fairops.io.drafts import draft_beside, locked, prepare
from fairops.io.ownership import role_of
from fairops.io.quoting import quoting
from fairops.io.upgrades import adopt_old_report, is_old_page

SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".xlsx")
SHEET_ROWS = 1_048_575
_CELL_LENGTH = 32_767


def check_destination(
    path: str | Path,
    suffixes: tuple[str, ...] = SUFFIXES,
    *,
    inputs: Iterable[object] = (),
    force: bool = False,
) -> Path:
    """Refuse a path that cannot or should not be written, before the work that would fill it.

    One of the `inputs` is always refused; those that are no paths are ignored. Another file that
    is not our own unchanged output needs `force`.
    """
    path = Path(path).expanduser().absolute()
    if path.is_dir() or not path.name.lower().endswith(suffixes):
        raise InputError(f"Cannot write {path}. Name a file that ends in {listing(suffixes)}.")
    for read in (os.path.expanduser(one) for one in inputs if isinstance(one, str | os.PathLike)):
        if os.path.exists(path) and os.path.exists(read) and path.samefile(read):
            raise InputError(f"That would overwrite the input {read}. Choose another name.")
    _check_writable(_behind_links(path).parent)
    _check_ours(path, force)
    return path


def check_folder(
    folder: str | Path,
    names: Iterable[str],
    *,
    inputs: Iterable[object] = (),
    force: bool = False,
) -> Path:
    """Make the folder for a report, and refuse it now if its files `names` cannot be written."""
    folder, inputs = Path(folder).expanduser().absolute(), list(inputs)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _check_writable(folder)
        adopt_old_report(folder)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another.") from None
    for path in (folder / name for name in names):
        if path.parent.exists():
            check_destination(path, (path.name.lower(),), inputs=inputs, force=force)
    return folder


def _behind_links(path: Path) -> Path:
    return Path(os.path.realpath(path)) if path.is_symlink() else path


def _check_writable(folder: Path) -> None:
    if not folder.is_dir():
        raise InputError(f"The folder {folder} does not exist. Create it, or choose another.")
    if not os.access(folder, os.W_OK):
        raise InputError(f"The folder {folder} is not writable. Choose another.")


def _check_ours(path: Path, force: bool) -> None:
    if force or not os.path.lexists(path):
        return
    empty = path.is_file() and not path.stat().st_size  # as mktemp makes it
    if not (empty or role_of(path) or is_old_page(path)):
        raise InputError(
            f"{path} already exists, and fairops did not write it, or it has been changed since. "
            "Choose another name, or add --force to replace it."
        )


@contextmanager
def replacing(path: Path, *, force: bool = False) -> Iterator[Path]:
    """Give a file beside `path`, which takes its place and its mode if the block succeeds."""
    target = _behind_links(path)
    try:
        with draft_beside(target) as draft:
            yield draft
            _check_ours(path, force)  # It may have been saved or edited during the work.
            prepare(draft, target)
            draft.replace(target)
    except OSError as error:
        if error.errno == errno.ENOMEM:
            raise
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None


def json_text(value: Any) -> str:
    """Return strict JSON, with null for NaN and infinity."""
    return json.dumps(json.loads(json.dumps(value), parse_constant=lambda _: None))


def copy_whole(source: Path, target: Path, *, force: bool = False) -> None:
    """Put a report in a folder, replacing no file until all of them have found room.

    What an earlier report left in the report's subfolders goes. The user's own files stay.
    """
    paths = [path.relative_to(source) for path in sorted(source.rglob("*"))]
    files = [path for path in paths if (source / path).is_file()]
    with locked(target), draft_beside(target / "whole.report", folder=True) as scratch:
        check_folder(target, map(str, files), force=force)
        places = {scratch / str(number): target / file for number, file in enumerate(files)}
        for file, (draft, place) in zip(files, places.items(), strict=True):
            shutil.copyfile(source / file, draft)
            prepare(draft, _behind_links(place), "part")
        for place in places.values():
            place.parent.mkdir(exist_ok=True)
        for draft, place in places.items():
            draft.replace(_behind_links(place))
        for folder in (target / path for path in paths if path not in files):
            for path in set(folder.glob("*")) - set(places.values()):
                if not path.is_symlink() and role_of(path) == "part":
                    path.unlink()


def write_table(
    frames: pd.DataFrame | Iterable[pd.DataFrame],
    path: str | Path,
    *,
    force: bool = False,
    added: Collection[str] = (),
) -> Path:
    """Write one DataFrame, or chunks with the same columns, without the index.

    `added` names the columns whose text is ours, which a spreadsheet must not run as formulas.
    """
    path = check_destination(path, force=True)  # `replacing` sees whose it is.
    chunks = [frames] if isinstance(frames, pd.DataFrame) else frames
    name = path.name.lower()
    with replacing(path, force=force) as draft:
        if name.endswith(".parquet"):
            _parquet(chunks, draft)
        elif name.endswith(".xlsx"):
            _workbook({"Sheet": chunks}, draft)
        else:
            delimiter = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
            safe = (one.assign(**{key: kept_text(one[key]) for key in added}) for one in chunks)
            _text(safe, draft, delimiter, packed=name.endswith(".gz"))
    return path


def write_sheets(sheets: Mapping[str, pd.DataFrame], path: str | Path, force: bool = False) -> Path:
    """Write a workbook for people to read, with named sheets and columns that fit their text."""
    path = check_destination(path, (".xlsx",), force=True)
    with replacing(path, force=force) as draft:
        _workbook(sheets, draft)
    return path


def kept_text(cells: pd.Series) -> pd.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula. -1 is no formula."""
    if pd.api.types.is_numeric_dtype(cells):
        return cells
    cells = cells.astype("str")
    texts = pd.Series(cells.unique())  # Our texts repeat, so this is far quicker.
    formulas = texts.str.match(r"[\t\r]|\s*[=+\-@]") & ~texts.str.fullmatch(r"[+-]\d*\.?\d+")
    return cells.mask(cells.isin(texts[formulas]), "'" + cells) if formulas.any() else cells


def _text(chunks: Iterable[pd.DataFrame], path: Path, delimiter: str, packed: bool) -> None:
    with ExitStack() as stack:
        file: Any = stack.enter_context(path.open("wb"))
        if packed:
            file = stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0))
        for index, chunk in enumerate(chunks):
            lines = _joined(chunk, delimiter)
            rest = chunk if lines is None else chunk.iloc[:0]
            file.write(csv_text(rest, sep=delimiter, header=not index).encode())
            file.write(lines or b"")


def _joined(table: pd.DataFrame, delimiter: str) -> pa.Buffer | None:
    """Return the rows as `csv_text` would, if all cells are text. Arrow is ten times as quick."""
    if table.shape[1] < 2 or not all(isinstance(kind, pd.StringDtype) for kind in table.dtypes):
        return None
    text = partial(pa.scalar, type=pa.large_string())
    columns = []
    for _, values in table.items():
        cells = pa.chunked_array(pa.array(values, pa.large_string())).combine_chunks().fill_null("")
        if b"\r" in (data := _end_to_end(cells).to_pybytes()):
            return None
        if any(mark.encode() in data for mark in (delimiter, '"', "\n")):
            doubled = pc.replace_substring(cells, '"', '""')
            quoted = pc.binary_join_element_wise(text(""), doubled, text(""), text('"'))
            cells = pc.if_else(pc.match_substring_regex(cells, f'[{delimiter}"\n]'), quoted, cells)
        columns.append(cells)
    columns[-1] = pc.binary_join_element_wise(columns[-1], text(""), text("\n"))
    return _end_to_end(pc.binary_join_element_wise(*columns, text(delimiter)))


def _end_to_end(cells: pa.Array) -> pa.Buffer:
    together = pa.LargeListArray.from_arrays([0, len(cells)], cells)
    return pc.binary_join(together, pa.scalar("", cells.type))[0].as_buffer()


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


def _workbook(sheets: Mapping[str, pd.DataFrame | Iterable[pd.DataFrame]], path: Path) -> None:
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    with draft_beside(path.with_name("sheet.xlsx"), folder=True) as scratch:
        try:
            for place, (name, frames) in enumerate(sheets.items()):
                _fill(book.create_sheet(name), frames, str(scratch / f"rows{place}.xml"))
        finally:
            book.save(path)  # This is also what removes openpyxl's temporary files.


def _fill(sheet: Any, frames: pd.DataFrame | Iterable[pd.DataFrame], scratch: str) -> None:
    """Write a sheet's rows. The widths of a whole table are known, and those of chunks are not."""
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet._writer import ALL_TEMP_FILES, WorksheetWriter

    if isinstance(frames, pd.DataFrame):
        for place, (name, cells) in enumerate(frames.items(), 1):
            width = max(len(str(value)) for value in [name, *cells.unique()])
            sheet.column_dimensions[get_column_letter(place)].width = min(width + 2, 60)
        frames = [frames]
    # openpyxl would gather the rows in the system's temporary folder, where a kill leaves them.
    ALL_TEMP_FILES.append(scratch)
    sheet._writer, rows = WorksheetWriter(sheet, scratch), 0
    sheet._writer.write_top()
    for index, chunk in enumerate(frames):
        if (rows := rows + len(chunk)) > SHEET_ROWS:
            raise InputError(f"A sheet holds {SHEET_ROWS:,} rows. Write CSV or Parquet.")
        if not index:
            sheet.append([_cell(sheet, str(name)) for name in chunk.columns])
        for row in chunk.itertuples(index=False, name=None):
            sheet.append([_cell(sheet, value) for value in row])


def fits_a_cell(text: str) -> bool:
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    return len(text) <= _CELL_LENGTH and not ILLEGAL_CHARACTERS_RE.search(text)


def _cell(sheet: Any, value: Any) -> Any:
    from openpyxl.cell.cell import WriteOnlyCell

    if pd.isna(value) or value == "":
        return None
    too_exact = pd.api.types.is_integer(value) and abs(value) >= 10**15
    infinite = isinstance(value, float) and math.isinf(value)
    if not (isinstance(value, str | bytes) or too_exact or infinite or getattr(value, "tzinfo", 0)):
        return value
    text = str(value)
    if not fits_a_cell(text):
        which = quoting(f"the cell {text[:40]!r}", "a cell with a control character, or a huge one")
        raise InputError(f"A sheet cannot hold {which}. Write CSV or Parquet.")
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"  # or '=1+1' would be a formula
    return cell
