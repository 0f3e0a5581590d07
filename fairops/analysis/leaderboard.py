"""Tables of means over the folds: by model, and by model and subgroup."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from fairops.analysis.results import Results
from fairops.errors import listing
from fairops.metrics import (
    METRICS,
    defined_mean,
    metric_keys,
    metric_named,
    pooled,
    summarize,
    utility_of,
)
from fairops.model.policy import Policy
from fairops.stats.chance import mean_chance_levels, pooled_keys, pooled_summary

FLAGS = ("collapsed", "reads_groups", "optimistic", "off_share")
_CHANCE_DRAWS = 5000  # shared among the folds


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
    """Each metric's `<key>` and `<key>_std`, a row for each model, and pooled chance levels."""
    keys = [name for key in shown_keys(columns) for name in (key, f"{key}_std")]
    keys += [f"{key}_chance" for key in pooled_keys(columns)]
    return pd.DataFrame(list(summaries), models, keys, dtype=float)


def contenders(models: pd.DataFrame) -> pd.Series:
    """Which models may be called best: none that collapsed, or that selects another share than
    was asked for while others keep to it."""
    standing = ~models["collapsed"]
    on_share = standing & ~models["off_share"]
    return on_share if on_share.any() else standing


def ranked(board: pd.DataFrame, policy: Policy) -> pd.Index:
    """The models by their utility, where a policy says what that is; else as they are."""
    if not policy.needs_fit:
        return board.index
    merits = {
        "contends": contenders(board),
        "stands": ~board["collapsed"],
        "utility": METRICS[utility_of(policy)].merit(board[utility_of(policy)]),
        "at its cut": board["balanced_accuracy"],
    }
    return pd.DataFrame(merits).sort_values(list(merits), ascending=False, kind="stable").index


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
        return [
            f"These models select different shares, from {rates.min():.1%} ({rates.idxmin()}) to "
            f"{rates.max():.1%} ({rates.idxmax()}), which itself moves their gaps. To compare "
            "their fairness at one share, use --select."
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
    by_model = fold_table(results).groupby("model", sort=False)[list(results.values)]
    tested = [[fold.of_model(m) for fold in results.folds] for m in range(len(results.models))]
    summaries = (
        summarize(values.to_dict("records")) | pooled_summary(folds)
        for (_, values), folds in zip(by_model, tested, strict=True)
    )
    described = results.models[["method", *FLAGS]]
    means = leaderboard(summaries, described.index, results.folds[0].groups.columns)
    levels = [mean_chance_levels(folds, _CHANCE_DRAWS // len(folds)) for folds in tested]
    chance = pd.DataFrame(levels, means.index).add_suffix("_chance")
    return pd.concat([described, means, chance, results.models["run_id"]], axis=1)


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


def group_table(results: Results) -> pd.DataFrame:
    """One row for each subgroup and model. `rows` and `positives` are those of a mean test set."""
    by_fold = [fold.subgroup_rates() for fold in results.folds]
    means = {key: defined_mean(np.stack([f[key] for f in by_fold], -1)) for key in by_fold[0]}
    names = [results.folds[0].groups.subgroup_names, results.names]
    index = pd.MultiIndex.from_product(names, names=["subgroup", "model"])
    return pd.DataFrame({key: mean.T.ravel() for key, mean in means.items()}, index).reset_index()
