"""A lender's table, and models of other libraries that were fitted to it."""

import numpy as np
import pandas as pd

NUMBERS, CATEGORIES = ["Monthly income", "debt", "years"], ["home", "region"]


def loans(rows=600, seed=0):
    random = np.random.default_rng(seed)
    sex = random.choice(["F", "M"], rows)
    table = pd.DataFrame(
        {
            "Monthly income": random.lognormal(8 + 0.3 * (sex == "M"), 0.4).round(2),
            "home": pd.Categorical(random.choice(["own", "rent", "None"], rows)),
            "debt": random.beta(2, 5, rows).round(1),
            "region": pd.Categorical(random.choice([30, 10, 20, 40], rows)),
            "years": random.integers(0, 30, rows),
        }
    )
    risk = 5 * table["debt"] - 2 * np.log(table["Monthly income"] / 2000) - 0.04 * table["years"]
    risk += (table["home"] == "rent") * (1 + table["debt"]) - 0.8 * (table["region"] == 20)
    table.loc[random.random(rows) < 0.1, "Monthly income"] = np.nan
    return table.assign(sex=sex, bad=np.where(risk + random.normal(size=rows) > 0.8, "yes", "no"))


def inputs(table):
    return table.drop(columns=["sex", "bad"])


def labels(table):
    return (table["bad"] == "yes").astype(int)
