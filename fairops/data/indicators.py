"""One column of categories from several 0/1 columns, as a dataset YAML's `from` asks."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from fairops.data.definition import Definition
from fairops.errors import InputError
from fairops.io.table import Table
from fairops.model.numbers import NOT_A_NUMBER
from fairops.values import as_categories, cell_at, match_key

_MEANINGS = {"0": 0, "false": 0, "no": 0, "1": 1, "true": 1, "yes": 1}


def with_made_columns(table: Table, definition: Definition) -> Table:
    """Return the table with each column that `from` describes, before the first of its sources."""
    for name, rule in definition.rules.items():
        if not rule.sources:
            continue
        if match_key(name) in map(match_key, table.cells.columns):
            raise InputError(
                f"The table has a column '{name}' already, so `from` cannot make it. Choose "
                "another name under `columns`."
            )
        try:
            sources = {table.find(source): value for source, value in rule.sources.items()}
            made = _joined(table, sources, definition)
        except InputError as error:
            raise InputError(f"columns.{name}.from: {error}") from None
        cells = table.cells.copy(deep=False)
        cells.insert(min(map(list(cells.columns).index, sources)), name, made)
        table = replace(table, cells=cells)
    return table


def source_columns(definition: Definition) -> list[str]:
    """Return the names of the 0/1 columns. A model that read them would read the made column."""
    return [source for rule in definition.rules.values() for source in rule.sources]


def _joined(table: Table, sources: Mapping[str, str], definition: Definition) -> pd.Categorical:
    """A row that is marked for no category, or for several, has an empty cell."""
    names = list(dict.fromkeys(sources.values()))
    marked = np.zeros((len(names), len(table.cells)), dtype=bool)
    for source, value in sources.items():
        marked[names.index(value)] |= _ones(table.cells[source], definition.missing_in(source))
    codes = np.where(marked.sum(axis=0) == 1, marked.argmax(axis=0), -1)
    return pd.Categorical.from_codes(codes, names).remove_unused_categories()


def _ones(values: pd.Series, missing: Collection[str]) -> np.ndarray:
    cells = as_categories(values, (*missing, *NOT_A_NUMBER))
    meanings = [_MEANINGS.get(match_key(text), -1) for text in cells.categories]
    read = np.array([*meanings, 0])[cells.codes]
    if (read < 0).any():
        raise InputError(
            f"Column '{values.name}' should hold 0 or 1, but "
            f"{cell_at(values, int(read.argmin()))}. Correct the cell, or name its value under "
            "`missing`."
        )
    return read == 1
