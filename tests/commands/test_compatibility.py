"""What earlier versions stored stays usable; what a later one stored is refused."""

import io
import json
from pathlib import Path

import mlflow
import mlflow.db
import numpy as np
import optuna
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

import fairops
from fairops.errors import InputError
from fairops.tracking import schema
from fairops.tracking.store import Store
from tests.cases.test_estimate import by_hand
from tests.commands.work import children, logged_models, runs, trials_of
from tests.fixtures.archive import FINISHED, KILLED, STUDY, unpack
from tests.support import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
FIXTURES = sorted((ROOT / "tests" / "fixtures").glob("schema-*"))
STORAGE = "sqlite:///optuna.db"


@pytest.fixture(params=FIXTURES, ids=lambda folder: folder.name)
def store(request, tmp_path, monkeypatch):
    unpack(request.param, tmp_path)
    # What a user does after upgrading MLflow or Optuna; nothing happens where they are current.
    mlflow.db.upgrade.callback(f"sqlite:///{tmp_path}/mlflow.db")
    optuna.storages.RDBStorage(STORAGE, skip_compatibility_check=True).upgrade()
    # A change of training makes old work unfit to resume. These tests are of the formats.
    then = int(study().user_attrs["fairops"]["subject"]["results version"])
    for module in ("running.plan", "features.search.steps"):
        monkeypatch.setattr(f"fairops.{module}.results_version", lambda _: then)
    return Store.open()


def study():
    return optuna.load_study(study_name=STUDY["study"], storage=STORAGE)


def stored_models():
    (finished,) = runs("benchmark", "FINISHED")
    return {run.info.run_name: run for run in children(finished.info.run_id)}


def test_the_present_schema_has_a_fixture():
    assert f"schema-{schema.VERSION}" in [folder.name for folder in FIXTURES]


@pytest.mark.slow
def test_an_old_benchmark_is_shown_and_analysed(store):
    expected = {name: run.data.metrics["accuracy"] for name, run in stored_models().items()}
    repeat = fairops.benchmark(**FINISHED)
    assert (repeat.trained, repeat.leaderboard["accuracy"].to_dict()) == (0, expected)
    analysis = fairops.analyze()
    assert analysis.benchmark_ids == [repeat.run_id]
    assert {*analysis.comparisons["a"], *analysis.comparisons["b"]} == set(expected)


@pytest.mark.slow
def test_an_old_killed_benchmark_and_study_resume(store):
    (killed,) = runs("benchmark", "RUNNING")
    old = {run.info.run_id for run in runs("model")}
    users = store.client.create_logged_model("0", "mine", min(old))
    result = fairops.benchmark(**KILLED)
    assert (result.run_id, result.trained, result.failed) == (killed.info.run_id, 1, [])

    # Now the store has models of both kinds.
    (new,) = {model.run_id for model in result.models} - old
    assert {model.source_run_id for model in logged_models()} == {new, users.source_run_id}
    assert fairops.benchmark(**KILLED).trained == 0
    for model in (model for model in result.models if not model.collapsed):
        promotion = fairops.promote(name="hiring", model=model.name)
        assert fairops.predict(promotion.model_uri, "hiring.csv", "scored.csv")["rows"] == 120
        (logged,) = logged_models(promotion.run_id)
        assert {m.key: m.value for m in logged.metrics}["cv/auc"] == model.metrics["auc"]

    before = [trial.value for trial in study().trials]
    found = fairops.search(**STUDY)
    assert (found.trained, found.remaining) == (1, 0)
    assert [trial.value for trial in trials_of(found.to_dict())][:2] == before
    assert len(children(found.run_id)) == 3
    assert (
        len(logged_models(found.run_id)) == len(store.search("tags.`fairops.winner` = 'true'")) == 1
    )
    assert not runs(status="RUNNING")


def test_old_models_give_their_logged_predictions(store):
    table = pd.read_csv("hiring.csv")
    for run in stored_models().values():
        logged = pd.read_parquet(io.BytesIO(store.artifact(run, schema.PREDICTIONS)))
        logged, uri = logged[logged["fold"] == 0], run.data.tags[schema.MODEL_URI]
        rows = table.iloc[logged["row"]]
        rows.to_csv("rows.csv", index=False)
        fairops.predict(uri, "rows.csv", "scored.csv")
        for given in (pd.read_csv("scored.csv"), mlflow.pyfunc.load_model(uri).predict(rows)):
            np.testing.assert_allclose(given["score"], logged["score"], rtol=1e-5)
            assert given["prediction"].tolist() == logged["prediction"].tolist()


def test_newer_runs_studies_and_models_are_refused(store):
    run, newer = stored_models()["Trees"], schema.VERSION + 1
    model = Path(run.info.artifact_uri.removeprefix("file://")) / "model"
    structure = model / "data" / "fairops" / "model.json"
    structure.write_text(json.dumps(json.loads(structure.read_text()) | {"format": 1000}))
    store.client.set_tag(run.info.run_id, schema.SCHEMA, newer)
    study().set_user_attr("fairops", study().user_attrs["fairops"] | {"schema": newer})
    for call in (
        lambda: fairops.benchmark(**FINISHED),
        fairops.analyze,
        lambda: fairops.search(**STUDY),
        lambda: fairops.benchmark(**KILLED, study=STUDY["study"]),
        lambda: fairops.predict(str(model), "hiring.csv", "scored.csv"),
    ):
        with pytest.raises(InputError, match="Upgrade fairops"):
            call()


@pytest.mark.slow
def test_an_old_benchmark_shows_newer_metrics_from_its_predictions(store):
    run = stored_models()["Trees"]
    logged = pd.read_parquet(io.BytesIO(store.artifact(run, schema.PREDICTIONS)))
    areas = [average_precision_score(f["label"], f["score"]) for _, f in logged.groupby("fold")]
    expected = {
        "impact_ratio[sex]": by_hand(logged, ["sex"])["impact_ratio"],
        "average_precision": np.mean(areas),
    }
    assert "average_precision" not in run.data.metrics
    for shown in (
        fairops.benchmark(**FINISHED).leaderboard.loc["Trees"],
        fairops.analyze().leaderboard.set_index("model").loc["Trees"],
        fairops.promote(name="m", model="Trees", require="impact_ratio[sex]>0").metrics,
    ):
        assert {key: shown[key] for key in expected} == pytest.approx(expected)
