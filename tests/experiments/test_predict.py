import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from typer.testing import CliRunner

from fairops import predict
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
    save_model(FittedModel(encoder, network), folder)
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
    pd.testing.assert_frame_equal(out.drop(columns=["score", "prediction"]), ROWS)
    np.testing.assert_allclose(out["score"], SCORES)
    assert list(out["prediction"]) == list("10111")


@pytest.mark.parametrize("out", ["out.parquet", "out.xlsx"])
def test_a_messy_file_in_another_column_order_gives_the_same_scores(out):
    messy = ROWS.assign(fare=["1,5", "-2,5", "n/a", "0,25", "1.000,5"], port=list("scSCs"))
    messy.iloc[:, ::-1].rename(columns=str.upper).to_csv(
        "in.csv", sep=";", index=False, encoding="utf-16"
    )
    result = CliRunner().invoke(app, ["predict", URI, "in.csv", "--out", out, "--json"])
    assert json.loads(result.stdout) == {"out": str(Path(out).absolute()), "rows": 5, "selected": 4}
    back = pd.read_parquet(out) if out.endswith("parquet") else pd.read_excel(out)
    np.testing.assert_allclose(back["score"], SCORES)
    assert (list(back["TICKET"][:2]), back["FARE"][4]) == (["007", "=1+1"], 1000.5)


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
