"""Three properties of an audit's gate, on random tables and options.

    python benchmarks/audit_gates.py [TRIALS]

A gate never passes beside an interval that lies wholly past its bound; twelve fair periods seldom
fail it; and how the label is coded changes no decision, ratio or gate.
"""

import sys
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import fairops

RATIOS, GAPS = ("impact_ratio", "selection_ratio"), ("dem_disp", "disp_eq_opp")
CUTS: list[dict[str, Any]] = [{"cutoff": ">=0"}, {"cutoff": ">0"}, {"select": 0.4}]
CUTS += [{"above_median": True}, {}]


def random_table(random: np.random.Generator) -> pd.DataFrame:
    """Fair but for one race, intersection or site, which may be small. High scores are good."""
    rows = random.choice([600, 1200, 2400])
    shares = np.array([1, 1, random.choice([25, 45, 200]) / rows, random.choice([0, 0.2])])
    table = pd.DataFrame(
        {"race": random.choice([*"abc", "Unknown"], rows, p=shares / shares.sum())}
    )
    table["sex"], table["site"] = random.choice([*"FM"], rows), random.integers(5, size=rows)
    women, first = table["sex"] == "F", table["site"] == 0
    rare, usual = table["race"] == "c", table["race"] == "a"
    hit = [rare, rare, rare & women, women == usual, women & first, usual & first]
    hit += [table["race"] == "Unknown"]
    merit = random.normal(size=rows)
    shift = random.choice([-0.7, -1.5, -3, -3, 2]) * hit[random.integers(len(hit))]
    table["score"] = (merit + shift).round(1)
    table["good"] = (merit + 0.5 * shift + random.normal(size=rows) / 2 > 0).astype(int)
    table["weight"], table["id"] = random.lognormal(0, 0.5, rows), random.integers(rows, size=rows)
    table.loc[random.random(rows) < random.choice([0, 0.1]), "sex"] = None
    return table


def random_options(random: np.random.Generator, table: pd.DataFrame) -> dict[str, Any]:
    columns = ["race", "sex"] if random.random() < 0.7 else ["race"]
    keys = [*RATIOS, *GAPS, "impact_ratio[race]", "dem_disp[race]"]
    options = {
        "groups": table[columns],
        "missing_groups": random.choice(["drop", "group"]),
        "require": [f"{key}>={bound}" for key in keys for bound in (0.3, 0.5, 0.6, 0.7, 0.8, 0.9)],
        "draws": 100,
    }
    chances = {"by": 0.6, "sample_weight": 0.2, "id": 0.2, "separately": 0.2, "reference": 0.25}
    values = [table["site"], table["weight"], table["id"], True, "race=a", "5%"]
    pairs = zip((chances | {"min_group": 0.2}).items(), values, strict=True)
    return options | {name: value for (name, chance), value in pairs if random.random() < chance}


def shown_highs(part: dict[str, Any], requirement: str, options: dict[str, Any]) -> Iterator[float]:
    """Yield the upper end of each interval in the JSON of an audit, or of one of its periods, that
    speaks of the required metric."""
    key, _, column = requirement.partition(">")[0].rstrip("]").partition("[")

    def counts(columns: list[str]) -> bool:
        return columns == [column] if column else len(columns) == 1 or "separately" not in options

    for name in options["groups"]:
        if counts([name]):
            yield part["intervals"].get(f"{key}[{name}]", [None])[-1]
    for table in part["attributes"] if key in RATIOS else ():
        if counts(table["columns"]):
            yield from (row["impact_ratio_high"] for row in table["groups"])
    for one in (one for one in part["disparities"] if counts(one["columns"])):
        if one["kind"] == "selection" and key in RATIOS:
            yield one["high"]
        if (one["kind"], key) in {("positive", "dem_disp"), ("wrongly_refused", "disp_eq_opp")}:
            yield 1 - one["low"]


def printed(**arguments: Any) -> dict[str, Any]:
    with warnings.catch_warnings(action="ignore"):
        return fairops.audit(**arguments).to_dict()


