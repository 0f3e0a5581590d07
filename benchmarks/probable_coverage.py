"""Do an audit's intervals hold the truth when groups are probabilities, and do fair tables pass?

python benchmarks/probable_coverage.py [--tables 200]

Race is drawn from probabilities that are right, and is then hidden. Each line gives a figure's
true value, its mean estimate, and how often its 95% interval holds the truth. The truth is what
the audit finds among 400,000 such rows with their races. On fair tables, a line gives how often
there is any finding, and any warning that names or places matter in other ways.
"""

import argparse
import warnings
from typing import Any

import numpy as np
import pandas as pd

import fairops

RACES = ["asian", "black", "other", "white"]
ESTIMATED = {"probabilities": {"race": [f"p_{race}" for race in RACES]}}
CASES: dict[str, tuple[int, dict[str, Any]]] = {
    "1,000 rows": (1000, {}),
    "5,000 rows": (5000, {}),
    "weights and ids": (5000, {"weight": "weight", "id": "person"}),
}


def people(rows: int, seed: int, gap: float, repeats: int = 1) -> pd.DataFrame:
    """Race moves a `skill` and the `job`, and by `gap` also the pay and the decision directly."""
    random = np.random.default_rng(seed)
    count = rows // repeats
    other = random.beta(0.4, 20, count)[:, None]  # A group that names tell little of.
    chances = random.dirichlet([0.08, 0.2, 0.6], count) * (1 - other)
    chances = np.insert(chances, 2, other[:, 0], axis=1)
    race = (chances.cumsum(1) < random.random((count, 1))).sum(1).clip(max=3)
    is_black = race == 1
    table = pd.DataFrame(chances, columns=ESTIMATED["probabilities"]["race"]).assign(
        race=np.array(RACES)[race],
        person=np.arange(count),
        skill=random.normal(size=count) - 2.5 * gap * is_black,
        job=np.where(random.random(count) < np.where(is_black, 0.2, 0.5), "office", "floor"),
        weight=random.uniform(0.5, 2, count),
        luck=random.normal(size=count),
    )
    table = table.loc[table.index.repeat(repeats)].reset_index(drop=True)
    merit = 0.3 * table["skill"] - gap * (table["race"] == "black")
    noise = 0.3 * table["luck"] + 0.2 * random.normal(size=len(table))
    approved = 4 * merit + 0.5 + random.logistic(size=count).repeat(repeats) > 0
    return table.assign(pay=np.exp(10 + merit + noise), approved=approved.astype(int))


def audits(table: pd.DataFrame, **options: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    options |= {"reference": {"race": "white"}, "control": "skill", "by": "job", "draws": 100}
    decisions = fairops.audit(table, prediction="approved", favorable=1, **options)
    pay = fairops.audit(table, amount="pay", favorable="high", percent=True, **options)
    return decisions.to_dict(), pay.to_dict()


def figures(decisions: dict[str, Any], pay: dict[str, Any]) -> dict[str, list[float]]:
    """Return each figure of the group `black` with its interval."""

    def pick(records: list[dict[str, Any]], key: str, prefix: str | None = None) -> list[float]:
        own = next((r for r in records if r["group"] in ("black", {"race": "black"})), {})
        prefix = f"{key}_" if prefix is None else prefix
        return [own.get(name) or np.nan for name in (key, f"{prefix}low", f"{prefix}high")]

    office = next(part for part in decisions["periods"] if part["period"] == "office")
    return {
        "Impact ratio": pick(decisions["attributes"][0]["groups"], "impact_ratio"),
        "Impact ratio in a job": pick(office["attributes"][0]["groups"], "impact_ratio"),
        "Adjusted gap in decisions": pick(decisions["adjusted"], "gap", ""),
        "Mean gap": pick(pay["amounts"][0]["groups"], "mean_gap"),
        "Median gap": pick(pay["amounts"][0]["groups"], "median_gap"),
        "Adjusted gap in pay": pick(pay["adjusted"], "gap", ""),
    }


def main(tables: int) -> None:
    truths = figures(*audits(people(400_000, 10**6, 0.2), group="race"))
    print("Case,Figure,Truth,Mean estimate,Share")
    for case, (rows, options) in CASES.items():
        repeats, found, fair = 2 if options else 1, [], []
        for seed in range(tables):
            table = people(rows, seed, 0.2, repeats)
            found.append(list(figures(*audits(table, **ESTIMATED, **options)).values()))
            fair.append(audits(people(rows, seed, 0, repeats), **ESTIMATED, **options))
        for (name, (truth, *_)), own in zip(truths.items(), np.swapaxes(found, 0, 1), strict=True):
            values, lows, highs = own[~np.isnan(own[:, 0])].T
            share = np.mean(~(lows > truth) & ~(highs < truth))
            print(f'"{case}",{name},{truth:.3f},{values.mean():.3f},{share:.3f}')
        for name, each in zip(("decisions", "pay"), zip(*fair, strict=True), strict=True):
            texts = [" ".join(one["findings"]) for one in each]
            signs = "Chance does not explain", "is beyond chance in", "Also beyond chance"
            share = np.mean([any(sign in text for sign in signs) for text in texts])
            warned = np.mean(["do bear on" in " ".join(one["warnings"]) for one in each])
            print(f'"{case}",A finding in fair {name},,,{share:.3f}')
            print(f'"{case}",A doubt of the assumption in fair {name},,,{warned:.3f}', flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=200)
    warnings.simplefilter("ignore")
    main(parser.parse_args().tables)
