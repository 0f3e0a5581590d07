"""`explain`: which of a model's inputs stand in for a protected column, and which make the gap."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from fairops.data.first_run import advising
from fairops.data.missing import check_missing
from fairops.data.names import no_inputs
from fairops.data.probabilities import probable_notices
from fairops.data.protected import placeholder_groups, unjudged_groups
from fairops.data.rows import Roles, Rows
from fairops.data.tables import PathOrFrame, as_pandas, open_table, table_name
from fairops.errors import InputError, warn
from fairops.features.explain import notices
from fairops.features.explain.gaps import outcomes, score_gaps, shared_out
from fairops.features.explain.proxies import proxy_table, table_inputs
from fairops.features.explain.result import Explanation, Proxies
from fairops.features.predict import (
    Screen,
    check_is_no_model,
    model_inputs,
    open_any_model,
    open_background,
    sampled_background,
)
from fairops.io.table import Table
from fairops.metrics import Groups, Predictions
from fairops.model.fitted import FittedModel
from fairops.options import ExplainOptions, Layout, RowOptions, listed, takes
from fairops.outside.model import OutsideModel
from fairops.render.commands import command_line
from fairops.render.result import with_notices
from fairops.tracking.any_model import model_name
from fairops.values import match_key

MOST_ROWS = 100_000


class _Options(Layout, RowOptions, ExplainOptions):
    pass


@with_notices
@takes(Layout, RowOptions, ExplainOptions)
def explain(
    model_uri: Any = None,
    file: PathOrFrame | None = None,
    *,
    group: str | Sequence[str] = (),
    drop: str | Sequence[str] = (),
    background: PathOrFrame | None = None,
    threshold: float | None = None,
    force: bool = False,
    trust_model: bool = False,
    **given: Any,
) -> Explanation | Proxies:
    """Explain the gaps between a table's groups in any model's scores, or find its proxies alone.

    Parameters
    ----------
    model_uri : str or classifier, optional
        Any MLflow model, by its URI or folder, or a fitted classifier or pipeline.
    file : path or DataFrame
        Rows with the model's columns and the groups. With no model, it may come first.
    group : str or list of str
        The protected columns.
    drop : str or list of str
        Columns that are no inputs, where there is no model or it does not name its inputs.
    background : path or DataFrame, optional
        The typical rows that contributions are measured against; by default those of `file`.
    threshold : float, optional
        For a model that fairops did not make, the score above which it is to decide for its second
        class, in place of its own cut.
    force : bool
        Explain rows that are unlike those of training.
    trust_model : bool
        Open a model that can run any code, though you did not make it in a local store.
    **given
        The other options of `fairops explain`, such as `weight` and `favorable`.

    Returns
    -------
    Explanation or Proxies
        The `gaps` and `proxies`, and each row's `scores` and `contributions`, under the index of
        a DataFrame that was given. With no model, only the `proxies`.

    Examples
    --------
    >>> found = fairops.explain("models:/hiring/1", applicants, group="sex")
    >>> found.to_html("explanation.html")
    >>> fairops.explain(applicants, group="sex").proxies
    """
    options, (model_uri, file) = _Options.of(given), _model_and_table(model_uri, file)
    with advising(open_table(file, options)) as table:
        roles = Roles.find(table, options, group)
    typed = {"group": group, "drop": drop, "threshold": threshold, **options.stated()}
    typed |= {"background": None if background is None else _typed(background), "force": force}
    named_first = [] if model_uri is None else [model_name(model_uri)]
    command = command_line("explain", typed, *named_first, _typed(file))
    warnings = check_missing(table, options.missing)
    others = {*roles.of_rows.values(), *map(table.find, listed(drop))}
    others |= no_inputs(table, roles.of_chances)
    if model_uri is None:
        of_models = {
            "background": background,
            "threshold": threshold,
            "favorable": options.favorable,
        }
        for name in (name for name, value in of_models.items() if value is not None):
            raise InputError(f"--{name} is for a model. Name one before the table.")
        read, groups = _grouped(table, roles, options, warnings)
        inputs = table_inputs(read.table, others | {*roles.groups}, options)
        proxies = proxy_table(inputs, groups, options.seed, read.ids)
        return Proxies(table_name(file), len(read), proxies, warnings, command)

    typical, left_out = open_background(background, options), [others, others | {*roles.groups}]
    model = open_any_model(
        model_uri, typical or table, options, options.favorable, trust_model, threshold, left_out
    )
    reading = options.model_copy(update={"edges": _edges(model, roles.groups, options)})
    read, groups = _grouped(table, roles, reading, warnings)
    screen = Screen(model, table_name(file), force)
    inputs, encoded = screen.encode(model_inputs(read.table, model, options))
    screen.judge()
    decisions = model.decide(inputs, encoded)[1]
    every = Predictions(decisions, decisions, groups, **read.facts, policy=model.policy)
    against = None if background is None else sampled_background(model, background, options, force)
    rows, scores, parts, exact = shared_out(model, inputs, every, options.seed, MOST_ROWS, against)
    if len(scores) < len(inputs):
        warn(notices.explained_sample(len(scores), len(inputs)))
    for warning in _small_references(rows):
        warnings.append(warning)
        warn(warning)

    named = model.encoder.named(inputs, encoded.codes)
    reads = [column.name for column in model.columns]
    if isinstance(model, OutsideModel):  # It may be handed columns that it never looks at.
        reads = list(parts.columns[abs(parts).max() > 1e-9])
        named = named[reads]
    # The table numbers a DataFrame's rows from 1.
    index = file.index[scores.index - 1] if isinstance(file, pd.DataFrame) else scores.index
    rule = model.thresholds
    thresholds = zip(map(" × ".join, rule.groups), rule.thresholds, strict=True) if rule else ()
    return Explanation(
        subject=table_name(file),
        rows=len(scores),
        proxies=proxy_table(named, groups, options.seed, read.ids),
        warnings=warnings,
        command=command,
        model_uri=model_name(model_uri),
        classes=model.classes,
        policy=model.policy,
        scale=str(scores.name),
        exact=exact,
        scores=scores.set_axis(index),
        contributions=parts.set_axis(index),
        gaps=list(score_gaps(rows, scores, parts)),
        reads=[name for name in roles.groups if match_key(name) in map(match_key, reads)],
        thresholds=dict(thresholds),
        is_shifted=bool(model.rule and not rule),
    )


def _typed(table: PathOrFrame | None) -> str:
    return str(table) if isinstance(table, str | Path) else "<a DataFrame>"


def _model_and_table(model: Any, file: Any) -> tuple[Any, Any]:
    """Take a single argument for the table."""
    if file is not None:
        check_is_no_model(file)
        return model, file
    is_path = isinstance(model, str | Path) and not (Path(model).is_dir() or ":/" in str(model)[2:])
    if not (is_path or isinstance(as_pandas(model), pd.DataFrame)):
        raise InputError("Name the table of rows too, after the model.")
    return None, model


def _grouped(
    table: Table, roles: Roles, options: _Options, warnings: list[str]
) -> tuple[Rows, Groups]:
    """Read the groups, and give the `warnings` with those that the groups add."""
    read = Rows.of(table, roles, options.missing).grouped_as(options)
    if len(groups := read.groups(options)) < 2:
        raise InputError(f"Every row is in the group '{groups.names[0]}', so there is no gap.")
    warnings += [*read.notices, *placeholder_groups(groups.keys), *unjudged_groups(groups)]
    warnings += probable_notices(groups)
    for warning in warnings:
        warn(warning)
    return read, groups


def _small_references(rows: Predictions) -> Iterator[str]:
    for column, own in rows.by_column.items():
        names, sizes, place = own.groups.names, own.groups.sizes, outcomes(own)[1]
        if own.groups.reference is None and sizes[place] < min(100, sizes.max() / 5):
            largest = names[sizes.argmax()]
            yield notices.small_reference(column, names[place], int(sizes[place]), largest)


def _edges(model: FittedModel, names: Sequence[str], options: _Options) -> dict[str, Any]:
    """Cut a protected column into groups as the model does, unless --edges says how."""
    given = set(map(match_key, options.edges))
    own = {match_key(c.name): c.edges for c in (*model.columns, *model.protected) if c.edges}
    return {
        n: own[key] for n in names if (key := match_key(n)) in own.keys() - given
    } | options.edges
