"""How often `audit --scan` names a planted pocket, and how often it finds one that is not there.

    python benchmarks/scan_power.py

Each trial takes 20,000 rows of a bundled dataset and deals them into two equal groups. Chances of
the favorable decision come from a logistic fit of the real label, or are the real labels. A pocket
is one or two conditions, drawn at random among those that hold 4.5% to 5.5% of the rows, in which
the second group's chance is 20 points lower. It is named if a segment shares over half of the rows
that either has. Exits with 1 under 80% named, or over 5% of false pockets.
"""

import argparse
import sys
from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

import fairops
from fairops.errors import quietly

ROWS, GAP = 20_000, 0.2


def real_rows(name: str) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Return a dataset's inputs, whether each outcome was good, and the fitted chance of that."""
    data = fairops.load_dataset(name)
    table = data.table
    good = (data.labels == data.favorable).to_numpy()
    inputs = pd.get_dummies(table, dtype=float).rank(pct=True).fillna(0.5)
    chances = LogisticRegression(max_iter=2000).fit(inputs, good).predict_proba(inputs)[:, 1]
    return table, good, chances


def conditions(table: pd.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
    """Yield every category, and cuts of each number that need not be among the scan's."""
    for name, cells in table.items():
        if pd.api.types.is_numeric_dtype(cells):
            for edge in cells.quantile(np.arange(3, 100, 4) / 100, "lower").unique():
                yield from (
                    (str(name), (side).to_numpy()) for side in (cells > edge, cells <= edge)
                )
        else:
            yield from (
                (str(name), (cells == value).to_numpy()) for value in cells.dropna().unique()
            )


def pockets(table: pd.DataFrame) -> list[list[tuple[np.ndarray, ...]]]:
    """List the pockets of one condition, and those of two in which each condition matters."""
    each = [(name, rows) for name, rows in conditions(table) if 0.045 <= rows.mean() <= 0.7]
    pairs = [
        (one, other)
        for (a, one), (b, other) in combinations(each, 2)
        if a != b and 0.045 <= np.count_nonzero(one & other) / len(table) <= 0.055
    ]
    return [[(rows,) for _, rows in each if rows.mean() <= 0.055], pairs]


def scanned(table: pd.DataFrame, groups: np.ndarray, **outcome: object):
    seed = int(groups[:20] @ 2 ** np.arange(20))
    with quietly():
        return fairops.audit(groups=groups, scan=table, draws=100, seed=seed, **outcome).segments


def is_named(pocket: np.ndarray, segments, table: pd.DataFrame) -> bool:
    """Read each segment's conditions back from their texts, as a user would."""
    for one in (one for one in segments if one.kind in ("selection", "amount")):
        rows = np.ones(len(table), bool)
        for column, text in one.conditions:
            cells, value = table[column], text.removeprefix(f"{column} is ")
            if value.startswith(("over ", "at most ")):
                above = cells > float(value.split()[-1])
                rows &= above if value.startswith("over") else ~above & cells.notna()
            elif pd.api.types.is_numeric_dtype(cells) and value != "empty":
                rows &= cells == float(value)
            else:
                rows &= cells.isna() if value == "empty" else cells.astype("str") == value[1:-1]
        if (rows & pocket).sum() > 0.5 * (rows | pocket).sum():
            return True
    return False


def trial(real: tuple, planted: list, random: np.random.Generator) -> dict[str, bool]:
    places = random.permutation(len(real[0]))[:ROWS]
    table, good, chances = (
        real[0].iloc[places].reset_index(drop=True),
        *(a[places] for a in real[1:]),
    )
    groups, found = random.permutation(ROWS) % 2, {}
    chances = chances.clip(GAP + 0.02, 0.98)

    def of_chances(own: np.ndarray, **more: object):
        decisions = (random.random(ROWS) < own).astype(int)
        return scanned(table, groups, predictions=decisions, favorable=1, **more)

    for name, choices in zip(("one condition", "two conditions"), planted, strict=True):
        pocket = np.logical_and.reduce(choices[random.integers(len(choices))])[places]
        segments = of_chances(chances - GAP * pocket * groups)
        found[f"A pocket of {name} is named"] = is_named(pocket, segments, table)
    segments = of_chances(chances - GAP * pocket * groups, labels=good.astype(int))
    found["The same with labels, so that errors are scanned too"] = is_named(
        pocket, segments, table
    )
    pay = np.exp(10 + chances + random.normal(0, 0.5, ROWS))
    amounts = {"favorable": "high", "amount": pay * (1 - GAP * pocket * groups)}
    found["The same for pay 20% lower"] = is_named(pocket, scanned(table, groups, **amounts), table)
    false = {
        "fair, the real outcomes": scanned(
            table, groups, predictions=good.astype(int), favorable=1
        ),
        "fair, with labels": of_chances(chances, labels=good.astype(int)),
        "10 points lower everywhere": of_chances(chances - 0.1 * groups),
        "a ratio of 0.8 everywhere": of_chances(chances * (1 - 0.2 * groups)),
        "half the odds everywhere": of_chances(expit(logit(chances) - 0.7 * groups)),
        "fair pay": scanned(table, groups, favorable="high", amount=pay),
        "pay 15% lower everywhere": scanned(
            table, groups, favorable="high", amount=pay * (1 - 0.15 * groups)
        ),
    }
    return found | {f"False pocket: {name}": bool(segments) for name, segments in false.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400)
    trials, columns = parser.parse_args().trials, {}
    for name in ("adult_sex", "credit"):
        real, random = real_rows(name), np.random.default_rng(0)
        planted = pockets(real[0])
        found = pd.DataFrame(trial(real, planted, random) for _ in range(trials))
        columns[f"`{name}`"] = 100 * found.mean()
    table = pd.DataFrame(columns).rename_axis("Table")
    print(table.to_csv(float_format="%.1f"), end="")
    is_false = table.index.str.startswith("False")
    return int((table[~is_false] < 80).any(axis=None) or (table[is_false] > 5).any(axis=None))


if __name__ == "__main__":
    sys.exit(main())
