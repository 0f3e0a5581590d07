"""How often the tests between models find a difference, where the truth is known.

    python benchmarks/false_alarms.py [TRIALS]         the tests for 5x2, on five metrics
    python benchmarks/false_alarms.py TRIALS gaps      each protocol's default, on the gap and ratio

Protocols' names may follow `gaps`.

Two learners each see one of two blocks of five normal features, shifted by 0.5 · label, so they are
equal by symmetry. The splits, the metrics and the tests are those that `fairops analyze` uses.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits

from fairops.data.protocols import PROTOCOLS, TEST_SHARE
from fairops.data.splits import Split, k_fold, shuffle_split
from fairops.features.analyze.fold_results import Fold, FoldResults
from fairops.features.analyze.significance import ALPHA, TESTS, estimate, without_rows
from fairops.metrics import GAP, Groups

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
    evening: int = 0
    """How many of the two learners cut each group where half of its training rows are selected."""
    protocol: str = "5x2"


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
EVENING = {
    "thresholds, linear, 1,000": World(linear, 1000, -0.3, evening=2),
    "thresholds, linear, 200": World(linear, 200, -0.3, evening=2),
    "thresholds, linear, 1,000, ids": World(linear, 1000, -0.3, 4, evening=2),
    "thresholds, trees, 600": World(tree, 600, -0.3, evening=2),
    # At this bias one cut for all has the gap that chance leaves the thresholds: 27 per 1,000.
    "thresholds and one cut, 1,000": World(linear, 1000, -0.036, evening=1),
}
_BIASED = {
    name: WORLDS[name]
    for name in ("linear, 1,000, biased", "linear, 1,000, biased, ids", "trees, 600, biased")
}
GAP_WORLDS = {
    f"{protocol}: {name}": world._replace(protocol=protocol)
    for protocol in PROTOCOLS
    for name, world in (EVENING | _BIASED).items()
}


@dataclass(frozen=True)
class Tested(FoldResults):
    """Results with only the figures that a simulation reads, since the others take much time."""

    pooled_keys: list[str]

    @property
    def tested_keys(self) -> list[str]:
        return list(self.values)

    @property
    def _estimated(self) -> list[str]:
        return self.pooled_keys


def splits_of(
    world: World, labels: np.ndarray, codes: np.ndarray, ids: np.ndarray, states: np.ndarray
) -> list[Split]:
    people = ids if world.rows_per_id > 1 else None
    if world.protocol == "5x2":
        return [split for state in states for split in k_fold(labels, codes, 2, int(state), people)]
    if world.protocol == "fixed":  # These learners have no seed, so two folds are as good as ten.
        return [Split(*shuffle_split(world.rows, people, TEST_SHARE, 0), 0)] * 2
    dataset = SimpleNamespace(labels=labels, ids=people, times=ids)
    return PROTOCOLS[world.protocol].split(dataset, 0)


def evened(
    world: World, block: np.ndarray, labels: np.ndarray, codes: np.ndarray, split: Split
) -> np.ndarray:
    """The test rows' scores, shifted so that each group's median in training is at the cut."""
    scores, train = world.learner(block[split.train], labels[split.train], block), split.train
    own = [scores[train][codes[train] == code] for code in (0, 1)]
    cuts = np.array([np.median(part) if len(part) else 0.5 for part in own])
    return (scores - cuts[codes] + 0.5)[split.test]


def benchmark(world: World, seed: int, keys: tuple[str, ...] = KEYS) -> FoldResults:
    random, people = np.random.default_rng(seed), world.rows // world.rows_per_id
    ids = np.arange(people).repeat(world.rows_per_id)
    labels, codes = random.integers(2, size=people)[ids], (random.random(people) < 0.3)[ids] * 1
    noise = np.sqrt(0.8) * random.standard_normal((2, people, 5))[:, ids]
    noise += np.sqrt(0.2) * random.standard_normal(noise.shape)
    shifts = np.outer([0.5 + world.lead, 0.5], labels) + world.bias * codes
    groups = Groups(codes, pd.DataFrame({"group": ["a", "b"]})).judged_on(np.arange(world.rows))
    blocks, folds = noise + shifts[..., None], []
    for split in splits_of(world, labels, codes, ids, random.integers(2**31, size=5)):
        train, test = split.train, split.test
        scores = np.stack(
            [evened(world, x, labels, codes, split) for x in blocks[: world.evening]]
            + [world.learner(x[train], labels[train], x[test]) for x in blocks[world.evening :]]
        )
        rows = labels[test], (scores > 0.5).astype(np.int8), groups.take(test)
        sizes = {"train_quantiles": np.empty(0), "train_rows": len(train)}
        folds.append(Fold(*rows, scores=scores, ids=ids[test], **sizes))
    values = {
        key: np.stack([fold.value(key) for fold in folds], -1) for key in keys if key in AVERAGED
    }
    models, pooled = pd.DataFrame(index=["A", "B"]), [key for key in keys if key not in AVERAGED]
    return Tested("", PROTOCOLS[world.protocol], models, values, folds, {}, {}, {}, pooled)


def simulate(
    world: World, trials: int, first_seed: int = 0, keys: tuple[str, ...] = KEYS
) -> pd.DataFrame:
    """For each metric: each test's share of significant results, and the share of the intervals
    that cover the learners' true difference."""
    found = []
    with threadpool_limits(1):
        for seed in range(first_seed, first_seed + trials):
            results = benchmark(world, seed, keys)
            for key in keys:
                own = estimate(results, key, COMPARED[0])
                p_values = [TESTS[name].run(results, key).outcome.p_value for name in COMPARED]
                figures = own.difference[0, 1], own.margin()[0, 1]
                found.append((key, *figures, *(p[0, 1] < ALPHA for p in p_values)))
    table = pd.DataFrame(found, columns=["metric", "difference", "margin", *COMPARED])
    truth = table.groupby("metric")["difference"].transform("mean") if world.lead else 0
    table["covered"] = (table["difference"] - truth).abs() <= table["margin"]
    return table.groupby("metric", sort=False)[[*COMPARED, "covered"]].mean()


def simulate_gaps(world: World, trials: int, first_seed: int = 0) -> pd.Series:
    """The share of significant results by the default test, and by the one that needs no rows."""
    found, protocol = [], PROTOCOLS[world.protocol]
    keys = GAP, "impact_ratio", "accuracy"
    tests = dict.fromkeys([protocol.default_test, without_rows(protocol).default_test])
    with threadpool_limits(1):
        for seed in range(first_seed, first_seed + trials):
            results = benchmark(world, seed, keys)
            outcomes = {
                f"{key}, {test}": TESTS[test].run(results, key).outcome
                for test in tests
                for key in keys
            }
            found.append({name: outcome.p_value[0, 1] for name, outcome in outcomes.items()})
    return (pd.DataFrame(found) < ALPHA).mean()


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 2000
    if sys.argv[2:3] == ["gaps"]:
        for place, (name, world) in enumerate(GAP_WORLDS.items()):
            if world.protocol not in (sys.argv[3:] or PROTOCOLS):
                continue
            rates = 100 * simulate_gaps(world, trials, place * trials)
            print(name, "(%)", rates.round(1).to_dict(), flush=True)
    else:
        for place, (name, world) in enumerate(WORLDS.items()):
            rates = simulate(world, trials, place * trials)
            print(f"\n{name} (% of {trials:,} trials)\n{(100 * rates).round(1)}", flush=True)
