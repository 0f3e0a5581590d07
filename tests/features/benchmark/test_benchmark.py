import io
import json
import re
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import demographic_parity_difference, equalized_odds_difference
from sklearn.metrics import accuracy_score, roc_auc_score

import fairops
from fairops.metrics import metrics_of
from fairops.tracking import schema
from tests.commands.work import (
    BENCHMARK,
    MODELS,
    TABLE,
    assert_one_whole_benchmark,
    benchmark,
    children,
    numbers,
    own,
    runs,
    write_yaml,
)
from tests.support import biased_table, free_port

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")


@pytest.mark.slow
def test_stored_runs_follow_the_schema_and_agree_with_their_predictions(empty_store, gate):
    models = {"Trees": {"method": "boosting", "trees": 5}, "Fair": {"method": "reweighing"}}
    models["Fair"]["trees"] = 5
    result = benchmark(suite=write_yaml("trees.yaml", models=models), protocol=None, seed=3)
    store, table = empty_store, pd.read_csv("hiring.csv")

    parent = store.get_run(result["run_id"])
    assert parent.data.tags["fairops.kind"] == "benchmark"
    assert {run.data.tags["fairops.schema"] for run in runs()} == {"1"}
    assert parent.data.params["resolved.protocol"] == "5x2"
    assert parent.data.params["resolved.seed"] == "3"
    (logged,) = parent.inputs.dataset_inputs
    assert logged.dataset.digest == parent.data.tags["fairops.data_digest"]
    assert "|Trees|" in parent.data.tags["mlflow.note.content"]
    assert store.artifact(parent, "trade_off.png").startswith(b"\x89PNG")
    assert "tensorflow" in json.loads(store.artifact(parent, "config.json"))["versions"]
    board = store.client.load_table("0", "leaderboard.json", [result["run_id"]])
    assert board["model"].tolist() == ["Trees", "Fair", "Constant"]
    assert board["collapsed"].tolist() == [False, False, True]

    for model in result["models"]:
        run = store.get_run(model["run_id"])
        assert (run.info.run_name, run.data.tags["fairops.kind"]) == (model["name"], "model")
        assert run.data.params.get("trees") == ("5" if model["name"] in models else None)
        assert {
            *metrics_of(),
            *(f"{key}_std" for key in metrics_of() if key != "impact_ratio"),
        } <= model["metrics"].keys()
        rows = pd.read_parquet(io.BytesIO(store.artifact(run, "predictions.parquet")))
        assert list(rows) == ["fold", "row", "label", "score", "prediction", "sex"]
        assert rows["row"].value_counts().tolist() == [5] * len(table)
        assert rows["label"].tolist() == table["hired"][rows["row"]].tolist()
        assert rows["sex"].tolist() == table["sex"][rows["row"]].tolist()
        for key, values in pd.DataFrame(_recomputed(f) for _, f in rows.groupby("fold")).items():
            history = store.client.get_metric_history(model["run_id"], f"fold/{key}")
            assert {p.step: p.value for p in history} == pytest.approx(dict(enumerate(values)))
            assert model["metrics"][key] == run.data.metrics[key] == pytest.approx(values.mean())
            assert model["metrics"][f"{key}_std"] == pytest.approx(values.std(ddof=1), abs=1e-12)
        first = rows[rows["fold"] == 0]
        served = mlflow.pyfunc.load_model(model["model_uri"]).predict(table.iloc[first["row"]])
        np.testing.assert_allclose(served["score"], first["score"], rtol=1e-6)


def _recomputed(fold):
    pair, groups = (fold["label"], fold["prediction"]), {"sensitive_features": fold["sex"]}
    accuracy, parity = accuracy_score(*pair), 1 - demographic_parity_difference(*pair, **groups)
    return {
        "accuracy": accuracy,
        "auc": roc_auc_score(fold["label"], fold["score"]),
        "dem_disp": parity,
        "disp_eq_odds": 1 - equalized_odds_difference(*pair, **groups, agg="mean"),
        "fu_dem_disp": 2 * accuracy * parity / (accuracy + parity),
    }


@pytest.mark.slow
def test_a_repeat_trains_nothing_and_fresh_trains_again(empty_store, gate, undisturbed):
    def stored():
        return re.sub(
            rf"'{schema.LAST_CALL}': '\d+'", "", repr([r.to_dictionary() for r in runs()])
        )

    first = benchmark()
    before = stored()
    assert first["trained"] == len(MODELS)
    assert benchmark() == first | {"trained": 0}
    assert stored() == before  # but for when it was last asked for

    again = benchmark(fresh=True)
    assert again["trained"] == len(MODELS)
    assert again["run_id"] != first["run_id"]
    for result in (first, again):
        assert_one_whole_benchmark(result, undisturbed.benchmark)

    empty_store.client.delete_run(again["models"][0]["run_id"])
    mended = benchmark()
    assert (mended["run_id"], mended["trained"]) == (again["run_id"], 1)
    assert_one_whole_benchmark(mended, undisturbed.benchmark)


