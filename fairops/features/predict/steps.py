"""`predict`: scoring a table with any model."""

from pathlib import Path
from typing import Any

import pandas as pd

from fairops.data.first_run import advising
from fairops.data.missing import check_missing
from fairops.data.tables import PathOrFrame, as_pandas, table_name
from fairops.errors import InputError, needs_favorable, warn
from fairops.features.predict import notices
from fairops.features.predict.background import open_background, sampled_background
from fairops.features.predict.inputs import in_chunks, open_any_model
from fairops.features.predict.plausibility import Screen
from fairops.features.predict.reason_codes import with_reason_codes
from fairops.features.predict.scoring import Scorer
from fairops.io.appending import labelled_as
from fairops.io.writing import check_destination, write_table
from fairops.limits import MAX_COLUMNS
from fairops.model.contributions import Explainer
from fairops.model.fitted import FittedModel
from fairops.model.reasons import Reasons
from fairops.options import Layout, takes
from fairops.render.result import Result, with_notices
from fairops.signals import stopping_cleanly

_CHUNK_ROWS = 50_000


class Predicted(dict[str, Any], Result):
    """A dict that says what `predict` wrote to a file."""

    def to_dict(self) -> dict[str, Any]:
        """Return what `fairops predict --json` prints.

        It has `out`, `rows`, `policy`, the labels `favorable` (null unless known) and `positive`,
        and `selected`: how many rows got the favorable label, or else the positive one. For a
        model of amounts, the last two are null.
        """
        return self._as_json(self)


@stopping_cleanly()
@with_notices
@takes(Layout)
def predict(
    model_uri: Any,
    file: PathOrFrame,
    out: str | Path | None = None,
    *,
    reasons: int | None = None,
    reason_codes: str | Path | None = None,
    background: PathOrFrame | None = None,
    favorable: object = None,
    threshold: float | None = None,
    force: bool = False,
    trust_model: bool = False,
    chunk_rows: int = _CHUNK_ROWS,
    **layout: Any,
) -> pd.DataFrame | Predicted:
    """Add the columns `score`, `prediction` and `predicted_label` to a table.

    A model of amounts writes the amount as `prediction`, and has no `predicted_label`.

    Parameters
    ----------
    model_uri : str or classifier
        Any MLflow model, by its URI or folder, or a fitted classifier or pipeline.
    file : path or DataFrame
        The rows to score, with the model's columns.
    out : path, optional
        Write the table there, without an index, instead of returning it.
    reasons : int, optional
        For each adverse decision, give this many inputs that pushed most toward it, each with its
        value and whether that was too high, too low or empty.
    reason_codes : path, optional
        A YAML file of your codes and sentences for them; by default those given to `promote`.
    background : path or DataFrame, optional
        The typical rows that reasons are measured against. A model that fairops stored has its own.
    favorable : optional
        The label that is good for a person. Reasons need it, unless the model states it.
    threshold : float, optional
        For a model that fairops did not make, the score above which it is to decide for its second
        class. By default it makes its own decisions, or cuts at 0.5 if it gives only scores.
    force : bool
        Score rows unlike those of training, and replace an `out` that fairops did not write.
    trust_model : bool
        Open a model that can run any code, though you did not make it in a local store.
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
    if reason_codes is not None and not reasons:
        raise InputError("--reason-codes words the reasons. Add --reasons, as in --reasons 4.")
    options, file = Layout.of(layout), as_pandas(file)
    if out is not None:
        out = check_destination(out, inputs=[file, background], force=force)
    chunks = in_chunks(file, chunk_rows, options)
    first = next(chunks)  # A bad file is reported before the slow import and the download.
    unused = check_missing(first, options.missing)
    for notice in unused if len(first.cells) < chunk_rows else ():  # or a later chunk may have it
        warn(notice)

    typical = open_background(background, options) or first
    model = open_any_model(model_uri, typical, options, favorable, trust_model, threshold)
    model = with_reason_codes(model, reason_codes)
    giver = Reasons(_explainer(model, background, options, force), reasons) if reasons else None
    if model.classes is None:
        warn(notices.model_lacks_labels())
    scorer = Scorer(Screen(model, table_name(file), force), options, giver)
    with advising(first):
        if out is None:
            table = pd.concat(scorer.scored(first, chunks, typed=True), ignore_index=True)
            return labelled_as(file, first, table) if isinstance(file, pd.DataFrame) else table
        frames = scorer.scored(first, chunks, typed=out.suffix.lower() in (".parquet", ".xlsx"))
        write_table(frames, out, force=force, added=giver.columns if giver else ())
    favorable = (model.classes or ("0", "1"))[model.policy.favorable]
    return Predicted(
        out=str(out),
        rows=scorer.screen.rows,
        selected=None if model.policy.is_amount else scorer.selected,
        policy=str(model.policy),
        favorable=favorable if model.policy.has_direction else None,
        positive=None if model.policy.is_amount else model.classes and model.classes[1],
    )


def _explainer(
    model: FittedModel, background: PathOrFrame | None, layout: Layout, force: bool
) -> Explainer:
    if not model.policy.has_direction:
        raise needs_favorable("--reasons", model.policy.output, model.classes or ("0", "1"))
    if background is not None:
        return Explainer(model, sampled_background(model, background, layout, force))
    rows = model.summary.rows(model.columns) if model.summary else pd.DataFrame()
    if model.columns and not len(rows):
        raise InputError(
            "Reasons say how a person differs from typical rows, and this model stores none. Add "
            "--background FILE, with rows such as it was trained on."
        )
    return Explainer(model, rows)
