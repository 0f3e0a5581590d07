"""Opening a stored model, and reading a table's cells as its inputs."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from fairops.data.classes import favoring
from fairops.data.tables import PathOrFrame, open_table
from fairops.errors import InputError
from fairops.io.reading import read_chunks
from fairops.io.table import Table
from fairops.model.columns import select
from fairops.model.fitted import FittedModel
from fairops.model.spellings import lost_spellings, restored
from fairops.options import CodeOptions, Layout
from fairops.values import as_categories, match_key


def open_model(uri: str, favorable: object, trust: bool) -> FittedModel:
    """Load a model to score with. Its favorable class is unknown unless someone has stated it."""
    from fairops.tracking.models import load_model

    model = load_model(uri, trust)
    if refusal := next((own.refusal for own in model.pickles if own.refusal), None):
        raise InputError(refusal)
    if model.policy.is_assumed:
        model = replace(model, policy=replace(model.policy, direction="unknown"))
    return favoring(model, favorable)


def in_chunks(data: PathOrFrame, rows: int, layout: Layout) -> Iterator[Table]:
    """Yield a file or a DataFrame in parts of at most so many rows, where its format allows."""
    if isinstance(data, str | Path):
        yield from read_chunks(data, rows, layout)
        return
    table = open_table(data, layout)
    for start in range(0, len(table.cells), rows):
        yield replace(table, cells=table.cells.iloc[start : start + rows])


def model_inputs(table: Table, model: FittedModel, options: CodeOptions) -> pd.DataFrame:
    """Read the model's columns by its own kinds and missing codes, and those of the options."""
    read = {match_key(column.name): column for column in model.columns}
    for copy, name in table.copies.items():
        if match_key(name) in read and match_key(copy) not in read:
            table.find(name)  # which refuses copies that differ
    for name in map(table.find, options.category):
        if (column := read.get(match_key(name))) and column.kind == "number":
            raise InputError(
                f"The model reads '{name}' as numbers. Train it with --category '{name}'."
            )
    if table.is_frame:
        table = replace(table, cells=restored(table.cells, lost_spellings(model)))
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
