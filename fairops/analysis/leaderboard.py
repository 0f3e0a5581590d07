"""Tables of figures over the folds: by model, and by model and subgroup."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from fairops.analysis.choice import contenders, ranking
from fairops.analysis.results import Results
from fairops.errors import listing
from fairops.metrics import (
    CEILING,
    GAP,
    METRICS,
    RATIO,
    Predictions,
    defined_mean,
    divide,
    is_pooled,
    metric_keys,
    metric_named,
    pooled,
    pooled_keys,
)
from fairops.metrics.counts import fpr, selection_rates, tpr
from fairops.model.policy import Policy
from fairops.stats.counted import Counted
from fairops.tracking import schema
from fairops.tracking.reading import StoredModel

FLAGS = ("collapsed", "reads_groups", "optimistic", "off_share")


def fold_table(results: Results) -> pd.DataFrame:
    """One row for each model and fold."""
    index = pd.MultiIndex.from_product(
        [results.names, range(len(results.folds))], names=["model", "fold"]
    )
    return pd.DataFrame({k: v.ravel() for k, v in results.values.items()}, index).reset_index()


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


def leaderboard_with_chance(results: Results) -> pd.DataFrame:
    """The leaderboard with each model's method and run, and each gap's `<key>_chance`."""
    described = results.models[["method", *FLAGS]]
    board = leaderboard(results.summaries, described.index, results.folds[0].groups.columns)
    summaries = pd.DataFrame(results.summaries, described.index)
    levels = [f"{key}_chance" for key, one in METRICS.items() if one.criterion and not one.pooled]
    return pd.concat([described, board, summaries[levels], results.models["run_id"]], axis=1)


def impact_table(results: Results) -> pd.DataFrame:
    """One row for each model and each group of each protected column, over all the folds."""
    tables = []
    for column, own in pooled(results.folds).by_column.items():
        groups, models = own.groups, len(results.models)
        names = [results.names, [column], groups.names]
        index = pd.MultiIndex.from_product(names, names=["model", "column", "group"])
        is_reference = (own.reference == np.arange(len(groups))) & ~np.isnan(own.impact_ratios)
        figures = {
            "rows": np.tile(groups.sizes, models),
            "selection_rate": own.selection_rates.ravel(),
            "impact_ratio": own.impact_ratios.ravel(),
            "reference": is_reference.ravel(),
            "judged": np.tile(groups.judged, models),
        }
        tables.append(pd.DataFrame(figures, index))
    return pd.concat(tables).reset_index()


def subgroup_figures(folds: Sequence[Predictions | Counted]) -> dict[str, np.ndarray]:
    """Rates of all the folds' counts together, and mean sizes and AUCs; each [..., subgroup]."""
    by_fold, whole = [fold.subgroup_rates() for fold in folds], pooled(folds)
    means = {key: defined_mean(np.stack([f[key] for f in by_fold], -1)) for key in by_fold[0]}
    parts = [whole.counts[..., mask, :, :].sum(-3) for _, mask in whole.groups.subgroups]
    counts = np.stack(parts, -3)
    return means | {
        "selection_rate": selection_rates(counts, whole.policy.favorable),
        "tpr": tpr(counts),
        "fpr": fpr(counts),
        "fn_fp_ratio": divide(counts[..., 1, 0], counts[..., 0, 1]),
    }


def group_table(results: Results) -> pd.DataFrame:
    """One row for each subgroup and model. `rows` and `positives` are those of a mean test set."""
    names = [results.folds[0].groups.subgroup_names, results.names]
    index = pd.MultiIndex.from_product(names, names=["subgroup", "model"])
    figures = {key: own.T.ravel() for key, own in subgroup_figures(results.folds).items()}
    return pd.DataFrame(figures, index).reset_index()