def contradictions(seed: int) -> tuple[int, int]:
    """Count the requirements whose value is met beside an interval that is wholly past the bound,
    and those among them that pass."""
    random = np.random.default_rng(seed)
    table = random_table(random)
    options = random_options(random, table)
    if random.random() < 0.75:
        options["favorable"] = 1
    else:
        options["require"] = [need for need in options["require"] if need.startswith("dem_disp")]
    result = printed(labels=table["good"], predictions=table["score"] > -0.3, **options)
    met = []
    for need in result["requirements"]:
        key, _, bound = need["requirement"].partition(">=")
        parts = [result, *result.get("periods", ())]
        highs = [high for part in parts for high in shown_highs(part, need["requirement"], options)]
        is_past = any(high is not None and high < float(bound) - 1e-9 for high in highs)
        met += [need["met"]] * (is_past and (result["metrics"][key] or 0) >= float(bound))
    return len(met), sum(met)


def fair_year(seed: int, bound: float) -> tuple[bool, bool]:
    """Say whether twelve fair months of 160 rows fail the gate in a month, and at all."""
    random = np.random.default_rng(seed)
    shares = [[0.5, 0.5], [0.7, 0.3], [0.5, 0.3, 0.2]][random.integers(3)]
    groups = random.choice(len(shares), 1920, p=shares)
    decisions = random.random(1920) < random.choice([0.5, 0.6, 0.75])
    options = {"favorable": True, "require": f"impact_ratio>={bound}", "draws": 100}
    result = printed(predictions=decisions, groups=groups, by=np.arange(1920) % 12, **options)
    return bool(result["requirements"][0]["unmet_in"]), not result["passed"]


def codings(seed: int) -> list[Any]:
    """Return the decisions, ratios and gates of one table under four codings of its label."""
    random = np.random.default_rng(seed)
    table = random_table(random)
    options = random_options(random, table)
    # Equal opportunity is about the positive class, whichever that is.
    options["require"] = [need for need in options["require"] if "opp" not in need]
    options["require"].append("disp_eq_odds>=0.7")
    cut, found = CUTS[random.integers(len(CUTS))], []
    for bad, good, positive in [(0, 1, 1), (1, 0, 0), (1, 0, 1), ("late", "paid", "late")]:
        spelled, sign = {0: bad, 1: good}, 1 if positive == good or "cutoff" in cut else -1
        decided = cut or {"predictions": (table["score"] > 0).astype(int).map(spelled)}
        classes = {"labels": table["good"].map(spelled), "positive": positive, "favorable": good}
        result = printed(scores=sign * table["score"], **classes, **decided, **options)
        tables = [
            own for part in (result, *result.get("periods", ())) for own in part["attributes"]
        ]
        keys = ("selected", "impact_ratio", "impact_ratio_low", "impact_ratio_high")
        figures = [row[key] for own in tables for row in own["groups"] for key in keys]
        figures += [result["metrics"][key] for key in (*RATIOS, "accuracy", "auc", "smd")]
        gates = [need["met"] for need in result["requirements"]]
        found.append(np.array([*figures, *gates], dtype=float))
    return found


def agree(found: list[Any]) -> bool:
    return all(np.allclose(own, found[0], rtol=0, atol=1e-9, equal_nan=True) for own in found)


if __name__ == "__main__":
    trials = range(int(sys.argv[1]) if sys.argv[1:] else 300)
    hidden, passed = np.sum([contradictions(seed) for seed in trials], 0)
    print(f"{passed} passed of {hidden} requirements whose value hid an interval past the bound")
    for bound in (0.8, 0.99):
        month, whole = np.mean([fair_year(seed, bound) for seed in trials], 0)
        print(f"At {bound}, {month:.1%} of fair years fail in a month, and {whole:.1%} at all")
    changed = sum(not agree(codings(seed)) for seed in trials)
    print(f"The label's coding changed {changed} of {len(trials)} audits")
