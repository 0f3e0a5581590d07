"""The files of Stata, SPSS and SAS."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyreadstat

from fairops import limits
from fairops.errors import InputError
from fairops.io import readstat
from fairops.io.table import Source, Table
from fairops.values import as_categories

_READERS = {"Stata": "dta", "SPSS": "sav", "SAS": "sas7bdat", "SAS transport": "xport"}
_XPORT_RECORD = 80
_OLD_STATA = re.compile(rb"[^<]|<stata_dta><header><release>117")
_STATA_TIME = re.compile(r"%-?(?:t([dcCwmqh])|d)")
_STATA_START = np.datetime64("1960-01-01", "ms")
_IN_A_YEAR = {"w": 52, "m": 12, "q": 4, "h": 2}


def read(source: Source) -> Iterator[Table]:
    if source.format == "SAS transport" and source.file.seek(0, 2) % _XPORT_RECORD:
        raise EOFError  # It states no number of rows, so a cut would pass for its end.
    load = readstat.load_apart if source.format == "SPSS" else readstat.load
    reader, encoding = f"read_{_READERS[source.format]}", source.layout.encoding
    # Before Stata 14 a file names no encoding, and ReadStat would take it for Windows-1252. Told
    # UTF-8, it drops a bad last byte in silence, so the bytes are fetched as they are.
    unstated = source.format == "Stata" and not encoding and _OLD_STATA.match(source.file.read(48))
    try:
        columns, about, size = load(
            source.file, reader, "latin1" if unstated else encoding, limits.MAX_BYTES
        )
        limits.check_size(source.path, size)
        names, all_labels = about.column_names, about.variable_value_labels
        if unstated:
            names = _as_utf8(names)
            columns = {
                name: _as_utf8(cells) if about.readstat_variable_types[name] == "string" else cells
                for name, cells in columns.items()
            }
            all_labels = {
                name: dict(zip(labels, _as_utf8(labels.values()), strict=True))
                for name, labels in all_labels.items()
            }
    except (pyreadstat.ReadstatError, UnicodeError) as error:
        if isinstance(error, UnicodeError) or "encoding" in str(error) or "character" in str(error):
            raise InputError(
                f"The text in {source.path} is damaged, or in another encoding. Name that, such "
                "as with --encoding cp1252."
            ) from None
        raise
    empty, cells, emptied = source.table(names), pd.DataFrame(columns), set()
    for shown, (name, values) in zip(empty.cells, cells.items(), strict=True):
        if about.readstat_variable_types[name] == "float" and values.dtype.kind == "f":
            cells[name] = values = values.astype("float32")
        if labels := all_labels.get(name):
            codes = values.mask(as_categories(values, source.layout.missing_in(shown)).isna())
            emptied |= {shown} if codes.count() < values.count() else set()
            cells[name] = _labelled(codes, labels)
        elif source.format == "Stata":
            cells[name] = _dated(values, about.original_variable_types[name] or "")
    yield replace(empty.filled(cells), emptied=frozenset(emptied))


def _as_utf8(texts: Iterable[Any]) -> list[Any]:
    return [text and text.encode("latin1").decode() for text in texts]


def _dated(counts: pd.Series, display: str) -> pd.Series:
    """Turn the days, weeks, months, quarters or halves that Stata counts from 1960 into dates.

    pyreadstat converts only a few spellings of the formats for days and for moments.
    """
    if not (unit := _STATA_TIME.match(display)) or counts.dtype.kind not in "if":
        return counts
    if (unit[1] or "d") in "dcC":
        step = 1 if unit[1] in ("c", "C") else 86_400_000
        return _STATA_START + pd.to_timedelta(np.floor(counts.astype(float)) * step, "ms")
    whole = np.floor(counts.fillna(0).to_numpy(float)).astype(int)
    years, part = np.divmod(whole, _IN_A_YEAR[unit[1]])
    months, days = (0, 7 * part) if unit[1] == "w" else (part * 12 // _IN_A_YEAR[unit[1]], 0)
    dates = (np.datetime64("1960-01") + 12 * years + months).astype("M8[D]") + days
    return pd.Series(dates.astype("M8[s]"), counts.index).mask(counts.isna())


def _labelled(codes: pd.Series, labels: dict[Any, str]) -> pd.Series:
    """Replace codes by their labels. An income whose −9 alone has one keeps its numbers."""
    names = codes.map(labels)
    if names.count() == codes.count():
        return names.astype("category")
    return codes.astype(object).mask(names.notna(), names) if names.count() else codes
