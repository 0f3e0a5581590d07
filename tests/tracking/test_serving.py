"""A saved network, loaded and served by MLflow where neither TensorFlow nor fairops imports."""

import io
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
import requests
from mlflow.exceptions import MlflowException
from mlflow.models import Model
from scipy.special import expit

import fairops
from fairops.model.columns import Column
from fairops.model.encoder import Encoder
from fairops.model.fitted import FittedModel
from fairops.model.numbers import NOT_A_NUMBER
from fairops.model.policy import Policy
from fairops.model.predictors import Network
from fairops.model.summary import Sizes, Summary
from fairops.tracking.models import load_model, save_model
from tests.commands.gated import Counted
from tests.support import environment, free_port, listening, running, wait_until

ROWS = pd.DataFrame(
    {
        "age": [1, 2, 3, 4],
        "fare": [0.5, None, 1.25, -2.0],
        "region": ["NA", "EU", "NA", "Mars"],
        "zip": ["02139", "10001", None, "02139"],
        "plan": "basic",
        "branch": "A1",
    }
)
# In these two columns, training had categories that `pandas.read_csv` cannot tell apart.
LOOKALIKES = {"plan": ["basic", "None", None, "basic"], "branch": ["A1", "007", "7", "A1"]}
WEIGHTS = {"EU": 0.1, "NA": 0.2, "02139": -3.5, "10001": -4, "no zip": -3}
WEIGHTS |= {"basic": 0, "None": 0.5, "no plan": 0.3, "007": 0.7, "7": 1.1, "A1": 0}
# age + fare (median 0.5) + region + zip
LOGITS = np.array([1 + 0.5 + 0.2 - 3.5, 2 + 0.5 + 0.1 - 4, 3 + 1.25 + 0.2 - 3, 4 - 2 - 3.5])
SCORES = expit(LOGITS)
CSV = {"Content-Type": "text/csv"}
BLOCK = "import sys; sys.modules.update(dict.fromkeys(['fairops', 'tensorflow', 'keras']))"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    columns = [Column(name, "number", "none", missing=NOT_A_NUMBER) for name in ("age", "fare")]
    columns += [Column(name, "category") for name in ("region", "zip", "plan", "branch")]
    kernel = np.array([[1, 1, *WEIGHTS.values()]]).T
    trained = ROWS.replace("Mars", "EU").fillna({"fare": 0.5}).assign(**LOOKALIKES)
    encoder = Encoder.fit(trained, columns)
    model = FittedModel(encoder, Network([kernel], [np.zeros(1)], ["linear"]))
    typical = ROWS.iloc[2:3].assign(zip="02139").to_dict("list")
    summary = Summary(typical, {}, {}, [])
    model = replace(model, policy=Policy(direction="stated"), summary=summary)
    folder = tmp_path_factory.mktemp("serving")
    save_model(model, folder / "model")
    (folder / "sitecustomize.py").write_text(BLOCK)
    return folder


@pytest.fixture(scope="module")
def loaded(folder):
    return mlflow.pyfunc.load_model(str(folder / "model"))


@pytest.fixture(scope="module")
def post(folder):
    port = free_port()
    command = [sys.executable, "-m", "mlflow", "models", "serve", "-m", "model"]
    command += ["--env-manager", "local", "--host", "127.0.0.1", "--port", str(port)]
    with running(command, folder, PYTHONPATH=str(folder)) as server:
        wait_until(lambda: listening(port) or server.poll() is not None)
        assert server.poll() is None, (folder / "process.log").read_text()
        yield lambda **body: requests.post(f"http://127.0.0.1:{port}/invocations", **body)


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        ROWS.astype({"age": "int32", "fare": "Float32", "region": "category", "zip": object}),
        ROWS.astype({"age": float}).set_axis([9, 9, 3, 1]),
        ROWS.iloc[:, ::-1].rename(columns=str.upper).assign(extra=[{}] * 4),
        ROWS.assign(fare=["0,50 €", "n/a", "1,25 €", "−2"]),
    ],
)
def test_raw_columns_of_any_type_give_the_same_scores(loaded, rows):
    scored = loaded.predict(rows)
    np.testing.assert_allclose(scored["score"], SCORES)
    assert (list(scored["prediction"]), list(scored.index)) == ([0, 0, 1, 0], list(rows.index))


