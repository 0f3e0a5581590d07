"""How often each protocol's default test finds a difference between two equal models of an amount.

    python benchmarks/amount_false_alarms.py [TRIALS [WORLDS]]

As in false_alarms.py, two learners each see one of two blocks of five features, and are equal by
symmetry. The label is their sum with noise, or for a skewed one the exponential of that. WORLDS
runs only so many of the first.
"""

import sys
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pandas as pd
from false_alarms import Tested, linear, tree
from threadpoolctl import threadpool_limits

from fairops.data.protocols import PROTOCOLS
from fairops.features.analyze.fold_results import Fold
from fairops.features.analyze.significance import ALPHA, TESTS
from fairops.metrics import Amount, Groups
from fairops.model.policy import Policy

KEYS, TARGET = ("rmse", "fu_ks"), Amount()


class World(NamedTuple):
    learner: object
    rows: int
    skew: float = 0.0
    """The deviation of the label's logarithm. At 1.5, its skewness is over 30."""
    bias: float = -0.3
    """How far every feature is shifted for the smaller group, which has 30% of the rows."""
    zeros: bool = False
    """Whether four labels in five are 0, as claims are."""
    rows_per_id: int = 1
    lead: float = 0.0
    """How much more the first learner's block counts."""


WORLDS = {
    "linear, 1,000, no gap": World(linear, 1000, bias=0),
    "linear, 1,000": World(linear, 1000),
    "linear, 200": World(linear, 200),
    "trees, 600": World(tree, 600),
    "linear, 1,000, skewed": World(linear, 1000, 1),
    "linear, 200, skewed": World(linear, 200, 1),
    "trees, 600, skewed": World(tree, 600, 1),
    "linear, 1,000, very skewed": World(linear, 1000, 1.5),
    "linear, 1,000, skewed, mostly 0": World(linear, 1000, 1, zeros=True),
    "linear, 1,000, skewed, ids": World(linear, 1000, 1, rows_per_id=4),
    "power: linear, 1,000, skewed, lead 0.5": World(linear, 1000, 1, bias=0, lead=0.5),
}


def p_values(world: World, protocol: str, seed: int) -> list[float]:
    random, people = np.random.default_rng(seed), world.rows // world.rows_per_id
    ids = np.arange(people).repeat(world.rows_per_id)
    codes = (random.random(people) < 0.3)[ids] * 1
    blocks = np.sqrt(0.8) * random.standard_normal((2, people, 5))[:, ids]
    blocks += np.sqrt(0.2) * random.standard_normal(blocks.shape) + world.bias * codes[:, None]
    labels = [1 + world.lead, 1] @ blocks.sum(2) + 2 * random.standard_normal(people)[ids]
    labels = np.exp(world.skew * labels / labels.std()) if world.skew else labels
    labels = labels * (labels > np.quantile(labels, 0.8)) if world.zeros else labels
    groups = Groups.numbered(codes, 2).judged_on(np.arange(world.rows))
    facts = {"ids": ids if world.rows_per_id > 1 else None, "times": ids, "labels": labels}
    data = SimpleNamespace(sides=TARGET.sides(labels), intersections=groups, **facts)
    folds, shared = [], {"policy": TARGET.directed(Policy()), "target": TARGET}
    for split in PROTOCOLS[protocol].split(data, seed):
        train, test = split.train, split.test
        amounts = np.stack([world.learner(x[train], labels[train], x[test]) for x in blocks])
        sizes = {"train_quantiles": np.empty(0), "train_rows": len(train)}
        rows = labels[test], amounts, groups.take(test)
        folds.append(Fold(*rows, scores=amounts, ids=ids[test], **sizes, **shared))
    values = {key: np.stack([fold.value(key) for fold in folds], -1) for key in KEYS}
    models = pd.DataFrame(index=["A", "B"])
    results = Tested("", PROTOCOLS[protocol], models, values, folds, {}, {}, {}, [])
    test = TESTS[PROTOCOLS[protocol].default_test]
    return [test.run(results, key).outcome.p_value[0, 1] for key in KEYS]


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 1000
    count = int(sys.argv[2]) if sys.argv[2:] else None
    with threadpool_limits(1):
        for protocol in ("holdout", "5x2"):
            for place, (name, world) in enumerate([*WORLDS.items()][:count]):
                found = [p_values(world, protocol, place * trials + k) for k in range(trials)]
                rates = 100 * (np.array(found) < ALPHA).mean(0)
                print(f'{protocol},"{name}",{rates[0]:.1f},{rates[1]:.1f}', flush=True)
