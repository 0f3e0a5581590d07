"""How often the test at equal fairness tells sweeps apart, where the truth is known.

    python -m benchmarks.equal_fairness simulated [TRIALS] [WORDS]
    python -m benchmarks.equal_fairness trained [TRIALS] [WORDS]

WORDS keeps the worlds whose names have them.

`simulated`: each method sees its own block of seven normal inputs, so the methods are equal by
symmetry. Five inputs tell of the label, whose rate is .6 in one group and .3 in the other, and two
of the group. A method ranks by p(x) − price · q(x), with p fitted to the label and q to the group,
or q the group itself. Its setting is the share of the gap in mean scores that the price closes.

`trained`: fairops's own methods on samples of real tables. Each sweep gets its own copy of the
sample with some cells of each input shuffled, so sweeps with as many shuffled are equal too.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks import false_alarms
from benchmarks.false_alarms import linear, splits_of, tree
from fairops.data.loading import load_dataset
from fairops.data.problem import Problem
from fairops.data.protocols import PROTOCOLS
from fairops.features.analyze.comparisons import deciding_tests
from fairops.features.analyze.equal_fairness import leads, mixes_of, points
from fairops.features.analyze.fold_results import Fold, FoldResults
from fairops.features.analyze.levels import Level
from fairops.features.analyze.significance import ALPHA
from fairops.methods.fitting import fit_all, predictions_of
from fairops.methods.registry import make_method
from fairops.metrics import Groups, Predictions, mostly_collapsed

METRIC, UTILITY = "impact_ratio", "accuracy"
FINE, COARSE = (0, 0.25, 0.5, 0.75, 1), (0, 0.4, 1)
Grids = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class _Swept(false_alarms.Tested):
    @cached_property
    def summaries(self) -> list[dict[str, float]]:
        return [{}] * len(self.models)


def results_of(folds: list[Fold], grids: Grids, protocol: str) -> FoldResults:
    """The folds hold the models of one sweep after another."""
    sweeps = [str(place) for place, grid in enumerate(grids) for _ in grid]
    collapsed = np.stack([fold.confusion.collapsed for fold in folds], -1)
    models = pd.DataFrame({"sweep": sweeps, "method": "", "off_share": False}).rename(index=str)
    models["collapsed"] = [mostly_collapsed(own) for own in collapsed]
    values = {UTILITY: np.stack([fold.value(UTILITY) for fold in folds], -1)}
    return _Swept("", PROTOCOLS[protocol], models, values, folds, {}, {}, {}, [METRIC])


def fold_of(tested: Sequence[Predictions], ids: np.ndarray, train_rows: int) -> Fold:
    first, decisions = tested[0], np.stack([one.decisions for one in tested])
    facts = {"ids": ids, "policy": first.policy, "train_rows": train_rows}
    scores = {"scores": decisions, "train_quantiles": np.empty(0)}
    return Fold(first.labels, decisions, first.groups, **scores, **facts)


class Simulated(NamedTuple):
    rows: int = 1000
    learner: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray] = linear
    grids: Grids = (FINE, FINE)
    reads_group: bool = False
    level: float = 0.7
    protocol: str = "5x2"
    rows_per_id: int = 1
    lead: float = 0.0
    """How much further the label shifts the first method's inputs."""

    def benchmark(self, random: np.random.Generator) -> FoldResults:
        people = self.rows // self.rows_per_id
        ids = np.arange(people).repeat(self.rows_per_id)
        codes = (random.random(people) < 0.4)[ids] * 1
        labels = (random.random(people)[ids] < 0.6 - 0.3 * codes) * 1
        blocks = np.sqrt(0.8) * random.standard_normal((len(self.grids), people, 7))[:, ids]
        blocks += np.sqrt(0.2) * random.standard_normal(blocks.shape)
        blocks[..., :5] += 0.7 * labels[:, None]
        blocks[0, :, :5] += self.lead * labels[:, None]
        blocks[..., 5:] += codes[:, None]
        groups = Groups(codes, pd.DataFrame({"group": ["a", "b"]})).judged_on(np.arange(self.rows))
        folds = []
        for split in splits_of(self, labels, codes, ids, random.integers(2**31, size=5)):
            train, test = split.train, split.test
            own = groups.take(test)
            tested = [
                Predictions(labels[test], (scores[test] > 0.5).astype(np.int8), own)
                for block, grid in zip(blocks, self.grids, strict=True)
                for scores in self._scores(block, labels, codes, train, grid)
            ]
            folds.append(fold_of(tested, ids[test], len(train)))
        return results_of(folds, self.grids, self.protocol)

    def _scores(
        self, x: np.ndarray, labels: np.ndarray, codes: np.ndarray, train: np.ndarray, grid: tuple
    ) -> np.ndarray:
        p = self.learner(x[train], labels[train], x)
        q = codes if self.reads_group else linear(x[train], codes[train], x)
        gaps = [np.diff([own[train][codes[train] == c].mean() for c in (0, 1)]) for own in (p, q)]
        return p - np.outer(grid, gaps[0] / gaps[1] * (q - q[train].mean()))


@cache
def whole(table: str, group: str) -> Problem:
    return Problem.of(load_dataset(table, group=group)).unaware


