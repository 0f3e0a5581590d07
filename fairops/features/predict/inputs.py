"""Opening a model, and reading a table's cells as its inputs."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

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
from fairops.outside.given import Given
from fairops.outside.model import OutsideModel, bound
from fairops.tracking.any_model import any_model
from fairops.values import as_categories, match_key, unlearned


def open_model(uri: str, favorable: object, trust: bool) -> FittedModel:
    """Load a model to score with. Its favorable class is unknown unless someone has stated it."""
    from fairops.tracking.models import load_model

    return _directed(load_model(uri, trust), favorable)


def open_any_model(
    model: Any,
    table: Table,
    options: CodeOptions,
    favorable: object,
    trust: bool,
    threshold: float | None = None,
    others: Sequence[Collection[str]] = ((),),
    any_scale: bool = False,
) -> FittedModel:
    """Do as `open_model` for any model. One that fairops did not make is `bound` to the table.

    With `any_scale`, the caller cuts the scores, which then need not be probabilities.
    """
    if isinstance(found := any_model(model, trust), Given):
        found = bound(found, table, options, 0.5 if any_scale else threshold, others)
    elif threshold is not None:
        raise InputError("A model that fairops made has its own cut. Leave --threshold out.")
    return _directed(found, favorable)


def _directed(model: FittedModel, favorable: object) -> FittedModel:
    if refusal := next((own.refusal for own in model.pickles if own.refusal), None):
        raise InputError(refusal)
    if model.policy.is_assumed:
        model = replace(model, policy=replace(model.policy, direction="unknown"))
    return favoring(model, favorable)


def check_is_no_model(data: object) -> None:
    if isinstance(data, str | Path) and str(data).startswith(("models:/", "runs:/")):
        raise InputError(f"'{data}' is a model. Name the model first, and then the table.")


def in_chunks(data: PathOrFrame, rows: int, layout: Layout) -> Iterator[Table]:
    """Yield a file or a DataFrame in parts of at most so many rows, where its format allows."""
    if isinstance(data, str | Path):
        check_is_no_model(data)
        yield from read_chunks(data, rows, layout)
        return
    table = open_table(data, layout)
    for start in range(0, len(table.cells), rows):
        yield replace(table, cells=table.cells.iloc[start : start + rows])


def model_inputs(table: Table, model: FittedModel, options: CodeOptions) -> pd.DataFrame:
    """Read the model's columns by its own kinds and missing codes, and those of the options."""
    own = {match_key(column.name): column for column in model.columns}
    for copy, name in table.copies.items():
        if match_key(name) in own and match_key(copy) not in own:
            table.find(name)  # which refuses copies that differ
    for name in map(table.find, options.category):
        if (column := own.get(match_key(name))) and column.kind == "number":
            raise InputError(
                f"The model reads '{name}' as numbers. Train it with --category '{name}'."
            )
    if table.is_frame and not isinstance(model, OutsideModel):
        table = replace(table, cells=restored(table.cells, lost_spellings(model)))
    if options.missing:
        levels = {c.column.name: c.levels for c in model.encoder.categories}
        emptied = {}
        for column, cells in zip(model.columns, select(table.cells, model.columns), strict=True):
            codes = unlearned(options.missing_in(cells.name), levels.get(column.name, ()))
            emptied[cells.name] = cells.mask(as_categories(cells, codes).isna())
        table = replace(table, cells=pd.DataFrame(dict(table.cells.items()) | emptied))
    read = table.numbers.for_model(model.columns)
    return model.predictor.typed(read, table.is_frame) if isinstance(model, OutsideModel) else read
