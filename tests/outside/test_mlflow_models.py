"""Models that other tools logged to MLflow, through the commands."""

import json

import mlflow
import numpy as np
import pandas as pd
import pytest
from mlflow.models import infer_signature
from typer.testing import CliRunner

import fairops
from fairops.cli import app
from fairops.errors import InputError
from tests.outside.tables import fitted, inputs, loans

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]
NEW = loans(150, 1)
QUICKLY = {"pip_requirements": []}


def run(*words):
    result = CliRunner().invoke(app, [*words, "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.mark.parametrize(
    ("name", "flavor"), [("lightgbm", "lightgbm"), ("xgboost", "xgboost"), ("forest", "sklearn")]
)
def test_a_logged_model_is_explained_exactly_under_each_of_its_uris(empty_store, name, flavor):
    model, pickled = fitted(name), {"serialization_format": "cloudpickle"}
    mlflow.set_tracking_uri(empty_store.uri)
    try:
        with mlflow.start_run(experiment_id=empty_store.experiment_id()) as logged:
            own = QUICKLY | (pickled if flavor != "xgboost" else {})
            info = getattr(mlflow, flavor).log_model(
                model, name="risk", registered_model_name="theirs", **own
            )
        loaded = mlflow.pyfunc.load_model(info.model_uri)
    finally:
        mlflow.set_tracking_uri(None)
    NEW.to_csv("new.csv", index=False)
    options = "--out=out.csv", "--reasons=2", "--background=new.csv", "--favorable=0"
    expected = fairops.predict(model, NEW, reasons=2, background=NEW, favorable=0)
    for uri in ("models:/theirs/1", info.model_uri, f"runs:/{logged.info.run_id}/risk"):
        run("predict", uri, "new.csv", *options)
        scored = pd.read_csv("out.csv")
        np.testing.assert_allclose(scored["score"], model.predict_proba(inputs(NEW))[:, 1], 1e-6)
        assert scored["reason_1"].equals(expected["reason_1"])
    assert run("explain", "models:/theirs/1", "new.csv", "--group=sex")["exact"]
    assert fairops.explain(loaded, NEW, group="sex").exact


def points(rows):
    return 700 - 300 * rows["debt"] + 2 * rows["years"] - 40 * (rows["home"] == "rent")


def chance(rows):
    return 1 / (1 + np.exp((points(rows) - 620) / 30))


ANSWERS = {
    "chances": lambda rows: chance(rows).to_numpy(),
    "two chances": lambda rows: np.column_stack([1 - chance(rows), chance(rows)]),
    "own cut": lambda rows: pd.DataFrame(
        {"risk": chance(rows), "decision": np.where(points(rows) < 620, "deny", "approve")}
    ),
    "decisions": lambda rows: np.where(points(rows) < 620, "deny", "approve"),
    "points": lambda rows: -points(rows).round().astype(int),
}


def saved(answer, signed=True):
    class Rules(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input, params=None):
            return answer(model_input)

    example = NEW[["home", "debt", "years"]].astype({"home": object})
    signature = infer_signature(example) if signed else None
    mlflow.pyfunc.save_model("rules", python_model=Rules(), signature=signature, **QUICKLY)
    NEW.to_csv("new.csv", index=False)
    return "rules"


@pytest.mark.parametrize("form", ANSWERS)
def test_a_python_model_gets_reasons_whatever_it_answers_with(form):
    favorable = "approve" if form in ("own cut", "decisions") else 0
    options = {"reasons": 3, "background": "new.csv", "favorable": favorable, "trust_model": True}
    model = saved(ANSWERS[form], signed=form != "chances")
    if form == "points":
        with pytest.raises(InputError, match=r"not probabilities.* --threshold"):
            fairops.predict(model, "new.csv", **options)
        options["threshold"] = -619.5
    for data in ("new.csv", NEW):
        scored = fairops.predict(model, data, **options)
        clear = abs(points(NEW) - 620) > 0.1
        assert scored["reason_1"].notna()[clear].equals((points(NEW) < 620)[clear])
        given = scored[["reason_1", "reason_1_direction"]].dropna().to_numpy()
        assert set(map(tuple, given)) == {("debt", "too high"), ("years", "too low")}
    found = fairops.explain(model, NEW, group="sex", trust_model=True, threshold=0.5)
    assert found.reads == []
    assert set(found.proxies["input"]) == {"home", "debt", "years", None}


def test_a_strangers_model_is_not_opened_without_consent():
    model = saved(ANSWERS["chances"])
    with pytest.raises(InputError, match="add --trust-model"):
        fairops.predict(model, NEW)
    with pytest.raises(InputError, match="no MLflow model"):
        fairops.predict(".", NEW)
