"""A stored pickle is opened only if it is the user's own work, or trusted."""

import os
import pickle
import shutil
from dataclasses import replace
from pathlib import Path

import mlflow
import numpy as np
import pytest
from mlflow.exceptions import MlflowException
from typer.testing import CliRunner

import fairops
from fairops.cli import app
from fairops.errors import InputError
from fairops.model.predictors import Mixture
from fairops.tracking import models
from fairops.tracking.artifacts import check_artifacts, log_results
from fairops.tracking.logged_models import ModelArtifact
from fairops.tracking.store import Store
from tests.commands.stored import store
from tests.support import biased_table

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
OPENED = Path("opened")


class Telling:
    """Unpickles as its classifier, and leaves a folder to show that it did."""

    def __init__(self, payload):
        self.payload = payload

    def __reduce__(self):
        return _open, (self.payload,)


def _open(payload):
    OPENED.mkdir(exist_ok=True)
    return pickle.loads(payload)


@pytest.fixture
def model():
    """Its pickle is a member of a mixture, and it is also in the folder `model`."""
    biased_table(100).to_csv("t.csv", index=False)
    fitted = store(biased_table(100), "plain", "sklearn", label="hired", favorable=1)
    payload = pickle.dumps(Telling(fitted.predictor.payload.tobytes()))
    telling = replace(fitted.predictor, payload=np.frombuffer(payload, np.uint8))
    mixed = replace(fitted, predictor=Mixture([telling], np.ones(1)))
    models.save_model(mixed, Path("model"))
    return mixed


def logged(place, model):
    """The run, and each form of the model's URI."""
    run = place.start_run("promotion", "run", {})
    own = log_results(place, run, {"model": ModelArtifact(model, "m", "role", "", ())})["model"]
    name = place.client.create_registered_model(run.info.run_id).name
    place.client.create_model_version(name, own.artifact_location, name, model_id=own.model_id)
    uris = [f"runs:/{name}/model", f"models:/{name}/1", f"models:/{own.model_id}"]
    return place.get_run(name), uris


def assert_refused(uri, message="--trust-model", **options):
    with pytest.raises(InputError, match=message):
        fairops.predict(uri, "t.csv", "out.csv", **options)
    with pytest.raises(InputError, match=message):
        fairops.explain(uri, "t.csv", group="sex", **options)
    assert not OPENED.exists()
    assert not Path("out.csv").exists()


def test_a_folder_needs_trust(model):
    assert_refused("model")
    words = ["model", "t.csv", "--trust-model"]
    for command in (["predict", "--out=out.csv"], ["explain", "--group=sex"]):
        assert CliRunner().invoke(app, [*command, *words]).exit_code == 0
    assert OPENED.exists()


@pytest.mark.slow
def test_only_this_users_work_in_a_local_store_needs_none(model, empty_store, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("LOGNAME", "someone-else")
        run, theirs = logged(empty_store, model)
    check_artifacts(empty_store, run)
    assert models.read_model(theirs[0]).classes == ("0", "1")
    own_run, own = logged(empty_store, model)
    copied = logged(empty_store, models.load_model(theirs[0]))[1]
    empty_store.client.create_model_version(
        own_run.info.run_id,
        shutil.copytree("model", Path("download").absolute()).as_uri(),
        own_run.info.run_id,
    )
    for uri in (*theirs, copied[0], f"models:/{own_run.info.run_id}/2"):
        assert_refused(uri)
    with pytest.raises(InputError, match="--trust-model"):
        models.load_model(theirs[0]).predict(biased_table(5))
    with monkeypatch.context() as patch:
        patch.setattr(os, "geteuid", lambda: os.getuid() + 1)
        assert_refused(own[0])
    for uri in own:
        assert fairops.predict(uri, "t.csv", "out.csv")["rows"] == 100


def test_ones_own_work_on_a_server_needs_trust(model, mlflow_server, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow_server)
    uri = logged(Store.open(), model)[1][1]
    assert_refused(uri)
    assert fairops.predict(uri, "t.csv", "out.csv", trust_model=True)["rows"] == 100


@pytest.mark.parametrize("name", ["PICKLE_DESERIALIZATION", "MODEL_CODE_EXECUTION"])
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_mlflows_variables_outrank_trust_and_hold_in_serving(model, empty_store, monkeypatch, name):
    own = logged(empty_store, model)[1][0]
    monkeypatch.setenv(name := f"MLFLOW_ALLOW_{name}", "false")
    assert_refused(own, name)
    assert_refused("model", name, trust_model=True)
    with pytest.raises(MlflowException, match=name):
        mlflow.pyfunc.load_model("model")
    assert not OPENED.exists()
    store(biased_table(100), "trees", {"method": "boosting", "trees": 2}, label="hired")
    assert fairops.predict("trees", "t.csv", "out.csv")["rows"] == 100