def test_the_model_describes_itself(folder, loaded):
    assert loaded.metadata.get_output_schema().input_names() == list(loaded.predict(ROWS[:0]))
    assert Model.load(folder / "model").signature.inputs is None
    kinds = dict.fromkeys(ROWS, "category") | {"age": "number", "fare": "number"}
    assert loaded.metadata.metadata["columns"] == kinds
    requirements = (folder / "model" / "requirements.txt").read_text()
    assert {line.partition("==")[0] for line in requirements.split()} == {
        *("mlflow", "numpy", "pandas", "pyarrow", "scipy")
    }
    with pytest.raises(MlflowException, match="named columns age, fare, region, zip"):
        loaded.predict(ROWS.to_numpy())


CELLS = ROWS.astype(object).where(ROWS.notna(), None)


@pytest.mark.parametrize(
    "body",
    [
        {"json": {"dataframe_records": CELLS.to_dict("records")}},
        {"json": {"dataframe_split": CELLS.to_dict("split")}},
        {"json": {"inputs": CELLS.to_dict("list")}},
        {"json": {"inputs": CELLS.to_dict("records")}},
        {"json": {"instances": CELLS.to_dict("records")}},
        {"data": ROWS.to_csv(index=False), "headers": CSV},
    ],
)
def test_every_kind_of_request_gives_the_same_scores(post, body):
    answer = pd.DataFrame(post(**body).json()["predictions"])
    np.testing.assert_allclose(answer["score"], SCORES)
    assert list(answer["prediction"]) == [0, 0, 1, 0]


def test_a_request_can_ask_for_reasons(post):
    answer = post(json={"inputs": CELLS.to_dict("list"), "params": {"reasons": 1}})
    assert "NaN" not in answer.text
    keys = "reason_1", "reason_1_value", "reason_1_direction", "reason_note"
    assert [[row[key] for key in keys] for row in answer.json()["predictions"]] == [
        ["age", "1", "too low", "protected: age"],
        ["age", "2", "too low", "protected: age"],
        [None] * 4,
        ["fare", "-2", "too low", None],
    ]


def test_one_record_is_scored_as_among_others(post):
    for record, score in zip(CELLS.to_dict("records"), SCORES, strict=True):
        for body in ({"dataframe_records": [record]}, {"inputs": record}):
            assert post(json=body).json()["predictions"][0]["score"] == pytest.approx(score)


def test_one_line_of_csv_is_scored_as_among_others(post):
    for place, score in enumerate(SCORES):
        answer = post(data=ROWS[place : place + 1].to_csv(index=False), headers=CSV)
        assert answer.json()["predictions"][0]["score"] == pytest.approx(score)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1,free,EU,10001,basic,A1", "row 1 is 'free'"),
        ("1,2,EU,10001,None,A1", "'plan', row 1 could be an empty cell or 'None'"),
        ("1,2,EU,10001,,A1", "'plan', row 1 could be an empty cell or 'None'"),
        ("1,2,EU,10001,basic,007", "'branch', row 1 could be '007' or '7'"),
    ],
)
def test_a_bad_request_gets_the_reason(post, line, message):
    answer = post(data=f"{','.join(ROWS)}\n{line}", headers=CSV)
    assert answer.status_code == 400
    assert message in answer.json()["message"]


def test_a_request_that_lacks_a_column_gets_its_name(post):
    answer = post(data=ROWS.drop(columns="zip").to_csv(), headers=CSV)
    assert (answer.status_code, "needs the column 'zip'" in answer.text) == (400, True)


def test_json_tells_lookalikes_apart(post):
    rows = CELLS.assign(**{name: pd.Series(own, dtype=object) for name, own in LOOKALIKES.items()})
    rows.loc[3, "region"] = None  # A gap, though training had none and NA is a category.
    records = rows.to_dict("records")
    scores = expit(LOGITS + np.array([0, 0.5 + 0.7, 0.3 + 1.1, 0]))
    for form in ("dataframe_records", "inputs", "instances"):
        for some in ([0, 1, 2, 3], [0, 2], [0], [1], [2], [3]):
            answer = post(json={form: [records[place] for place in some]}).json()["predictions"]
            assert [one["score"] for one in answer] == pytest.approx(scores[some])


