"""Scoring a file with a logged or registered model."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fairops.data.arrays import favoring
from fairops.data.first_run import advising
from fairops.data.model_inputs import model_inputs
from fairops.errors import FairopsWarning, InputError, counted, warn
from fairops.io.reading import read_chunks
from fairops.io.writing import check_destination, write_table
from fairops.limits import MAX_COLUMNS
from fairops.model.columns import select
from fairops.model.encoder import Encoded
from fairops.options import Layout, takes
from fairops.signals import stopping_cleanly
from fairops.values import cell_at, match_key

if TYPE_CHECKING:
    from fairops.analysis.contributions import Explainer
    from fairops.model.fitted import FittedModel

ADDED = ("score", "prediction", "predicted_label")
_SAMPLED_FROM, _FEWEST_BACKGROUND = 50_000, 30
_FAR = 1000  # in training deviations


@stopping_cleanly()
@takes(Layout)
def predict(
    model_uri: str,
    file: str | Path,
    out: str | Path,
    *,
    reasons: int | None = None,
    background: str | Path | None = None,
    favorable: object = None,
    chunk_rows: int = 50_000,
    **layout: Any,
) -> dict[str, Any]:
    """Write `file` to `out` with the columns `score`, `prediction` and `predicted_label`.

    With `reasons`, an adverse decision also gets the names of that many inputs that pushed most
    toward it, measured against the rows of `background`, or else of `file`. `favorable`
    names the label that is good for a person, if the model was trained with the other.

    Returns the path written, the number of rows, the policy, the `favorable` label, and how many
    rows were `selected`, which is to get that label.
    """
    if chunk_rows < 1:
        raise InputError(f"chunk_rows must be at least 1, not {chunk_rows}.")
    if reasons is not None and not 1 <= reasons <= MAX_COLUMNS:
        raise InputError(f"--reasons must lie between 1 and {MAX_COLUMNS:,}, not {reasons}.")
    if background and not reasons:
        raise InputError("--background is what --reasons compares rows with. Add --reasons.")
    options = Layout.of(layout)
    destination = check_destination(out)
    chunks = read_chunks(file, chunk_rows, options)
    first = next(chunks)  # A bad file is reported before the slow import and the download.
    if destination.exists() and destination.samefile(Path(file).expanduser()):
        raise InputError(f"--out would overwrite the input {file}. Choose another name.")

    from fairops.tracking.models import load_model

    model = favoring(load_model(model_uri), favorable)
    if model.classes is None:
        warn(
            "This model does not store its labels, so the output has no `predicted_label`; its "
            "`prediction` is 1 for the positive class. Promote it, or train it with --fresh."
        )
    labels = _as_cells(model.classes, typed=first.delimiter is None) if model.classes else None
    reason_columns = [f"reason_{place + 1}" for place in range(reasons or 0)]
    renames = _make_room(list(first.cells.columns), (*ADDED, *reason_columns))
    explainer = _explainer(model, background or file, options) if reasons else None
    typed = destination.suffix.lower() in (".parquet", ".xlsx")
    summary: dict[str, Any] = {"out": str(destination), "rows": 0, "selected": 0}
    good = model.policy.favorable
    summary |= {
        "policy": str(model.policy),
        "favorable": model.classes and model.classes[good],
    }
    unseen_rows: Counter[str] = Counter()
    examples: dict[str, str] = {}
    far: dict[str, str] = {}
    ungrouped: list[int] = []
    unfilled = [column for column in model.columns if column.kind == "number"]

    def scored() -> Iterator[pd.DataFrame]:
        for table in chain([first], chunks):
            inputs = model_inputs(table, model, options)
            encoded = model.encoder.encode(inputs)
            result = model.predict(inputs, encoded)
            if labels is not None:
                result["predicted_label"] = labels[result["prediction"]]
            if explainer:
                adverse = (result["prediction"] != good).to_numpy()
                names = np.full((len(result), len(reason_columns)), None, dtype=object)
                names[adverse] = explainer.reasons(inputs[adverse], len(reason_columns))
                result = result.join(pd.DataFrame(names, result.index, reason_columns, "str"))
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
            summary["selected"] += int((result["prediction"] == good).sum())
            # A text file has no types, so the columns known to be numbers get theirs here.
            cells = table.cells
            if typed and table.delimiter:
                numbers = inputs.select_dtypes("number")
                cells = cells.drop(columns=numbers.columns).join(numbers)[cells.columns]
            yield cells.rename(columns=renames).join(result)

    with advising(first):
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


def _explainer(model: "FittedModel", file: str | Path, layout: Layout) -> "Explainer":
    from fairops.analysis.contributions import BACKGROUND_ROWS, Explainer, sample_rows

    # The caller reads the file too, and gives its warnings.
    with warnings.catch_warnings(action="ignore", category=FairopsWarning):
        rows = model_inputs(next(read_chunks(file, _SAMPLED_FROM, layout)), model, layout)
    if len(rows) < _FEWEST_BACKGROUND:
        warn(
            f"Reasons say how a row differs from the others, and {Path(file).name} has only "
            f"{counted(len(rows), 'row')}. Give a file of typical rows as --background."
        )
    return Explainer(model, sample_rows(rows, BACKGROUND_ROWS))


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


def _make_room(names: list[str], added: tuple[str, ...]) -> dict[str, str]:
    """New names for the user's own columns that are named as the added ones."""
    taken, renames = set(map(match_key, names)), {}
    for name in names:
        if match_key(name) in added:
            free = name
            while match_key(free) in taken:
                free = f"input_{free}"
            renames[name] = free
            taken.add(match_key(free))
            warn(f"The file already has a column '{name}'; the output keeps it as '{free}'.")
    return renames
