"""`predict`: scoring a table with a logged or registered model."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairops.data.background import BACKGROUND_ROWS
from fairops.data.first_run import advising
from fairops.data.missing import check_missing
from fairops.data.tables import PathOrFrame, as_pandas, table_name
from fairops.errors import InputError, needs_favorable, quietly, warn
from fairops.features.predict import notices
from fairops.features.predict.contributions import Explainer, sample_rows
from fairops.features.predict.inputs import in_chunks, model_inputs, open_model
from fairops.features.predict.plausibility import FEWEST_ROWS, Screen
from fairops.features.predict.scoring import Scorer
from fairops.io.table import Table
from fairops.io.writing import check_destination, write_table
from fairops.limits import MAX_COLUMNS
from fairops.model.fitted import FittedModel
from fairops.options import Layout, takes
from fairops.render.result import Result, with_notices
from fairops.signals import stopping_cleanly

_CHUNK_ROWS = 50_000


class Predicted(dict[str, Any], Result):
    """A dict that says what `predict` wrote to a file."""

    def to_dict(self) -> dict[str, Any]:
        """Return what `fairops predict --json` prints.

        It has `out`, `rows`, `policy`, the labels `favorable` (null unless known) and `positive`,
        and `selected`: how many rows got the favorable label, or else the positive one.
        """
        return self._as_json(self)


@stopping_cleanly()
@with_notices
@takes(Layout)
def predict(
    model_uri: str,
    file: PathOrFrame,
    out: str | Path | None = None,
    *,
    reasons: int | None = None,
    background: PathOrFrame | None = None,
    favorable: object = None,
    force: bool = False,
    trust_model: bool = False,
    chunk_rows: int = _CHUNK_ROWS,
    **layout: Any,
) -> pd.DataFrame | Predicted:
    """Add the columns `score`, `prediction` and `predicted_label` to a table.

    Parameters
    ----------
    model_uri : str
        The model, as `benchmark` or `promote` gave it, or its folder.
    file : path or DataFrame
        The rows to score, with the model's columns.
    out : path, optional
        Write the table there, without an index, instead of returning it.
    reasons : int, optional
        For each adverse decision, name this many inputs that pushed most toward it.
    background : path or DataFrame, optional
        The typical rows that reasons are measured against; by default the model's own.
    favorable : optional
        The label that is good for a person. Reasons need it, unless the model states it.
    force : bool
        Score rows unlike those of training, and replace an `out` that fairops did not write.
    trust_model : bool
        Open a model's pickle, which can run any code, though you did not make it in a local store.
    chunk_rows : int
        How many rows are scored at once.
    **layout
        The options for reading a table, such as `missing` and `sheet`.

    Returns
    -------
    DataFrame or Predicted
        The scored table, with the index of a DataFrame that was given. A text file's cells stay
        text, but for the model's numbers. With `out`, a dict that says what was written.

    Examples
    --------
    >>> scored = fairops.predict("models:/hiring/1", applicants, reasons=2)
    >>> fairops.predict("models:/hiring/1", "applicants.csv", "scored.csv")["selected"]
    """
    if chunk_rows < 1:
        raise InputError(f"chunk_rows must be at least 1, not {chunk_rows}.")
    if reasons is not None and not 1 <= reasons <= MAX_COLUMNS:
        raise InputError(f"--reasons must lie between 1 and {MAX_COLUMNS:,}, not {reasons}.")
    if background is not None and not reasons:
        raise InputError("--background is what --reasons compares rows with. Add --reasons.")
    options, file = Layout.of(layout), as_pandas(file)
    if out is not None:
        out = check_destination(out, inputs=[file, background], force=force)
    chunks = in_chunks(file, chunk_rows, options)
    first = next(chunks)  # A bad file is reported before the slow import and the download.
    unused = check_missing(first, options.missing)
    for notice in unused if len(first.cells) < chunk_rows else ():  # or a later chunk may have it
        warn(notice)

    model = open_model(model_uri, favorable, trust_model)
    explainer = _explainer(model, background, options, force) if reasons else None
    if model.classes is None:
        warn(notices.model_lacks_labels())
    reason_columns = [f"reason_{place + 1}" for place in range(reasons or 0)]
    scorer = Scorer(Screen(model, table_name(file), force), options, explainer, reason_columns)
    with advising(first):
        if out is None:
            table = pd.concat(scorer.scored(first, chunks, typed=True), ignore_index=True)
            return _labelled_as(file, first, table) if isinstance(file, pd.DataFrame) else table
        frames = scorer.scored(first, chunks, typed=out.suffix.lower() in (".parquet", ".xlsx"))
        write_table(frames, out, force=force, added=reason_columns)
    favorable = (model.classes or ("0", "1"))[model.policy.favorable]
    return Predicted(
        out=str(out),
        rows=scorer.screen.rows,
        selected=scorer.selected,
        policy=str(model.policy),
        favorable=favorable if model.policy.has_direction else None,
        positive=model.classes and model.classes[1],
    )


def _labelled_as(given: pd.DataFrame, read: Table, scored: pd.DataFrame) -> pd.DataFrame:
    """Give back a DataFrame's index, and the names that reading it tidied, such as 0 for "0"."""
    names = zip(read.cells.columns, given.columns, scored.columns, strict=False)
    own = {tidied: name for tidied, name, kept in names if tidied == kept}
    return scored.rename(columns=own).set_axis(given.index)


def _explainer(
    model: FittedModel, background: PathOrFrame | None, layout: Layout, force: bool
) -> Explainer:
    if not model.policy.has_direction:
        raise needs_favorable("--reasons", "predicted_label", model.classes or ("0", "1"))
    if background is not None:
        return Explainer(model, _sampled(model, background, layout, force))
    rows = model.summary.rows(model.columns) if model.summary else pd.DataFrame()
    if model.columns and not len(rows):
        raise InputError(
            "Reasons say how a person differs from typical rows, and this older model stores "
            "none. Add --background FILE, with rows such as it was trained on, or train it again."
        )
    return Explainer(model, rows)


def _sampled(model: FittedModel, data: PathOrFrame, layout: Layout, force: bool) -> pd.DataFrame:
    """Draw a background at random from all the chunks of a table."""
    name = Path(data).name if isinstance(data, str | Path) else ""
    screen = Screen(model, f"the background {name}".strip(), force)
    random, kept = np.random.default_rng(0), pd.DataFrame()
    with quietly():  # The table that is scored gives the warnings about the options.
        for table in in_chunks(data, _CHUNK_ROWS, layout):
            earlier, rows = screen.rows, screen.encode(model_inputs(table, model, layout))[0]
            fresh = random.hypergeometric(len(rows), earlier, min(BACKGROUND_ROWS, screen.rows))
            own = sample_rows(rows, int(fresh))
            if earlier:
                both = pd.concat([kept[: BACKGROUND_ROWS - fresh], own])
                own = sample_rows(both, BACKGROUND_ROWS)
            kept = own
    screen.judge()
    if screen.rows < FEWEST_ROWS:
        warn(notices.small_background(name or "it", screen.rows))
    return kept
