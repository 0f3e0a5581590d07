"""Fair boosting beside plain boosting and Fairlearn, and its memory on a large table.

    python benchmarks/boosting_speed.py [fits] [memory]

The first takes about a quarter of an hour.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from fairlearn import reductions
from measuring import fairops
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from fairops import load_dataset
from fairops.data.problem import Problem
from fairops.data.protocols import make_splits
from fairops.methods._trees.growing import category_ranks
from fairops.methods.base import FU_OF
from fairops.methods.boosting import Boosting
from fairops.methods.fair_boosting import FairBoosting
from fairops.methods.fitting import predictions_of
from fairops.metrics import evaluate
from fairops.model.predictors import ranked

MOMENTS = {
    "dp": reductions.DemographicParity,
    "eq_odds": reductions.EqualizedOdds,
    "eq_opp": reductions.TruePositiveRateParity,
}


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start, result = time.process_time(), work()
    return time.process_time() - start, result


def binned(train: np.ndarray, test: np.ndarray) -> list[np.ndarray]:
    """For Fairlearn's sake: with weights, scikit-learn would spend most of each fit on binning."""
    edges = [np.unique(np.quantile(own, np.linspace(0, 1, 250))) for own in train.T]
    return [np.column_stack(list(map(np.searchsorted, edges, rows.T))) for rows in (train, test)]


def compare(train: Problem, test: Problem, definition: str) -> dict[str, float]:
    """Fairlearn's decisions are random, so they are drawn 20 times."""
    fair, key = FairBoosting(definition=definition), FU_OF[definition]
    plain = Boosting(trees=fair.trees, leaves=fair.size(len(train)).leaves)
    same = HistGradientBoostingClassifier(
        max_iter=plain.trees, max_leaf_nodes=plain.leaves, l2_regularization=1, early_stopping=False
    )
    ranks, tested = category_ranks(train), train.encoder.encode(test.table)
    seen, unseen = binned(ranked(train.encoded, ranks), ranked(tested, ranks))
    peer = reductions.ExponentiatedGradient(same, MOMENTS[definition]())
    unmitigated, _ = timed(partial(plain.fit_one, train))
    ours, fit = timed(partial(fair.fit_one, train))
    theirs, _ = timed(partial(peer.fit, seen, train.labels, sensitive_features=train.groups.codes))
    draws = np.random.default_rng(0).random((20, len(test))) < peer._pmf_predict(unseen)[:, 1]
    score = predictions_of(fit.model, test).measure(key)[key]
    return {
        "seconds": ours,
        "times plain": ours / unmitigated,
        "times Fairlearn": ours / theirs,
        "FU-score": score,
        "lead": score - np.mean([evaluate(test.labels, one, test.groups)[key] for one in draws]),
    }


def fits(name: str) -> None:
    """Means over the `holdout` splits, with no protected column among the inputs."""
    data = load_dataset(name)
    everything, splits = Problem.of(data).unaware, make_splits(data, "holdout")
    parts = [[everything.take(rows, s.seed) for rows in (s.train, s.test)] for s in splits]
    for definition in FU_OF:
        found = pd.DataFrame([compare(train, test, definition) for train, test in parts])
        means = ", ".join(f"{key} {value:.4f}" for key, value in found.mean().items())
        print(f"{name} {definition}: {means} ± {found['lead'].std():.4f}", flush=True)


def memory() -> None:
    options = "--select 0.4 --protocol holdout --models Boosting,FairBoosting4DP,FairBoosting4Ratio"
    print("acs_income:", fairops("benchmark", "--dataset", "acs_income", *options.split()))


if __name__ == "__main__":
    parts = sys.argv[1:] or ["fits", "memory"]
    with threadpool_limits(1):
        for dataset in ("adult_sex", "credit") if "fits" in parts else ():
            fits(dataset)
    if "memory" in parts:
        memory()
