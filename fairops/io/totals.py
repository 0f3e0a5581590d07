"""The row of totals that a spreadsheet may have under its data."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from fairops.errors import InputError, warn
from fairops.io import notices
from fairops.io.header import looks_like_number
from fairops.io.table import Table
from fairops.model.number_reader import Marks

_LABEL = re.compile(r"(?i)(grand )?(totale?s?|totaal|sum|summ?[ae]|somme|gesamt(summe)?|razem):?")
_FEWEST_ROWS, _KEPT_ROWS, _ROUNDING = 3, 1000, 0.005


def without_totals(chunks: Iterable[Table], file: str) -> Iterator[Table]:
    """Leave out a last row that is called a total, and holds a sum of the rows above it."""
    before = pd.DataFrame()
    for table in chunks:
        cells = table.cells
        if len(cells) and _is_total(table, before):
            warn(notices.totals_skipped(file, int(cells.index[-1])))
            table = replace(table, cells=cells.iloc[:-1].infer_objects())
        before = _joined(before, cells).tail(_KEPT_ROWS)
        yield table


def _joined(before: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([before, cells]) if len(before) else cells


def _is_total(table: Table, before: pd.DataFrame) -> bool:
    last = {name: str(own).strip() for name, own in table.cells.iloc[-1].dropna().items()}
    label, *numbers = [name for name, text in last.items() if text.strip("-–")] or [None]
    if not (numbers and _LABEL.fullmatch(last[label])):
        return False
    if not all(looks_like_number(last[name]) for name in numbers):
        return False
    # Sum is a surname too. Of a file in chunks, only some of the rows above are at hand.
    reader = replace(table, cells=_joined(before, table.cells), marks=Marks()).numbers
    for name in numbers:
        with suppress(InputError):
            *above, total = reader.attempt(str(name), ())[0]
            known = np.array(above)[np.isfinite(above)]
            if len(known) < _FEWEST_ROWS or not abs(total) > abs(known).max():
                continue
            excess = abs(total) - abs(known.sum())
            if abs(excess) <= _ROUNDING * abs(total) or (len(before) and excess > 0):
                return True
    return False
