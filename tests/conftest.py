import gc
import os
import shutil
import sqlite3
import uuid
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest
import sqlalchemy
from hypothesis import settings

import fairops
from fairops.tracking.connection import resolved
from fairops.tracking.store import Store
from tests.commands import small_search
from tests.commands.processes import Command
from tests.commands.work import Gate, benchmark, search, write_inputs, write_networks
from tests.support import free_port, tracking_server

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR"] = "false"
for name in ("MLFLOW_TRACKING_URI", "MLFLOW_RUN_ID", "MLFLOW_EXPERIMENT_ID", "FAIROPS_SHARE_ROWS"):
    os.environ.pop(name, None)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
small_search.shrink()


# They start servers, a browser or processes of their own, or compile many networks.
SLOW_FIXTURES = {"databases", "german_store", "mlflow_server", "page", "post", "start", "written"}
SAME_NETWORKS = {"test_arithmetic", "test_contract", "test_policies", "test_stacking"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES & set(item.fixturenames):
            item.add_marker("slow")
        # A worker takes a file whole, and all the tests that share what is slow to make.
        group = "networks" if item.path.stem in SAME_NETWORKS else item.path.stem
        shared = "german_store" in item.fixturenames
        item.add_marker(pytest.mark.xdist_group("german" if shared else group))


def pytest_collection_finish():
    """The collector would rescan all the imports, and each traced graph, again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session", autouse=True)
def _keep_compiled_code_for_this_run_alone(tmp_path_factory):
    """Both of pytest's workers, and all the commands that they start, share it."""
    folder = tmp_path_factory.getbasetemp()
    shared = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder
    os.environ["FAIROPS_CACHE"] = str(shared / "cache")
    os.environ["FAIROPS_ROWS"] = str(shared / "rows")


@pytest.fixture(autouse=True)
def _work_in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _use_a_store_in_that_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path / 'mlflow.db'}")


@pytest.fixture(scope="session")
def german_store(tmp_path_factory):
    """A finished, briefly trained dissertation benchmark. Tests may add runs, not change these."""
    folder = tmp_path_factory.mktemp("german")
    uri = f"sqlite:///{folder / 'mlflow.db'}"
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("MLFLOW_TRACKING_URI", uri)
        result = fairops.benchmark(dataset="german", epochs=20, jobs=1)
    return SimpleNamespace(folder=folder, uri=uri, result=result)


@pytest.fixture(scope="session")
def mlflow_server(tmp_path_factory):
    with tracking_server(tmp_path_factory.mktemp("server"), free_port()) as url:
        yield url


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


@pytest.fixture
def databases():
    """The URLs of two new databases."""
    if not (url := os.environ.get("FAIROPS_TEST_POSTGRES")):
        pytest.skip("needs a PostgreSQL superuser URL in FAIROPS_TEST_POSTGRES: .ci/with-postgres")
    names = [f"fairops_{uuid.uuid4().hex}" for _ in range(2)]
    engine = sqlalchemy.create_engine(resolved(url), isolation_level="AUTOCOMMIT")
    with engine.connect() as server:
        for name in names:
            server.exec_driver_sql(f"create database {name}")
        yield [sqlalchemy.make_url(url).set(database=n).render_as_string(False) for n in names]
        for name in names:
            server.exec_driver_sql(f"drop database {name} with (force)")
    engine.dispose()


@pytest.fixture(autouse=True)
def _plots_only_in_the_page(monkeypatch):
    """Their files take most of a small analysis's time. test_report.py's module-wide report, and
    every analysis in a process of its own, still writes them."""
    monkeypatch.setattr("fairops.features.analyze.figures.FORMATS", ())
