import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import pandas as pd
import pytest
from mlflow import MlflowClient
from mlflow.entities import Metric
from typer.testing import CliRunner

import fairops
from fairops.cli import app
from fairops.errors import FairopsWarning, InputError
from fairops.metrics import metrics_of
from fairops.tracking import schema
from fairops.tracking.reading import find_benchmark, read_benchmark
from fairops.tracking.store import Store

THREE = ("UnfairLR", "Zhang4DP", "Constant")


class Copies:
    """Copies the German benchmark into another store, with changes, so that nothing is trained."""

    def __init__(self, german_store, uri):
        self.source, self.client = MlflowClient(german_store.uri), MlflowClient(uri)
        self.parent = self.source.get_run(german_store.result.run_id)
        children = self.source.search_runs(
            [self.parent.info.experiment_id],
            f"tags.`{schema.PARENT}` = '{self.parent.info.run_id}'",
        )
        self.children = {run.info.run_name: run for run in children}
        folder = None if uri.startswith("http") else Path("artifacts").absolute().as_uri()
        self.experiment = self.client.create_experiment(str(Path.cwd()), folder)

    def benchmark(self, models=THREE, tags=None, model_tags=None, status="FINISHED", **config):
        run_id = self._run(self.parent, tags or {}, status)
        original = json.loads((artifacts(self.parent) / schema.CONFIG).read_text())
        listed = [model for model in original["models"] if model["name"] in models]
        self.client.log_dict(run_id, original | {"models": listed} | config, schema.CONFIG)
        for name in models:
            changes = {schema.PARENT: run_id} | (model_tags or {}).get(name, {})
            child = self.children[name]
            copy = self._run(child, changes, "FAILED" if schema.FAILURE in changes else "FINISHED")
            history = [
                Metric(key, point.value, point.timestamp, point.step)
                for key in child.data.metrics
                if key.startswith(schema.FOLD)
                for point in self.source.get_metric_history(child.info.run_id, key)
            ]
            self.client.log_batch(copy, history)
            for artifact in (schema.PREDICTIONS, schema.TRAIN_QUANTILES):
                self.client.log_artifact(copy, str(artifacts(child) / artifact))
        return run_id

    def _run(self, original, tags, status):
        run_id = self.client.create_run(self.experiment, tags=original.data.tags | tags).info.run_id
        self.client.set_terminated(run_id, status)
        return run_id


def artifacts(run):
    return Path(url2pathname(urlparse(run.info.artifact_uri).path))


@pytest.fixture
def database(german_store, tmp_path, monkeypatch):
    """The German store's database, private to one test."""
    path = tmp_path / "mlflow.db"
    with (
        closing(sqlite3.connect(german_store.folder / "mlflow.db")) as old,
        closing(sqlite3.connect(path)) as new,
    ):
        old.backup(new)
        new.execute(  # whatever other tests have added
            "update runs set lifecycle_stage = 'deleted' where run_uuid != :id and run_uuid not in "
            "(select run_uuid from tags where key = :parent and value = :id)",
            {"id": german_store.result.run_id, "parent": schema.PARENT},
        )
        new.commit()
    (tmp_path / "mlruns").symlink_to(german_store.folder / "mlruns")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{path}")
    return path


@pytest.fixture
def copies(german_store, database):
    return Copies(german_store, f"sqlite:///{database}")


