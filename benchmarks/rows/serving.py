"""Models at work: served, promoted, and asked for decisions and reasons."""

from functools import cache

from measuring import RELEASE, ROOT, Times, beside, beside_release, scratch_folder

from rows import row

PROMOTED = {
    "trees": ("--dataset", "credit", "--models", "FairBoosting4DP", "--protocol", "holdout"),
    "network": ("--dataset", "adult_race", "--models", "Zhang4DP", "--protocol", "holdout"),
}


@cache
def fitted(dataset: str):
    """Return our boosting, LightGBM with as many trees and leaves, and the dataset."""
    from lightgbm import LGBMClassifier

    import fairops

    data = fairops.load_dataset(dataset)
    models = fairops.FairClassifier("boosting"), LGBMClassifier(n_jobs=1, verbose=-1)
    return *(model.fit(data.features, data.labels) for model in models), data


def drawn(dataset: str, size: int):
    return fitted(dataset)[2].features.sample(size, replace=True, random_state=0, ignore_index=True)


def _score(dataset: str, size: int) -> Times:
    import mlflow

    from fairops.tracking.models import save_model

    (ours, peer, _), rows = fitted(dataset), drawn(dataset, size)
    save_model(ours.model_, folder := scratch_folder())
    served = mlflow.pyfunc.load_model(str(folder))
    return beside(lambda: served.predict(rows), lambda: peer.predict_proba(rows))


@row("A served model scores", "1 row of `adult`", "LightGBM", target=0.5, size=1)
@row("A served model scores", "100 rows", "LightGBM", target=0.5, size=100)
@row("A served model scores", "300,000 rows", "LightGBM", target=1, size=300_000)
def score(size: int) -> Times:
    return _score("adult", size)


@row("A served model scores", "1 row of `acs_income`", "LightGBM", size=1)
@row("A served model scores", "100 rows", "LightGBM", size=100)
@row("A served model scores", "300,000 rows", "LightGBM", size=300_000)
def score_census(size: int) -> Times:
    return _score("acs_income", size)


def _promotion(kind: str) -> tuple[str, ...]:
    return "promote", "--model", PROMOTED[kind][3], "--name", "lender"


@row("`promote`", "a network on `adult_race`", RELEASE, target=2 / 3, size="network")
@row("`promote`", "fair boosting on `credit`", RELEASE, target=2 / 3, size="trees")
def promote(kind: str) -> Times:
    return beside_release(*_promotion(kind), prepare=lambda run: run("benchmark", *PROMOTED[kind]))


@row("`predict`", "10 rows of CSV", RELEASE, target=2 / 3, size=10)
@row("`predict`", "300,000 rows", RELEASE, size=300_000)
def predict(size: int) -> Times:
    import pandas as pd

    def prepare(run) -> None:
        run("benchmark", *PROMOTED["trees"])
        run(*_promotion("trees"))

    path, table = (
        scratch_folder() / "rows.csv",
        pd.read_csv(ROOT / "conf/datasets/data/credit.csv.gz"),
    )
    table.sample(size, replace=True, random_state=0).to_csv(path, index=False)
    return beside_release("predict", "models:/lender/1", path, "--out", "out.csv", prepare=prepare)


def _reasons(model, rows, contributions) -> Times:
    """Every row is refused, so each gets four reasons with their values and directions. The peers
    give only their path-dependent contributions, which need no background."""
    import fairops

    options = {"reasons": 4, "background": rows[:100], "favorable": 0, "threshold": 1e-12}
    return beside(lambda: fairops.predict(model, rows, **options), contributions)


@row("Four reasons from LightGBM", "1,000 rows of `credit`", "its contributions", 1, size=1000)
@row("Four reasons from LightGBM", "20,000 rows", "its contributions", size=20_000)
def reasons(size: int) -> Times:
    _, model, data = fitted("credit")
    rows = data.features.sample(size, random_state=0)
    return _reasons(model, rows, lambda: model.predict(rows, pred_contrib=True))


@row("Four reasons from XGBoost", "1,000 rows of `adult`", "its contributions", size=1000)
@row("Four reasons from XGBoost", "20,000 rows", "its contributions", size=20_000)
def reasons_xgboost(size: int) -> Times:
    import xgboost

    data = fitted("adult")[2]
    model = xgboost.XGBClassifier(n_jobs=1, enable_categorical=True).fit(data.features, data.labels)
    rows = data.features.sample(size, random_state=0)
    matrix = xgboost.DMatrix(rows, enable_categorical=True)
    return _reasons(model, rows, lambda: model.get_booster().predict(matrix, pred_contribs=True))
