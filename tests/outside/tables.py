"""A lender's table, and models of other libraries that were fitted to it."""

from functools import cache

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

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
    table.loc[(gaps := random.random(rows) < 0.1), "Monthly income"] = np.nan
    risk += gaps
    return table.assign(sex=sex, bad=np.where(risk + random.normal(size=rows) > 0.8, "yes", "no"))


def inputs(table):
    return table.drop(columns=["sex", "bad"])


def labels(table):
    return (table["bad"] == "yes").astype(int)


def prepared(sparse=False, **more):
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    parts = [("n", numbers, NUMBERS), ("c", OneHotEncoder(handle_unknown="ignore"), CATEGORIES)]
    return ColumnTransformer(parts, sparse_threshold=1 if sparse else 0, **more)


def lightgbm(**settings):
    return LGBMClassifier(**{"n_estimators": 12, "verbose": -1, "n_jobs": 1} | settings)


def capped(table):
    return table.clip(upper=9000).fillna(-1)


def burden(table):
    return table.assign(burden=table["debt"] / table["Monthly income"])


def forest():
    return RandomForestClassifier(4, max_depth=6, random_state=0)


EXACT = {
    "lightgbm": lightgbm,
    "xgboost": lambda: XGBClassifier(n_estimators=8, n_jobs=1, enable_categorical=True),
    "histogram": lambda: HistGradientBoostingClassifier(max_iter=8),
    "forest": lambda: make_pipeline(prepared(), forest()),
    "gradient": lambda: make_pipeline(prepared(), GradientBoostingClassifier(n_estimators=8)),
    "sparse xgboost": lambda: make_pipeline(
        prepared(True), XGBClassifier(n_estimators=8, n_jobs=1)
    ),
    "linear": lambda: make_pipeline(prepared(True), LogisticRegression()),
    "own step": lambda: make_pipeline(
        ColumnTransformer(
            [("n", FunctionTransformer(capped), NUMBERS)],
            remainder="passthrough",
            verbose_feature_names_out=False,
        ).set_output(transform="pandas"),
        lightgbm(),
    ),
    "search": lambda: GridSearchCV(lightgbm(), {"num_leaves": [4, 8]}, cv=2),
    "own cut": lambda: FixedThresholdClassifier(lightgbm(), threshold=0.3),
}
ESTIMATED = {
    "ratio": lambda: make_pipeline(FunctionTransformer(burden), lightgbm()),
    "neighbours": lambda: make_pipeline(prepared(), KNeighborsClassifier(30)),
}


@cache
def fitted(name):
    table = loans()
    return (EXACT | ESTIMATED)[name]().fit(inputs(table), labels(table))