def test_the_command_reads_a_whole_benchmark_without_tensorflow(german_store, database):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "fairops", "analyze", "--json", "--out", "a b"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "tensorflow" not in {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    printed = json.loads(done.stdout, parse_constant=pytest.fail)
    tested = len(metrics_of()) - 1  # There is no cost.
    assert len(printed["comparisons"]) == 19 * 18 // 2 * (4 * tested + 3)
    assert {"a", "b", "metric", "test", "statistic", "p_value", "p_adjusted"} <= set(
        printed["comparisons"][0]
    )
    pairs = pd.DataFrame(printed["comparisons"]).query("test == 'cv-bootstrap-t'").dropna()
    assert pairs["difference"].between(pairs["ci_low"], pairs["ci_high"]).all()
    assert (pairs["ci_low"] * pairs["ci_high"] > 0).equals(pairs["p_value"] < 0.05)
    assert set(map(Path, printed["figures"])) == set(Path("a b/figures").absolute().iterdir())

    store = Store.open(create=False)
    run = store.get_run(printed["run_id"])
    assert (run.info.status, run.data.tags[schema.KIND]) == ("FINISHED", "analysis")
    assert run.data.tags[schema.BENCHMARKS] == german_store.result.run_id
    assert "Demographic parity" in run.data.tags[schema.DESCRIPTION]
    assert store.artifact(run, "report.html") == Path(printed["report"]).read_bytes()

    board = pd.read_csv("a b/tables/leaderboard.csv", index_col="model")
    groups = pd.read_csv("a b/tables/groups.csv").pivot(index="model", columns="subgroup")
    policy = pd.read_csv("a b/tables/policies.csv", index_col=["policy", "model"]).loc[
        "threshold 0.5"
    ]
    for model in read_benchmark(store, find_benchmark(store)).models:
        for key in (*metrics_of(), "accuracy_std"):
            assert board.at[model.name, key] == pytest.approx(model.metrics[key], nan_ok=True)
        # These two are worked out again from the stored predictions.
        assert groups.loc[model.name, "auc"].mean() == pytest.approx(model.metrics["auc_macro"])
        assert policy.at[model.name, "dem_disp"] == pytest.approx(model.metrics["dem_disp"])


def test_the_terminal_shows_the_answer_first_with_flags_and_what_is_left_out(copies):
    flagged = {schema.COLLAPSED: "false", schema.OPTIMISTIC: "true", schema.READS_GROUPS: "true"}
    failed = {schema.FAILURE: "[bold]its loss is NaN"}
    copies.benchmark(model_tags={"UnfairLR": flagged, "Zhang4DP": failed})
    running = copies.benchmark((), status="RUNNING")
    with pytest.warns(FairopsWarning, match="UnfairLR is the only model"):
        output = CliRunner().invoke(app, ["analyze"], catch_exceptions=False).stdout
    assert output.startswith("Recommended: UnfairLR, if it may use")
    assert "! It reads sex to predict" in output
    assert "! It was tuned on these people" in output
    assert "Zhang4DP (FAILED: [bold]its loss is NaN)" in output
    assert running in output


def test_benchmarks_on_the_same_splits_are_merged_and_datasets_are_ranked(copies):
    first = copies.benchmark()
    second = copies.benchmark(model_tags={"Zhang4DP": {schema.KEY: "other settings"}})
    elsewhere = copies.benchmark(tags={schema.DATASET: "mine", schema.DATA_DIGEST: "other"})
    killed = copies.benchmark((), status="KILLED")
    analysis = fairops.analyze([first, f"{second},{first}", elsewhere, killed])
    assert analysis.leaderboard.groupby("dataset")["model"].agg(set).to_dict() == {
        "german": {"UnfairLR", "Constant", f"Zhang4DP@{first[:8]}", f"Zhang4DP@{second[:8]}"},
        "mine": set(THREE),
    }
    twins = analysis.comparisons.query("a.str.contains('@') and b.str.contains('@')")
    assert set(twins["p_value"].dropna()) == {1}
    assert set(analysis.ranks["model"]) == {"UnfairLR", "Constant"}
    assert list(analysis.left_out["run_id"]) == [killed]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tags": {schema.SPLITS_DIGEST: "x"}, "seed": 77}, r"splits differ \(seed \d+ against 77"),
        ({"tags": {schema.PROTOCOL: "fixed"}, "protocol": "fixed"}, "protocol 5x2 against fixed"),
        ({"tags": {schema.DATA_DIGEST: "x"}, "rows": 900}, r"data differ \(rows 1000 against 900"),
    ],
)
def test_different_splits_or_data_are_never_paired(german_store, copies, changes, message):
    with pytest.raises(InputError, match=message):
        fairops.analyze([german_store.result.run_id, copies.benchmark((), **changes)])
    assert not Path("fairops-report").exists()


def test_predictions_of_other_rows_are_refused(copies):
    store = Store.open(create=False)
    model = read_benchmark(store, find_benchmark(store, copies.benchmark())).models[1]
    model.predictions()[::-1].to_parquet(artifacts(model.run) / schema.PREDICTIONS)
    with pytest.raises(InputError, match="scored on different rows"):
        fairops.analyze()


def test_bad_input_gets_one_clear_message(german_store, copies):
    german, model = german_store.result.run_id, copies.children["UnfairLR"].info.run_id
    Path("taken").touch()
    for arguments, message in [
        ({"run_ids": "0" * 32}, "0{32}"),
        ({"run_ids": model}, f"single model.*{german}"),
        ({"run_ids": copies.client.create_run("0").info.run_id}, "not a benchmark"),
        ({"run_ids": copies.benchmark(["Constant"])}, "only one finished model, Constant"),
        ({"run_ids": copies.benchmark((), status="RUNNING")}, "did not finish"),
        ({"dataset": "germn"}, "Did you mean 'german'"),
        ({"run_ids": german, "dataset": "titanic"}, "is of 'german'"),
        ({"test": "delonge"}, "Did you mean 'delong'"),
        ({"run_ids": german, "test": "corrected-t"}, "needs the protocol holdout"),
        ({"share": 20}, "between 0 and 1"),
        ({"tolerance": 0}, "--tolerance must be above 0"),
        ({"tolerance": float("nan")}, "--tolerance must be above 0"),
        ({"run_ids": german, "out": "taken"}, "Cannot write to .*taken"),
    ]:
        with pytest.raises(InputError, match=message):
            fairops.analyze(**arguments)
    assert not Store.open().search(f"tags.`{schema.KIND}` = 'analysis'", [copies.experiment])


