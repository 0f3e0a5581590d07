"""How often an audit's intervals for amounts and adjusted gaps hold the truth, and how often a fair
table gets a finding.

    python benchmarks/amount_coverage.py

Each trial goes through `fairops.audit`. With several groups, the intervals count as holding only
if they all do. Exits with 1 under 93% of coverage, or over 6% of findings.
"""

import argparse
import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

import fairops
from fairops.errors import quietly

GAP, SLOPE, SHIFT, LOG_ODDS = 0.15, 0.3, -0.5, -0.7


class Design(NamedTuple):
    people: tuple[int, ...]
    """Each group's size; the first is the reference."""
    spread: float = 0.7
    """The deviation of the amounts' logarithms, at equal controls."""
    rows: str = "one"
    """How many rows a person has: one, four, or from 1 to 12."""
    tail: str = "lognormal"
    weighted: bool = False
    jobs: int = 4


DESIGNS = {
    "30 and 30": Design((30, 30)),
    "500 and 30": Design((500, 30)),
    "30 and 500": Design((30, 500)),
    "500 and 30, very skewed": Design((500, 30), spread=1.2),
    "500 and 30, Pareto tail": Design((500, 30), tail="pareto"),
    "500 and 12": Design((500, 12)),
    "300, 60, 30 and 30": Design((300, 60, 30, 30)),
    "1,000 and 1,000": Design((1000, 1000)),
    "1,000 and 1,000, in 200 jobs": Design((1000, 1000), jobs=200),
    "200 and 15, four rows each": Design((200, 15), rows="four"),
    "100 and 30, 1 to 12 rows each": Design((100, 30), rows="uneven"),
    "300 and 50, weighted": Design((300, 50), weighted=True),
}


def draw(design: Design, random: np.random.Generator, gap: float, shift: float) -> pd.DataFrame:
    """Draw a table in which every group but the first is paid `gap` less at equal controls, and
    has `shift` more of one control. Seven tenths of the noise belong to the person."""
    groups = np.repeat(np.arange(len(design.people)), design.people)
    uneven = random.integers(1, 13, len(groups))
    copies = {"one": 1, "four": 4, "uneven": uneven}[design.rows]
    person = np.repeat(np.arange(len(groups)), copies)

    def noise(count: int) -> np.ndarray:
        if design.tail == "pareto":  # The amounts then have a tail of index about 3.
            return 0.6 * random.exponential(size=count)
        return random.normal(size=count)

    is_behind = groups[person] > 0
    years = random.normal(size=len(groups))[person] + shift * is_behind
    job = random.integers(design.jobs, size=len(groups))[person]
    own = 0.7**0.5 * noise(len(groups))[person] + 0.3**0.5 * noise(len(person))
    logs = 10 + SLOPE * years + 0.2 * (job % 4) + design.spread * own + np.log1p(-gap) * is_behind
    merit = 0.8 * years + 0.3 * (job % 4) - 0.5
    fair, chances = expit(merit), expit(merit + LOG_ODDS * is_behind * bool(gap))
    # A person's rows mostly share one draw, which leaves each row's chance as it is.
    shared = random.random(len(person)) < 0.8
    luck = np.where(shared, random.random(len(groups))[person], random.random(len(person)))
    weight = random.lognormal(0, 0.7, len(person)) if design.weighted else 1.0
    columns = {"group": groups[person], "person": person, "years": years, "job": job}
    outcomes = {"pay": np.exp(logs), "hired": (luck < chances).astype(int), "lost": fair - chances}
    return pd.DataFrame(columns | outcomes | {"weight": weight})


def audit(design: Design, table: pd.DataFrame, **options: object):
    roles = {"id": "person"} if design.rows != "one" else {}
    roles |= {"weight": "weight"} if design.weighted else {}
    options |= {"control": ["years", "job"], "category": "job", "min_group": min(design.people)}
    with quietly():
        return fairops.audit(table, group="group", **roles, **options)


def holds(gaps, truths) -> bool:
    pairs = zip(gaps, np.broadcast_to(truths, len(gaps)), strict=True)
    return all(gap.low <= truth <= gap.high for gap, truth in pairs)


def trial(design: Design, random: np.random.Generator) -> dict[str, bool]:
    pay, named = {"amount": "pay", "favorable": "high"}, {"reference": "group=0"}
    table = draw(design, random, GAP, SHIFT)
    result = audit(design, table, **pay, **named, percent=True)
    raw, others = 1 - (1 - GAP) * np.exp(SLOPE * SHIFT), result.tables[0].others
    # A multiplied amount has one gap in levels only where the controls are spread alike.
    level = audit(design, draw(design, random, GAP, 0), **pay, **named)
    hired = audit(design, table, prediction="hired", favorable=1, draws=100, **named)
    sums = table.assign(lost=table["lost"] * table["weight"]).groupby("group").sum()
    fair = audit(design, draw(design, random, 0, 0), **pay, percent=bool(random.integers(2)))
    return {
        "Mean": holds([one.everyone.mean_gap for one in others], raw),
        "Median": holds([one.everyone.median_gap for one in others], raw),
        "Adjusted": holds([one.gap for one in level.adjusted], GAP),
        "With --percent": holds([one.gap for one in result.adjusted], GAP),
        "Of a decision": holds([one.gap for one in hired.adjusted], (sums.lost / sums.weight)[1:]),
        "Fair tables with a finding": any(one.gap.is_sure for one in fair.gaps),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials, rows = parser.parse_args().trials, {}
    for seed, (name, design) in enumerate(DESIGNS.items()):
        random = np.random.default_rng(seed)
        rows[name] = 100 * pd.DataFrame(trial(design, random) for _ in range(trials)).mean()
        print(name, *rows[name].round(1), file=sys.stderr)
    table = pd.DataFrame(rows).T.rename_axis("People")
    print(table.to_csv(float_format="%.1f"), end="")
    return int((table.iloc[:, :-1] < 93).any(axis=None) or (table.iloc[:, -1] > 6).any())


if __name__ == "__main__":
    sys.exit(main())
