"""Bytes to lines of text: UTF-8, unless the user names another encoding."""

import codecs
import io
from collections.abc import Iterator
from itertools import chain

from fairops.errors import InputError
from fairops.io.table import Source
from fairops.limits import MAX_LINE

_BLOCK = 2**16
# What cannot be decoded becomes this, so that the search for a NUL finds its line too.
_UNDECODED = "\0\udc80"
codecs.register_error("fairops.mark", lambda error: (_UNDECODED, error.end))
_WAY_OUT = (
    "Add the file's encoding, such as --encoding cp1252 for Excel's plain CSV (cp1250 in Central "
    "Europe, cp1251 for Cyrillic) or --encoding utf-16 for its Unicode text."
)


def lines(source: Source) -> Iterator[str]:
    return chain.from_iterable(_blocks(source))


def _blocks(source: Source) -> Iterator[list[str]]:
    """Yield many lines at a time, since a step of Python for each would double a read's time."""
    start = source.file.read(4)
    source.file.seek(0)
    marked = start.startswith(codecs.BOM_UTF8)  # The file's own word outranks the option.
    encoding = "UTF-8" if marked else source.layout.encoding or "UTF-8"
    text, before = io.TextIOWrapper(source.file, encoding, "fairops.mark", newline=""), 0
    try:
        while block := text.read(_BLOCK) + text.readline(MAX_LINE + 1):
            found = io.StringIO(block if before else block.removeprefix("\ufeff"), "").readlines()
            if "\0" in block or len(block) > MAX_LINE:
                for place, line in enumerate(found):
                    if "\0" in line or len(line) > MAX_LINE:
                        yield found[:place]
                        raise _refused(source, before + place + 1, line, encoding, start)
            yield found
            before += len(found)
    except UnicodeError:  # UTF-16 or UTF-32 was named, and the file has no byte-order mark.
        raise _refused(source, 1, _UNDECODED, encoding, start) from None


def _wide(start: bytes) -> str | None:
    """Name the kind of UTF-16 or UTF-32 that a file's first bytes point to, for the message."""
    if start in (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE):
        return "utf-32"
    if start[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return "utf-16"
    zeros = [place for place, byte in enumerate(start) if not byte]
    return "utf-16-le" if zeros == [1, 3] else "utf-16-be" if zeros == [0, 2] else None


def _refused(source: Source, number: int, line: str, encoding: str, start: bytes) -> InputError:
    place, wide = f"{source.path}, line {number}", _wide(start)
    if "\0" not in line:
        return InputError(
            f"{place} is over the limit of {MAX_LINE:,} characters. A table needs one line for "
            "each row."
        )
    if wide and codecs.lookup(wide).name != codecs.lookup(encoding).name and number == 1:
        return InputError(f"{place} is not text in {encoding}. Add --encoding {wide}.")
    if _UNDECODED not in line:
        return InputError(f"{place} holds a NUL byte, which is not text. Remove it.")
    if wide or start.startswith(codecs.BOM_UTF8):
        return InputError(f"{place} is not text in {encoding}, as its start is. Save it again.")
    return InputError(f"{place} is not text in {encoding}. {_WAY_OUT}")
