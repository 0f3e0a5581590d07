"""LAFTR's transfer experiment (Madras et al., 2018), on Adult. reference/results.md has its table.

An encoder learns on income. It is then frozen, and a fresh classifier, which is given no groups
and no fairness loss, learns from its output who works over 40 hours a week.
"""

import argparse

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import fairops
from fairops import FairClassifier

METRICS = ["accuracy", "auc", "dem_disp"]


def transfer(rows: int | None, epochs: int, gammas: list[float], seed: int) -> pd.DataFrame:
    adult = fairops.load_dataset("adult_sex")
    X, sex = adult.features.drop(columns=["hours-per-week", "sex"]), adult.groups
    overtime, is_man = adult.features["hours-per-week"] > 40, sex["sex"] == "Male"
    # Three separate thirds: for the encoder, for the fresh classifier, and for the test.
    first, second, test = np.array_split(np.random.default_rng(seed).permutation(len(X))[:rows], 3)

    models = {"raw features": FairClassifier("boosting", random_state=seed)}
    for gamma in gammas:
        laftr = FairClassifier("laftr", beta=1.0, gamma=gamma, epochs=epochs, random_state=seed)
        laftr.fit(X.loc[first], adult.labels[first], sensitive_features=sex.loc[first])
        fresh = FairClassifier("boosting", random_state=seed)
        models[f"LAFTR, gamma = {gamma:g}"] = make_pipeline(FrozenEstimator(laftr), fresh)

    results = {}
    for name, model in models.items():
        model.fit(X.loc[second], overtime[second])
        scores = model.predict_proba(X.loc[test])[:, 1]
        audit = fairops.audit(overtime[test], groups=sex.loc[test], scores=scores)
        # The same learner, asked for the sex instead, shows how much of it is left to find.
        spy = clone(model).fit(X.loc[second], is_man[second])
        results[name] = {key: audit.metrics[key] for key in METRICS} | {
            "sex_auc": roc_auc_score(is_man[test], spy.predict_proba(X.loc[test])[:, 1]),
            "collapsed": float(audit.collapsed),
        }
    return pd.DataFrame(results).T


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, help="by default all 45,222")
    parser.add_argument("--epochs", type=int, default=100)
    parser.add_argument("--gammas", type=float, nargs="+", default=[0, 1, 4])
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    runs = [transfer(options.rows, options.epochs, options.gammas, s) for s in range(options.seeds)]
    summary = pd.concat(runs).groupby(level=0, sort=False)
    columns = dict.fromkeys([*METRICS, "sex_auc"], ("mean", "std")) | {"collapsed": "sum"}
    print(summary.agg(columns).round(3).to_string())
