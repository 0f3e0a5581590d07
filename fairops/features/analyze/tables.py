"""The analysis's tables of figures: by model, by fold and by group."""

import numpy as np
import pandas as pd

from fairops.features.analyze.fold_results import FoldResults
from fairops.metrics import METRICS, WEIGHTED, metrics_of, pooled
from fairops.render.descriptions import FLAGS
from fairops.stats.counted import subgroup_figures


def fold_table(results: FoldResults) -> pd.DataFrame:
    """One row for each model and fold."""
    index = pd.MultiIndex.from_product(
        [results.names, range(len(results.folds))], names=["model", "fold"]
    )
    return pd.DataFrame({k: v.ravel() for k, v in results.values.items()}, index).reset_index()


def leaderboard_with_chance(results: FoldResults) -> pd.DataFrame:
    """The leaderboard, with each model's run and each gap's `<key>_chance`."""
    board, first = results.leaderboard.table, ["method", *FLAGS]
    metrics = map(METRICS.__getitem__, metrics_of(results.policy))
    levels = [f"{one.key}_chance" for one in metrics if one.criterion and not one.pooled]
    chance = pd.DataFrame(results.summaries, board.index)[levels]
    parts = [board[first], board.drop(columns=first), chance, results.models["run_id"]]
    return pd.concat(parts, axis=1)


def impact_table(results: FoldResults) -> pd.DataFrame:
    """One row for each model and each group of each protected column, over all the folds."""
    tables, start = [], 0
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
        figures |= {WEIGHTED: own.weighted.impact_ratios.ravel()} if groups.probable else {}
        if results.policy.is_amount:  # The subgroups begin with each column's groups.
            means, places = subgroup_figures(results.folds), slice(start, start + len(groups))
            figures, start = {key: figures[key] for key in ("rows", "judged")}, places.stop
            figures |= {k: means[k][:, places].ravel() for k in ("mean_label", "mean_prediction")}
        tables.append(pd.DataFrame(figures, index))
    return pd.concat(tables).reset_index()


def group_table(results: FoldResults) -> pd.DataFrame:
    """One row for each subgroup and model. `rows` and `positives` are those of a mean test set."""
    names = [results.folds[0].groups.subgroup_names, results.names]
    index = pd.MultiIndex.from_product(names, names=["subgroup", "model"])
    figures = {key: own.T.ravel() for key, own in subgroup_figures(results.folds).items()}
    return pd.DataFrame(figures, index).reset_index()
