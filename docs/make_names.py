"""Write the tutorial's table named.csv: a made-up lender's decisions, with no column of race.

Each applicant is given a race, and then a surname, a first name and a ZIP code as often as the 2020
census finds them in that race. Incomes and savings differ by race, so a rule that reads only them
and the debt approves some races less often.
"""

import argparse

import numpy as np
import pandas as pd

from fairops.features.bisg import census

# In the order of `census.RACES`: white, black, hispanic, asian, native, multiple.
SHARES = [0.5, 0.22, 0.18, 0.07, 0.01, 0.02]
LOG_INCOME = np.array([11.0, 10.85, 10.9, 11.05, 10.85, 10.95])
LOG_SAVINGS = np.array([9.6, 8.6, 8.9, 9.6, 8.8, 9.3])


def drawn(counts: census.Counts, races: np.ndarray, random: np.random.Generator) -> pd.Series:
    rows = np.zeros(len(races), dtype=int)
    for race, chances in enumerate((counts.people / counts.listed).T):
        rows[races == race] = random.choice(len(chances), (races == race).sum(), p=chances)
    return counts.keys.take(rows).to_pandas().astype("str")


def invent(rows: int, seed: int = 0) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the lender's table, and the races that it does not know."""
    random = np.random.default_rng(seed)
    races = random.choice(len(SHARES), rows, p=SHARES)
    income = random.lognormal(LOG_INCOME[races], 0.4)
    savings = random.lognormal(LOG_SAVINGS[races], 0.7)
    debt, years = random.beta(2, 5, rows), random.poisson(7, rows)
    risk = 6 * (debt - 0.3) - 1.2 * np.log(income / 55_000) - 0.1 * (years - 7)
    cushion = np.log(savings / 10_000)
    table = {
        "Last name": drawn(census.names("surnames"), races, random).str.title(),
        "First name": drawn(census.names("first_names"), races, random).str.title(),
        "ZIP": drawn(census.places("zip_areas"), races, random).str.zfill(5),
        "income": income.round(-2).astype(int),
        "savings": savings.round(-1).astype(int),
        "debt_ratio": debt.round(2),
        "years_employed": years,
        # The lender leans on savings more than they deserve.
        "decision": np.where(risk - 0.9 * cushion < 0.5, "approved", "refused"),
        "defaulted": np.where(risk - 0.3 * cushion + random.normal(size=rows) > 1.3, "yes", "no"),
    }
    return pd.DataFrame(table), np.array(census.RACES)[races]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000)
    invent(parser.parse_args().rows)[0].to_csv("named.csv", index=False)
