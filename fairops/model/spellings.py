"""Categories that `pandas.read_csv` has retyped: it makes 2139 of 02139, and a gap of NA.

MLflow reads a CSV request with it, and does not tell the model what kind of request it was.
"""

import csv
import io
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..values import row_at, tidy
from .columns import MISSING, Column, select
from .fitted import FittedModel

Spellings = dict[float | None, list[str]]
"""For a number, or None for a gap, the texts of the different categories that are read as it."""
_EXACT = 2**53


def lost_spellings(model: FittedModel) -> dict[Column, Spellings]:
    """Find the known categories whose text does not outlast `read_csv`. Most models have none."""
    known: dict[str, list[str]] = defaultdict(list)
    for coding in model.encoder.categories:
        known[coding.column.name] += coding.levels
    for place, column in enumerate(model.protected):
        known[column.name] += {group[place] for group in model.groups}
    readers = [*model.encoder.columns, *model.protected]
    lost = {
        column: _lost([one for one in readers if one.name == column.name], known[column.name])
        for column in model.columns
        if column.kind == "category"
    }
    return {column: spellings for column, spellings in lost.items() if spellings}


def _lost(readers: list[Column], known: list[str]) -> Spellings:
    """`readers` read one raw column: as an input, as a protected column, or as both."""
    listed = [text for one in readers for text in (*dict(one.rename), *one.missing)]
    texts = pd.Series(sorted({*known, *listed}), dtype="str").replace(MISSING, "")
    read = np.where(_are_gaps(texts), None, pd.to_numeric(texts, errors="coerce").astype(float))
    meanings = [one.categories(texts) for one in readers if one.kind == "category"]
    found: dict[Any, dict[Any, str]] = defaultdict(dict)
    for value, text, *meaning in zip(read, texts, *meanings, strict=True):
        if value is None or not np.isnan(value):
            found[value].setdefault(tuple(meaning), text)
    spellings = {value: list(fitting.values()) for value, fitting in found.items()}
    return {v: own for v, own in spellings.items() if own != ["" if v is None else tidy(v)]}


def _are_gaps(texts: pd.Series) -> np.ndarray:
    """Which texts `read_csv` takes for an empty cell."""
    written = io.StringIO(texts.to_frame("text").to_csv(quoting=csv.QUOTE_ALL))
    return pd.read_csv(written, dtype="str")["text"].isna().to_numpy()


def restored(table: pd.DataFrame, lost: dict[Column, Spellings]) -> pd.DataFrame:
    """Give retyped cells the text of the one known category that fits, and refuse if several do."""
    found = [
        (cells.name, rows, texts)
        for cells, spellings in zip(select(table, list(lost)), lost.values(), strict=True)
        for rows, texts in _retyped(cells, spellings)
    ]
    if not found or any(_is_as_sent(cells) for _, cells in table.items()):
        return table
    table = table.astype({name: object for name, *_ in found})
    for name, rows, texts in found:
        if len(texts) > 1:
            fitting = " or ".join(f"'{text}'" if text else "an empty cell" for text in texts)
            raise InputError(
                f"In column '{name}', {row_at(table, int(rows.argmax()))} could be {fitting}, "
                "which the model tells apart and the CSV reader of pandas and MLflow does not. "
                'Give categories as text and a gap as "", or send a server JSON under "inputs".'
            )
        table.loc[rows, name] = texts[0]
    return table


def _retyped(cells: pd.Series, spellings: Spellings) -> Iterator[tuple[np.ndarray, list[str]]]:
    """Yield each mask of like cells that may have lost their text, with the texts that fit."""
    codes, distinct = pd.factorize(cells)
    if None in spellings and (codes < 0).any():
        yield codes < 0, spellings[None]
    for code, cell in enumerate(distinct.tolist()):
        # A long integer has kept all its digits, which the float among the keys has not.
        is_retyped = type(cell) is float or (type(cell) is int and abs(cell) < _EXACT)
        if is_retyped and cell in spellings:
            yield codes == code, spellings[cell]


def _is_as_sent(cells: pd.Series) -> bool:
    """Whether the column shows that `read_csv` did not make its table."""
    if not pd.api.types.is_string_dtype(cells.dtype):
        return not isinstance(cells.dtype, np.dtype)
    if any(cell is None for cell in cells.tolist()):
        return True
    texts = cells.dropna()
    if pd.api.types.infer_dtype(texts) != "string" or not len(texts):
        return False
    texts = texts.drop_duplicates()
    return bool(_are_gaps(texts).any() or texts.str.fullmatch(r"[0-9]{1,15}").all())
