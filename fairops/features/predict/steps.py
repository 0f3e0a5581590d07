"""Scoring a file with a logged or registered model."""

import re
import warnings
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fairops.data.background import BACKGROUND_ROWS
from fairops.data.first_run import advising
from fairops.data.missing import check_missing
from fairops.errors import FairopsWarning, InputError, counted, needs_favorable, warn
from fairops.features.predict.inputs import model_inputs
from fairops.features.predict.plausibility import FEWEST_ROWS, Screen
from fairops.features.predict.stored_model import open_model
from fairops.io.reading import read_chunks
from fairops.io.writing import check_destination, write_table
from fairops.limits import MAX_COLUMNS
from fairops.model.fitted import FittedModel
from fairops.options import Layout, takes
from fairops.signals import stopping_cleanly
from fairops.values import match_key

if TYPE_CHECKING:
    from fairops.features.predict.contributions import Explainer

ADDED = ("score", "prediction", "predicted_label")
_CHUNK_ROWS = 50_000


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
    force: bool = False,
    trust_model: bool = False,
    chunk_rows: int = _CHUNK_ROWS,
    **layout: Any,
) -> dict[str, Any]:
    """Write `file` to `out` with the columns `score`, `prediction` and `predicted_label`.

    With `reasons`, an adverse decision also gets the names of that many inputs that pushed most
    toward it, measured against the model's own background, or the rows of the file `background`.
    They need `favorable`, the label that is good for a person, unless the model states it.

    `force` scores a file that is unlike the training rows, and replaces an `out` that fairops did
    not write. `trust_model` opens a pickle that you did not make in a local store.

    Returns the path written, the number of rows, the policy, the `favorable` label, and how many
    rows were `selected`, which is to get that label; where it is None, the positive class.
    """
    if chunk_rows < 1:
        raise InputError(f"chunk_rows must be at least 1, not {chunk_rows}.")
    if reasons is not None and not 1 <= reasons <= MAX_COLUMNS:
        raise InputError(f"--reasons must lie between 1 and {MAX_COLUMNS:,}, not {reasons}.")
    if background and not reasons:
        raise InputError("--background is what --reasons compares rows with. Add --reasons.")
    options = Layout.of(layout)
    destination = check_destination(out, inputs=[file, background], force=force)
    chunks = read_chunks(file, chunk_rows, options)
    first = next(chunks)  # A bad file is reported before the slow import and the download.
    unused = check_missing(first, options.missing)
    for notice in unused if len(first.cells) < chunk_rows else ():  # or a later chunk may have it
        warn(notice)

    model = open_model(model_uri, favorable, trust_model)
    explainer = _explainer(model, background, options, force) if reasons else None
    if model.classes is None:
        warn(
            "This model does not store its labels, so the output has no `predicted_label`; its "
            "`prediction` is 1 for the positive class. Promote it, or train it with --fresh."
        )
    labels = _as_cells(model.classes, typed=first.delimiter is None) if model.classes else None
    reason_columns = [f"reason_{place + 1}" for place in range(reasons or 0)]
    renames = _make_room(list(first.cells.columns), (*ADDED, *reason_columns))
    typed = destination.suffix.lower() in (".parquet", ".xlsx")
    good, classes = model.policy.favorable, model.classes or ("0", "1")
    summary: dict[str, Any] = {
        "out": str(destination),
        "rows": 0,
        "selected": 0,
        "policy": str(model.policy),
        "favorable": classes[good] if model.policy.has_direction else None,
        "positive": model.classes and model.classes[1],
    }
    screen = Screen(model, Path(file).name, force)
    ungrouped: list[int] = []

    def scored() -> Iterator[pd.DataFrame]:
        for table in chain([first], chunks):
            read = model_inputs(table, model, options)
            inputs, encoded = screen.encode(read)
            result = model.predict(inputs, encoded)
            if labels is not None:
                result["predicted_label"] = labels[result["prediction"]]
            if explainer:
                adverse = (result["prediction"] != good).to_numpy()
                names = np.full((len(result), len(reason_columns)), None, dtype=object)
                names[adverse] = explainer.reasons(inputs[adverse], len(reason_columns))
                result = result.join(pd.DataFrame(names, result.index, reason_columns, "str"))
            if model.rule:
                ungrouped.extend(inputs.index[model.rule.unseen(inputs)])
            summary["rows"] += len(result)
            summary["selected"] += int((result["prediction"] == good).sum())
            # A text file has no types, so the columns known to be numbers get theirs here.
            cells = table.cells
            if typed and table.delimiter:
                numbers = read.select_dtypes("number")
                cells = cells.drop(columns=numbers.columns).join(numbers)[cells.columns]
            yield cells.rename(columns=renames).join(result)
        screen.judge()  # while a refusal still discards what was written

    with advising(first):
        write_table(scored(), destination, force=force, added=reason_columns)
    if ungrouped:
        warn(
            f"{len(ungrouped):,} of {summary['rows']:,} rows, starting at row {ungrouped[0]}, are "
            "of no group that the model knows, and were decided by the common threshold."
        )
    return summary


def _explainer(
    model: FittedModel, background: str | Path | None, layout: Layout, force: bool
) -> "Explainer":
    from fairops.features.predict.contributions import Explainer

    if not model.policy.has_direction:
        raise needs_favorable("--reasons", "predicted_label", model.classes or ("0", "1"))
    if background:
        return Explainer(model, _sampled(model, background, layout, force))
    rows = model.summary.rows(model.columns) if model.summary else pd.DataFrame()
    if model.columns and not len(rows):
        raise InputError(
            "Reasons say how a person differs from typical rows, and this older model stores "
            "none. Add --background FILE, with rows such as it was trained on, or train it again."
        )
    return Explainer(model, rows)


def _sampled(model: FittedModel, file: str | Path, layout: Layout, force: bool) -> pd.DataFrame:
    """Random rows from all parts of a file."""
    from fairops.features.predict.contributions import sample_rows

    screen, random = (
        Screen(model, f"the background {Path(file).name}", force),
        np.random.default_rng(0),
    )
    kept = pd.DataFrame()
    # The caller's own file gives the warnings about the options.
    with warnings.catch_warnings(action="ignore", category=FairopsWarning):
        for table in read_chunks(file, _CHUNK_ROWS, layout):
            earlier, rows = screen.rows, screen.encode(model_inputs(table, model, layout))[0]
            fresh = random.hypergeometric(len(rows), earlier, min(BACKGROUND_ROWS, screen.rows))
            own = sample_rows(rows, int(fresh))
            kept = (
                sample_rows(pd.concat([kept[: BACKGROUND_ROWS - fresh], own]), BACKGROUND_ROWS)
                if earlier
                else own
            )
    screen.judge()
    if screen.rows < FEWEST_ROWS:
        warn(
            f"Reasons say how a row differs from the background, and {Path(file).name} has only "
            f"{counted(screen.rows, 'row')}."
        )
    return kept


def _as_cells(classes: tuple[str, str], typed: bool) -> np.ndarray:
    """The labels as they would stand in the file: beside typed cells, 0 is a number."""
    if typed and set(classes) == {"False", "True"}:
        return np.array([name == "True" for name in classes])
    if typed and all(re.fullmatch(r"0|-?[1-9]\d{0,14}", name) for name in classes):
        return np.array([int(name) for name in classes])
    return np.array(classes, dtype=object)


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
