import os
from types import SimpleNamespace

import pytest
from hypothesis import settings

import fairops
from tests.support import free_port, tracking_server

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR"] = "false"
for name in ("MLFLOW_TRACKING_URI", "MLFLOW_RUN_ID", "MLFLOW_EXPERIMENT_ID"):
    os.environ.pop(name, None)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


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
