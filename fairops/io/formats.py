"""The file formats. To add one, list it here and give it a module with `read(source)`."""

from pathlib import Path
from typing import IO, NamedTuple

import chardet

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


def content_type(file: IO[bytes]) -> str:
    """Such as "gzip", "zip" or "plain". With UTF-16 allowed, a short gzip file can pass for it."""
    head = file.read(4096)
    file.seek(0)
    media = str(chardet.detect(head, include_encodings=["cp1252"])["mime_type"])
    if head.startswith(b"\xd0\xcf\x11\xe0"):  # which chardet does not know
        return "xls"
    if media.startswith("text/"):
        return "octet-stream" if b"\0" in head else "plain"
    return "zip" if media.endswith(".sheet") else media.partition("/")[2]


def format_of(name: str, content: str, path: Path) -> Format:
    """The content outranks the name: web applications serve CSV files named .xls."""
    if (suffix := Path(name).suffix.lower()) in _UNREAD:
        raise InputError(f"Cannot read {path.name}. Save it as CSV, Parquet, xlsx or .jsonl.")
    kind = _BY_SUFFIX.get(suffix, CSV)
    if kind in (XLSX, XLS) or (content == "plain" and kind.module == "statistical"):
        kind = CSV
    return {"vnd.apache.parquet": PARQUET, "zip": XLSX, "xls": XLS}.get(content, kind)