def test_only_unity_catalog_gets_the_inputs_in_the_signature(folder, monkeypatch):
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", "databricks-uc")
    save_model(load_model(str(folder / "model")), Path("unity"))
    inputs = Model.load("unity").signature.inputs
    assert [(column.name, column.type.name) for column in inputs][:4] == [
        *(("age", "double"), ("fare", "double"), ("region", "string"), ("zip", "string"))
    ]


def test_a_classifier_is_unpickled_once_for_all_requests():
    rows = pd.DataFrame({"age": [1.0, 2, 3, 4]})
    estimator = fairops.FairClassifier("sklearn", classifier="tests.commands.gated.Counted")
    save_model(estimator.fit(rows, [0, 0, 1, 1]).model_, Path("own"))
    model, before = mlflow.pyfunc.load_model("own"), Counted.loads
    assert [list(model.predict(rows)["prediction"]) for _ in range(3)] == [[0, 0, 1, 1]] * 3
    assert Counted.loads == before + 1


def test_a_benchmarks_network_gives_its_logged_predictions_elsewhere(german_store, folder):
    (model,) = [m for m in german_store.result.models if m.name == "LAFTR4DP-1.0"]
    stored = mlflow.MlflowClient(german_store.uri).download_artifacts(
        model.run_id, "predictions.parquet"
    )
    logged = pd.read_parquet(stored).query("fold == 0")
    fairops.load_dataset("german").features.iloc[logged["row"]].to_parquet("rows.parquet")
    script = (
        "import mlflow, pandas, sys; assert sys.modules['fairops'] is None\n"
        "model = mlflow.pyfunc.load_model(sys.argv[1])\n"
        "print(model.predict(pandas.read_parquet('rows.parquet')).to_csv())"
    )
    variables = environment(PYTHONPATH=str(folder), MLFLOW_TRACKING_URI=german_store.uri)
    printed = subprocess.check_output(
        [sys.executable, "-c", script, model.model_uri], env=variables
    )
    scored = pd.read_csv(io.BytesIO(printed))
    np.testing.assert_allclose(scored["score"], logged["score"], rtol=1e-12)
    np.testing.assert_array_equal(scored["prediction"], logged["prediction"])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([CELLS.iloc[0].to_dict(), {"agee": 1, "fare": 1, "region": "EU", "zip": 1}], "'age'"),
        (CELLS.to_dict("list") | {"age": [1]}, "differ in length"),
        (CELLS.iloc[0].to_dict() | {"fare": "1.234", "products": "1,2"}, "Send it as a number"),
    ],
)
def test_doubtful_records_are_refused(loaded, data, message):
    with pytest.raises(MlflowException, match=message):
        loaded.predict(data)


@pytest.mark.parametrize("kind", [object, "boolean", "bool[pyarrow]"])
def test_flags_with_a_gap_count_as_numbers(loaded, kind):
    flags = ROWS.assign(fare=pd.Series([True, None, False, True], dtype=kind))
    assert loaded.predict(flags).equals(loaded.predict(ROWS.assign(fare=[1, None, 0, 1])))


def test_a_frame_that_needs_no_reading_is_checked_and_scored_as_any_other(tmp_path):
    rows = pd.DataFrame({"age": [1.0, 2.0, 3.0], "plan": ["a", "b", "a"]}, index=[7, 7, 2])
    encoder = Encoder.fit(rows, [Column("age", "number", "none"), Column("plan", "category")])
    network = Network([np.array([[1.0], [0], [-4]])], [np.zeros(1)], ["linear"])
    summary = Summary({}, {"age": Sizes(1, 3, 3, False)}, {}, [])
    save_model(FittedModel(encoder, network, summary=summary), tmp_path)
    served = mlflow.pyfunc.load_model(str(tmp_path))
    scored = served.predict(rows.assign(age=[1, 2, 999_999]))  # A filler counts as the median.
    np.testing.assert_allclose(scored["score"], expit([1, -2, 2]))
    assert list(scored.index) == [7, 7, 2]
    with pytest.raises(MlflowException, match="'age' holds numbers, but row 2 is 'inf'"):
        served.predict(rows.assign(age=[1, np.inf, 3]))
    with pytest.raises(MlflowException, match="two columns named 'Age'"):
        served.predict(rows.assign(Age=0))
    with pytest.raises(MlflowException, match="needs the column 'plan'"):
        served.predict(rows[["age"]])
