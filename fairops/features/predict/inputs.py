"""A file's cells as a fitted model is to read them."""

from dataclasses import replace

import pandas as pd

from fairops.errors import InputError
from fairops.io.table import Table
from fairops.model.columns import select
from fairops.model.fitted import FittedModel
from fairops.options import CodeOptions
from fairops.values import as_categories, match_key


def model_inputs(table: Table, model: FittedModel, options: CodeOptions) -> pd.DataFrame:
    """The model knows its columns' kinds and missing codes. The options may add codes."""
    read = {match_key(column.name): column for column in model.columns}
    for copy, name in table.copies.items():
        if match_key(name) in read and match_key(copy) not in read:
            table.find(name)  # which refuses copies that differ
    for name in map(table.find, options.category):
        if (column := read.get(match_key(name))) and column.kind == "number":
            raise InputError(
                f"The model reads '{name}' as numbers. Train it with --category '{name}'."
            )
    if options.missing:
        # A code that the model has learned as a category stays that category.
        learned = {c.column.name: set(map(match_key, c.levels)) for c in model.encoder.categories}
        emptied = {}
        for column, cells in zip(model.columns, select(table.cells, model.columns), strict=True):
            known = learned.get(column.name, ())
            codes = [c for c in options.missing_in(cells.name) if match_key(c) not in known]
            emptied[cells.name] = cells.mask(as_categories(cells, codes).isna())
        table = replace(table, cells=pd.DataFrame(dict(table.cells.items()) | emptied))
    return table.numbers.for_model(model.columns)
