"""`explain`: which of a model's inputs stand in for a protected column, and which make the gap."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fairops.data.first_run import advising
from fairops.data.missing import check_missing
from fairops.data.protected import placeholder_groups, unjudged_groups
from fairops.data.rows import Roles, Rows
from fairops.data.tables import PathOrFrame, open_table, table_name
from fairops.errors import InputError, warn
from fairops.features.explain import notices
from fairops.features.explain.gaps import centred_contributions, score_gaps
from fairops.features.explain.proxies import proxy_table
from fairops.features.explain.result import Explanation
from fairops.features.predict import Screen, model_inputs, open_model
from fairops.metrics import Predictions
from fairops.model.fitted import FittedModel
from fairops.options import ExplainOptions, Layout, RowOptions, takes
from fairops.passwords import without_password
from fairops.render.result import with_notices
from fairops.values import match_key

MOST_ROWS = 100_000


class _Options(Layout, RowOptions, ExplainOptions):
    pass


@with_notices
@takes(Layout, RowOptions, ExplainOptions)
def explain(
    model_uri: str,
    file: PathOrFrame,
    *,
    group: str | Sequence[str] = (),
    force: bool = False,
    trust_model: bool = False,
    **given: Any,
) -> Explanation:
    """Explain the gaps between the groups of `file` in a logged or registered model's scores.

    Parameters
    ----------
    model_uri : str
        The model, as `benchmark` or `promote` gave it, or its folder.
    file : path or DataFrame
        Rows with the model's columns and the groups.
    group : str or list of str
        The protected columns.
    force : bool
        Explain rows that are unlike those of training.
    trust_model : bool
        Open a model's pickle, which can run any code, though you did not make it in a local store.
    **given
        The other options of `fairops explain`, such as `weight` and `favorable`.

    Returns
    -------
    Explanation
        The `gaps` and `proxies`, and each row's `scores` and `contributions`, under the index of
        a DataFrame that was given.

    Examples
    --------
    >>> found = fairops.explain("models:/hiring/1", applicants, group="sex")
    >>> found.to_html("explanation.html")
    """
    options = _Options.of(given)
    with advising(open_table(file, options)) as table:
        roles = Roles.find(table, options, group)
    warnings = check_missing(table, options.missing)
    model = open_model(model_uri, options.favorable, trust_model)
    reading = options.model_copy(update={"edges": _edges(model, roles.groups, options)})
    read = Rows.of(table, roles, options.missing).grouped_as(reading)
    if len(groups := read.groups(reading)) < 2:
        raise InputError(f"Every row is in the group '{groups.names[0]}', so there is no gap.")
    screen = Screen(model, table_name(file), force)
    inputs, encoded = screen.encode(model_inputs(read.table, model, options))
    screen.judge()
    decisions = model.decide(inputs, encoded)[1]
    rows = Predictions(decisions, decisions, groups, **read.facts, policy=model.policy)
    if len(inputs) > MOST_ROWS:
        chosen = np.sort(np.random.default_rng(options.seed).permutation(len(inputs))[:MOST_ROWS])
        warn(notices.explained_sample(MOST_ROWS, len(inputs)))
        inputs, rows = inputs.iloc[chosen], rows.take(chosen)
    warnings += [
        *read.notices,
        *placeholder_groups(groups.keys),
        *unjudged_groups(rows.groups),
        *_small_references(rows),
    ]
    for warning in warnings:
        warn(warning)

    explainer, scores, contributions = centred_contributions(model, inputs, rows, options.seed)
    named = model.encoder.named(inputs, model.encoder.encode(inputs).codes)
    # The table numbers a DataFrame's rows from 1.
    index = file.index[inputs.index - 1] if isinstance(file, pd.DataFrame) else inputs.index
    own, rule = {match_key(column.name) for column in model.columns}, model.rule
    thresholds = zip(map(" × ".join, rule.groups), rule.thresholds, strict=True) if rule else ()
    return Explanation(
        model_uri=without_password(model_uri),
        subject=table_name(file),
        classes=model.classes,
        policy=model.policy,
        scale=explainer.scale,
        exact=explainer.is_exact,
        scores=scores.set_axis(index),
        contributions=contributions.set_axis(index),
        proxies=proxy_table(named, rows.groups, options.seed, rows.ids),
        gaps=list(score_gaps(rows, scores, contributions)),
        reads=[name for name in roles.groups if match_key(name) in own],
        thresholds=dict(thresholds),
        warnings=warnings,
    )


def _small_references(rows: Predictions) -> Iterator[str]:
    for column, own in rows.by_column.items():
        names, sizes, place = own.groups.names, own.groups.sizes, int(own.confusion.reference[0])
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
