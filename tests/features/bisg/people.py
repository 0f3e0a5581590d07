"""The census's tables read without `bisg`'s code, and people drawn from them."""

from functools import cache

import numpy as np
import pandas as pd

from fairops.config import CONF

RACES = ["white", "black", "hispanic", "asian", "native", "multiple"]
COLUMNS = [f"p_{race}" for race in RACES]
ALL = {"surname": "last", "first_name": "first", "zip": "zip"}


@cache
def stored(name):
    table = pd.read_parquet(CONF / "census" / f"{name}.parquet")
    return table.set_index(table.columns[0])


@cache
def counts(name):
    table = stored(name)
    return table[RACES].mul(table["count"] / 10_000, axis=0) if "count" in table else table / 10


@cache
def drawn(rows, shares=(0.3, 0.4, 0.15, 0.1, 0.02, 0.03), seed=0):
    """Return people with their `race`. Some first names are ALL OTHER NAMES, which is no name."""
    random = np.random.default_rng(seed)
    races = np.sort(random.choice(6, rows, p=shares))
    table = {"race": np.array(RACES)[races]}
    for column, name in (("last", "surnames"), ("first", "first_names"), ("zip", "zip_areas")):
        people = counts(name)
        picked = [
            random.choice(len(people), (races == code).sum(), p=people[race] / people[race].sum())
            for code, race in enumerate(RACES)
        ]
        table[column] = people.index[np.concatenate(picked)].astype("str")
    table["first"] = table["first"].str.replace("ALL OTHER NAMES", "QXZQ")
    return pd.DataFrame(table).sample(frac=1, random_state=seed, ignore_index=True)
