"""Measure again the tables in docs/measured/results/ that repeat the papers.

    python benchmarks/tables.py

It trains whatever the current store lacks, which takes ten minutes or more from nothing.
Afterwards, run docs/make_reference.py.
"""

import csv
import json
import tempfile
from pathlib import Path

import pandas as pd

import fairops
from fairops.config import CONF
from fairops.metrics import FAIRNESS, FU_SCORES, SUBGROUP_AUCS
from fairops.render.metric_layout import heading


def save(name: str, headings: list[str], rows: list[list[str]]) -> None:
    """Replace the rows of a table, and keep its caption."""
    (path,) = (Path(__file__).parents[1] / "docs/measured/results").glob(f"*-{name}.csv")
    lines = path.read_text(encoding="utf-8").splitlines(keepends=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(line for line in lines if line.startswith("#"))
        csv.writer(file, lineterminator="\n").writerows([headings, *rows])


def short(value: float) -> str:
    return f"{value:.3f}".removeprefix("0")


def dissertation(dataset: str) -> None:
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
    save(f"dissertation-{dataset}", ["Model", *map(heading, keys)], rows)


def beutel() -> None:
    keys, rows = ["accuracy", "auc", "dem_disp"], []
    models = {
        f"{network} at {rate}": {"method": "beutel", "network": network, "learning_rate": rate}
        for network in ("two_heads", "one_logit")
        for rate in (0.0001, 0.01)
    }
    with tempfile.TemporaryDirectory() as folder:
        suite = Path(folder) / "beutel.yaml"
        suite.write_text(json.dumps({"models": models}))
        for dataset in ("adult_sex", "titanic", "german"):
            ours = fairops.benchmark(dataset, suite=suite).leaderboard
            for name, row in ours.loc[list(models)].iterrows():
                title = str(name) + " (collapsed)" * int(row["collapsed"])
                rows.append([f"`{dataset}`", title, *(short(row[key]) for key in keys)])
    save("beutel", ["Dataset", "Network and rate", *map(heading, keys)], rows)


def arl(dataset: str) -> None:
    keys = ["auc", *SUBGROUP_AUCS]
    with tempfile.TemporaryDirectory() as folder:
        suite = Path(folder) / "boosting.yaml"
        suite.write_text("models: {Boosting: {method: boosting}}")
        results = [fairops.benchmark(dataset, suite=s, protocol="fixed") for s in ("arl", suite)]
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
    save(f"arl-{dataset}", ["Model", *map(heading, keys)], rows)


if __name__ == "__main__":
    for name in ("adult_sex", "adult_race", "titanic", "german"):
        dissertation(name)
    beutel()
    for name in ("adult", "lsac", "compas"):
        arl(name)
