import shutil
import sqlite3
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest

from fairops.tracking.store import Store
from tests.experiments.commands import Command
from tests.experiments.work import Gate, benchmark, search, write_inputs, write_networks


@contextmanager
def _working_in(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder / 'mlflow.db'}")
        yield


def _copy_store(ready, folder):
    shutil.copyfile(ready, folder / "mlflow.db")
    with closing(sqlite3.connect(folder / "mlflow.db")) as database, database:
        database.execute("update experiments set artifact_location = ?", [f"{folder}/mlruns/0"])


@pytest.fixture(scope="session")
def _ready_store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty")
    with _working_in(folder):
        Store.open()
    return folder / "mlflow.db"


@pytest.fixture
def empty_store(_ready_store, tmp_path):
    """A copy, since creating MLflow's tables takes seconds."""
    _copy_store(_ready_store, tmp_path)
    return Store.open()


@pytest.fixture
def gate(tmp_path):
    """Writes hiring.csv, suite.yaml and grid.yaml. The gate in them starts open."""
    write_inputs(tmp_path / "gate")
    return Gate(tmp_path / "gate")


@pytest.fixture(scope="session")
def undisturbed(_ready_store, tmp_path_factory):
    """What the benchmark and the search of `gate` give when nothing goes wrong."""
    folder = tmp_path_factory.mktemp("undisturbed")
    _copy_store(_ready_store, folder)
    with _working_in(folder):
        write_inputs(folder / "gate")
        return SimpleNamespace(folder=folder, benchmark=benchmark(), search=search())


@pytest.fixture(scope="session")
def undisturbed_networks(undisturbed):
    with _working_in(undisturbed.folder):
        return benchmark(suite=write_networks())


@pytest.fixture
def start(tmp_path_factory):
    """Starts a process; it and its descendants end with the test."""
    logs, started = tmp_path_factory.mktemp("logs"), []

    def start(*words, **options):
        started.append(Command(words, logs / str(len(started)), **options))
        return started[-1]

    yield start
    for command in started:
        command.end()
