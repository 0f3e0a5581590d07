"""Opening CSV and TSV files, gzipped or not: their encoding and their delimiter."""

import csv
import gzip
import io
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, cast

import charset_normalizer

from fairops.errors import InputError
from fairops.io.rows import Rows
from fairops.limits import MAX_LINE

_BLOCK = 2**18


def _open(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        packed = file.read(2) == b"\x1f\x8b"
    return cast(IO[bytes], gzip.open(path)) if packed else path.open("rb")


def _blocks(path: Path) -> Iterator[bytes]:
    with _open(path) as file:
        try:
            yield from iter(lambda: file.read(_BLOCK), b"")
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise _damaged(path) from None


def _damaged(path: Path) -> InputError:
    return InputError(f"{path} is a damaged or incomplete gzip file. Copy or pack it again.")


def unpacked_size(path: Path, enough: int) -> int:
    """The size in bytes, counted no further than just past `enough`."""
    size = path.stat().st_size
    if size <= enough:
        size = 0
        for block in _blocks(path):
            size += len(block)
            if size > enough:
                break
    return size


def _encoding(path: Path) -> str:
    """Judged on the first stretch that is not plain ASCII, which may come late in the file."""
    blocks = _blocks(path)
    sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    if b"\0" in sample:
        candidates = ["utf_32", "utf_16", "utf_16_le", "utf_16_be"]
    else:
        candidates = ["utf_8", "cp1252"]
        sample += next(blocks, b"").partition(b"\n")[0]  # so as not to cut a character in two
    fitting = charset_normalizer.from_bytes(
        sample, cp_isolation=candidates, threshold=1.0, preemptive_behaviour=False
    )
    names = [name for match in fitting for name in match.could_be_from_charset]
    if not names:
        raise _not_text(path)
    return "utf-8-sig" if "utf_8" in names else names[0]


def _not_text(path: Path) -> InputError:
    return InputError(
        f"{path} is not text in one of UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8."
    )


def _delimiter(lines: list[str]) -> str:
    """The one that cuts the most lines into an equal number of cells."""

    def fit(delimiter: str) -> tuple[int, int]:
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    best = max("\t;|,", key=fit)
    return best if 2 * fit(best)[0] >= min(len(lines), 2) else ","


def _head(lines: Iterator[str]) -> list[str]:
    """Enough lines to tell the delimiter by."""
    head, size = [], 0
    for line in islice(lines, 100):
        head.append(line)
        if (size := size + len(line)) > MAX_LINE // 4:
            break
    return head


def _lines(file: IO[str], path: Path) -> Iterator[str]:
    for line in iter(partial(file.readline, MAX_LINE + 1), ""):
        if len(line) > MAX_LINE:
            raise InputError(
                f"{path} has a line of over {MAX_LINE:,} characters, which is the limit. A table "
                "needs one line for each row."
            )
        yield line


@contextmanager
def open_rows(path: Path, comment: str | None) -> Iterator[Rows]:
    """Every row of the file, blank ones too."""
    csv.field_size_limit(MAX_LINE)
    with io.TextIOWrapper(_open(path), _encoding(path), newline="") as file:
        try:
            lines = _lines(file, path)
            if comment:
                lines = ("\n" if line.startswith(comment) else line for line in lines)
            head = _head(lines)
            if any("\0" in line for line in head):
                raise _not_text(path)
            first = head[0].rstrip("\r\n").strip('"') if head else ""
            if len(first) == 5 and first.lower().startswith("sep="):  # Excel's own hint
                delimiter, head[0] = first[4], "\n"
            else:
                delimiter = _delimiter([line for line in head if line.strip()])
            padded = any(f'{delimiter} "' in line for line in head)
            yield Rows(chain(head, lines), delimiter, padded, path)
        except UnicodeError:
            raise _not_text(path) from None
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise _damaged(path) from None