@pytest.mark.slow
def test_other_data_settings_seed_or_flags_are_not_taken_for_a_repeat(empty_store, gate):
    def run(suite=None, seed=0, **settings):
        models = {"Trees": {"method": "boosting", "trees": 2} | settings}
        return benchmark(suite=write_yaml("one.yaml", models=models, **suite or {}), seed=seed)

    results = [run(), run(seed=1), run(trees=3), run({"baseline": "Trees"})]
    biased_table(200, seed=1).to_csv("hiring.csv", index=False)
    assert [result["trained"] for result in [*results, run()]] == [2] * 5


def test_a_run_id_in_the_environment_becomes_the_one_parent(empty_store, gate, monkeypatch):
    run_id = empty_store.client.create_run("0", tags={"owner": "me"}).info.run_id
    monkeypatch.setenv("MLFLOW_RUN_ID", run_id)
    assert benchmark(models="Early")["run_id"] == run_id
    assert sorted(run.info.run_name for run in children(run_id)) == ["Constant", "Early"]
    assert empty_store.get_run(run_id).data.tags["owner"] == "me"
    assert [run.info.status for run in runs()] == ["FINISHED"] * 3


def test_odd_names_stay_distinct_and_plain(empty_store, gate, start):
    names = ["Asian, other", "<25", ">25", "=1+1", "<b>x</b>", "[red]y[/red]"]
    table = biased_table(300).assign(score=np.resize(names, 300))
    table.to_csv("odd.csv", index=False)
    write_yaml("odd.yaml", models={"[bold]A|B>=1": own("Gated")})
    words = ["--data", "odd.csv", "--label", "hired", "--group", "score", "--suite", "odd.yaml"]
    command = start("fairops", "benchmark", *words, "--jobs", 1, COLUMNS="80")
    assert command.status == 0, command.stderr
    assert "[bold]A|B>=1" in command.stdout
    assert all(name in command.stderr for name in names)
    assert max(len(line) for line in command.stdout.splitlines() if "±" in line) <= 80
    for run in runs("model", "FINISHED"):
        rates = json.loads(empty_store.artifact(run, "groups.json"))
        assert sorted(row[0] for row in rates["data"]) == sorted(names)
        rows = pd.read_parquet(io.BytesIO(empty_store.artifact(run, "predictions.parquet")))
        assert rows["group_score"].tolist() == table["score"][rows["row"]].tolist()
    assert len(runs("model", "FINISHED")) == 2


def test_failing_models_fail_alone_and_the_json_stays_strict(empty_store, gate, start):
    models = {name: own(name) for name in ("Diverging", "BrokenOnMany", "Chatty")}
    write_yaml("suite.yaml", models=models)
    pd.read_csv("hiring.csv").query("sex == 'M' or hired == 0").to_csv("hiring.csv", index=False)
    command = start("fairops", *BENCHMARK, "--jobs", 1)
    result = command.json(status=1)

    assert {"name", "run_id", "model_uri", "collapsed", "metrics"} <= result["models"][0].keys()
    assert numbers(result)["Chatty"]["disp_eq_opp"] is None
    assert "from Python" in command.stderr
    stored = {run.info.run_name: run for run in children(result["run_id"])}
    assert {name: run.info.status for name, run in stored.items()} == {
        **dict.fromkeys(["Diverging", "BrokenOnMany"], "FAILED"),
        **dict.fromkeys(["Chatty", "Constant"], "FINISHED"),
    }
    for name, reason in [("Diverging", "diverged"), ("BrokenOnMany", "too many rows")]:
        assert reason in stored[name].data.tags["fairops.failure"]
        assert f"{name} failed." in command.stderr

    assert benchmark()["trained"] == 2
    assert len(children(result["run_id"])) == 4


def test_fresh_starts_over_after_a_fresh_run_with_a_failure(empty_store, gate):
    write_yaml("suite.yaml", models={"Diverging": own("Diverging")})
    assert [benchmark(fresh=True)["trained"] for _ in range(2)] == [2, 2]


