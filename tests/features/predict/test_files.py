"""A file that is unlike the training rows is refused, and an honest one is not."""

from dataclasses import replace
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import fairops
from fairops.cli import app
from fairops.errors import FairopsWarning, InputError
from fairops.tracking.models import save_model
from tests.commands.stored import store
from tests.support import ROOT, biased_table

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
TREES = {"method": "boosting", "trees": 10, "learning_rate": 0.5}


def applicants(count=600, seed=0):
    random = np.random.default_rng(seed)
    married, age = random.random(count) < 0.6, random.integers(18, 70, count)
    income = random.lognormal(10.5, 0.6, count).round()

    def sometimes(share, values):
        return pd.Series(values).where(random.random(count) < share)

    columns = {
        "income": income,
        "age": age,
        "gains": sometimes(0.2, random.lognormal(7, 1.5, count).round()).fillna(0),
        "rent": sometimes(0.8, random.normal(900, 200, count).round()),
        "arrears": sometimes(0.04, random.integers(1, 9, count)),
        "married": np.where(married, "yes", "no"),
        "spouse_income": np.where(married, random.lognormal(10, 0.6, count).round(), np.nan),
        "years_insured": np.where(age > 25, age - 25, np.nan),
        "region": random.choice(["north", "south", "west"], count),
        "sex": random.choice(["F", "M"], count),
    }
    paid = np.log(income) + random.normal(0, 0.4, count) > 10.5
    return pd.DataFrame(columns).assign(paid=paid.astype(int))


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    model = store(applicants(), folder / "new", TREES, label="paid", favorable=1)
    save_model(replace(model, summary=None), folder / "old")
    cuts = {"method": "thresholds", "base": TREES}
    store(applicants(), folder / "cuts", cuts, label="paid", favorable=1)
    return folder


@pytest.fixture(autouse=True)
def _models(models):
    for folder in models.iterdir():
        Path(folder.name).symlink_to(folder)


def scores(rows, model="new", **options):
    rows.to_csv("in.csv", index=False)
    fairops.predict(model, "in.csv", "out.csv", **options)
    return pd.read_csv("out.csv")["score"]


def answers(rows):
    return mlflow.pyfunc.load_model(str(Path("new").resolve())).predict(rows)


LATER = applicants(120, seed=1)
BROKEN = {
    "empty number": ("income", np.nan, "is empty"),
    "empty where training had gaps": ("rent", np.nan, "is empty"),
    "empty beyond its segment": ("spouse_income", np.nan, "is empty"),
    "empty category": ("region", "", "is empty"),
    "recoded": ("region", LATER["region"].str[0], "does not know"),
    "in thousands": ("income", LATER["income"] / 1000, "another unit"),
    "in thousandths": ("income", LATER["income"] * 1000, "another unit"),
    "mostly zeros, in thousands": ("gains", LATER["gains"] / 1000, "another unit"),
    "mostly zeros, in thousandths": ("gains", LATER["gains"] * 1000, "another unit"),
    "all codes": ("income", 999999999, "code"),
}


@pytest.mark.parametrize("model", ["new", "old"])
@pytest.mark.parametrize(("column", "cells", "cause"), BROKEN.values(), ids=BROKEN)
def test_a_broken_input_is_refused_by_name_and_nothing_is_left(model, column, cells, cause):
    with pytest.raises(InputError, match=f"'{column}' .*{cause}.*--force"):
        scores(LATER.assign(**{column: cells}), model, chunk_rows=50)
    assert {path.name for path in Path().iterdir()} == {"in.csv", "new", "old", "cuts"}


def test_force_a_small_file_and_a_request_are_scored_as_they_are():
    broken = LATER.assign(income=LATER["income"] * 1000, age=np.nan, region="N")[:30]
    served = answers(broken)["score"]
    with pytest.raises(InputError, match=r"'income' .* 'age' .* 'region' "):
        scores(broken, chunk_rows=7)
    with pytest.warns(FairopsWarning, match="'income' seems to be in another unit"):
        CliRunner().invoke(app, ["predict", "new", "in.csv", "--out=out.csv", "--force"])
    np.testing.assert_allclose(pd.read_csv("out.csv")["score"], served)
    np.testing.assert_allclose(scores(broken[:29]), served[:29])


def test_explain_and_a_background_are_checked_alike():
    LATER.assign(income=LATER["income"] / 1000).to_csv("broken.csv", index=False)
    with pytest.raises(InputError, match=r"In broken\.csv, 'income'"):
        fairops.explain("new", "broken.csv", group="sex")
    assert len(fairops.explain("new", "broken.csv", group="sex", force=True).scores) == 120
    with pytest.raises(InputError, match=r"In the background broken\.csv, 'income'"):
        scores(LATER, reasons=1, background="broken.csv")


