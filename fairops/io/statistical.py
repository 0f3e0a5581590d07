"""The files of Stata, SPSS and SAS."""

from collections.abc import Collection, Iterator
from typing import Any

import pandas as pd
import pyreadstat

from fairops import limits
from fairops.errors import InputError
from fairops.io import readstat
from fairops.io.table import Source, Table
from fairops.values import as_categories

_READERS = {"Stata": "dta", "SPSS": "sav", "SAS": "sas7bdat", "SAS transport": "xport"}
_XPORT_RECORD = 80


def read(source: Source) -> Iterator[Table]:
    if source.format == "SAS transport" and source.file.seek(0, 2) % _XPORT_RECORD:
        raise EOFError  # It states no number of rows, so a cut would pass for its end.
    load = readstat.load_apart if source.format == "SPSS" else readstat.load
    reader = f"read_{_READERS[source.format]}"
    try:
        columns, about, size = load(source.file, reader, source.layout.encoding, limits.MAX_BYTES)
    except (pyreadstat.ReadstatError, UnicodeError) as error:
        if isinstance(error, UnicodeError) or "encoding" in str(error) or "character" in str(error):
            raise InputError(
                f"The text in {source.path} is damaged, or in another encoding. Name that with "
                "--encoding, such as cp1252."
            ) from None
        raise
    limits.check_size(source.path, size)
    empty, cells = source.table(about.column_names), pd.DataFrame(columns)
    for name, values in cells.items():
        if about.readstat_variable_types[name] == "float" and values.dtype.kind == "f":
            cells[name] = values = values.astype("float32")
        if labels := about.variable_value_labels.get(name):
            cells[name] = _labelled(values, labels, source.layout.missing)
    yield empty.filled(cells)


def _labelled(codes: pd.Series, labels: dict[Any, str], missing: Collection[str]) -> pd.Series:
    """Categories, if every code has a label. An income whose −9 alone has one stays numbers."""
    codes = codes.mask(as_categories(codes, missing).isna())
    names = codes.map(labels)
    if names.count() == codes.count():
        return names.astype("category")
    return codes.astype(object).mask(names.notna(), names) if names.count() else codes
