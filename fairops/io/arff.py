"""Weka's and OpenML's ARFF files, dense or sparse."""

import re
from collections.abc import Iterator
from typing import Any

import arff
import pandas as pd

from fairops.errors import InputError, shortened
from fairops.io import text
from fairops.io.table import Source, Table, typed
from fairops.limits import check_size

# liac-arff knows no dates, and would cut 1.5 to 1 where Weka takes `integer` for any number.
_TYPE = re.compile(r"""(?i)^(\s*@attribute\s+('.*?'|".*?"|\S+)\s+)(?:(date)|integer)\b.*""")


def read(source: Source) -> Iterator[Table]:
    number = 0

    def lines() -> Iterator[str]:
        nonlocal number
        for line in text.lines(source):
            number += 1
            line = line.strip()
            if line[:1] == "@":
                line = " ".join(line.split(None, 1))
            yield _TYPE.sub(lambda found: found[1] + ("string" if found[3] else "numeric"), line)

    rows: list[Any] = []
    try:
        content, size = arff.load(lines(), return_type=arff.DENSE_GEN), 0
        empty = source.table([name for name, _ in content["attributes"]])
        for row in content["data"]:
            # A sparse row leaves out its zeros and its first categories.
            size += sum(len(cell) + 1 if isinstance(cell, str) else 8 for cell in row)
            check_size(source.path, size)
            rows.append(row)
    except arff.ArffException as error:
        error.line = number
        cause = shortened(error.message.replace("%d", str(number)))
        raise InputError(f"{source.path}, line {number} is not valid ARFF: {cause}") from None
    table = empty.filled(typed(rows, list(empty.cells)))
    for name, (_, kind) in zip(table.cells, content["attributes"], strict=True):
        if isinstance(kind, list):
            table.cells[name] = pd.Categorical(table.cells[name])
    yield table
