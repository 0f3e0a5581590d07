"""Made-up applicants whose race is hidden behind probabilities that are right on average."""

import numpy as np
import pandas as pd

RACES = ["asian", "black", "white"]
COLUMNS = [f"p_{race}" for race in RACES]
OPTION = {"race": COLUMNS}


def applicants(rows=4000, seed=0, sharpness=0.25):
    """Race is drawn from the probabilities, and moves `score` and `area`, which tell the label."""
    random = np.random.default_rng(seed)
    chances = random.dirichlet(sharpness * np.array([0.6, 0.9, 1.5]), rows)
    race = (chances.cumsum(1) < random.random((rows, 1))).sum(1).clip(max=2)
    score, area = random.normal(size=rows), random.normal(size=rows) - 1.2 * (race == 1)
    table = pd.DataFrame(chances, columns=COLUMNS).assign(
        score=score,
        area=area,
        sex=random.choice(["F", "M"], rows),
        repaid=(1.5 * score + 0.8 * area + random.normal(size=rows) > -0.3).astype(int),
    )
    return table, pd.Series(np.array(RACES)[race], name="race")


def certain(table, race):
    """The same rows with probabilities of 0 and 1."""
    return table.assign(**{f"p_{name}": 1.0 * (race == name) for name in RACES})


def ratio(decisions, race):
    rates = pd.Series(np.asarray(decisions)).groupby(race.to_numpy()).mean()
    return rates.min() / rates.max()
