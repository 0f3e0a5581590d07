"""An overview across datasets. Their models are ranked, never paired."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from fairops.features.analyze.significance import ALPHA
from fairops.features.analyze.verdicts import JUDGED
from fairops.metrics import METRICS
from fairops.stats.ranks import critical_difference, friedman

FEWEST_DATASETS = 3
_ALWAYS = (*JUDGED, "accuracy")
_COLUMNS = ["metric", "model", "dataset", "collapsed", "value", "rank", "mean_rank", "optimistic"]
_FLAGS = ["collapsed", "optimistic"]


def rank_table(boards: Mapping[str, pd.DataFrame], metrics: Sequence[str] = ()) -> pd.DataFrame:
    """From leaderboards by dataset: the ranks of the models that all have, 1 being best.

    Collapsed models share the last places. A dataset on which a metric is undefined is skipped.
    """
    first, *others = boards.values()
    shared = [name for name in first.index if all(name in board.index for board in others)]
    if not others or len(shared) < 2:
        return pd.DataFrame(columns=_COLUMNS)
    keys = list(dict.fromkeys([*metrics, *_ALWAYS]))
    table = pd.concat(
        [
            own.reindex(shared, columns=[*_FLAGS, *keys]).assign(dataset=n)
            for n, own in boards.items()
        ]
    )
    table = table.reset_index().melt(["model", "dataset", *_FLAGS], var_name="metric").dropna()
    signs = table["metric"].map(lambda key: METRICS[key].merit(1))
    merit = (signs * table["value"]).round(12).mask(table["collapsed"], -np.inf)
    table["rank"] = merit.groupby([table["metric"], table["dataset"]]).rank(ascending=False)
    table["mean_rank"] = table.groupby(["metric", "model"])["rank"].transform("mean")
    return table[_COLUMNS].reset_index(drop=True)


def tested_ranks(ranks: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Indexed [dataset, model], for the datasets on which every model has the metric.

    A model that collapsed on all of them, as `Constant` does, would make any test significant.
    """
    rows = ranks[ranks["metric"] == metric]
    rows = rows[~rows.groupby("model")["collapsed"].transform("all")]
    return rows.pivot(index="dataset", columns="model", values="rank").dropna().rank(axis=1)


def friedman_table(ranks: pd.DataFrame) -> pd.DataFrame:
    """One row for each metric that enough datasets have."""
    rows = []
    for metric in ranks["metric"].unique():
        table = tested_ranks(ranks, metric).to_numpy()
        datasets, models = table.shape
        if datasets >= FEWEST_DATASETS and models > 1:
            outcome = map(float, friedman(table))
            needed = critical_difference(datasets, models, ALPHA)
            rows.append((metric, datasets, models, *outcome, needed))
    columns = ["metric", "datasets", "models", "statistic", "p_value", "critical_difference"]
    return pd.DataFrame(rows, columns=columns)