def test_dataframes_are_checked_as_files_are():
    broken = LATER.assign(income=LATER["income"] / 1000)
    with pytest.raises(InputError, match="In the table, 'income'"):
        fairops.explain("new", broken, group="sex")
    with pytest.raises(InputError, match="In the background, 'income'"):
        fairops.predict("new", LATER, reasons=1, background=broken)
    found = fairops.explain("new", broken, group="sex", force=True)
    assert [one["code"] for one in found.to_dict()["notices"]] == ["forced_despite_fault"]


def test_a_background_gives_the_same_reasons_as_a_file_and_as_a_dataframe():
    LATER.to_csv("in.csv", index=False)
    framed = fairops.predict("old", LATER, reasons=2, background=LATER).filter(like="reason")
    filed = fairops.predict("old", "in.csv", reasons=2, background="in.csv").filter(like="reason")
    assert framed["reason_1"].notna().sum() > 20
    pd.testing.assert_frame_equal(framed, filed)


def test_a_recoded_group_does_not_get_the_common_threshold():
    with pytest.raises(InputError, match="'sex' has values that the model does not know"):
        scores(LATER.replace({"sex": {"F": "female"}}), "cuts")
    assert len(scores(LATER.replace({"sex": {"F": ""}}), "cuts")) == 120


def test_honest_files_are_scored():
    later = applicants(2000, seed=2)
    for rows in (
        later.assign(income=later["income"] * 3)[:300],
        later.query("married == 'no'"),
        later.query("age <= 25"),
        later[later["arrears"].isna()],
        later.query("gains == 0 and region == 'west'"),
        later.nlargest(30, "gains"),
        later.nsmallest(30, "income"),
    ):
        assert len(scores(rows)) == len(rows) >= 30


def test_the_refused_rows_are_scored_where_a_gap_is_what_refused_them():
    table = pd.read_csv(ROOT / "tests" / "cases" / "gaps_that_tell.csv")
    model = store(table, "gaps", TREES | {"leaves": 2}, label="default", favorable=0)
    refused = table[model.decide(table)[1] == 1]
    assert refused["late_payments"].isna().all()
    assert len(scores(refused, "gaps")) > 100


@pytest.mark.parametrize("code", [999999999, -99999999, 9999998, 123456789012])
def test_a_code_counts_as_a_gap_in_files_and_in_requests(code):
    coded, empty = (
        LATER.assign(income=LATER["income"].mask(LATER.index < 9, c)) for c in (code, None)
    )
    expected = scores(empty)
    with pytest.warns(FairopsWarning, match=rf"In 9 of 120 rows, 'income' held a code.*'{code}'"):
        np.testing.assert_array_equal(scores(coded), expected)
    np.testing.assert_allclose(answers(coded[:1])["score"], expected[0])
    with pytest.raises(InputError, match="--missing 'income=VALUE'"):
        scores(coded[:1], "old")
    np.testing.assert_array_equal(scores(coded, "old", missing=f"income={code}"), expected)


def test_outputs_replace_no_input_and_no_file_of_someone_else():
    for name in ("in.csv", "typical.csv", "mine.csv"):
        LATER.to_csv(name, index=False)
    for out in ("in.csv", "typical.csv"):
        with pytest.raises(InputError, match="overwrite the input"):
            fairops.predict("new", "in.csv", out, reasons=1, background="typical.csv", force=True)
    with pytest.raises(InputError, match="--force"):
        fairops.predict("new", "in.csv", "mine.csv")
    assert fairops.predict("new", "in.csv", "mine.csv", force=True)["rows"] == 120
    Path("mine.html").write_text("mine")
    words = ["explain", "new", "in.csv", "--group=sex", "--html=mine.html"]
    assert "--force" in str(CliRunner().invoke(app, words).exception)
    assert Path("mine.html").read_text() == "mine"
    assert CliRunner().invoke(app, [*words, "--force"]).exit_code == 0


def test_a_dataframe_from_read_csv_is_scored_as_its_file():
    table = applicants()
    table = table.assign(
        pledge=np.where(table["paid"], "None", "Car"),
        branch=np.resize(["02139", "10001"], len(table)),
    )
    store(table, "pledged", TREES, label="paid", favorable=1, category="branch")
    table.to_csv("rows.csv", index=False)
    frame = pd.read_csv("rows.csv")
    assert frame["pledge"].isna().any()
    scored = fairops.predict("pledged", frame)
    assert scored["score"].tolist() == fairops.predict("pledged", "rows.csv")["score"].tolist()
    assert scored["prediction"].tolist() == table["paid"].tolist()


def test_a_european_files_thousands_keep_their_meaning_beside_the_scores():
    table = biased_table(200)
    store(table, "model", {"method": "boosting", "trees": 2}, label="hired")
    pay = 12_000 + table.index
    european = table.assign(pay=[f"{one:,}".replace(",", ".") for one in pay])
    european.to_csv("in.csv", sep=";", decimal=",", index=False)
    with pytest.warns(FairopsWarning, match="So that pay cannot be misread"):
        fairops.predict("model", "in.csv", "out.csv")
    assert pd.read_csv("out.csv")["pay"].tolist() == pay.tolist()
