"""Tables of means over the folds: by model, and by model and subgroup."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from fairops.analysis.results import Results
from fairops.metrics import METRICS, defined_mean, summarize
from fairops.stats.chance import mean_chance_levels

FLAGS = ("collapsed", "reads_groups", "optimistic")
_CHANCE_DRAWS = 5000  # shared among the folds


def fold_table(results: Results) -> pd.DataFrame:
    """One row for each model and fold."""
    index = pd.MultiIndex.from_product(
        [results.names, range(len(results.folds))], names=["model", "fold"]
    )
    return pd.DataFrame({k: v.ravel() for k, v in results.values.items()}, index).reset_index()


def leaderboard(summaries: Iterable[Mapping[str, float]], models: pd.Index) -> pd.DataFrame:
    """Each metric's `<key>` and `<key>_std`, a row for each model."""
    keys = [name for key in METRICS for name in (key, f"{key}_std")]
    return pd.DataFrame(list(summaries), models, keys, dtype=float)


def best_value(board: pd.DataFrame, key: str) -> float:
    """Among the models that have not collapsed."""
    merit = METRICS[key].merit
    return merit(merit(board.loc[~board["collapsed"], key]).max())


def leaderboard_with_chance(results: Results) -> pd.DataFrame:
    """The leaderboard with each model's method and run, and each gap's `<key>_chance`."""
    by_model = fold_table(results).groupby("model", sort=False)[list(results.values)]
    summaries = (summarize(folds.to_dict("records")) for _, folds in by_model)
    described = results.models[["method", *FLAGS]]
    means = leaderboard(summaries, described.index)
    counts = np.stack([fold.counts for fold in results.folds], 1)
    levels = [mean_chance_levels(folds, _CHANCE_DRAWS // len(folds)) for folds in counts]
    chance = pd.DataFrame(levels, means.index).add_suffix("_chance")
    return pd.concat([described, means, chance, results.models["run_id"]], axis=1)


def group_table(results: Results) -> pd.DataFrame:
    """One row for each subgroup and model. `rows` and `positives` are those of a mean test set."""
    by_fold = [fold.subgroup_rates() for fold in results.folds]
    means = {key: defined_mean(np.stack([f[key] for f in by_fold], -1)) for key in by_fold[0]}
    names = [results.folds[0].groups.subgroup_names, results.names]
    index = pd.MultiIndex.from_product(names, names=["subgroup", "model"])
    return pd.DataFrame({key: mean.T.ravel() for key, mean in means.items()}, index).reset_index()
