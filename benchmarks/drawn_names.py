"""Real decisions and races, with names and places drawn from the census: is the true ratio found?

python benchmarks/drawn_names.py [--draws 20] [--rows N] [--tracts] [--listed]

For each dataset and lender, this gives the true impact ratio of Black against White people, and
the mean and standard deviation over the draws of its estimates from `fairops.bisg`. The linear
estimate regresses the decision on the probabilities, and the weighted one averages it with them.
Drawn names flatter every method: within a race they are independent of the place and the decision.
"""

import argparse
import warnings
from collections.abc import Iterator, Sequence
from typing import Literal, get_args

import numpy as np
import pandas as pd
from scipy.stats import norm

import fairops
from fairops.features.bisg import census

Lender = Literal["nation", "less_white", "income"]
COLUMNS = [f"p_{race}" for race in census.RACES]
OUTCOMES = ["label", "decision"]
UNLISTED_NAME = "QXZQXZ"


def draw(
    races: Sequence[str] | pd.Series | np.ndarray,
    seed: int,
    lender: Lender = "nation",
    income: Sequence[float] | pd.Series | np.ndarray | None = None,
    *,
    place: Literal["zip", "tract"] = "zip",
    unlisted: bool = True,
    correlation: float = 0.5,
) -> pd.DataFrame:
    """Return the columns `surname`, `first_name` and `zip` or `tract` for people of these races.

    The races are those of `census.RACES`, in any case. The `nation` draws places as each race
    lives. A lender in `less_white` areas weights each place by the square of its share that is not
    white. Under `income`, each race lives as in the nation, but its richer people in the whiter of
    its places, with that `correlation` between the two ranks' normal scores. With `unlisted`,
    people have names that the census does not list, as often as in their race they do. A Series of
    races gives its index to the result.
    """
    random = np.random.default_rng(seed)
    codes = pd.Index(census.RACES).get_indexer(pd.Series(races).astype("str").str.lower())
    if (codes < 0).any():
        raise ValueError(f"The races must be among {', '.join(census.RACES)}.")
    if lender not in ("nation", "less_white", "income") or (lender == "income" and income is None):
        raise ValueError("The lender is 'nation', 'less_white' or, with incomes, 'income'.")
    surnames, first_names = census.names("surnames"), census.names("first_names")
    # Only the first names' list counts everyone, so it says how many surnames are too rare.
    columns = {}
    for name, counts in (("surname", surnames), ("first_name", first_names)):
        people = np.vstack([counts.people, (first_names.everyone - counts.listed) * unlisted])
        rows = _pick(people, codes, random.random(len(codes)))
        columns[name] = np.array([*counts.keys.to_pylist(), UNLISTED_NAME], dtype=object)[rows]

    places = census.places({"zip": "zip_areas", "tract": "tracts"}[place])
    white = places.people[:, 0] / places.people.sum(axis=1)
    order = np.argsort(white, kind="stable")
    people = places.people * ((1 - white[:, None]) ** 2 if lender == "less_white" else 1)
    position = random.normal(size=len(codes))
    if lender == "income":
        within = pd.Series(np.asarray(income, dtype=float)).groupby(codes)
        wealth = norm.ppf(((within.rank() - 0.5) / within.transform("count")).fillna(0.5))
        position = correlation * wealth + (1 - correlation**2) ** 0.5 * position
    numbers = places.keys.to_numpy()[order][_pick(people[order], codes, norm.cdf(position))]
    columns[place] = np.strings.zfill(numbers.astype(str), 5 if place == "zip" else 11)
    return pd.DataFrame(columns, races.index if isinstance(races, pd.Series) else None, dtype="str")


def _pick(people: np.ndarray, races: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """Return the row that holds each person's quantile of their race's column."""
    rows = np.zeros(len(races), dtype=int)
    for race, totals in enumerate(people.cumsum(axis=0).T):
        rows[races == race] = np.searchsorted(totals, quantiles[races == race] * totals[-1])
    return rows


def real_rows() -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield each dataset's `race` and `income`, its favorable `label` and a model's `decision`."""
    loans = fairops.load_dataset("mortgages")
    race, label = loans.table["race"].astype("str").str.lower(), 1 - loans.labels
    score = _scores(loans.features, label)
    decision, income = score >= np.quantile(score, 0.2), loans.table["income_std"]
    yield "mortgages", _table(race, income, label, decision)

    people = fairops.load_dataset("acs_income")
    # The dataset keeps only Black or not. The survey's "other" race is nearly all Hispanic.
    races = ["white", "black", *["native"] * 3, *["asian"] * 2, "hispanic", "multiple"]
    race = pd.read_parquet(people.files[0])["RAC1P"].map(dict(enumerate(races)))
    score = _scores(people.features, people.labels)  # which stands in for the unpublished income
    yield "acs_income", _table(race, score, people.labels, score > 0.5)


def _scores(features: pd.DataFrame, label: pd.Series) -> np.ndarray:
    from lightgbm import LGBMClassifier  # Those who only draw names need not wait for it.

    model = LGBMClassifier(n_estimators=50, n_jobs=1, verbose=-1, random_state=0)
    inputs = features.drop(columns=["race", "SEX", "RAC1P"], errors="ignore")
    return model.fit(inputs, label).predict_proba(inputs)[:, 1]


def _table(*columns: pd.Series | np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(
        dict(zip(["race", "income", *OUTCOMES], map(np.asarray, columns), strict=True))
    )


def ratios(table: pd.DataFrame, favorable: np.ndarray) -> np.ndarray:
    """Return the linear and the weighted estimate of Black people's rate over White people's."""
    chances = table[COLUMNS].to_numpy()
    linear = np.linalg.solve(chances.T @ chances, chances.T @ favorable)
    weighted = (favorable.T @ chances / chances.sum(axis=0)).T
    return np.array([linear[1] / linear[0], weighted[1] / weighted[0]])


def main(draws: int, size: int | None, place: Literal["zip", "tract"], unlisted: bool) -> None:
    print("Table,Lender,First names,Outcome,True ratio,Linear,Deviation,Weighted,With --standard")
    for name, rows in real_rows():
        rows = rows.sample(size, random_state=0) if size else rows
        favorable, rates = rows[OUTCOMES].to_numpy(float), rows.groupby("race")[OUTCOMES].mean()
        truth = rates.loc["black"] / rates.loc["white"]
        for lender in get_args(Lender):
            found: dict[str | None, list] = {None: [], "first_name": []}
            for seed in range(draws):
                people = draw(
                    rows["race"], seed, lender, rows["income"], place=place, unlisted=unlisted
                )
                for first_name, own in found.items():
                    columns = {"surname": "surname", "first_name": first_name, place: place}
                    fitted = ratios(fairops.bisg(people, **columns), favorable)
                    standard = ratios(fairops.bisg(people, standard=True, **columns), favorable)
                    own.append([*fitted, standard[0]])
            for first_name, own in found.items():
                linear, weighted, standard = np.mean(own, axis=0)
                figures = [truth, linear, np.std(own, axis=0)[0], weighted, standard]
                for outcome, line in zip(OUTCOMES, np.transpose(figures), strict=True):
                    names = [name, lender, "yes" if first_name else "no", outcome]
                    print(",".join([*names, *(f"{one:.3f}" for one in line)]), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument("--rows", type=int, help="Use a sample of each dataset.")
    parser.add_argument("--tracts", action="store_true", help="Draw tracts, not ZIP areas.")
    parser.add_argument("--listed", action="store_true", help="Draw only names that are listed.")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    main(given.draws, given.rows, "tract" if given.tracts else "zip", not given.listed)
