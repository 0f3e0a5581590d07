"""`explain` and `predict --reasons`, on stored models."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from typer.testing import CliRunner

import fairops
from fairops.cli import app
from fairops.errors import FairopsWarning, InputError
from fairops.model.encoder import Encoder
from fairops.model.fitted import FittedModel
from fairops.model.predictors import Constant
from fairops.tracking.models import save_model
from tests.browser import DESKTOP, PHONE, bottom_of, browsing, clipped
from tests.commands.stored import store

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")


def planted(rows=3000):
    """`zip` gives `sex` away and moves the label; `skill` only moves it; `height` only gives it."""
    random = np.random.default_rng(0)
    male = random.random(rows) < 0.5
    table = pd.DataFrame(random.normal(size=(rows, 5)), columns=["skill", *"abcd"]).round(3)
    table["zip"] = np.where(random.random(rows) < np.where(male, 0.9, 0.1), "north", "south")
    table["height"] = (random.normal(size=rows) + male).round(3)
    merit = 2 * table["skill"] + 2 * (table["zip"] == "north") - 1 + random.normal(size=rows)
    return table.assign(sex=np.where(male, "M", "F"), hired=np.where(merit > 0, "yes", "no"))


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for method in ("boosting", "sklearn"):
        store(planted(), folder / method, method, label="hired", positive="yes", favorable="yes")
    return folder


@pytest.fixture
def stored(models):
    """Puts the planted rows in t.csv and a method's model of them in `model`."""

    def put(method="boosting"):
        Path("model").symlink_to(models / method)
        table = planted()
        table.to_csv("t.csv", index=False)
        return table

    return put


@pytest.mark.parametrize("method", ["boosting", "sklearn"], ids=["trees", "linear"])
def test_a_planted_proxy_comes_first_as_a_proxy_and_as_the_source_of_the_gap(stored, method):
    table = stored(method)
    found = fairops.explain("model", "t.csv", group="SEX", trust_model=True)
    fairops.predict("model", "t.csv", "s.csv", trust_model=True)
    means = logit(pd.read_csv("s.csv")["score"]).groupby(table["sex"]).mean()
    printed = found.to_dict()
    (gap,) = printed["gaps"]
    assert (gap["group"], gap["reference"]) == ({"sex": "F"}, {"sex": "M"})
    assert gap["gap"] == pytest.approx(means["F"] - means["M"])
    assert gap["gap"] == pytest.approx(sum(gap["contributions"].values()))
    assert next(iter(gap["contributions"])) == "zip"
    assert abs(gap["contributions"]["height"]) < 0.05 * abs(gap["gap"])
    assert [one["input"] for one in printed["proxies"][:2]] == ["zip", "height"]
    aucs = {one["input"]: one["auc"] for one in printed["proxies"]}
    assert [aucs["zip"], aucs["a"]] == pytest.approx([0.9, 0.5], abs=0.03)
    assert aucs[None] > aucs["zip"]
    assert (
        "'F' score worse on average, and that gap in scores comes from 'zip'"
        in printed["findings"][0]
    )
    np.testing.assert_allclose(
        found.contributions.sum(axis=1), found.scores - found.scores.mean(), atol=1e-9
    )


def test_weights_the_favorable_label_and_a_gap_that_is_chance(stored):
    table = stored().assign(w=np.arange(3000) % 3, coin=["heads", "tails"] * 1500)
    table.to_csv("t.csv", index=False)
    found = fairops.explain("model", "t.csv", group=["sex", "coin"], weight="w", favorable="no")
    kept = table[table["w"] > 0]
    means = (found.scores.to_numpy() * kept["w"]).groupby(kept["sex"]).sum() / kept.groupby("sex")[
        "w"
    ].sum()
    assert (found.gaps[0].group, found.gaps[0].gap) == ("M", pytest.approx(means["M"] - means["F"]))
    assert "'M' score worse" in found.findings()[0]
    assert found.findings()[2].endswith("no more than chance explains.")


