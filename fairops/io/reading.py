"""The one reader of every command. It unpacks a file and hands it to the module of its format."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from fairops import limits
from fairops.errors import InputError, listing
from fairops.io.formats import CSV, PARQUET, Format, content_type, format_of
from fairops.io.table import Source, Table
from fairops.io.totals import without_totals
from fairops.options import Layout

_PACKERS: dict[str, Any] = {"gzip": gzip, "bzip2": bz2, "xz": lzma}
# Folders, what macOS adds, and the descriptions that come with published data.
_NO_TABLE = re.compile(
    r"/$|(^|/)(\.|__MACOSX/|read_?me|licen[cs]e|index$)|\.(names|md|pdf|docx?|html?)$", re.I
)


def read_table(path: str | Path, layout: Layout | None = None) -> Table:
    (table,) = read_chunks(path, None, layout)
    return table


def read_chunks(
    path: str | Path, rows: int | None, layout: Layout | None = None
) -> Iterator[Table]:
    """Read CSV or Parquet in parts of at most `rows` rows, and other formats in one part."""
    path, layout, kind, empty = Path(path).expanduser(), layout or Layout(), None, True
    if not path.is_file():
        cause = "is a folder, not a file" if path.is_dir() else "does not exist"
        raise InputError(f"{path.absolute()} {cause}. Give the path of a table.")
    try:
        with ExitStack() as stack:
            file, kind = _open(path, rows is None, stack)
            layout.warn_of_unused(path.name, but=kind.options)
            module = import_module(f"fairops.io.{kind.module}")
            chunks = module.read(Source(file, path, kind.name, layout, rows))
            for table in without_totals(chunks, path.name) if "header" in kind.options else chunks:
                if len(table.cells):
                    empty = False
                    yield table
    except (InputError, MemoryError, Warning):
        raise
    except PermissionError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except Exception as error:  # On a damaged file, the libraries raise nearly every kind.
        raise InputError(
            f"{path} is not a readable {kind.name if kind else path.suffix[1:]} file: it is "
            "damaged or cut off, or has a password. Copy or save it again."
        ) from error
    if empty:
        raise InputError(f"{path} has no rows of data.")


def _open(path: Path, whole: bool, stack: ExitStack) -> tuple[IO[bytes], Format]:
    file: Any
    file = plain = stack.enter_context(path.open("rb"))
    name, content = path.name, content_type(file)
    if content in _PACKERS:
        file, name = stack.enter_context(_PACKERS[content].open(file)), path.stem
    elif content == "zip" and (member := _only_table(archive := zipfile.ZipFile(file), path)):
        file, name = stack.enter_context(archive.open(member)), member
    kind = format_of(name, content_type(file), path)
    in_memory = kind.binary and file is not plain  # Their readers jump about.
    if whole or in_memory or kind not in (CSV, PARQUET):
        file.seek(limits.MAX_BYTES)
        limits.check_size(path, limits.MAX_BYTES + len(file.read(1)))
        file.seek(0)
    return io.BytesIO(file.read()) if in_memory else file, kind


def _only_table(archive: zipfile.ZipFile, path: Path) -> str | None:
    """Name the archive's one table, or return None for a workbook, which is a zip file itself."""
    names = archive.namelist()
    if "[Content_Types].xml" in names or "mimetype" in names:
        return None
    tables = [name for name in names if not _NO_TABLE.search(name)]
    if len(tables) != 1:
        raise InputError(
            f"{path} should hold one table, but holds {listing(tables or names, 8) or 'nothing'}. "
            "Unpack it, and give the file that you want."
        )
    limits.check_size(path, archive.getinfo(tables[0]).file_size)
    return tables[0]
