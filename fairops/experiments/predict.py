"""Scoring a file with a logged or registered model."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from pydantic import Field

from fairops.config import Config, parse
from fairops.data.definition import Decimal
from fairops.data.reading import Layout, read_chunks
from fairops.data.table import cell_at
from fairops.data.writing import check_destination, write_table
from fairops.errors import InputError, warn
from fairops.model.columns import select
from fairops.values import match_key

if TYPE_CHECKING:
    from fairops.model.fitted import FittedModel

ADDED = ("score", "prediction")


class _Options(Config):
    decimal: Decimal
    chunk_rows: int = Field(ge=1)


def predict(
    model_uri: str,
    file: str | Path,
    out: str | Path,
    *,
    decimal: str | None = None,
    sheet: str | None = None,
    chunk_rows: int = 50_000,
) -> dict[str, Any]:
    """Write `file` to `out` with a `score` and a `prediction` column added.

    Returns the path written, the number of rows, and how many were predicted positive.
    """
    options = parse(_Options, {"decimal": decimal, "chunk_rows": chunk_rows}, "Options")
    destination = check_destination(out)
    chunks = read_chunks(file, options.chunk_rows, Layout(sheet=sheet, decimal=options.decimal))
    first = next(chunks)  # A bad file is reported before the slow import and the download.
    if destination.exists() and destination.samefile(Path(file).expanduser()):
        raise InputError(f"--out would overwrite the input {file}. Choose another name.")

    from fairops.tracking.models import load_model

    model = load_model(model_uri)
    renames = _make_room(list(first.cells.columns))
    typed = destination.suffix.lower() in (".parquet", ".xlsx")
    summary: dict[str, Any] = {"out": str(destination), "rows": 0, "selected": 0}
    strangers: Counter[str] = Counter()
    examples: dict[str, str] = {}
    ungrouped: list[int] = []
    unfilled = [column for column in model.columns if column.kind == "number"]

    def scored() -> Iterator[pd.DataFrame]:
        for table in chain([first], chunks):
            inputs = table.with_numbers(model.columns)
            result = model.predict(inputs)
            for name, unknown in _unknown_cells(model, inputs):
                strangers[name] += len(unknown)
                examples.setdefault(name, cell_at(unknown, 0))
            pairs = zip(unfilled, select(inputs, unfilled), strict=True)
            unfilled[:] = [column for column, values in pairs if values.isna().all()]
            if model.rule:
                ungrouped.extend(inputs.index[model.rule.unseen(inputs)])
            summary["rows"] += len(result)
            summary["selected"] += int(result["prediction"].sum())
            # A text file has no types, so the columns known to be numbers get theirs here.
            cells = inputs if typed and table.delimiter else table.cells
            yield cells.rename(columns=renames).assign(**{c: result[c].array for c in ADDED})

    write_table(scored(), destination)
    for name, count in strangers.items():
        warn(
            f"In {count:,} of {summary['rows']:,} rows, '{name}' was scored as a category that the "
            f"model does not know ({examples[name]})."
        )
    for column in unfilled:
        warn(f"'{column.name}' is empty in every row, so the scores make no use of it.")
    if ungrouped:
        warn(
            f"{len(ungrouped):,} of {summary['rows']:,} rows, starting at row {ungrouped[0]}, are "
            "of no group that the model knows, and were decided by the common threshold."
        )
    return summary


def _unknown_cells(model: "FittedModel", inputs: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    codings = model.encoder.categories
    for coding, cells in zip(codings, select(inputs, [c.column for c in codings]), strict=True):
        codes = coding.encode(cells)
        # A model that pools rare categories expects new ones, but not in every row.
        all_pooled = bool(coding.levels) and bool((codes == len(coding.levels)).all())
        if len(unknown := cells[(codes < 0) | all_pooled]):
            yield str(cells.name), unknown


def _make_room(names: list[str]) -> dict[str, str]:
    """New names for the user's own `score` and `prediction` columns."""
    taken, renames = set(map(match_key, names)), {}
    for name in names:
        if match_key(name) in ADDED:
            free = name
            while match_key(free) in taken:
                free = f"input_{free}"
            renames[name] = free
            warn(f"The file already has a column '{name}'; the output keeps it as '{free}'.")
    return renames
