import json
import subprocess
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.special import expit
from typer.testing import CliRunner

from fairops import load_dataset, predict
from fairops.cli import app
from fairops.errors import FairopsWarning, InputError
from fairops.model.columns import Column
from fairops.model.encoder import Encoder
from fairops.model.fitted import FittedModel, GroupThresholds
from fairops.model.predictors import Network
from fairops.tracking.models import load_model, save_model

pytestmark = pytest.mark.filterwarnings("error::fairops.errors.FairopsWarning")
URI = "fares"
ROWS = pd.DataFrame(
    {
        "ticket": ["007", "=1+1", "NA", " a, b ", ""],
        "port": ["S", "C", "S", "C", "S"],
        "fare": ["1.50", "-2.5", "", "0.25", "1000.5"],
    }
)
SCORES = expit([1.5 - 1, -2.5 + 1, 2 - 1, 0.25 + 1, 1000.5 - 1])  # An empty fare is the median, 2.


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A model whose logit is the fare, plus 1 at port C or minus 1 at S."""
    seen = pd.DataFrame({"fare": [1.0, 3.0], "port": ["C", "S"]})
    encoder = Encoder.fit(seen, [Column("fare", "number", "none"), Column("port", "category")])
    network = Network([np.array([[1.0], [1.0], [-1.0]])], [np.zeros(1)], ["linear"])
    folder = tmp_path_factory.mktemp("saved") / "model"
    save_model(FittedModel(encoder, network, classes=("no", "yes")), folder)
    return folder


@pytest.fixture(autouse=True)
def _model(saved):
    Path(URI).symlink_to(saved)


def score(rows, **options):
    rows.to_csv("in.csv", index=False)
    predict(URI, "in.csv", "out.csv", **options)
    return pd.read_csv("out.csv", dtype=str, keep_default_na=False).astype({"score": float})


@pytest.mark.parametrize("chunk_rows", [1, 2, 100])
def test_scores_are_added_and_other_cells_stay_as_they_were(chunk_rows):
    out = score(ROWS, chunk_rows=chunk_rows)
    pd.testing.assert_frame_equal(
        out.drop(columns=["score", "prediction", "predicted_label"]), ROWS
    )
    np.testing.assert_allclose(out["score"], SCORES)
    assert list(out["prediction"]) == list("10111")
    assert list(out["predicted_label"]) == ["yes", "no", "yes", "yes", "yes"]


@pytest.mark.parametrize("out", ["out.parquet", "out.xlsx"])
def test_a_messy_file_in_another_column_order_gives_the_same_scores(out):
    messy = ROWS.assign(fare=["1,5", "-2,5", "n/a", "0,25", "1.000,5"], port=list("scSCs"))
    messy.iloc[:, ::-1].rename(columns=str.upper).to_csv(
        "in.csv", sep=";", index=False, encoding="utf-16"
    )
    words = ["predict", URI, "in.csv", "--out", out, "--encoding=utf-16", "--json"]
    result = CliRunner().invoke(app, words)
    assert json.loads(result.stdout) == {
        "out": str(Path(out).absolute()),
        "rows": 5,
        "selected": 4,
        "policy": "threshold 0.5",
        "favorable": None,
        "positive": "yes",
        "notices": [],
    }
    back = pd.read_parquet(out) if out.endswith("parquet") else pd.read_excel(out)
    np.testing.assert_allclose(back["score"], SCORES)
    assert (list(back["TICKET"][:2]), back["FARE"][4]) == (["007", "=1+1"], 1000.5)


@pytest.mark.parametrize("chunk_rows", [2, 100])
def test_a_dataframe_comes_back_scored_with_its_own_index_names_and_types(chunk_rows):
    rows = ROWS.assign(fare=pd.to_numeric(ROWS["fare"]), port=pd.Categorical(ROWS["port"]))
    rows = rows.rename(columns={"ticket": 0, "fare": " Fare"}).set_axis([9, 9, 3, 7, 1])
    given = rows.copy()
    scored = predict(URI, given, chunk_rows=chunk_rows)
    pd.testing.assert_frame_equal(given, rows)
    pd.testing.assert_frame_equal(scored.iloc[:, :3], rows, check_column_type=False)
    assert list(scored)[3:] == ["score", "prediction", "predicted_label"]
    np.testing.assert_allclose(scored["score"], SCORES)
    assert list(Path().iterdir()) == [Path(URI)]


def test_a_file_or_an_arrow_table_comes_back_as_a_dataframe():
    ROWS.to_csv("in.csv", index=False)
    scored = predict(URI, "in.csv", chunk_rows=2)
    assert (list(scored.index), scored["ticket"][0], scored["fare"][0]) == ([*range(5)], "007", 1.5)
    np.testing.assert_allclose(scored["score"], SCORES)
    np.testing.assert_allclose(predict(URI, pa.table(ROWS))["score"], SCORES)


def test_with_a_file_to_write_the_result_is_a_dict_with_notices():
    with pytest.warns(FairopsWarning):
        written = predict(URI, ROWS.assign(Score=700), "out.csv")
    with pytest.warns(FairopsWarning):
        assert list(predict(URI, ROWS.assign(Score=700)))[3:5] == ["input_Score", "score"]
    assert isinstance(written, dict)
    assert (written["rows"], written["selected"], len(pd.read_csv("out.csv"))) == (5, 4, 5)
    (notice,) = written.notices
    assert written.to_dict() == written | {"notices": [{"code": "column_renamed", "text": notice}]}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (ROWS[:0], "no rows"),
        (ROWS.to_numpy(), "a path or a DataFrame"),
        (ROWS.drop(columns="port"), "needs the column 'port'"),
        (ROWS.assign(fare=[1, 2, 3, 4, "free"]), "row 5 is 'free'"),
    ],
)
def test_a_bad_dataframe_gets_one_clear_message(table, message):
    with pytest.raises(InputError, match=message):
        predict(URI, table, chunk_rows=2)


def test_parquet_types_survive_chunks_with_only_empty_cells():
    typed = ROWS.assign(
        fare=pd.to_numeric(ROWS["fare"]),
        port=pd.Categorical(ROWS["port"]),
        id=pd.array([None, None, 2**62 + 1, 1, 2], dtype="Int64"),
        day=[None, None, *pd.date_range("2024-01-01", periods=3).date],
    )
    typed.to_parquet("in.parquet")
    predict(URI, "in.parquet", "out.parquet", chunk_rows=2)
    back = pd.read_parquet("out.parquet", dtype_backend="pyarrow")
    assert (back["id"][2], back["day"][4]) == (2**62 + 1, typed["day"][4])
    np.testing.assert_allclose(back["score"].to_numpy(), SCORES)


def test_a_new_category_is_scored_as_unknown_and_reported():
    with pytest.warns(FairopsWarning, match=r"In 2 of 5 rows, 'port' .*\(row 3 is 'Q'\)"):
        out = score(ROWS.assign(port=list("SQSQS")), chunk_rows=2)
    assert out["score"][1] == pytest.approx(expit(-2.5))


def test_rows_of_an_unknown_group_get_the_common_threshold_and_a_warning():
    rule = GroupThresholds((Column("sex", "category"),), (("F",), ("M",)), (0.1, 0.9), 0.75)
    save_model(replace(load_model(URI), rule=rule), Path("cut"))
    ROWS.assign(sex=["M", "f", "male", "", "F"]).to_csv("in.csv", index=False)
    with pytest.warns(FairopsWarning, match="2 of 5 rows, starting at row 4, are of no group"):
        predict("cut", "in.csv", "out.csv", chunk_rows=3)
    assert list(pd.read_csv("out.csv")["prediction"]) == [0, 1, 0, 1, 1]


def test_the_users_own_score_column_is_kept():
    with pytest.warns(FairopsWarning, match="keeps it as 'input_score'"):
        out = score(ROWS.assign(score="700"))
    assert set(out["input_score"]) == {"700"}
    np.testing.assert_allclose(out["score"], SCORES)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ROWS.drop(columns="port"), "needs the column 'port'"),
        (ROWS.assign(fare=[1, 2, 3, 4, "free"]), "row 6 is 'free'"),
        (ROWS[:0], "no rows"),
    ],
)
def test_a_refusal_leaves_no_output(rows, message):
    with pytest.raises(InputError, match=message):
        score(rows, chunk_rows=2)
    assert set(Path().iterdir()) == {Path("in.csv"), Path(URI)}


def test_the_input_is_never_overwritten():
    ROWS.to_csv("in.csv", index=False)
    with pytest.raises(InputError, match="would overwrite"):
        predict(URI, "in.csv", "./in.csv")


def test_a_model_trained_on_decimal_commas_takes_no_point_for_granted():
    table = pd.DataFrame({"pay": ["85.000", "12.500"] * 20, "y": [1, 0] * 20, "s": [*"aabb"] * 10})
    table.to_csv("in.tsv", sep="\t", index=False)
    with warnings.catch_warnings(action="ignore"):
        data = load_dataset(data="in.tsv", label="y", group="s", decimal="comma")
    network = Network([np.ones((1, 1))], [np.zeros(1)], ["linear"])
    encoder = Encoder.fit(data.table, data.inputs)
    save_model(FittedModel(encoder, network, classes=data.classes), Path("pay"))
    with pytest.raises(InputError, match=r"row 2 is '85\.000', which could be 85 or 85000"):
        predict("pay", "in.tsv", "out.csv")
    with pytest.warns(FairopsWarning, match="1.234 is written 1234"):
        predict("pay", "in.tsv", "out.csv", decimal="comma")
    assert list(pd.read_csv("out.csv")["prediction"]) == list(table["y"])


@pytest.mark.parametrize(
    "cells",
    [{"fare": ["85.000"] * 4 + ["1.250.000"]}, {"fare": "1.234", "ticket": "1,2"}],
    ids=["a later chunk", "an ignored column"],
)
def test_a_decimal_mark_in_dispute_is_refused(cells):
    ROWS.assign(**cells).to_csv("in.tsv", sep="\t", index=False)
    with pytest.raises(InputError, match="--decimal"):
        predict(URI, "in.tsv", "out.csv", chunk_rows=2)
    assert not Path("out.csv").exists()


def test_a_mark_that_the_first_chunk_shows_holds_for_the_rest():
    rows = ROWS.assign(fare="1.002", ticket=["1,5", "2,5", "3", "4", "5"])
    rows.to_csv("in.csv", sep=";", index=False)
    predict(URI, "in.csv", "out.parquet", chunk_rows=2)
    assert set(pd.read_parquet("out.parquet")["fare"]) == {1002}


def test_a_column_with_no_number_at_all_is_reported():
    with pytest.warns(FairopsWarning, match="'fare' is empty in every row"):
        score(ROWS.assign(fare=""), chunk_rows=2)


@pytest.mark.slow
def test_ids_periods_and_times_pass_through():
    times = [None, None, *pd.date_range("2024-01-01 09:30", periods=3).time]
    rows = ROWS.assign(month=pd.period_range("2024-01", periods=5, freq="M"), time=times)
    rows.set_axis(list("abcde")).to_parquet("in.parquet")
    # Another process, in which pandas has not told Arrow of its periods.
    script = f"import fairops; fairops.predict('{URI}', 'in.parquet', 'out.parquet', chunk_rows=2)"
    subprocess.run([sys.executable, "-c", script], check=True)
    back = pq.read_table("out.parquet").to_pydict()
    assert (back["month"][0], back["time"]) == ("2024-01", times)
    assert back["__index_level_0__"] == list("abcde")

    ROWS.assign(ticket=[1001, None, 3, 4, 5], fare=1).to_excel("in.xlsx", index=False)
    predict(URI, "in.xlsx", "out.csv")
    assert pd.read_csv("out.csv", dtype=str)["ticket"][0] == "1001"
