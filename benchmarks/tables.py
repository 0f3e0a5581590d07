"""Measure again the tables in docs/measured/results/: all of them, or those named.

    python benchmarks/tables.py [strongest dissertation-titanic ...]

Its benchmarks train only what the current store lacks. Afterwards, run docs/make_reference.py.
"""

import argparse
import csv
import json
import runpy
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from against_fairlearn import DEFINITIONS, SCORERS, fairlearn_metrics

import fairops
from fairops.config import CONF
from fairops.data.binning import binned
from fairops.data.problem import Problem
from fairops.data.protocols import make_splits
from fairops.features.benchmark import BenchmarkResult
from fairops.methods._gan.sampler import coded_rows
from fairops.methods.fairgan import FairGan
from fairops.metrics import FAIRNESS, FU_SCORES, SUBGROUP_AUCS
from fairops.render.metric_layout import heading
from fairops.stats.synthetic import balanced_error_rate, risk_difference

DOCS = Path(__file__).parents[1] / "docs"
DISSERTATION = ("adult_sex", "adult_race", "titanic", "german")
Rows = list[list[str]]
"""A table's headings, and then its rows."""


def save(name: str, rows: Rows) -> None:
    """Replace the rows of a table, and keep its caption."""
    (path,) = (DOCS / "measured/results").glob(f"*-{name}.csv")
    lines = path.read_text(encoding="utf-8").splitlines(keepends=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(line for line in lines if line.startswith("#"))
        csv.writer(file, lineterminator="\n").writerows(rows)


def short(value: float) -> str:
    return f"{value:.3f}".removeprefix("0")


def benchmark_of(models: dict[str, Any], dataset: str, **options: Any) -> BenchmarkResult:
    """Benchmark models that no bundled suite has."""
    with tempfile.TemporaryDirectory() as folder:
        suite = Path(folder) / "tables.yaml"
        suite.write_text(json.dumps({"models": models}))
        return fairops.benchmark(dataset, suite=suite, **options)


def strongest() -> Rows:
    families = ("FairBoosting4", "Auto")
    models = [family + definition for family in families for definition in DEFINITIONS]
    rivals = ["Fairlearn", "Fairlearn, out of fold", "Constant"]
    rows = [["Dataset", "For", "FairBoosting", "Auto", *rivals]]
    for dataset in DISSERTATION:
        result = fairops.benchmark(dataset, suite="frontier", protocol="holdout", models=models)
        ours, theirs = result.leaderboard, fairlearn_metrics(dataset)
        for definition, (key, _) in DEFINITIONS.items():
            found = [ours.loc[family + definition] for family in families]
            found += [*(theirs[definition, scorer] for scorer in SCORERS), ours.loc["Constant"]]
            cells = (f"{one[key]:.4f} ({one['accuracy']:.3f})" for one in found)
            rows.append([dataset, definition, *cells])
    return rows


def selected_share() -> Rows:
    models = ["Boosting", "Reweighing", "FairBoosting4Ratio", "FairBoosting4DP", "Thresholds4DP"]
    ratios = ["Impact ratio by sex", "By age; by race"]
    rows = [["Dataset", "Model", "Selected", "AUC", "Recall", *ratios]]
    for dataset, share in (("credit", 0.7), ("acs_income", 0.4)):
        result = fairops.benchmark(
            dataset, models=models, select=share, separately=True, protocol="holdout"
        )
        keys = ["auc", "recall", *(f"impact_ratio[{column}]" for column in result.groups)]
        for model, row in result.leaderboard.loc[models].iterrows():
            name = f"`{dataset}`" * (model == models[0])
            title = str(model) + ", which reads the group" * int(row["reads_groups"])
            rows.append([name, title, f"{row['selection_rate']:.1%}", *map(short, row[keys])])
    return rows


def dissertation(dataset: str) -> Rows:
    ours = fairops.benchmark(dataset).leaderboard
    published = pd.read_csv(CONF / "published" / "dissertation.csv", index_col=["dataset", "model"])
    keys = ["accuracy", *FAIRNESS, *FU_SCORES]

    def cell(model: str, key: str) -> str:
        comparable = (dataset, model) in published.index and (
            dataset != "adult_race" or key == "accuracy"
        )
        theirs = f" ({short(published.at[(dataset, model), key])})" if comparable else ""
        return short(ours.at[model, key]) + theirs

    rows = [
        [
            model + " (collapsed)" * int(ours.at[model, "collapsed"]),
            *(cell(model, key) for key in keys),
        ]
        for model in ours.index
    ]
    return [["Model", *map(heading, keys)], *rows]


def beutel() -> Rows:
    keys, rows = ["accuracy", "auc", "dem_disp"], []
    models = {
        f"{network} at {rate}": {"method": "beutel", "network": network, "learning_rate": rate}
        for network in ("two_heads", "one_logit")
        for rate in (0.0001, 0.01)
    }
    for dataset in ("adult_sex", "titanic", "german"):
        for name, row in benchmark_of(models, dataset).leaderboard.loc[list(models)].iterrows():
            title = str(name) + " (collapsed)" * int(row["collapsed"])
            rows.append([f"`{dataset}`", title, *(short(row[key]) for key in keys)])
    return [["Dataset", "Network and rate", *map(heading, keys)], *rows]


def arl(dataset: str) -> Rows:
    keys = ["auc", *SUBGROUP_AUCS]
    results = [
        fairops.benchmark(dataset, suite="arl", protocol="fixed"),
        benchmark_of({"Boosting": {"method": "boosting"}}, dataset, protocol="fixed"),
    ]
    ours = pd.concat([result.leaderboard.drop("Constant") for result in results])
    rows = [
        [str(model), *(f"{short(row[key])} ± {short(row[f'{key}_std'])}" for key in keys)]
        for model, row in ours.iterrows()
    ]
    published = pd.read_csv(CONF / "published" / "arl.csv").query("dataset == @dataset")
    rows += [
        [f"*{row['model']}, {row['source']}*", *(short(row[key]) for key in keys)]
        for _, row in published.iterrows()
    ]
    return [["Model", *map(heading, keys)], *rows]


def real_data(dataset: str) -> dict[str, float]:
    """Measure each training fold as the generators' rows are measured."""
    data = fairops.load_dataset(dataset)
    everything = Problem.of(data).unaware
    folds = (everything.take(split.train, split.seed) for split in make_splits(data, "5x2"))
    tables = [coded_rows(binned(fold, FairGan().bins)) for fold in folds]
    measures = {"data_risk_difference": risk_difference, "data_balanced_error": balanced_error_rate}
    return {key: sum(map(measure, tables)) / len(tables) for key, measure in measures.items()}


def generative() -> Rows:
    keys = ["accuracy", *FAIRNESS, "data_risk_difference", "data_balanced_error", "data_distance"]
    uncriticised = {"method": "fairgan", "decision_weight": 0}
    models = [
        *fairops.benchmark("adult_sex", suite="generative").models,
        *benchmark_of({"NoCritic": uncriticised}, "adult_sex").models,
    ]
    ours = {model.name: model.metrics for model in models}
    ours["UnfairLR"] |= real_data("adult_sex")

    def row(model: str, title: str = "") -> list[str]:
        found = ours[model]
        return [title or model, *(f"{found[key]:.3f}" if key in found else "" for key in keys)]

    of_data = ["Risk difference", "Balanced error", "Distance"]
    return [
        ["Model", "Accuracy", *(f"`{key}`" for key in FAIRNESS), *of_data],
        row("UnfairLR", "UnfairLR, and the real data"),
        row("NaiveFairGAN"),
        row("FairGAN"),
        row("NoCritic", "FairGAN with `decision_weight: 0`"),
        ["*FairGAN, published*", "*0.822*", "*0.954*", "", "", "*0.041*", "", "*0.023*"],
        row("FairGAN+"),
        ["*FairGAN+, published*", "*0.818*", "*0.986*", "", "", "*0.011*", "*0.387*", "*0.021*"],
        row("FairGAN+EqOdds"),
        row("FairGAN+EqOpp"),
    ]


def transfer() -> Rows:
    run = runpy.run_path(str(DOCS / "laftr_transfer.py"))["transfer"]
    seeds = pd.concat([run(None, epochs=100, gammas=[0, 1, 4], seed=seed) for seed in range(5)])
    keys = ["accuracy", "auc", "dem_disp", "sex_auc"]
    titles = {
        "raw features": "The raw features",
        "LAFTR, gamma = 0": "LAFTR, gamma = 0 (no adversary)",
    }
    rows = [["Boosting learns from", "Accuracy", "AUC", "`dem_disp`", "Sex AUC"]]
    for name, own in seeds.groupby(level=0, sort=False):
        title = titles.get(name, name) + " (collapsed)" * int(own["collapsed"].any())
        rows.append([title, *(f"{own[key].mean():.3f} ± {own[key].std():.3f}" for key in keys)])
    return rows


TABLES: dict[str, Callable[[], Rows]] = {
    "strongest": strongest,
    "selected-share": selected_share,
    **{f"dissertation-{name}": partial(dissertation, name) for name in DISSERTATION},
    "beutel": beutel,
    **{f"arl-{name}": partial(arl, name) for name in ("adult", "lsac", "compas")},
    "generative": generative,
    "transfer": transfer,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(TABLES))
    names = parser.parse_args().tables
    if unknown := set(names) - set(TABLES):
        parser.error(f"no table {', '.join(sorted(unknown))}; choose from {', '.join(TABLES)}")
    for name in names or TABLES:
        save(name, TABLES[name]())
        print("Saved", name, flush=True)
