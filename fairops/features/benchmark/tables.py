"""Tables of figures over the folds: by model, and by model and subgroup."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from fairops.errors import listing
from fairops.features.benchmark.choice import contenders, ranking
from fairops.metrics import (
    CEILING,
    GAP,
    METRICS,
    RATIO,
    is_pooled,
    metric_keys,
    metric_named,
    pooled_keys,
)
from fairops.model.policy import Policy
from fairops.tracking import schema
from fairops.tracking.reading import StoredModel

FLAGS = ("collapsed", "reads_groups", "optimistic", "off_share")


def shown_keys(columns: Sequence[str]) -> list[str]:
    """With one protected column, its own metrics would only repeat the others."""
    return (
        metric_keys(columns)
        if len(columns) > 1
        else list(dict.fromkeys([*METRICS, *pooled_keys(columns)]))
    )


def leaderboard(
    summaries: Iterable[Mapping[str, float]], models: pd.Index, columns: Sequence[str] = ()
) -> pd.DataFrame:
    """Each metric's `<key>`, with `<key>_std` for a mean and `<key>_chance` for an estimate."""
    keys = [
        name
        for key in (*shown_keys(columns), GAP, RATIO)
        for name in (key, f"{key}_chance" if is_pooled(key) else f"{key}_std")
    ]
    return pd.DataFrame(list(summaries), models, [*keys, CEILING], dtype=float)


def stored_leaderboard(models: Sequence[StoredModel], columns: Sequence[str]) -> pd.DataFrame:
    """Of a benchmark's finished models, with their methods and flags."""
    index = pd.Index([model.name for model in models], name="model")
    flags = [[model.flag(f"fairops.{flag}") for flag in FLAGS] for model in models]
    board = leaderboard((model.metrics for model in models), index, columns)
    board = board.join(pd.DataFrame(flags, index, list(FLAGS), dtype=bool))
    return board.assign(method=[model.tags[schema.METHOD] for model in models])


def ranked(board: pd.DataFrame, policy: Policy) -> pd.Index:
    """A leaderboard's order. At the papers' cut it is the suite's, as in their tables."""
    if policy.cuts_at_half:
        return board.index
    others = board.sort_values("collapsed", kind="stable").index
    return pd.Index(list(dict.fromkeys([*ranking(board, policy), *others])), name=board.index.name)


def best_value(board: pd.DataFrame, key: str) -> float:
    """Among the `contenders`; NaN for a metric with no direction."""
    metric = metric_named(key)
    if metric.higher_is_better is None:
        return np.nan
    return metric.merit(metric.merit(board.loc[contenders(board), key]).max())


def share_warnings(board: pd.DataFrame, policy: Policy) -> list[str]:
    """Sentences about the models that select another share than the rest, or at random."""
    standing = board[~board["collapsed"]]
    rates = standing["selection_rate"]
    if policy.cost and rates.max() - rates.min() > min(rates.max(), 1 - rates.min()) / 3:
        verb, options = "select", "--select"
        if not policy.has_direction:
            verb, options = "decide positive for", "--select with --favorable"
        return [
            f"These models {verb} different shares, from {rates.min():.1%} ({rates.idxmin()}) to "
            f"{rates.max():.1%} ({rates.idxmax()}), which itself moves their gaps. To compare "
            f"their fairness at one share, use {options}."
        ]
    drifted = ~standing["off_share"] & standing["selection_rate"].map(policy.misses).astype(bool)
    causes = {
        "No cut can split their tied scores.": standing["off_share"],
        "Their cuts come from training rows, and the test rows scored differently.": drifted,
    }
    # One that never finds a positive has equal TPRs, and loses little accuracy if they are rare.
    blind = standing.index[standing["balanced_accuracy"] <= 0.5 + standing["balanced_accuracy_std"]]
    useless = (
        f"These models select no better than a lottery, however fair they look: {listing(blind)}."
    )
    return [useless] * bool(policy.select and len(blind)) + [
        f"{policy.select:.1%} were to be selected, but these models keep less well to that: "
        f"{listing(f'{name} {rate:.1%}' for name, rate in rates.items())} on average. {cause}"
        for cause, rows in causes.items()
        if len(rates := standing.loc[rows, "selection_rate"])
    ]
