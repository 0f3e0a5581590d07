"""Certificates from probabilities alone, against the race that they hide.

python benchmarks/probable_certificates.py mortgages   # whole searches; a minute or two each
python benchmarks/probable_certificates.py planted 400  # the order and the tests alone

`mortgages` has real races, with drawn names and places. Its searches see 70% of the rows, and the
truth is measured on the others. In `planted`, the candidates are formulas that just miss a claim.
"""

import os
import sys
import tempfile
import warnings
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from drawn_names import COLUMNS, draw
from scipy.special import expit

import fairops
from fairops.features.alternatives.claims import RATIO, Terms
from fairops.features.alternatives.ranking import Ranking, Tried, judged
from fairops.features.alternatives.verdict import Verdict
from fairops.metrics import Groups, Predictions
from fairops.metrics.probable import grouped
from fairops.metrics.requirements import Requirement

ROWS, TRUTH_ROWS, CANDIDATES = 20_000, 1_000_000, 8


def mortgages(draws: int = 2) -> None:
    loans = fairops.load_dataset("mortgages")
    table = loans.features.assign(high_priced=loans.labels)
    race = loans.table["race"].astype("str").str.lower()
    print(
        "Lender,Draw,Outcome,Incumbent's estimate,Its truth,Certified estimate,Its truth,AUC lost"
    )
    for lender in ("nation", "less_white"):
        for seed in range(draws):
            seen = np.random.default_rng(seed).random(len(table)) < 0.7
            named = table[seen].join(draw(race[seen], seed, lender))
            estimated = fairops.bisg(named, surname="surname", first_name="first_name", zip="zip")
            with tempfile.TemporaryDirectory() as folder:
                os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{folder}/mlflow.db"
                found = fairops.alternatives(
                    data=estimated,
                    label="high_priced",
                    favorable=0,
                    probabilities={"race": COLUMNS},
                    select=0.7,
                    tolerance=0.1,
                    jobs=1,
                    out=f"{folder}/out",
                ).to_dict()
                models = [own for own in (found["incumbent"], found["chosen"]) if own]
                figures = []
                for own in models:
                    refused = fairops.predict(own["model_uri"], table[~seen])["prediction"]
                    rates = 1 - refused.groupby(race[~seen]).mean()
                    figures += own["metrics"][RATIO], rates.min() / rates.max()
            figures.append(models[0]["metrics"]["auc"] - models[-1]["metrics"]["auc"])
            print(
                lender, seed, found["outcome"], *(f"{x:.3f}" for x in figures), sep=",", flush=True
            )


def _models(assumption: str, lift: float, rows: int, seed: int) -> tuple[list[Predictions], Groups]:
    """Make an incumbent and candidates as the probabilities show them, and the true groups.

    Merit follows the race under the `linear` assumption, and the probability under the `weighted`.
    """
    random = np.random.default_rng(seed)
    chance = random.beta(0.25, 0.85, rows)
    is_in = random.random(rows) < chance
    behind = is_in if assumption == "linear" else chance
    merit = random.normal(size=rows) - 0.7 * behind
    labels = (random.random(rows) < expit(1.5 * merit)).astype(np.int8)
    groups = grouped(pd.DataFrame(), {"race": pd.DataFrame({"a": 1 - chance, "b": chance})})
    models = []
    for number in range(CANDIDATES + 1):
        scores = merit + lift * behind * (number > 0) + 0.3 * random.normal(size=rows)
        models.append(Predictions(labels, (scores > -0.15).astype(np.int8), groups, scores))
    return models, Groups.numbered(is_in.astype(np.int32), 2)


@cache
def _true_ratio(assumption: str, lift: float) -> float:
    models, truth = _models(assumption, lift, TRUTH_ROWS, 10**6)
    return float(np.mean([replace(one, groups=truth).value(RATIO) for one in models[1:]]))


def is_certified(assumption: str, setting: str, seed: int) -> bool:
    lift, terms = 0.0 if setting == "none is fairer" else 0.3, Terms(tolerance=0.05)
    if setting == "all just miss a requirement":
        need = Requirement(RATIO, ">=", _true_ratio(assumption, lift) + 1e-4)
        terms = replace(terms, requirements=(need,))
    models, _ = _models(assumption, lift, ROWS, seed)
    is_reserved = np.arange(ROWS) < 0.3 * ROWS
    searched, reserved = (
        [one.take(np.flatnonzero(own)) for one in models] for own in (~is_reserved, is_reserved)
    )
    tried = [
        judged(Tried(number, "", ""), searched[number], searched[0], {}, terms)
        for number in range(1, len(models))
    ]
    # The formulas' shares differ, which is beside the point here.
    ranking = Ranking(
        [replace(one, excluded=None) for one in tried],
        terms,
        is_reserved.sum() / (~is_reserved).sum(),
    )
    order = [(one, reserved[one.number]) for one in ranking.order]
    return bool(Verdict.of(ranking, searched[0], reserved[0], order).chosen)


def planted(trials: int) -> None:
    print("The estimate that is right,Candidates,Certified")
    for assumption in ("linear", "weighted"):
        for setting in ("none is fairer", "all just miss a requirement", "all are truly fairer"):
            count = trials // 4 if "truly" in setting else trials
            share = np.mean([is_certified(assumption, setting, seed) for seed in range(count)])
            print(f"{assumption},{setting},{share:.1%}", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    {"mortgages": mortgages, "planted": planted}[sys.argv[1]](*map(int, sys.argv[2:]))