def test_reasons_go_to_adverse_decisions_whatever_the_chunks(stored):
    table = stored().assign(reason_1="mine")
    table.to_csv("t.csv", index=False)
    fairops.predict("model", "t.csv", "a.csv", reasons=2)
    fairops.predict("model", "t.csv", "b.parquet", reasons=2, chunk_rows=700)
    scored = pd.read_csv("a.csv")
    assert list(scored)[-7::3] == ["reason_1", "reason_2", "reason_note"]
    assert set(scored["input_reason_1"]) == {"mine"}
    assert scored["reason_1"].notna().equals(scored["predicted_label"] == "no")
    assert scored["reason_2"].equals(pd.read_parquet("b.parquet")["reason_2"])
    refused = scored[scored["predicted_label"] == "no"]
    assert set(refused.query("skill < -1.5")["reason_1"]) == {"skill"}
    assert set(refused.query("skill > 0.2 and zip == 'south'")["reason_1"]) == {"zip"}

    refused[:1][list(planted())].to_csv("one.csv", index=False)
    fairops.predict("model", "one.csv", "c.csv", reasons=2)
    assert pd.read_csv("c.csv").iloc[0, -2:].equals(refused.iloc[0, -2:])
    with pytest.warns(FairopsWarning, match="one.csv has only 1 row"):
        fairops.predict("model", "one.csv", "c.csv", reasons=2, background="one.csv")


