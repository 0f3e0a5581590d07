"""How often the tests for 5x2 cross-validation find a difference, where the truth is known.

    python benchmarks/false_alarms.py [TRIALS]

Two learners each see one of two blocks of five normal features, shifted by 0.5 · label, so they are
equal by symmetry. The splits, the metrics and the tests are those that `fairops analyze` uses.
"""

import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits

from fairops.analysis.results import GAP, Fold, Results
from fairops.analysis.significance import ALPHA, TESTS, estimate
from fairops.data.protocols import PROTOCOLS
from fairops.data.splits import k_fold
from fairops.metrics import Groups

AVERAGED = ("accuracy", "auc", "fu_dem_disp")
KEYS = (*AVERAGED, "impact_ratio", GAP)
COMPARED = ("cv-bootstrap-t", "5x2cv-t", "5x2cv-f")


def linear(train: np.ndarray, labels: np.ndarray, test: np.ndarray) -> np.ndarray:
    mean = train.mean(0)
    return (test - mean) @ np.linalg.lstsq(train - mean, labels - labels.mean())[0] + labels.mean()


def tree(train: np.ndarray, labels: np.ndarray, test: np.ndarray) -> np.ndarray:
    return DecisionTreeRegressor(max_depth=6, random_state=0).fit(train, labels).predict(test)


def neighbour(train: np.ndarray, labels: np.ndarray, test: np.ndarray) -> np.ndarray:
    return labels[cdist(test, train).argmin(1)].astype(float)


class World(NamedTuple):
    learner: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
    rows: int
    bias: float = 0.0
    """How far every feature is shifted for the smaller group, which has 30% of the rows."""
    rows_per_id: int = 1
    """A person's rows share their label, their group and 80% of their features' variance."""
    lead: float = 0.0
    """How much further the label shifts the first learner's block."""


_KINDS = {
    "linear, 1,000": World(linear, 1000),
    "linear, 200": World(linear, 200),
    "trees, 600": World(tree, 600),
    "1-NN, 600": World(neighbour, 600),
}
WORLDS = {
    **_KINDS,
    **{f"{name}, biased": world._replace(bias=-0.3) for name, world in _KINDS.items()},
    "linear, 1,000, biased, ids": World(linear, 1000, -0.3, 4),
    "trees, 600, biased, ids": World(tree, 600, -0.3, 4),
    "linear, 1,000, lead 0.12": World(linear, 1000, lead=0.12),
    "linear, 1,000, lead 0.2": World(linear, 1000, lead=0.2),
}


class _Tested(Results):
    @property
    def tested_keys(self) -> list[str]:
        return list(AVERAGED)


def benchmark(world: World, seed: int) -> Results:
    random, people = np.random.default_rng(seed), world.rows // world.rows_per_id
    ids = np.arange(people).repeat(world.rows_per_id)
    labels, codes = random.integers(2, size=people)[ids], (random.random(people) < 0.3)[ids] * 1
    noise = np.sqrt(0.8) * random.standard_normal((2, people, 5))[:, ids]
    noise += np.sqrt(0.2) * random.standard_normal(noise.shape)
    shifts = np.outer([0.5 + world.lead, 0.5], labels) + world.bias * codes
    groups = Groups(codes, pd.DataFrame({"group": ["a", "b"]})).judged_on(np.arange(world.rows))
    folds = []
    for state in random.integers(2**31, size=5):
        for split in k_fold(labels, codes, 2, int(state), ids if world.rows_per_id > 1 else None):
            train, test = split.train, split.test
            blocks = noise + shifts[..., None]
            scores = np.stack([world.learner(x[train], labels[train], x[test]) for x in blocks])
            rows = labels[test], (scores > 0.5).astype(np.int8), groups.take(test)
            unused = {"train_quantiles": np.empty(0), "train_rows": len(train)}
            folds.append(Fold(*rows, scores=scores, ids=ids[test], **unused))
    values = {key: np.stack([fold.value(key) for fold in folds], -1) for key in AVERAGED}
    return _Tested("", PROTOCOLS["5x2"], pd.DataFrame(index=["A", "B"]), values, folds, {}, {}, {})


def simulate(world: World, trials: int, first_seed: int = 0) -> pd.DataFrame:
    """For each metric: each test's share of significant results, and the share of the intervals
    that cover the learners' true difference."""
    found = []
    with threadpool_limits(1):
        for seed in range(first_seed, first_seed + trials):
            results = benchmark(world, seed)
            for key in KEYS:
                own = estimate(results, key, COMPARED[0])
                p_values = [TESTS[name].run(results, key).outcome.p_value for name in COMPARED]
                figures = own.difference[0, 1], own.margin()[0, 1]
                found.append((key, *figures, *(p[0, 1] < ALPHA for p in p_values)))
    table = pd.DataFrame(found, columns=["metric", "difference", "margin", *COMPARED])
    truth = table.groupby("metric")["difference"].transform("mean") if world.lead else 0
    table["covered"] = (table["difference"] - truth).abs() <= table["margin"]
    return table.groupby("metric", sort=False)[[*COMPARED, "covered"]].mean()


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 2000
    for place, (name, world) in enumerate(WORLDS.items()):
        rates = simulate(world, trials, place * trials)
        print(f"\n{name} (% of {trials:,} trials)\n{(100 * rates).round(1)}", flush=True)
