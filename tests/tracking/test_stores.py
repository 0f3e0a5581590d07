"""A local store that was copied or moved, or that MLflow itself will not open."""

import shlex
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import mlflow
import mlflow.cli
import mlflow.db
import pandas as pd
import pytest
from click.testing import CliRunner

import fairops
from fairops.errors import FairopsWarning, InputError
from fairops.tracking.store import Store, version_key
from tests.commands.work import benchmark, runs
from tests.fixtures import archive, release

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
OLD = archive.FINISHED | {"positive": 0, "models": "Cut"}


@pytest.fixture
def enter(monkeypatch, tmp_path):
    def enter(name, database="mlflow.db"):
        monkeypatch.chdir(tmp_path / name)
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path / name / database}")

    return enter


@pytest.fixture
def original(tmp_path, enter):
    """The release's store, with a benchmark and models:/hiring/1."""
    (folder := tmp_path / "original").mkdir()
    archive.unpack(release.INPUTS.with_name("release-18248cf"), folder, release.INPUTS)
    mlflow.db.upgrade.callback(f"sqlite:///{folder}/mlflow.db")
    enter("original")
    return folder


def files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def follow(refusal):
    """Run the command that a message ends with."""
    match shlex.split(str(refusal.value).rpartition(": ")[2]):
        case ["mlflow", *words]:
            assert CliRunner().invoke(mlflow.cli.cli, words).exit_code == 0
        case words:
            subprocess.run(words, check=True)


@pytest.mark.slow
def test_a_copy_keeps_to_itself_and_then_moves(original, enter, tmp_path):
    fairops.promote(name="hiring")
    shutil.copytree(original, copy := tmp_path / "a copy, é")
    before = files(original)
    enter(copy.name)
    with pytest.warns(FairopsWarning, match=f"copied or moved.* now in {copy}"):
        assert fairops.benchmark(**OLD).trained == 0
    new = fairops.benchmark(**OLD | {"protocol": "holdout"}).models[0]
    assert fairops.promote(name="hiring").version == 3
    assert files(original) == before

    shutil.rmtree(original)
    copy.rename(tmp_path / "moved")
    enter("moved")
    assert fairops.benchmark(**OLD | {"protocol": "holdout"}).trained == 0
    logged = mlflow.get_run(new.run_id).data.tags["fairops.model_id"]
    for name in ("hiring/1", "hiring/2", "hiring/3", logged):
        scored = mlflow.pyfunc.load_model(f"models:/{name}").predict(pd.read_csv("hiring.csv"))
        assert len(scored) == 120
    assert sorted(path.name for path in tmp_path.iterdir()) == ["moved"]


@pytest.mark.parametrize("database", ["mlflow.db", "renamed.db"])
def test_a_copy_without_its_files_is_refused_with_the_command(original, enter, tmp_path, database):
    shutil.copytree(original, tmp_path / "a copy", ignore=lambda *_: ["mlruns"])
    enter("a copy", database)
    Path("mlflow.db").rename(database)
    before = files(original)
    with pytest.raises(InputError, match="is a copy, but files of its runs are only in") as refusal:
        fairops.promote(name="hiring")
    follow(refusal)
    assert fairops.promote(name="hiring").version == 2
    assert files(original) == before


@pytest.mark.slow
def test_a_store_whose_files_are_gone_does_not_make_their_old_folder(original, enter, tmp_path):
    shutil.rmtree(original / "mlruns")
    original.rename(tmp_path / "moved")
    enter("moved")
    with pytest.raises(InputError, match="moved without the files of its runs") as refusal:
        fairops.benchmark(**OLD)
    follow(refusal)
    assert (fairops.benchmark(**OLD).trained, original.exists()) == (2, False)


def test_artifacts_that_were_set_up_apart_stay_there_and_follow_a_copy(original, enter, tmp_path):
    Path("db").mkdir()
    Path("mlflow.db").rename("db/mlflow.db")
    enter("original", "db/mlflow.db")
    client = Store.open().client
    for place in (original / "files", tmp_path / "shared"):
        experiment = client.create_experiment(place.name, place.as_uri())
        client.log_text(client.create_run(experiment).info.run_id, "text", "note.txt")
    assert all(str(tmp_path) in run.info.artifact_uri for run in runs())
    before = {run.info.run_id: run.info.artifact_uri for run in runs()}
    assert not any("/db/" in place for place in before.values())

    shutil.copytree(original, tmp_path / "copy")
    enter("copy", "db/mlflow.db")
    assert {run.info.run_id: run.info.artifact_uri for run in runs()} == {
        run_id: place.replace(str(original), str(tmp_path / "copy"))
        for run_id, place in before.items()
    }


@pytest.mark.slow
def test_the_advice_beside_an_old_file_store_works(gate, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
        old = mlflow.MlflowClient("mlruns").create_run("0").info.run_id
    with pytest.raises(
        InputError, match=r"Set MLFLOW_TRACKING_URI=sqlite:///mlflow\.db"
    ) as refusal:
        benchmark()
    follow(refusal)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///mlflow.db")
    assert benchmark(models="Early")["trained"] == 2
    assert old in [run.info.run_id for run in runs()]


@pytest.mark.parametrize(
    ("variables", "advice"), [({}, "mlflow db upgrade"), ({"MLFLOW_RUN_ID": "1"}, "manager local")]
)
def test_a_store_of_another_version_of_mlflow(empty_store, monkeypatch, variables, advice):
    with closing(sqlite3.connect(shutil.copy("mlflow.db", "other.db"))) as database, database:
        database.execute("update alembic_version set version_num = 'later'")
    for name, value in (variables | {"MLFLOW_TRACKING_URI": "sqlite:///other.db"}).items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=f"Another version of MLflow .*{advice}"):
        Store.open()


def test_set_experiment_comes_before_the_variable(empty_store, gate, monkeypatch):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "by variable")
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", "")  # so that both settings are undone afterwards
    monkeypatch.setattr(mlflow.tracking.fluent, "_active_experiment_id", None)
    chosen = mlflow.set_experiment("by call").experiment_id
    benchmark(models="Early")
    fairops.promote(name="hiring")
    assert {run.info.experiment_id for run in runs()} == {chosen}
    assert len(mlflow.search_logged_models()) == 3
    mlflow.set_experiment("empty")
    with pytest.raises(InputError, match=r"name another experiment with mlflow\.set_experiment"):
        fairops.analyze()


def test_a_versions_tags_have_no_dot_in_unity_catalog_alone(monkeypatch):
    assert version_key("fairops.model") == "fairops.model"
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", "databricks-uc")
    assert version_key("fairops.model") == "fairops_model"


def test_a_search_of_many_experiments_is_split_and_still_newest_first(empty_store, monkeypatch):
    client = empty_store.client
    experiments = [client.create_experiment(str(number)) for number in range(101)]
    made = [client.create_run(experiments[n], start_time=t) for t, n in enumerate((0, 100, 1), 1)]
    search, sizes = client.search_runs, []
    monkeypatch.setattr(client, "search_runs", lambda e, *a: sizes.append(len(e)) or search(e, *a))
    assert [run.info for run in empty_store.search("")] == [run.info for run in made[::-1]]
    assert sizes == [100, 2]
