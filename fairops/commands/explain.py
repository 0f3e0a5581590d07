"""`explain`: which of a model's inputs stand in for a protected column, and which make the gap."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairops.analysis.contributions import BACKGROUND_ROWS, MOST_ORDERS, Explainer, sample_rows
from fairops.analysis.proxies import proxy_aucs
from fairops.analysis.score_gaps import score_gaps
from fairops.data.arrays import favoring
from fairops.data.first_run import advising, find_roles
from fairops.data.model_inputs import model_inputs
from fairops.data.protected import placeholder_groups, read_protected, unjudged_groups
from fairops.data.rows import read_ids, read_weights, rows_with_weight
from fairops.errors import InputError, warn
from fairops.io.reading import read_table
from fairops.metrics import Predictions
from fairops.model.fitted import FittedModel
from fairops.options import ExplainOptions, Layout, RowOptions, takes
from fairops.passwords import without_password
from fairops.reporting.explanation import Explanation
from fairops.values import match_key

MOST_ROWS = 100_000
_SCORINGS = 2_000_000  # of mixed rows, for a model whose contributions are estimated


class _Options(Layout, RowOptions, ExplainOptions):
    pass


@takes(Layout, RowOptions, ExplainOptions)
def explain(
    model_uri: str, file: str | Path, *, group: str | Sequence[str] = (), **given: Any
) -> Explanation:
    """Explain the gaps between the groups of `file` in a logged or registered model's scores."""
    options = _Options.of(given)
    with advising(read_table(file, options)) as table:
        names = find_roles(table, None, group)[1]

    from fairops.tracking.models import load_model

    model = favoring(load_model(model_uri), options.favorable)
    weights = None
    if options.weight:
        weights = read_weights(table, table.find(options.weight), options.missing)
        keep = rows_with_weight(weights, options.weight)
        table, weights = table.take(keep), weights[keep]
    reading = options.model_copy(update={"edges": _edges(model, names, options)})
    keep, groups, _ = read_protected(replace(table, cells=table.cells[names]), reading)
    if len(groups) < 2:
        raise InputError(f"Every row is in the group '{groups.names[0]}', so there is no gap.")
    table, weights = table.take(keep), None if weights is None else weights[keep]
    ids = read_ids(table.cells[table.find(options.id)], options.missing) if options.id else None
    inputs = model_inputs(table, model, options)
    decisions = model.decide(inputs)[1]
    rows = Predictions(decisions, decisions, groups, weights=weights, ids=ids, policy=model.policy)
    if len(inputs) > MOST_ROWS:
        chosen = np.sort(np.random.default_rng(options.seed).permutation(len(inputs))[:MOST_ROWS])
        warn(f"Explaining a random {MOST_ROWS:,} of the {len(inputs):,} rows.")
        inputs, rows = inputs.iloc[chosen], rows.take(chosen)
    warnings = [
        *placeholder_groups(groups.keys),
        *unjudged_groups(rows.groups),
        *_small_references(rows),
    ]
    for warning in warnings:
        warn(warning)

    background = sample_rows(inputs, BACKGROUND_ROWS, options.seed, rows.weights)
    explainer = Explainer(model, background, options.seed)
    orders = _SCORINGS // (2 * len(inputs) * (len(explainer.inputs) + 1))
    values = explainer.contributions(inputs, int(np.clip(orders, 1, MOST_ORDERS)))
    # From the mean of all the rows, which a reader can check, instead of the background's.
    values -= rows.mean(values.T)
    contributions = pd.DataFrame(values, inputs.index, explainer.inputs)
    scores = pd.Series(explainer.scores(inputs), inputs.index, name=explainer.scale)
    read, rule = {match_key(column.name) for column in model.columns}, model.rule
    return Explanation(
        model_uri=without_password(model_uri),
        classes=model.classes,
        policy=model.policy,
        scale=explainer.scale,
        exact=explainer.is_exact,
        scores=scores,
        contributions=contributions,
        proxies=_proxies(model, inputs, rows, options.seed),
        gaps=list(score_gaps(rows, scores, contributions)),
        reads=[name for name in names if match_key(name) in read],
        thresholds=dict(zip(map(" × ".join, rule.groups), rule.thresholds, strict=True))
        if rule
        else {},
        warnings=warnings,
    )


def _small_references(rows: Predictions) -> Iterator[str]:
    for column, own in rows.by_column.items():
        names, sizes, place = own.groups.names, own.groups.sizes, int(own.confusion.reference[0])
        if own.groups.reference is None and sizes[place] < min(100, sizes.max() / 5):
            yield (
                f"The most selected group by {column}, '{names[place]}', has only {sizes[place]} "
                f"rows. For a steadier comparison, give --reference "
                f"{shlex.quote(f'{column}={names[sizes.argmax()]}')} or another large group."
            )


def _edges(model: FittedModel, names: list[str], options: _Options) -> dict[str, Any]:
    """A column that the model itself cuts into groups is cut alike, unless --edges says how."""
    given = set(map(match_key, options.edges))
    own = {match_key(c.name): c.edges for c in (*model.columns, *model.protected) if c.edges}
    return {
        n: own[key] for n in names if (key := match_key(n)) in own.keys() - given
    } | options.edges


def _proxies(
    model: FittedModel, inputs: pd.DataFrame, rows: Predictions, seed: int
) -> pd.DataFrame:
    """The strongest first. A protected column is no proxy for itself."""
    named = model.encoder.named(inputs, model.encoder.encode(inputs).codes)
    found = []
    for column, groups in rows.groups.by_column.items():
        others = [name for name in named if match_key(name) != match_key(column)]
        aucs = proxy_aucs(named[others], groups, seed, rows.ids)
        ordered = sorted(others, key=lambda name: -np.nan_to_num(aucs[name]))
        found += [(column, name, aucs[name]) for name in (*ordered, None)]
    return pd.DataFrame(found, columns=["column", "input", "auc"], dtype=object).astype(
        {"auc": float}
    )
