"""An overview across datasets. Their models are ranked, never paired."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from fairops.analysis.verdicts import JUDGED

RANKED = (*JUDGED, "accuracy")
_COLUMNS = ["metric", "model", "dataset", "collapsed", "value", "rank", "mean_rank", "optimistic"]
_FLAGS = ["collapsed", "optimistic"]


def rank_table(boards: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """From leaderboards by dataset: the ranks of the models that all have, 1 being best.

    Collapsed models share the last places. A dataset on which a metric is undefined is skipped.
    """
    first, *others = boards.values()
    shared = [name for name in first.index if all(name in board.index for board in others)]
    if not others or len(shared) < 2:
        return pd.DataFrame(columns=_COLUMNS)
    table = pd.concat(
        [board.loc[shared, [*_FLAGS, *RANKED]].assign(dataset=n) for n, board in boards.items()]
    )
    table = table.reset_index().melt(["model", "dataset", *_FLAGS], var_name="metric").dropna()
    merit = table["value"].round(12).mask(table["collapsed"], -np.inf)
    table["rank"] = merit.groupby([table["metric"], table["dataset"]]).rank(ascending=False)
    table["mean_rank"] = table.groupby(["metric", "model"])["rank"].transform("mean")
    return table[_COLUMNS].reset_index(drop=True)