def test_an_empty_store_gets_a_clear_message(german_store, copies):
    copies.client.delete_run(german_store.result.run_id)
    with pytest.raises(InputError, match="holds no benchmark"):
        fairops.analyze()
    with pytest.raises(InputError, match="was deleted"):
        fairops.analyze(german_store.result.run_id)


def test_a_repeat_points_to_the_benchmark_that_it_repeats(german_store, copies):
    copies.benchmark(())
    repeat = copies.benchmark((), tags={schema.REPEATS: german_store.result.run_id})
    for run_id in (repeat, None):
        assert find_benchmark(Store.open(), run_id).info.run_id == german_store.result.run_id


def test_a_store_of_5000_runs_is_read_completely(german_store, copies, database):
    german, experiment = german_store.result.run_id, int(copies.parent.info.experiment_id)
    # Newer than the real runs, which they push off the first pages of both searches.
    kinds = [
        {schema.KIND: "benchmark", schema.DATASET: "other"},
        {schema.KIND: "model", schema.PARENT: german},
    ]
    later = copies.parent.info.start_time + 10**9
    with closing(sqlite3.connect(database)) as connection, connection:
        for number in range(5000):
            run_id = f"{number:032x}"
            connection.execute(
                "insert into runs (run_uuid, name, user_id, status, start_time, lifecycle_stage, "
                "artifact_uri, experiment_id) values (?, ?, '', 'FAILED', ?, 'active', '', ?)",
                (run_id, f"run {number}", later + number, experiment),
            )
            connection.executemany(
                "insert into tags (key, value, run_uuid) values (?, ?, ?)",
                [(*tag, run_id) for tag in kinds[number % 2].items()],
            )
    store = Store.open()
    benchmark = read_benchmark(store, find_benchmark(store, dataset="german"))
    assert (benchmark.run_id, len(benchmark.models), len(benchmark.left_out)) == (german, 19, 2500)


def test_a_server_gives_the_same_tables_and_mlflow_runs_own_run_is_used(
    german_store, copies, mlflow_server, monkeypatch
):
    local = fairops.analyze(copies.benchmark())
    remote = Copies(german_store, mlflow_server)
    benchmark, own = remote.benchmark(), remote.client.create_run(remote.experiment).info.run_id
    shutil.rmtree("fairops-report")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow_server)
    monkeypatch.setenv("MLFLOW_RUN_ID", own)
    served = fairops.analyze(benchmark)
    assert served.run_id == own
    for name in ("comparisons", "groups", "policies"):
        pd.testing.assert_frame_equal(served.tables[name], local.tables[name])
    assert "report.html" in [file.path for file in remote.client.list_artifacts(own)]
    remote.client.delete_experiment(remote.experiment)


def test_a_flag_from_either_benchmark_holds_in_every_table(copies):
    plain = {schema.OPTIMISTIC: "false", schema.BASELINE: "false"}
    first = copies.benchmark(model_tags=dict.fromkeys(THREE, plain))
    flags = {"Zhang4DP": {schema.OPTIMISTIC: "true"}, "UnfairLR": plain | {schema.BASELINE: "true"}}
    second = copies.benchmark(model_tags=flags | {"Constant": plain})
    elsewhere = {schema.DATASET: "mine", schema.DATA_DIGEST: "other"}
    third = copies.benchmark(tags=elsewhere, model_tags=dict.fromkeys(THREE, plain))
    analysis = fairops.analyze([first, second, third], test="paired-t")
    assert list(analysis.findings[0].results.models.query("baseline").index) == ["UnfairLR"]
    for name in ("leaderboard", "groups", "policies", "published", "ranks"):
        assert set(analysis.tables[name].query("optimistic")["model"]) == {"Zhang4DP"}, name
    assert list(analysis.efficiency.query("optimistic")["models"]) == ["Zhang4DP"]
    verdicts = analysis.verdicts.query("dataset == 'german'")
    assert verdicts["optimistic"].equals(verdicts[["best", "other"]].eq("Zhang4DP").any(axis=1))
    assert "over-confident" in analysis._repr_markdown_()
