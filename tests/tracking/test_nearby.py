"""Models found without MLflow, against what MLflow finds."""

import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import mlflow
import pandas as pd
import pytest

from fairops.model.encoder import Encoder
from fairops.model.fitted import FittedModel
from fairops.model.predictors import Constant
from fairops.tracking.models import save_model
from fairops.tracking.nearby import nearby_model
from tests.support import environment

MODEL = FittedModel(Encoder((), ()), Constant(0), classes=("no", "yes"))


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Versions that score 0.1, 0.2 and 0.3. The second has an alias, and the third is deleted."""
    folder = tmp_path_factory.mktemp("nearby")
    client = mlflow.MlflowClient(*[f"sqlite:///{folder}/mlflow.db"] * 2)
    experiment = client.create_experiment("loans", str(folder / "mlruns" / "1"))
    client.create_registered_model("my loans")
    for score in (0.1, 0.2, 0.3):
        run = client.create_run(experiment).info
        save_model(replace(MODEL, predictor=Constant(score)), Path(run.artifact_uri, "model"))
        client.create_model_version("my loans", f"{run.artifact_uri}/model", run.run_id)
    client.set_registered_model_alias("my loans", "champion", "2")
    client.delete_model_version("my loans", "3")
    return folder, run.run_id


@pytest.fixture
def _fresh(store, monkeypatch):
    monkeypatch.chdir(store[0])
    monkeypatch.delitem(sys.modules, "mlflow")
    for name in ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.usefixtures("_fresh")
def test_versions_aliases_and_runs_are_found_and_nothing_else(store):
    uris = ["models:/my loans/1", "models:/my loans@champion", f"runs:/{store[1]}/model"]
    assert [nearby_model(uri).predictor.value for uri in uris] == [0.1, 0.2, 0.3]
    for uri in (
        "models:/my loans/3",
        "models:/my loans@old",
        "models:/My Loans/1",
        "runs:/0/model",
    ):
        assert nearby_model(uri) is None


@pytest.mark.usefixtures("_fresh")
def test_a_copied_store_and_another_registry_are_left_to_mlflow(store, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{store[0]}/mlflow.db")
    assert nearby_model("models:/my loans/1")
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_REGISTRY_URI", f"sqlite:///{tmp_path}/registry.db")
        assert nearby_model("models:/my loans/1") is None
    copy = shutil.copytree(store[0], tmp_path / "copy")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{copy}/mlflow.db")
    assert nearby_model("models:/my loans/1") is None


def test_predict_scores_a_file_without_importing_mlflow(store, tmp_path):
    (tmp_path / "rows.csv").write_text("age,plan\n30,a\n")
    code = "import sys, fairops; fairops.predict('models:/my loans@champion', 'rows.csv', 'o.csv')"
    subprocess.run(
        [sys.executable, "-c", f"{code}; assert 'mlflow' not in sys.modules"],
        cwd=tmp_path,
        env=environment(MLFLOW_TRACKING_URI=f"sqlite:///{store[0]}/mlflow.db"),
        check=True,
    )
    assert pd.read_csv(tmp_path / "o.csv")["score"].tolist() == [0.2]
