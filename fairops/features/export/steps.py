"""`export`: describe a model, write it in a format, check it, and log it."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairops.data.first_run import advising
from fairops.data.tables import PathOrFrame, as_pandas
from fairops.errors import InputError, RunError, listing, unknown, warn
from fairops.features.export import notices
from fairops.features.export.checking import Check, compare
from fairops.features.export.describing import describe
from fairops.features.export.formats import FORMATS, Format
from fairops.features.export.recipe import Recipe
from fairops.features.export.result import Export
from fairops.features.predict import in_chunks, open_model
from fairops.io.table import Table
from fairops.io.writing import check_destination, replacing
from fairops.model.columns import select
from fairops.model.fitted import FittedModel
from fairops.model.pickled import comes_from
from fairops.options import Layout, takes
from fairops.render.result import with_notices
from fairops.signals import stopping_cleanly

if TYPE_CHECKING:
    from fairops.tracking.exports import ExportLog

_CHUNK_ROWS = 50_000


class _Differs(Exception):
    """Discards the draft of an export that failed its check."""


@stopping_cleanly()
@with_notices
@takes(Layout)
def export(
    model_uri: Any,
    format: str,
    out: str | Path,
    *,
    check: PathOrFrame | None = None,
    table: str | None = None,
    dialect: str | None = None,
    force: bool = False,
    trust_model: bool = False,
    **layout: Any,
) -> Export:
    """Write a model as ONNX, SQL or a scorecard, with the whole path from raw columns.

    Parameters
    ----------
    model_uri : str, FairClassifier or FairRegressor
        The model, as `benchmark` or `promote` gave it, or its folder, or a fitted estimator.
    format : {"onnx", "sql", "scorecard"}
        SQL takes trees and linear models, and a scorecard those with no interactions.
    out : path
        It ends in .onnx or .sql, or for a scorecard in .csv or .xlsx.
    check : path or DataFrame, optional
        Run the export on these rows beside the model. If a decision differs, nothing is written.
    table : str, optional
        The table that the SQL reads, as NAME or SCHEMA.NAME; by default `applicants`.
    dialect : {"sqlite", "postgres", "duckdb"}, optional
        The database that the SQL is for; by default SQLite.
    force : bool
        Replace an `out` that fairops did not write.
    trust_model : bool
        Open a model's pickle, which can run any code, though you did not make it in a local store.
    **layout
        The options for reading `check`. The export also keeps the codes of `missing`.

    Returns
    -------
    Export
        What was written. Its `passed` is false if a decision differed.

    Examples
    --------
    >>> result = fairops.export("models:/hiring/1", "sql", "hiring.sql", check=applicants)
    >>> assert result.passed
    """
    options, check = Layout.of(layout), as_pandas(check)
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    _check_extra(FORMATS[format].needs(dialect, check is not None))
    out = check_destination(out, FORMATS[format].suffixes, inputs=[check], force=force)
    form = FORMATS[format](out.suffix.lower(), table, dialect)
    chunks: Iterator[Table] = iter(()) if check is None else in_chunks(check, _CHUNK_ROWS, options)
    first = next(chunks, None)  # A bad file is reported before the slow import and the download.

    model, log = _open(model_uri, trust_model)
    recipe = describe(model, options)
    outputs = form.outputs([*recipe.columns, *(first.cells.columns if first else ())])
    inputs = list(recipe.columns)
    result = Export(None, format, None, inputs, list(outputs), form.dialect, form.table, None)
    try:
        with replacing(out, force=force) as draft:
            form.write(recipe, outputs, draft)
            if first:
                with advising(first):
                    _warn_of_headers(first, model, form)
                    checked = _check(model, recipe, form, draft, chain([first], chunks), options)
                if not (result := replace(result, check=checked)).passed:
                    raise _Differs
            content = draft.read_bytes()
    except _Differs:
        return result
    result = replace(result, out=str(out), sha256=hashlib.sha256(content).hexdigest())
    return replace(result, run_id=_log(log, result, content)) if log else result


def _check_extra(modules: Iterable[str]) -> None:
    if absent := [name for name in modules if not find_spec(name)]:
        raise InputError(
            f"This export needs {listing(absent)}, of the extra `export`. In a clone of fairops, "
            'run pip install ".[export]", or start with uv run --extra export.'
        )


def _open(given: Any, trust: bool) -> tuple[FittedModel, "ExportLog | None"]:
    if not isinstance(given, str | Path):
        if not comes_from(given, "fairops.estimator"):
            raise InputError(
                f"A {type(given).__name__} cannot be exported. Give the URI of a model that "
                "fairops made, or a fitted FairClassifier or FairRegressor, whose method may be "
                "your own."
            )
        from fairops.estimator.standalone import model_of

        return model_of(given), None
    from fairops.tracking.exports import ExportLog

    log = ExportLog.of(str(given))  # first, since an alias can move on
    return open_model(log.model_uri if log else str(given), None, trust), log


def _warn_of_headers(table: Table, model: FittedModel, form: Format) -> None:
    for column, cells in zip(model.columns, select(table.cells, model.columns), strict=True):
        if not form.finds(column.name, str(cells.name)):
            warn(notices.export_names_column_otherwise(str(cells.name), column.name))


def _check(
    model: FittedModel,
    recipe: Recipe,
    form: Format,
    file: Path,
    chunks: Iterable[Table],
    layout: Layout,
) -> Check:
    check = compare(model, recipe, form.engine(recipe, file), chunks, layout)
    if check.first_difference and check.differing_decisions:
        warn(notices.export_differs(check.differing_decisions, check.rows, check.first_difference))
    elif check.first_difference:
        warn(notices.export_scores_differ(check.largest_score_difference, check.first_difference))
    return check


def _log(log: "ExportLog", result: Export, content: bytes) -> str | None:
    """Log counts and no cells. One who may only read the store still gets the file."""
    fields = result.to_dict()
    params = {
        key: fields[key] for key in ("format", "dialect", "table", "engine") if fields.get(key)
    }
    figures = ("rows", "differing_decisions", "largest_score_difference")
    metrics = {key: fields[key] for key in figures if key in fields}
    try:
        return log.write(Path(fields["out"]).name, content, fields["sha256"], params, metrics)
    except (InputError, RunError) as error:
        warn(notices.export_not_logged(str(error)))
        return None
