"""Write the pay tutorial's table, staff.csv. Every row is made up.

Women reach the higher grades less often, and fewer of them are engineers. In the same job and grade
they are paid 3% less, and in the Porto office a further 12% less.
"""

import argparse

import numpy as np
import pandas as pd

JOBS = {"Support": 0.0, "Finance": 0.2, "Sales": 0.15, "Engineering": 0.35}


def invent(rows: int, seed: int = 1) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    is_man = random.random(rows) < 0.55
    of_men, of_women = (
        random.choice(list(JOBS), rows, p=shares)
        for shares in ([0.2, 0.2, 0.25, 0.35], [0.3, 0.25, 0.25, 0.2])
    )
    job, years = np.where(is_man, of_men, of_women), random.integers(0, 25, rows)
    grade = 1 + random.binomial(4, 0.15 + 0.012 * years + 0.07 * is_man)
    office = random.choice(["Dublin", "Leeds", "Lyon", "Porto"], rows, p=[0.3, 0.3, 0.25, 0.15])
    pay = 10.3 + pd.Series(job).map(JOBS) + 0.14 * grade + 0.006 * years
    pay += random.normal(0, 0.09, rows) - ~is_man * (0.03 + 0.13 * (office == "Porto"))
    basic = np.exp(pay).round(-1)
    gets_bonus = random.random(rows) < 0.25 + 0.1 * grade + 0.25 * (job == "Sales")
    bonus = (gets_bonus * basic * random.lognormal(-2.6, 0.5, rows)).round(-1)
    columns = {"job": job, "grade": grade, "years": years, "office": office}
    amounts = {"basic": basic, "bonus": bonus, "hourly": (basic / 1950).round(2)}
    return pd.DataFrame({"sex": np.where(is_man, "male", "female"), **columns, **amounts})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=3000)
    invent(parser.parse_args().rows).to_csv("staff.csv", index=False)