def test_tune_logs_what_each_fold_chose(empty_store, gate):
    write_yaml("suite.yaml", models={"Trees": {"method": "boosting", "trees": 2}})
    tuned = benchmark(tune=True, metric="auc_min")["models"][0]
    choices = json.loads(empty_store.artifact(empty_store.get_run(tuned["run_id"]), "choices.json"))
    assert [choice["fold"] for choice in choices] == [0, 1, 2, 3, 4]
    for choice in choices:
        assert (choice["metric"], choice["settings"]["trees"]) == ("auc_min", 2)
        assert 0.5 < choice["inner_value"] <= 1
    assert not tuned["optimistic"]


GERMAN = ["benchmark", "--dataset", "german"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["benchmark", "--dataset", "adult_rase"], "Did you mean 'adult_race'?"),
        ([*GERMAN, "--models", "Zhang4PD"], "Did you mean 'Zhang4DP'?"),
        ([*GERMAN, "--models", "Boosting"], "Add --suite frontier"),
        ([*GERMAN, "--suite", "disertation"], "Did you mean 'dissertation'?"),
        ([*GERMAN, "--suite", "setting.yaml"], "Did you mean 'learning_rate'?"),
        ([*GERMAN, "--suite", "key.yaml"], "Did you mean 'baseline'?"),
        ([*GERMAN, "--protocol", "holdut"], "Did you mean 'holdout'?"),
        ([*GERMAN, "--protocol", "fixed"], "its own test part"),
        ([*GERMAN, "--epochs", "-1"], "--epochs: Input should be greater than or equal to 1"),
        ([*GERMAN, "--jobs", "0"], "--jobs: Input should be greater than or equal to 1"),
        ([*GERMAN, "--study", "none"], "no study 'none'"),
        ([*GERMAN, "--metric", "auc"], "Add --tune"),
        (["benchmark", *TABLE[:-1], "sx"], "Did you mean 'sex'?"),
        (["search", *TABLE, "--method", "arll"], "Did you mean 'arl'?"),
        (["search", *TABLE, "--metric", "fu_eq_od"], "Did you mean 'fu_eq_odds'?"),
        (["search", *TABLE, "--trials", "0"], "--trials must be at least 1"),
        (["search", *TABLE, "--storage", "studies.db"], "takes a database URL"),
        (["search", *TABLE, "--storage", "postgress://me:secret@db/x"], "takes a database URL"),
        (["search", *TABLE, "--storage", "sqlite:///mlflow.db"], "MLflow's database"),
        (["--mlproject", *GERMAN, "--epoch", "3"], "Did you mean 'epochs'?"),
        (["--mlproject", *GERMAN, "--fresh", "maybe"], "true or false"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(gate, start, words, cause):
    write_yaml("setting.yaml", models={"A": {"method": "logistic", "learnig_rate": 1}})
    write_yaml("key.yaml", models={}, basline="A")
    _assert_refused(start, words, cause)


@pytest.mark.parametrize("command", ["benchmark", "search"])
@pytest.mark.parametrize(
    "uri",
    [
        "http://127.0.0.1:{port}",
        "postgresql://me:secret@127.0.0.1:{port}/mlflow",
        "sqlite:///no/such/folder/mlflow.db",
        "sqlite:///hiring.csv",
    ],
)
def test_an_unreachable_store_is_refused(gate, start, command, uri):
    store = {"MLFLOW_TRACKING_URI": uri.format(port=free_port())}
    _assert_refused(start, [command, *TABLE], "Cannot reach the MLflow store", **store)


def _assert_refused(start, words, cause, **variables):
    before = sorted(Path().rglob("*"))
    command = start("fairops", *words, **variables)
    assert (command.status, command.stdout) == (2, ""), command.stderr
    assert cause in command.stderr
    assert "Traceback" not in command.stderr
    assert "secret" not in command.stderr
    assert sorted(Path().rglob("*")) == before


def test_an_unknown_experiment_is_refused(empty_store, gate, monkeypatch):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", "77")
    with pytest.raises(fairops.InputError, match="experiment '77'"):
        benchmark()
    assert not runs()


def test_every_fold_reports_the_same_minority(empty_store, gate):
    table = biased_table(400).assign(sex=["F"] * 180 + ["M"] * 220)
    table.to_csv("hiring.csv", index=False)
    model = benchmark(models="Early")["models"][0]
    stored = empty_store.client.download_artifacts(model["run_id"], "predictions.parquet")
    rows = pd.read_parquet(stored)
    assert pd.crosstab(rows["fold"], rows["sex"]).idxmin(axis=1).nunique() == 2
    smallest = rows[rows["sex"] == rows["sex"].value_counts().idxmin()]
    aucs = [roc_auc_score(fold["label"], fold["score"]) for _, fold in smallest.groupby("fold")]
    assert model["metrics"]["auc_minority"] == pytest.approx(sum(aucs) / 5)