def test_bad_input_gets_one_clear_message(stored):
    stored().assign(all="same").drop(columns="a").to_csv("short.csv", index=False)
    for call, message in [
        (lambda: fairops.explain("model", "t.csv", group="sx"), "Did you mean 'sex'"),
        (lambda: fairops.explain("model", "t.csv", group="height"), "--edges"),
        (lambda: fairops.explain("model", "short.csv", group="all"), "no gap"),
        (lambda: fairops.explain("model", "short.csv", group="sex"), "needs the column 'a'"),
        (lambda: fairops.explain("model", "t.csv", group="sex", favorable="x"), "not a value"),
        (lambda: fairops.predict("model", "t.csv", "o.csv", reasons=0), "between 1 and"),
        (lambda: fairops.predict("model", "t.csv", "o.csv", background="t.csv"), "Add --reasons"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


@pytest.mark.slow
def test_neither_needs_tensorflow(stored):
    stored()
    script = "import sys; sys.modules.update(tensorflow=None); from fairops.cli import main; main()"
    for words in (
        ["predict", "--out=o.csv", "--reasons=1"],
        ["explain", "--group=sex", "--html=e.html"],
    ):
        command = [sys.executable, "-c", script, *words, "model", "t.csv", "--json"]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        assert json.loads(printed, parse_constant=pytest.fail)["rows"] == 3000


def test_a_model_with_no_inputs_has_no_gap_and_no_reasons():
    planted().to_csv("t.csv", index=False)
    save_model(FittedModel(Encoder((), ()), Constant(0.0), classes=("no", "yes")), Path("model"))
    found = fairops.explain("model", "t.csv", group="sex")
    assert [(gap.gap, gap.contributions) for gap in found.gaps] == [(0, {})]
    assert "no more than chance" in found.to_html("e.html").read_text(encoding="utf-8")
    fairops.predict("model", "t.csv", "s.csv", reasons=1, favorable="yes")
    assert pd.read_csv("s.csv")["reason_1"].isna().all()


def test_a_count_is_as_many_rows(stored):
    table = stored()[:300].assign(n=np.arange(300) % 3)
    table.to_csv("counted.csv", index=False)
    table.loc[table.index.repeat(table["n"])].to_csv("each.csv", index=False)
    counted = fairops.explain("model", "counted.csv", group="sex", count="n")
    assert counted.gaps == fairops.explain("model", "each.csv", group="sex").gaps


def test_a_dataframe_is_explained_as_its_file_is(stored):
    table = stored()[:300].set_axis(range(300, 0, -1))
    table.to_csv("t.csv", index=False)
    found = fairops.explain("model", table, group="sex")
    words = ["explain", "model", "t.csv", "--group=sex", "--json"]
    assert found.to_dict() == json.loads(CliRunner().invoke(app, words).stdout)
    assert found.scores.index.equals(table.index)
    assert found.contributions.index.equals(table.index)
    assert "300 rows of the table" in found.to_html("e.html").read_text(encoding="utf-8")


def test_with_no_model_it_gives_the_proxies_among_a_tables_columns():
    planted(1200).to_csv("t.csv", index=False)
    words = "explain", "t.csv", "--group=sex", "--drop=hired", "--html=page.html"
    found = json.loads(CliRunner().invoke(app, [*words, "--json"]).stdout)
    aucs = {one["input"]: one["auc"] for one in found["proxies"]}
    assert list(aucs)[:2] == ["zip", "height"]
    assert aucs == pytest.approx(
        dict.fromkeys(["skill", *"abcd"], 0.5) | aucs_of_planted(), abs=0.06
    )
    assert (found["model_uri"], found["gaps"]) == (None, [])
    assert "led by 'zip'" in Path("page.html").read_text().replace("&#39;", "'")
    assert "height" in CliRunner().invoke(app, words).stdout
    same = fairops.explain(planted(1200).drop(columns="hired"), group="sex")
    assert same.to_dict()["proxies"] == found["proxies"]
    with pytest.raises(InputError, match="Name the table of rows too"):
        fairops.explain("models:/loans/1", group="sex")


def aucs_of_planted():
    """Nine in ten have their sex's zip, and heights differ by one deviation."""
    return {"zip": 0.9, "height": 0.76, None: 0.94}


def test_the_answer_names_the_input_with_margins_that_a_bootstrap_confirms(stored):
    table = stored()
    found = fairops.explain("model", "t.csv", group="sex")
    assert found.answer.line.startswith("The model scores sex “F” worse than “M”. The input “zip”")
    fairops.predict("model", "t.csv", "s.csv")
    selected = pd.read_csv("s.csv")["prediction"].to_numpy()
    values = np.column_stack([selected, found.contributions["zip"], found.scores])
    women, men = (values[table["sex"] == sex] for sex in "FM")
    random = np.random.default_rng(0)
    gaps = np.array(
        [
            np.subtract(*(random.choice(own, len(own)).mean(0) for own in (women, men)))
            for _ in range(1000)
        ]
    )
    (gap,) = found.gaps
    expected = 1.96 * gaps[:, 0].std(), 1.96 * (gaps[:, 1] / gaps[:, 2]).std()
    assert (gap.rate_margin, gap.top_share_margin) == pytest.approx(expected, rel=0.1)
    assert found.answer.figures[0].value == f"{women[:, 0].mean():.1%}"
    again = CliRunner().invoke(app, shlex.split(found.command)[1:]).stdout
    assert " ".join(again.split()).startswith(found.answer.line)


@pytest.mark.slow
@pytest.mark.parametrize("model", [["model"], []], ids=["model", "no model"])
def test_the_page_opens_with_the_answer_and_nothing_is_clipped(stored, model):
    table = stored()
    table.assign(sex=table["sex"].replace("F", "<img src=x>" + "f" * 30)).to_csv(
        "t.csv", index=False
    )
    path = fairops.explain(*model, "t.csv", group="sex").to_html("e.html")
    with browsing(path.absolute()) as page:
        assert "“zip”" in page.inner_text(".answer")
        assert bottom_of(page, ".first", DESKTOP) < 900
        assert bottom_of(page, ".sureness", PHONE) < 667
        assert page.locator("img").count() == 0
        assert clipped(page) == []
