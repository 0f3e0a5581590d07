"""Tables of means over the folds: by model, and by model and subgroup."""

import numpy as np
import pandas as pd

from fairops.analysis.results import Fold, Results
from fairops.metrics import FAIRNESS, auc, divide, rates, summarize
from fairops.reporting.leaderboard import FLAGS
from fairops.stats.chance import chance_levels
from fairops.stats.folds import defined_mean

_CHANCE_DRAWS = 5000  # shared among the folds


def fold_table(results: Results) -> pd.DataFrame:
    """One row for each model and fold."""
    index = pd.MultiIndex.from_product(
        [results.names, range(len(results.folds))], names=["model", "fold"]
    )
    return pd.DataFrame({k: v.ravel() for k, v in results.values.items()}, index).reset_index()


def leaderboard(results: Results) -> pd.DataFrame:
    """Indexed by model: its flags, `<key>`, `<key>_std` and each gap's `<key>_chance`."""
    means = [
        summarize(folds[list(results.values)].to_dict("records"))
        for _, folds in fold_table(results).groupby("model", sort=False)
    ]
    table = pd.DataFrame(means, results.models.index).join(_chance(results))
    return results.models[["method", *FLAGS]].join(table).join(results.models["run_id"])


def _chance(results: Results) -> pd.DataFrame:
    draws = _CHANCE_DRAWS // len(results.folds)
    levels = [
        [list(chance_levels(model, draws=draws, seed=seed).values()) for model in fold.counts]
        for seed, fold in enumerate(results.folds)
    ]
    columns = [f"{key}_chance" for key in FAIRNESS]
    return pd.DataFrame(defined_mean(np.stack(levels, -1)), results.models.index, columns)


def group_table(results: Results) -> pd.DataFrame:
    """One row for each subgroup and model. `rows` and `positives` are those of a mean test set."""
    tables = []
    for position, (name, _) in enumerate(results.folds[0].subgroups):
        by_fold = [_group_values(fold, fold.subgroups[position][1]) for fold in results.folds]
        means = {key: defined_mean(np.stack([f[key] for f in by_fold], -1)) for key in by_fold[0]}
        tables.append(pd.DataFrame({"subgroup": name, "model": results.names, **means}))
    return pd.concat(tables, ignore_index=True)


def _group_values(fold: Fold, mask: np.ndarray) -> dict[str, np.ndarray]:
    counts = fold.counts[:, np.unique(fold.groups.codes[mask])].sum(1)
    labels = fold.labels[mask]
    return {
        "rows": counts.sum((1, 2)),
        "positives": counts[:, 1].sum(1),
        **rates(counts),
        "auc": np.array([auc(labels, scores) for scores in fold.scores[:, mask]]),
        "fn_fp_ratio": divide(counts[:, 1, 0], counts[:, 0, 1]),
    }
