"""How often an audit's intervals hold all of a column's impact ratios, and a fair table gets a
finding of disparity in selection.

    python benchmarks/audit_coverage.py [TRIALS]

The reference is picked from the data, and the true ratios are those to the group that was picked.
"""

import sys
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairops.features.audit.disparities import selection_disparities
from fairops.metrics import Groups, Predictions
from fairops.stats.impact import impact_table


class World(NamedTuple):
    sizes: list[int]
    rates: list[float]
    """Where there is a gap. The fair table has their mean in every group."""
    weight_spread: float = 0.0
    """The deviation of the weights' logarithms."""
    rows_per_id: int = 1
    """A person's rows share their decision."""


_FIVE = [0.3, 0.5, 0.4, 0.35, 0.5]
WORLDS = {
    "two large groups": World([2000, 3000], [0.4, 0.5]),
    "five groups of 30 to 5,000": World([30, 45, 80, 400, 5000], _FIVE),
    "twelve groups of 40": World([40] * 12, [0.3, 0.4, 0.5] * 4),
    "a rare decision": World([60, 200, 3000], [0.02, 0.04, 0.06]),
    "two large groups, weights": World([2000, 3000], [0.4, 0.5], 1.0),
    "five groups, weights": World([30, 45, 80, 400, 5000], _FIVE, 1.0),
    "five groups, ids": World([120, 180, 320, 800, 2000], _FIVE, rows_per_id=4),
}


def simulate(world: World, fair: bool, trials: int) -> tuple[float, float]:
    """The share of tables whose intervals all cover, and the share with a finding."""
    random, codes = np.random.default_rng(0), np.repeat(range(len(world.sizes)), world.sizes)
    groups, people = (
        Groups.of(pd.DataFrame({"group": codes})),
        np.arange(len(codes)) // world.rows_per_id,
    )
    rates = np.full(len(world.rates), np.mean(world.rates)) if fair else np.array(world.rates)
    outcomes = []
    for _ in range(trials):
        decisions = (random.random(len(codes))[people] < rates[codes]).astype(np.int8)
        weights = (
            random.lognormal(0, world.weight_spread, len(codes)) if world.weight_spread else None
        )
        ids = people if world.rows_per_id > 1 else None
        rows = Predictions(decisions, decisions, groups, weights=weights, ids=ids)
        table, truth = impact_table(rows, 0.95), rates / rates[rows.confusion.reference[0]]
        covered = (table["impact_ratio_low"] <= truth) & (truth <= table["impact_ratio_high"])
        outcomes.append((covered.all(), bool(selection_disparities(rows, 0.95))))
    return tuple(np.mean(outcomes, 0))


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 2000
    print(f"% of {trials:,} tables: covered if fair, with a gap; a finding if fair, with a gap")
    for name, world in WORLDS.items():
        shares = np.transpose([simulate(world, fair, trials) for fair in (True, False)]).ravel()
        print(f"{name:28}", *(f"{100 * share:6.1f}" for share in shares), flush=True)
