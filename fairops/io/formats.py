"""The file formats. To add one, list it here and give it a module with `read(source)`."""

import re
from pathlib import Path
from typing import IO, NamedTuple

from fairops.errors import InputError


class Format(NamedTuple):
    name: str
    module: str
    suffixes: tuple[str, ...]
    options: tuple[str, ...] = ()
    binary: bool = True


_GRID = ("header", "columns")
CSV = Format("CSV", "delimited", (), ("encoding", "delimiter", "comment", *_GRID), binary=False)
PARQUET = Format("Parquet", "parquet", (".parquet",))
XLSX = Format("xlsx", "workbook", (".xlsx", ".xlsm"), ("sheet", *_GRID))
XLS = Format("xls", "xls", (".xls",), ("sheet", *_GRID))
FORMATS = (
    PARQUET,
    XLSX,
    XLS,
    Format("JSON Lines", "json_lines", (".jsonl", ".ndjson"), ("encoding",), binary=False),
    Format("ARFF", "arff", (".arff",), ("encoding",), binary=False),
    Format("Stata", "statistical", (".dta",), ("encoding",)),
    Format("SPSS", "statistical", (".sav", ".zsav"), ("encoding",)),
    Format("SAS", "statistical", (".sas7bdat",), ("encoding",)),
    Format("SAS transport", "statistical", (".xpt",), ("encoding",)),
)
_BY_SUFFIX = {suffix: kind for kind in FORMATS for suffix in kind.suffixes}
_UNREAD = (".json", ".ods", ".xlsb", ".numbers")
_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
    "xz": rb"\xfd7zXZ\0",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "parquet": rb"PAR1[\0-\x08\x0e-\x1f]",  # A column may be named PAR1.
    "xls": rb"\xd0\xcf\x11\xe0",
}


def content_type(file: IO[bytes]) -> str:
    """Name the kind of file by its first bytes: one of `_SIGNATURES`, "binary" or "plain"."""
    head = file.read(4096)
    file.seek(0)
    known = (name for name, signature in _SIGNATURES.items() if re.match(signature, head))
    return next(known, "binary" if b"\0" in head else "plain")


def format_of(name: str, content: str, path: Path) -> Format:
    """The content outranks the name: web applications serve CSV files named .xls."""
    if (suffix := Path(name).suffix.lower()) in _UNREAD:
        raise InputError(f"Cannot read {path.name}. Save it as CSV, Parquet, xlsx or .jsonl.")
    kind = _BY_SUFFIX.get(suffix, CSV)
    if kind in (XLSX, XLS) or (content == "plain" and kind.module == "statistical"):
        kind = CSV
    return {"parquet": PARQUET, "zip": XLSX, "xls": XLS}.get(content, kind)
