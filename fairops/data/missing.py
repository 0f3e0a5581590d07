"""Empty cells, and whether the values of --missing fit a table."""

from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from fairops.data import notices
from fairops.errors import InputError, unknown
from fairops.io.table import Table
from fairops.model.numbers import readings
from fairops.values import as_floats, column_codes, match_key, row_at, without_codes


def refuse_empty(values: pd.Series, empty: np.ndarray, way_out: str) -> None:
    if empty.any():
        count, first = int(empty.sum()), row_at(values, int(empty.argmax()))
        rows = f"1 row: {first}" if count == 1 else f"{count:,} rows, starting at {first}"
        raise InputError(f"Column '{values.name}' has a missing value in {rows}. {way_out}")


def check_missing(table: Table, missing: Collection[str]) -> list[str]:
    """Refuse COL=VALUE for an unknown column, and return a notice for each value never found."""
    found, columns = list[str](), {match_key(name): name for name in table.cells.columns}
    for text in missing:
        pairs = column_codes(text)
        name, code = next((pair for pair in pairs if match_key(pair[0]) in columns), (None, text))
        searched = list(columns.values()) if name is None else [columns[match_key(name)]]
        if not code or not table.emptied.isdisjoint(searched) or _holds(table, searched, code):
            continue
        if pairs and name is None:
            raise InputError(
                f"--missing {text}: {unknown('column', pairs[0][0], columns.values())}"
            )
        if "," in code and any(_holds(table, searched, part) for part in code.split(",") if part):
            raise InputError(f"No cell is '{code}'. Give --missing once for each value.")
        found.append(notices.unused_missing(code, None if name is None else searched[0]))
    return found


def _holds(table: Table, names: Iterable[str], code: str) -> bool:
    columns = [table.cells[name] for name in names]
    # Most codes are written just as they were given, which is quick to see.
    return any(cells.isin([code]).any() for cells in columns) or any(
        _holds_respelled(cells, code) for cells in columns
    )


def _holds_respelled(cells: pd.Series, code: str) -> bool:
    if pd.api.types.is_numeric_dtype(cells):
        read = [as_floats(cells)]
    else:
        texts = pd.Series(cells.dropna().unique()).astype("str")
        if (texts.str.strip().str.casefold() == code.strip().casefold()).any():
            return True
        is_number = np.isfinite(pd.to_numeric(code, errors="coerce"))
        read = list(readings(texts).values()) if is_number else []
    return any((np.isnan(without_codes(own, [code])) != np.isnan(own)).any() for own in read)