class Trained(NamedTuple):
    table: str
    group: str
    spec: dict
    setting: str
    grids: Grids
    level: float
    rows: int = 2000
    shuffled: tuple[float, ...] = (0.1, 0.1)
    """For each sweep, the share of each input's cells that are shuffled."""
    protocol: str = "5x2"
    rows_per_id: int = 1

    def benchmark(self, random: np.random.Generator) -> FoldResults:
        table, ids = whole(self.table, self.group), np.arange(self.rows)
        sample = table.take(random.choice(len(table), self.rows, replace=False), 0)
        sample = replace(sample, groups=sample.groups.judged_on(ids))
        states = random.integers(2**31, size=5)
        splits = splits_of(self, sample.labels, sample.groups.codes, ids, states)
        tested: list[list[Predictions]] = [[] for _ in splits]
        for grid, share in zip(self.grids, self.shuffled, strict=True):
            own, seed = blurred(sample, share, random), int(random.integers(2**30))
            members = [make_method(self.spec | {self.setting: value}, "") for value in grid]
            trains = [own.take(split.train, seed + i) for i, split in enumerate(splits)]
            for fold, split, fits in zip(tested, splits, fit_all(members, trains), strict=True):
                test = own.take(split.test, seed)
                fold += [predictions_of(fit.model, test) for fit in fits]
        folds = [fold_of(own, s.test, len(s.train)) for own, s in zip(tested, splits, strict=True)]
        return results_of(folds, self.grids, self.protocol)


def blurred(sample: Problem, share: float, random: np.random.Generator) -> Problem:
    table = sample.table.copy()
    for column in sample.inputs:
        order = np.arange(len(table))
        chosen = random.random(len(table)) < share
        order[chosen] = random.permutation(order[chosen])
        table[column.name] = table[column.name].array[order]
    return replace(sample, table=table)


_STRENGTHS = (0, 0.2, 0.4, 0.8, 2)
_PENALTY = {"method": "penalty"}, "strength", (_STRENGTHS, (0, 0.3, 0.6, 2))
_TREES = {"method": "boosting", "trees": 15, "learning_rate": 0.3, "leaves": 8}
_GAPS = (1, 0.1, 0.05, 0.01)
_THRESHOLDS = {"method": "thresholds", "base": _TREES}, "max_gap", (_GAPS, _GAPS)
WORLDS: dict[str, dict[str, Simulated | Trained]] = {
    "simulated": {
        "linear, 1,000": Simulated(),
        "linear, 300": Simulated(300),
        "linear, 5,000": Simulated(5000),
        "near parity": Simulated(level=0.9),
        "reads the group": Simulated(reads_group=True),
        "trees": Simulated(learner=tree),
        "ids": Simulated(rows_per_id=4),
        "five settings against three, 5,000": Simulated(5000, grids=(FINE, COARSE)),
        "one starts past the level, 5,000": Simulated(5000, grids=(FINE, (0.8, 0.9, 1))),
        "four sweeps": Simulated(grids=(FINE,) * 4),
        "holdout": Simulated(protocol="holdout"),
        "time": Simulated(protocol="time"),
        "fixed": Simulated(protocol="fixed"),
        "power, lead 0.2": Simulated(lead=0.2),
        "power, lead 0.1, 5,000": Simulated(5000, lead=0.1),
    },
    "trained": {
        "penalty, adult_sex": Trained("adult_sex", "sex", *_PENALTY, 0.6),
        "penalty, compas": Trained("compas", "race", *_PENALTY, 0.75, 1500),
        "thresholds, acs_income": Trained("acs_income", "SEX", *_THRESHOLDS, 0.8),
        "power, penalty, adult_sex": Trained(
            "adult_sex", "sex", *_PENALTY, 0.6, shuffled=(0.1, 0.4)
        ),
    },
}


def trial(world: Simulated | Trained, seed: Sequence[int]) -> dict[str, float]:
    """Whether any lead is significant, by the test and with the mixes taken as given."""
    results, level = world.benchmark(np.random.default_rng(seed)), Level(METRIC, world.level)
    members = results.models.groupby("sweep").groups
    curves = {str(name): points(results, own, METRIC) for name, own in members.items()}
    mixes, tests = mixes_of(curves, level, UTILITY), deciding_tests(results.protocol)
    if len(mixes) < len(curves):
        return {"reached": 0}
    given = {name: (own, mix._replace(slope=0, sag=0)) for name, (own, mix) in mixes.items()}
    first, second = (mixes[name][1].of(curves[name]["utility"].to_numpy()) for name in "01")
    return {"reached": 1, "lead": first - second} | {
        name: (leads(results, own, METRIC, tests)["p_adjusted"] < ALPHA).any()
        for name, own in {"significant": mixes, "as given": given}.items()
    }


def simulate(world: Simulated | Trained, trials: int, stream: int = 0) -> pd.Series:
    """The share of trials in which all sweeps reach the level, and the means over those."""
    with threadpool_limits(1):
        found = [trial(world, [stream, number]) for number in range(trials)]
    return pd.DataFrame(found, dtype=float).mean()


if __name__ == "__main__":
    kind, trials, words = sys.argv[1], int([*sys.argv[2:], 500][0]), " ".join(sys.argv[3:])
    for place, (name, world) in enumerate(WORLDS[kind].items()):
        if words in name:
            rates = 100 * simulate(world, trials, place)
            print(name, f"(% of {trials:,})", rates.round(1).to_dict(), flush=True)
