"""Scoring a file with a logged or registered model."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fairops.errors import InputError, warn
from fairops.io.reading import read_chunks
from fairops.io.writing import check_destination, write_table
from fairops.model.columns import select
from fairops.model.encoder import Encoded
from fairops.options import Layout, takes
from fairops.signals import stopping_cleanly
from fairops.values import cell_at, match_key

if TYPE_CHECKING:
    from fairops.model.fitted import FittedModel

ADDED = ("score", "prediction", "predicted_label")
_FAR = 1000  # in training deviations


@stopping_cleanly()
@takes(Layout)
def predict(
    model_uri: str, file: str | Path, out: str | Path, *, chunk_rows: int = 50_000, **layout: Any
) -> dict[str, Any]:
    """Write `file` to `out` with the columns `score`, `prediction` and `predicted_label`.

    Returns the path written, the number of rows, the policy, the `favorable` label, and how many
    rows were `selected`, which is to get that label.
    """
    if chunk_rows < 1:
        raise InputError(f"chunk_rows must be at least 1, not {chunk_rows}.")
    options = Layout.of(layout)
    destination = check_destination(out)
    chunks = read_chunks(file, chunk_rows, options)
    first = next(chunks)  # A bad file is reported before the slow import and the download.
    if destination.exists() and destination.samefile(Path(file).expanduser()):
        raise InputError(f"--out would overwrite the input {file}. Choose another name.")

    from fairops.tracking.models import load_model

    model = load_model(model_uri)
    if model.classes is None:
        warn(
            "This model does not store its labels, so the output has no `predicted_label`; its "
            "`prediction` is 1 for the positive class. Promote it, or train it with --fresh."
        )
    labels = _as_cells(model.classes, typed=first.delimiter is None) if model.classes else None
    renames = _make_room(list(first.cells.columns))
    typed = destination.suffix.lower() in (".parquet", ".xlsx")
    summary: dict[str, Any] = {"out": str(destination), "rows": 0, "selected": 0}
    favorable = model.policy.favorable
    summary |= {
        "policy": str(model.policy),
        "favorable": model.classes and model.classes[favorable],
    }
    unseen_rows: Counter[str] = Counter()
    examples: dict[str, str] = {}
    far: dict[str, str] = {}
    ungrouped: list[int] = []
    unfilled = [column for column in model.columns if column.kind == "number"]

    def scored() -> Iterator[pd.DataFrame]:
        for table in chain([first], chunks):
            inputs = table.numbers.for_model(model.columns)
            encoded = model.encoder.encode(inputs)
            result = model.predict(inputs, encoded)
            if labels is not None:
                result["predicted_label"] = labels[result["prediction"]]
            for name, cell in _far_cells(model, table.cells, encoded):
                far.setdefault(name, cell)
            for name, unknown in _unknown_cells(model, inputs, encoded):
                unseen_rows[name] += len(unknown)
                examples.setdefault(name, cell_at(unknown, 0))
            empty = set(inputs.columns[inputs.isna().all()])
            unfilled[:] = [column for column in unfilled if table.find(column.name) in empty]
            if model.rule:
                ungrouped.extend(inputs.index[model.rule.unseen(inputs)])
            summary["rows"] += len(result)
            summary["selected"] += int((result["prediction"] == favorable).sum())
            # A text file has no types, so the columns known to be numbers get theirs here.
            cells = inputs if typed and table.delimiter else table.cells
            yield cells.rename(columns=renames).join(result)

    write_table(scored(), destination)
    for name, count in unseen_rows.items():
        warn(
            f"In {count:,} of {summary['rows']:,} rows, '{name}' was scored as a category that the "
            f"model does not know ({examples[name]})."
        )
    for name, cell in far.items():
        warn(f"In column '{name}', {cell}, far outside the numbers that the model learned from.")
    for column in unfilled:
        warn(f"'{column.name}' is empty in every row, so the scores make no use of it.")
    if ungrouped:
        warn(
            f"{len(ungrouped):,} of {summary['rows']:,} rows, starting at row {ungrouped[0]}, are "
            "of no group that the model knows, and were decided by the common threshold."
        )
    return summary


def _as_cells(classes: tuple[str, str], typed: bool) -> np.ndarray:
    """The labels as they would stand in the file: beside typed cells, 0 is a number."""
    if typed and set(classes) == {"False", "True"}:
        return np.array([name == "True" for name in classes])
    if typed and all(re.fullmatch(r"0|-?[1-9]\d{0,14}", name) for name in classes):
        return np.array([int(name) for name in classes])
    return np.array(classes, dtype=object)


def _unknown_cells(
    model: "FittedModel", inputs: pd.DataFrame, encoded: Encoded
) -> Iterator[tuple[str, pd.Series]]:
    for coding, codes in zip(model.encoder.categories, encoded.codes.T, strict=True):
        # A model that pools rare categories expects new ones, but not in every row.
        all_pooled = bool(coding.levels) and bool((codes == len(coding.levels)).all())
        if (unknown := (codes < 0) | all_pooled).any():
            (cells,) = select(inputs, [coding.column])
            yield str(cells.name), cells[unknown]


def _far_cells(
    model: "FittedModel", cells: pd.DataFrame, encoded: Encoded
) -> Iterator[tuple[str, str]]:
    """For a column, its first cell such as 999999999, which would decide its row alone."""
    far = abs(encoded.numbers) > _FAR
    for place in np.flatnonzero(far.any(0)):
        if (column := model.encoder.numbers[place].column).scale != "none":
            (values,) = select(cells, [column])
            yield str(values.name), cell_at(values, int(far[:, place].argmax()))


def _make_room(names: list[str]) -> dict[str, str]:
    """New names for the user's own columns that are named as the added ones."""
    taken, renames = set(map(match_key, names)), {}
    for name in names:
        if match_key(name) in ADDED:
            free = name
            while match_key(free) in taken:
                free = f"input_{free}"
            renames[name] = free
            taken.add(match_key(free))
            warn(f"The file already has a column '{name}'; the output keeps it as '{free}'.")
    return renames
