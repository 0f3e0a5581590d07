"""Weka's and OpenML's ARFF files, dense or sparse."""

import re
from collections.abc import Iterator
from typing import Any

import arff
import pandas as pd

from fairops.errors import InputError, shortened
from fairops.io import text
from fairops.io.quoting import quoting
from fairops.io.table import Source, Table, typed
from fairops.limits import check_size
from fairops.options import RowOptions
from fairops.values import match_key

# liac-arff knows no dates, and would cut 1.5 to 1 where Weka takes `integer` for any number.
_TYPE = re.compile(r"""(?i)^(\s*@attribute\s+('.*?'|".*?"|\S+)\s+)(?:(date)|integer)\b.*""")
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
# Nor does it know the following three, which Weka allows.
_COMMENT = re.compile(rf"({_QUOTED})|%.*")
_TAB = re.compile(rf"({_QUOTED})|(?<![ \t])[ \t]*+,[ \t]*|(?<![ \t]) *+\t[ \t]*")
_ROW_WEIGHT = re.compile(r"(?<=[\s,}])\{\s*([-+]?[\d.]+(?:[eE][-+]?\d+)?)\s*\}$")
WEIGHTS = "row_weight"


def read(source: Source) -> Iterator[Table]:
    number, weights = 0, list[float]()

    def lines() -> Iterator[str]:
        nonlocal number
        for line in text.lines(source):
            number += 1
            line = (_COMMENT.sub(r"\1", line) if "%" in line else line).strip()
            if line[:1] == "@":
                line = " ".join(line.split(None, 1))
                line = _TYPE.sub(lambda found: found[1] + ("string" if found[3] else "real"), line)
            elif line:
                if weight := line[-1] == "}" and _ROW_WEIGHT.search(line):
                    line = line[: weight.start()].rstrip().removesuffix(",").rstrip()
                weights.append(float(weight[1]) if weight else 1.0)
                if "\t" in line and line[0] != "{":
                    line = _TAB.sub(lambda found: found[1] or ",", line)
            yield line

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
        cause = quoting(
            shortened(error.message.replace("%d", str(number))), "correct or remove it."
        )
        raise InputError(f"{source.path}, line {number} is not valid ARFF: {cause}") from None
    table = empty.filled(typed(rows, list(empty.cells)))
    for name, (_, kind) in zip(table.cells, content["attributes"], strict=True):
        if isinstance(kind, list):
            table.cells[name] = pd.Categorical(table.cells[name])
    if any(weight != 1 for weight in weights):
        _check_weights_are_used(source)
        table = source.table([*table.cells, WEIGHTS]).filled(
            pd.concat([table.cells, pd.Series(weights, table.cells.index)], axis=1)
        )
    yield table


def _check_weights_are_used(source: Source) -> None:
    """Refuse rows' weights that no option names: rates would be wrong, and models read them."""
    roles = source.layout
    if isinstance(roles, RowOptions):  # Scoring rows takes no weights.
        named = roles.weight, roles.count, *getattr(roles, "drop", ())
        if match_key(WEIGHTS) not in map(match_key, filter(None, named)):
            raise InputError(
                f"The rows of {source.path} have weights, which are read as the column "
                f"'{WEIGHTS}'. Add --weight {WEIGHTS}, or --count {WEIGHTS} if each is a number of "
                "people."
            )
