"""The gap that a benchmark reports, against what its promoted model shows on rows kept apart.

    python benchmarks/new_rows.py fit FOLDER MORTGAGES.zip [SAMPLES]
    python benchmarks/new_rows.py report FOLDER
    python benchmarks/new_rows.py check MORTGAGES.zip

`fit` keeps each fold's counts in FOLDER, and resumes. `report` sums them up in several ways.
`check` confirms that `fairops.benchmark` gives the same figure. MORTGAGES.zip is
assignments/data/hmda_train_preprocessed.zip of github.com/jphall663/GWU_rml (CC BY 4.0).

Neither table has dates, so for `time` a sample's random order stands in for them: nothing drifts.
"""

import json
import os
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import fairops
from fairops.data.dataset import Dataset
from fairops.data.loading import load_dataset
from fairops.data.problem import Problem
from fairops.data.protocols import PROTOCOLS, make_splits
from fairops.methods._selection.composite import refit
from fairops.methods.base import Method
from fairops.methods.boosting import Boosting
from fairops.methods.fitting import predictions_of
from fairops.methods.thresholds import Thresholds
from fairops.metrics import GAP, Confusion, on_new_rows, pooled
from fairops.metrics.folds import between, figure
from fairops.model.policy import Policy
from fairops.tuning.validation import FOLDS

# By the sample's rows. The default, 100 trees of 31 leaves, would take hours on the larger ones.
BOOSTING = {3_000: Boosting(), 20_000: Boosting(trees=25, learning_rate=0.3, leaves=16)}
CODES = ["COW", "MAR", "OCCP", "POBP", "RELP"]
CENSUS = {"label": "PINCP", "favorable": 1, "group": "RAC1P", "category": CODES}
COLUMNS = {
    "acs_income": CENSUS,
    "acs_small_group": CENSUS,
    "mortgages": {"label": "high_priced", "favorable": 0, "group": "race"},
}
POLICIES = {"acs_income": Policy(), "acs_small_group": Policy(), "mortgages": Policy(select=0.7)}
VALIDATIONS = ("5x2", "holdout", "time", "search")
CELLS = [
    ("5x2", "acs_small_group", 3_000),
    *product(VALIDATIONS, ("acs_income", "mortgages"), BOOSTING),
]
MOST_APART = 30_000  # of each group


def tables(mortgages: str) -> dict[str, Dataset]:
    census = load_dataset("acs_income")
    people = census.table.assign(PINCP=census.labels)
    race = pd.to_numeric(people["RAC1P"])
    largest = race.map({0: "White", 1: "Black", 5: "Asian"})
    loans, named = pd.read_csv(mortgages), ["black", "white", "asian"]
    loans = loans[loans[named].sum(axis=1) == 1]
    loans = loans.loc[:, "term_360":].assign(race=loans[named].idxmax(axis=1))
    frames = {
        "acs_income": people.assign(RAC1P=largest.fillna("Other")),
        # The fourth group is the Census's own "other race", 4% of these rows.
        "acs_small_group": people.assign(RAC1P=largest.mask(race == 7, "Other")).dropna(),
        "mortgages": loans,
    }
    return {name: load_dataset(data=frame, **COLUMNS[name]) for name, frame in frames.items()}


def part(whole: Dataset, rows: np.ndarray) -> Dataset:
    table, labels = (own.iloc[rows].reset_index(drop=True) for own in (whole.table, whole.labels))
    return replace(whole, table=table, labels=labels)


def drawn(whole: Dataset, size: int, number: int) -> tuple[np.ndarray, np.ndarray]:
    """A sample's rows, and those that are kept apart from it."""
    order = np.random.default_rng([size, number]).permutation(len(whole.labels))
    rest, codes = order[size:], whole.intersections.codes
    apart = [rest[codes[rest] == group][:MOST_APART] for group in range(codes.max() + 1)]
    return order[:size], np.concatenate(apart)


def methods(size: int) -> dict[str, Method]:
    return {"thresholds": Thresholds(base=BOOSTING[size]), "boosting": BOOSTING[size]}


def counts_of(train: Problem, test: Problem, size: int) -> np.ndarray:
    """Indexed [method, group, label, decision]. The methods share their fits, through `refit`."""
    models = [refit(method, train).model for method in methods(size).values()]
    return np.stack([predictions_of(model, test).counts for model in models])


def measure(whole: Dataset, policy: Policy, size: int, number: int, name: str, found: dict) -> dict:
    """Adds a validation's folds, its groups' sizes in them, and its refit on the rows apart."""
    rows, others = drawn(whole, size, number)
    sample = replace(part(whole, rows), times=np.arange(size) if name == "time" else None)
    inner = PROTOCOLS.get(name, PROTOCOLS["5x2"]).inner_split
    problem = Problem.of(sample, 0, inner, policy)
    # The sample stands for a search's training part, on which its winner is refitted.
    splits = problem.inner_splits(FOLDS) if name == "search" else make_splits(sample, name)
    pairs = ((problem.take(s.train, s.seed), problem.take(s.test, s.seed)) for s in splits)
    tested = np.concatenate([split.test for split in splits])
    if name in ("holdout", "search"):  # Their refit is the same.
        refitted = found["5x2 refit"]
    else:
        refitted = counts_of(problem, Problem.of(part(whole, others), policy=policy), size)
    return found | {
        name: np.stack([counts_of(*pair, size) for pair in pairs]),
        f"{name} sizes": problem.groups.judged_on(tested).sizes,
        f"{name} refit": refitted,
    }


