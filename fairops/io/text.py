"""Bytes to lines of text."""

import io
from collections.abc import Iterator
from functools import partial

import chardet

from fairops.errors import InputError, warn
from fairops.io.table import Source
from fairops.limits import MAX_LINE

_BLOCK = 2**18
# With every encoding allowed, a short Windows-1252 file is taken for another.
_USUAL = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_WAY_OUT = "name its encoding with --encoding, such as cp1250, cp1251 or shift_jis."


def _detected(source: Source) -> str:
    """Judged on the first stretch that is not plain ASCII, which may come late in the file."""
    blocks = iter(partial(source.file.read, _BLOCK), b"")
    sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    sample += source.file.readline(_BLOCK)  # so as not to cut a character in two
    source.file.seek(0)
    found = chardet.detect(sample, max_bytes=2 * _BLOCK, include_encodings=_USUAL)["encoding"]
    if b"\0" in sample and not str(found).lower().startswith(("utf-16", "utf-32")):
        return "latin-1"  # in which the NUL's line can be found
    if not (found := found or "Windows-1252").lower().startswith("utf-8"):
        warn(f"{source.path.name} was read as {found}. If its letters look wrong, {_WAY_OUT}")
    return found


def lines(source: Source) -> Iterator[str]:
    path, encoding = source.path, source.layout.encoding or _detected(source)
    text = io.TextIOWrapper(source.file, encoding, newline="")
    try:
        for number, line in enumerate(iter(partial(text.readline, MAX_LINE + 1), ""), 1):
            if "\0" in line:
                raise InputError(
                    f"{path}, line {number} holds a NUL byte, which is not text. Remove it or, "
                    "if the file is UTF-16, give --encoding utf-16-le."
                )
            if len(line) > MAX_LINE:
                raise InputError(
                    f"{path}, line {number} is over the limit of {MAX_LINE:,} characters. A "
                    "table needs one line for each row."
                )
            yield line if number > 1 else line.removeprefix("\ufeff")
    except UnicodeError:
        raise InputError(f"{path} is not text in {encoding}. If it is text, {_WAY_OUT}") from None
