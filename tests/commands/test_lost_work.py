"""Work is not lost or taken for another's, whatever people and machines do to the store."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import boto3
import mlflow
import pytest
import requests
from mlflow.server.auth.client import AuthServiceClient
from mlflow.tracking._tracking_service.utils import _artifact_repos_cache

import fairops
from fairops.errors import FairopsWarning, InputError
from fairops.tracking.store import Store
from tests.commands.work import (
    BENCHMARK,
    SEARCH,
    assert_one_whole_benchmark,
    assert_one_whole_search,
    benchmark,
    children,
    copy_folder,
    logged_models,
    numbers,
    runs,
    search,
    write_inputs,
)
from tests.conftest import _copy_store, _working_in
from tests.fixtures import archive, release
from tests.support import biased_table, free_port, listening, running, tracking_server, wait_until

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")]


def accuracies(analysis):
    return analysis.leaderboard.set_index("model")["accuracy"].to_dict()


def test_the_latest_benchmark_is_that_of_the_experiment_that_is_set(
    empty_store, gate, monkeypatch, capfd
):
    made = {}
    for name, seed in (("mine", 0), ("a colleague's", 1)):
        monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", name)
        made[name] = benchmark(seed=seed)["run_id"]
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "mine")
    assert fairops.analyze(dataset="hiring").benchmark_ids == [made["mine"]]
    assert fairops.promote(name="hiring").benchmark_id == made["mine"]
    assert (
        capfd.readouterr().err.count(f"{made['mine']}, of 'hiring', in the experiment 'mine'") == 2
    )
    for name, message in (("Default", "holds no benchmark"), ("mien", "Did you mean 'mine'")):
        monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", name)
        with pytest.raises(InputError, match=message):
            fairops.promote(name="hiring")

    monkeypatch.delenv("MLFLOW_EXPERIMENT_NAME")
    assert fairops.promote(name="hiring").benchmark_id == made["a colleague's"]
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", "")  # so that both settings are undone afterwards
    monkeypatch.setattr(mlflow.tracking.fluent, "_active_experiment_id", None)
    mlflow.set_experiment("mine")
    assert fairops.promote(name="hiring").benchmark_id == made["mine"]


def test_a_repeat_makes_a_benchmark_the_latest_again(empty_store, gate):
    first, _, repeat = (benchmark(seed=seed, models="Early") for seed in (0, 1, 0))
    assert (repeat["trained"], fairops.promote(name="hiring").benchmark_id) == (0, first["run_id"])


@pytest.fixture(scope="module")
def _benchmarked_once(_ready_store, tmp_path_factory):
    folder = tmp_path_factory.mktemp("benchmarked")
    _copy_store(_ready_store, folder)
    with _working_in(folder):
        write_inputs(folder / "gate")
        return folder, benchmark()


@pytest.fixture
def benchmarked(_benchmarked_once, tmp_path):
    """The JSON of a finished benchmark, in a copy of its folder."""
    folder, result = _benchmarked_once
    copy_folder(folder, tmp_path)
    # Or MLflow would write a run's files to the folder where this process last had them.
    _artifact_repos_cache.clear()
    return result


@pytest.fixture(params=["new", "of schema 1"])
def finished(request, tmp_path):
    """The options of a benchmark that has finished."""
    if request.param == "new":
        request.getfixturevalue("benchmarked")
        return {"data": "hiring.csv", "label": "hired", "group": "sex", "jobs": 1} | {
            "suite": "suite.yaml",
            "protocol": "holdout",
        }
    archive.unpack(release.INPUTS, tmp_path)
    return archive.FINISHED


def test_renaming_a_run_neither_loses_nor_swaps_its_model(finished):
    first, second, third, *_ = models = fairops.benchmark(**finished).models
    client = Store.open().client
    for model, name in ((first, second.name), (second, first.name), (third, "my favourite")):
        client.update_run(model.run_id, name=name)
    board = fairops.analyze().leaderboard
    assert dict(zip(board["model"], board["run_id"], strict=True)) == {
        model.name: model.run_id for model in models
    }
    assert fairops.promote(name="hiring", model=second.name).metrics == second.metrics


def folder_of(run_id):
    return Path("mlruns", "0", run_id, "artifacts")


def cut_short(path):
    os.truncate(path, path.stat().st_size // 2)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("predictions.parquet", cut_short),
        ("train_quantiles.parquet", Path.unlink),
        ("model/data/fairops/arrays.npz", cut_short),
        ("model/MLmodel", Path.unlink),
    ],
)
def test_a_repeat_trains_a_model_whose_file_is_damaged_again(finished, name, damage):
    before = fairops.benchmark(**finished)
    victim = before.models[0]
    damage(folder_of(victim.run_id) / name)
    if name.endswith("parquet"):
        with pytest.raises(InputError, match=f"{victim.run_id}.* {name}.* Repeat"):
            fairops.analyze()
    with pytest.warns(FairopsWarning, match=f"{victim.run_id}.* {name}"):
        after = fairops.benchmark(**finished)
    assert (after.run_id, after.trained) == (before.run_id, 1)
    assert after.models[0].metrics == pytest.approx(victim.metrics, nan_ok=True)
    assert len(children(after.run_id)) == len(after.models)
    assert fairops.predict(after.models[0].model_uri, "hiring.csv", "scored.csv")["rows"]


def test_a_repeat_writes_a_parents_own_files_again(benchmarked, undisturbed):
    cut_short(folder_of(benchmarked["run_id"]) / "config.json")
    with pytest.raises(InputError, match=r"config.json is cut short"):
        fairops.promote(name="hiring")
    assert benchmark()["trained"] == 0
    assert fairops.promote(name="hiring").version == 1

    shutil.rmtree(folder_of(search()["run_id"]) / "model")
    found = search()
    assert_one_whole_search(found, undisturbed.search)
    assert fairops.predict(found["model_uri"], "hiring.csv", "scored.csv")["rows"] == 200
    shutil.rmtree("mlruns")
    assert_one_whole_benchmark(benchmark(), undisturbed.benchmark)


def test_a_repeat_replaces_a_logged_model_whose_file_is_damaged(benchmarked, undisturbed):
    (victim,) = logged_models(benchmarked["models"][0]["run_id"])
    cut_short(Path(victim.artifact_location, "data/fairops/arrays.npz"))
    with pytest.warns(FairopsWarning, match=f"cut short in the logged model {victim.model_id}"):
        after = benchmark()
    assert after["trained"] == 1
    assert_one_whole_benchmark(after, undisturbed.benchmark)


@pytest.mark.parametrize("name", ["data/fairops/model.json", "data/fairops/arrays.npz"])
def test_a_model_folder_names_the_file_that_it_lacks(benchmarked, name):
    model = shutil.copytree(folder_of(benchmarked["models"][0]["run_id"]) / "model", "copy")
    for damage, fault in ((cut_short, "damaged"), (Path.unlink, "missing")):
        damage(Path(model, name))
        with pytest.raises(InputError, match=f"{name} is {fault}"):
            fairops.predict(model, "hiring.csv", "scored.csv")


class Disk:
    """A small file system of its own."""

    def __init__(self, path):
        self.path = path

    def fill(self, spare=0):
        with suppress(OSError), (self.path / "filler").open("wb", 0) as file:
            while True:
                file.write(bytes(4096))
        os.truncate(self.path / "filler", max((self.path / "filler").stat().st_size - spare, 0))

    def remount(self, options):
        subprocess.run(["mount", "-o", f"remount,{options}", self.path], check=True)


@pytest.fixture
def disk(tmp_path):
    (path := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", path]).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield Disk(path)
    subprocess.run(["umount", "--lazy", path], check=True)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def test_a_full_disk_leaves_the_earlier_report_as_it_was(empty_store, gate, start, disk):
    benchmark(models="Early")
    fairops.analyze(out="disk/report")
    before = contents("disk/report")
    benchmark()
    disk.fill(spare=40_000)
    assert "No space left" in start("fairops", "analyze", "--out", "disk/report").error()
    assert contents("disk/report") == before


@pytest.mark.parametrize("fault", ["full", "readonly"])
@pytest.mark.parametrize("database", ["mlflow", "optuna"])
def test_a_database_that_cannot_be_written_says_why(
    empty_store, gate, start, disk, monkeypatch, database, fault
):
    if database == "mlflow":
        shutil.copy("mlflow.db", "disk")
        monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///disk/mlflow.db")
    words = [*SEARCH, "--jobs", 1, "--trials", 1]
    words += ["--storage", f"sqlite:///{'disk/' * (database == 'optuna')}optuna.db"]
    assert start("fairops", *words).json()["trained"] == 1
    disk.fill() if fault == "full" else disk.remount("ro")
    command = start("fairops", *words)
    assert command.status in (1, 2)
    causes = {"full": ("disk is full", "No space"), "readonly": ("readonly", "Read-only")}
    assert any(cause in command.error(command.status) for cause in causes[fault]), command.stderr
    disk.remount("rw,size=32m")
    assert start("fairops", *words).json()["trained"] == 1


@pytest.mark.parametrize("caller", ["command", "program"])
def test_sigterm_ends_the_run_as_ctrl_c_does(empty_store, gate, start, undisturbed, caller):
    gate.close()
    if caller == "command":
        command = start("fairops", *BENCHMARK, "--jobs", 2)
    else:
        script = "from tests.commands.work import benchmark; benchmark()"
        command = start(sys.executable, "-c", script, PYTHONPATH=str(release.INPUTS.parents[2]))
    command.until(gate.waiting)
    command.signal_all(signal.SIGTERM)
    assert (command.status, "Traceback" in command.stderr) == (143, False), command.stderr
    wait_until(lambda: not command.survivors())
    assert (len(runs("benchmark", "KILLED")), runs(status="RUNNING")) == (1, [])
    gate.open()
    assert_one_whole_benchmark(benchmark(), undisturbed.benchmark)


def test_sigterm_leaves_no_part_file(benchmarked, start):
    uri = benchmarked["models"][0]["model_uri"]
    biased_table(300_000).to_parquet("many.parquet")
    command = start("fairops", "predict", uri, "many.parquet", "--out", "scored.csv.gz")
    command.until(lambda: list(Path().glob(".*.part")))
    command.signal_all(signal.SIGTERM)
    assert (command.status, list(Path().glob("*scored*"))) == (143, [])


def test_a_user_who_may_edit_but_not_delete_resumes(
    gate, start, undisturbed, tmp_path_factory, monkeypatch, tmp_path
):
    folder, password = tmp_path_factory.mktemp("guarded"), "a long enough password"
    shipped = Path(mlflow.server.auth.__file__).with_name("basic_auth.ini").read_text()
    (folder / "auth.ini").write_text(f"{shipped}\nauth_cache_ttl_seconds = 600\n")
    keys = {"MLFLOW_FLASK_SERVER_SECRET_KEY": "key", "MLFLOW_AUTH_ADMIN_PASSWORD": password}
    keys |= {"MLFLOW_AUTH_CONFIG_PATH": str(folder / "auth.ini")}
    with tracking_server(folder, free_port(), options=["--app-name", "basic-auth"], **keys) as url:
        settings = {"TRACKING_URI": url, "TRACKING_PASSWORD": password, "EXPERIMENT_NAME": "team"}
        for name, value in (settings | {"TRACKING_USERNAME": "admin"}).items():
            monkeypatch.setenv(f"MLFLOW_{name}", value)
        monkeypatch.setenv("HOME", str(tmp_path))
        experiment, users = mlflow.MlflowClient().create_experiment("team"), AuthServiceClient(url)
        users.create_user("editor", password)
        users.grant_user_permission("editor", "experiment", experiment, "EDIT")
        monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "editor")

        for words, complete, kind in ((BENCHMARK, benchmark, "model"), (SEARCH, search, "trial")):
            gate.close()
            command = start("fairops", *words, "--jobs", 1)
            command.until(gate.waiting)
            command.signal_all(signal.SIGKILL)
            gate.open()
            # As a kill while it was being stored would have left it.
            Store.open().client.update_run(runs(kind, "FINISHED")[0].info.run_id, "RUNNING")
            result = complete()
            stored = [run.info.status for run in children(result["run_id"])]
            assert sorted(stored) == ["FINISHED"] * (4 if kind == "model" else 3) + ["KILLED"]
            assert complete()["trained"] == 0
        assert not runs(status="RUNNING")
        expected = {name: one["accuracy"] for name, one in numbers(undisturbed.benchmark).items()}
        assert accuracies(fairops.analyze()) == pytest.approx(expected)


def test_an_s3_store_that_refuses_or_is_down(empty_store, gate, start, undisturbed, monkeypatch):
    port, closed = free_port(), {"MLFLOW_S3_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}"}
    url = f"http://127.0.0.1:{port}"
    settings = {"ACCESS_KEY_ID": "a", "SECRET_ACCESS_KEY": "b", "MAX_ATTEMPTS": "1"}
    for name, value in (settings | {"EC2_METADATA_DISABLED": "true"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.setenv("MLFLOW_S3_ENDPOINT_URL", url)
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "in S3")
    empty_store.client.create_experiment("in S3", "s3://bucket/runs")

    def refuse(after):
        requests.post(f"{url}/moto-api/reset-auth", data=after).raise_for_status()

    with running([sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)], "."):
        wait_until(lambda: listening(port))
        boto3.client("s3", "us-east-1", endpoint_url=url).create_bucket(Bucket="bucket")
        gate.close()
        command = start("fairops", *BENCHMARK, "--jobs", 1)
        command.until(gate.waiting)
        kept = {run.info.run_id for run in runs("model", "FINISHED")}
        refuse(after="0")
        gate.open()
        assert "InvalidAccessKeyId" in command.error(1)
        assert not runs(status="RUNNING")

        refuse(after="inf")
        result = benchmark()
        assert (result["trained"], len(kept)) == (2, 2)
        model = ["predict", result["models"][0]["model_uri"], "hiring.csv", "--out", "o.csv"]
        for words in (BENCHMARK, SEARCH, ["analyze"], ["promote", "--name", "hiring"], model):
            command = start("fairops", *words, *["--jobs", 1] * (words is SEARCH), **closed)
            status = {"predict": 2, "promote": 3}.get(words[0], 1)
            assert "Could not connect" in command.error(status)
        assert benchmark() == result | {"trained": 0}
        assert_one_whole_benchmark(result, undisturbed.benchmark)
        assert_one_whole_search(search(), undisturbed.search)