def fit(folder: str, mortgages: str, samples: str = "50") -> None:
    Path(folder).mkdir(exist_ok=True)
    wholes = tables(mortgages)
    for (name, table, size), number in product(CELLS, range(int(samples))):
        path = Path(folder, f"{table}-{size}-{number}.npz")
        if name not in (found := dict(np.load(path)) if path.exists() else {}):
            np.savez(path, **measure(wholes[table], POLICIES[table], size, number, name, found))


def as_confusion(counts: np.ndarray, sizes: np.ndarray, policy: Policy) -> Confusion:
    groups = replace(Confusion.of(counts).groups, shared_sizes=sizes)
    return Confusion(counts, groups, policy)


def figures(found: Mapping[str, np.ndarray], protocol: str, policy: Policy, key: str) -> dict:
    """Each indexed by method: the refit's figure, the reported one, and other estimates."""
    sizes = found[f"{protocol} sizes"]
    folds = [as_confusion(counts, sizes, policy) for counts in found[protocol]]
    refitted = Confusion.of(found[f"{protocol} refit"])
    design = PROTOCOLS[protocol].design if protocol in PROTOCOLS else f"{FOLDS}-fold"
    others = {
        name: np.mean([figure(between(fold, pooled(folds), share), key) for fold in folds], 0)
        for name, share in {"pooled": 0, "quarter": 0.25, "halfway": 0.5, "per fold": 1}.items()
    }
    shown = figure(replace(refitted, policy=policy), key)
    return {"new rows": shown, "reported": on_new_rows(folds, key, design)} | others


def report(folder: str) -> None:
    rows = []
    for path in Path(folder).glob("*.npz"):
        (table, size, _), found = path.stem.split("-"), dict(np.load(path))
        policy = Policy(favorable=COLUMNS[table]["favorable"])
        for key, protocol in product((GAP, "impact_ratio"), VALIDATIONS):
            if protocol not in found or (protocol, table, int(size)) not in CELLS:
                continue
            own = pd.DataFrame(figures(found, protocol, policy, key))
            own = own.assign(key=key, protocol=protocol, table=table, rows=int(size))
            rows.append(own.assign(method=list(methods(int(size)))))
    for key, own in pd.concat(rows).groupby("key"):
        cells = own.drop(columns="key").groupby(["protocol", "method", "table", "rows"])
        means = cells.mean()
        told = (1000 * means).round(1).assign(samples=cells.size())
        if key == GAP:
            told["over"] = (means["reported"] / means["new rows"]).round(2)
            told["error"] = cells.apply(error_of_quotient).round(2)
        print(f"\n{key}, per 1,000\n{told.to_string()}")


def error_of_quotient(samples: pd.DataFrame) -> float:
    """The standard error of the mean reported figure over the mean on new rows."""
    reported, shown = samples["reported"], samples["new rows"]
    return (reported - shown * reported.mean() / shown.mean()).sem() / shown.mean()


def check(mortgages: str) -> None:
    size, wholes = min(BOOSTING), tables(mortgages)
    models = {"thresholds": {"method": "thresholds"}, "boosting": {"method": "boosting"}}
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{scratch}/mlflow.db"
        (suite := Path(scratch, "suite.yaml")).write_text(json.dumps({"models": models}))
        for name in ("acs_income", "mortgages"):
            whole = wholes[name]
            policy, (rows, others) = whole.target.directed(POLICIES[name]), drawn(whole, size, 0)
            ours = figures(measure(whole, policy, size, 0, "5x2", {}), "5x2", policy, GAP)
            sample, apart = part(whole, rows), part(whole, others)
            data = Path(scratch, f"{name}.parquet")
            sample.table.join(sample.labels).to_parquet(data)
            options = {"suite": suite, "select": policy.select, "jobs": 1, **COLUMNS[name]}
            result = fairops.benchmark(data=data, **options)
            for place, model in enumerate(result.models[: len(models)]):
                uri = fairops.promote(result.run_id, name=name, model=model.name).model_uri
                decided = mlflow.pyfunc.load_model(uri).predict(apart.table)["prediction"]
                rates = decided.astype(int).groupby(apart.intersections.codes).mean()
                theirs = model.metrics[GAP], np.ptp(rates)
                np.testing.assert_allclose(
                    theirs, [ours[k][place] for k in ("reported", "new rows")]
                )
                print(f"{name}, {model.name}: both report {theirs[0]:.6f} and show {theirs[1]:.6f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        {"fit": fit, "report": report, "check": check}[sys.argv[1]](*sys.argv[2:])
