"""The files of Stata, SPSS and SAS."""

import subprocess
import sys
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

import pandas as pd
import pyreadstat

from fairops import limits
from fairops.errors import InputError
from fairops.io.table import Source, Table
from fairops.values import as_categories

_READERS: dict[str, Any] = {
    "Stata": pyreadstat.read_dta,
    "SPSS": pyreadstat.read_sav,
    "SAS": pyreadstat.read_sas7bdat,
    "SAS transport": pyreadstat.read_xport,
}
_XPORT_RECORD = 80


def read(source: Source) -> Iterator[Table]:
    if source.format == "SAS transport" and source.file.seek(0, 2) % _XPORT_RECORD:
        raise EOFError  # It states no number of rows, so a cut would pass for its end.
    if source.format == "SPSS" and _crashes_the_reader(source):
        raise ValueError("damaged variable records")
    load = partial(_load, source)
    about = load(metadataonly=True)[1]
    empty = source.table(about.column_names)
    width = sum(max(one, 8) for one in about.variable_storage_width.values())
    limits.check_size(source.path, width * (about.number_rows or 0))
    cells, about = load(row_limit=limits.MAX_BYTES // width + 1)  # Not all files state their rows.
    limits.check_size(source.path, width * len(cells))
    for name, values in cells.items():
        if about.readstat_variable_types[name] == "float":
            cells[name] = values = values.astype("float32")
        if labels := about.variable_value_labels.get(name):
            cells[name] = _labelled(values, labels, source.layout.missing)
    yield empty.filled(cells)


def _crashes_the_reader(source: Source) -> bool:
    """A wrong width of a text column ends ReadStat's whole process, so another tries first."""
    script = (
        "import io, sys, pyreadstat\n"
        "file = io.BytesIO(sys.stdin.buffer.read())\n"
        "pyreadstat.read_sav(file, metadataonly=True, output_format='dict')"
    )
    head = source.file.read(2**26)
    trial = subprocess.run([sys.executable, "-P", "-c", script], input=head, capture_output=True)
    return trial.returncode not in (0, 1)  # 1 is an ordinary error, which we will meet too.


def _load(source: Source, **how: Any) -> Any:
    source.file.seek(0)
    encoding = source.layout.encoding
    try:
        return _READERS[source.format](source.file, encoding=encoding, **how)
    except (pyreadstat.ReadstatError, UnicodeError) as error:
        if isinstance(error, UnicodeError) or "encoding" in str(error) or "character" in str(error):
            raise InputError(
                f"The text in {source.path} is damaged, or in another encoding. Name that with "
                "--encoding, such as cp1252."
            ) from None
        raise


def _labelled(codes: pd.Series, labels: dict[Any, str], missing: Collection[str]) -> pd.Series:
    """Categories, if every code has a label. An income whose −9 alone has one stays numbers."""
    codes = codes.mask(as_categories(codes, missing).isna())
    names = codes.map(labels)
    if names.count() == codes.count():
        return names.astype("category")
    return codes.astype(object).mask(names.notna(), names) if names.count() else codes
