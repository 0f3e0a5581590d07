"""Reasons need a direction, and come from a stored background that holds no one."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from typer.testing import CliRunner

import fairops
from fairops.cli import app
from fairops.errors import InputError
from fairops.tracking.models import load_model, save_model
from tests.commands.stored import store
from tests.support import biased_table

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
TREES = {"method": "boosting", "trees": 10, "learning_rate": 0.5}
NEIGHBOURS = {"method": "sklearn.neighbors.KNeighborsClassifier"}
REASONS = ["reason_1", "reason_2"]


def run(*words):
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return " ".join(result.stdout.split())


def reasons(rows, uri="model", **options):
    rows.to_csv("in.csv", index_label="person")
    fairops.predict(uri, "in.csv", "out.csv", reasons=2, trust_model=True, **options)
    return pd.read_csv("out.csv", index_col="person")[REASONS].fillna("")


@pytest.mark.parametrize(
    "method",
    [TREES, NEIGHBOURS, {"method": "thresholds", "base": TREES}],
    ids=["exact", "estimated", "group thresholds"],
)
def test_a_person_gets_the_same_reasons_in_any_file(method):
    table = biased_table(400)
    store(table, "model", method, label="hired", favorable=1)
    whole = reasons(table[:80])
    refused = table.loc[whole.index[whole["reason_1"] != ""]]
    assert len(refused) > 20
    for part in (refused[::-1], refused[:1]):
        pd.testing.assert_frame_equal(reasons(part, chunk_rows=13), whole.loc[part.index])


@pytest.mark.slow
def test_a_benchmarks_and_a_promoted_model_bring_their_own_background(empty_store):
    table = biased_table(300)
    table.to_csv("t.csv", index=False)
    Path("suite.yaml").write_text(json.dumps({"models": {"Trees": TREES}}))
    given = {"label": "hired", "group": "sex", "favorable": 1, "protocol": "holdout", "jobs": 1}
    fairops.benchmark(data="t.csv", suite="suite.yaml", **given)
    (fold,) = empty_store.search("tags.`fairops.model` = 'Trees'")
    for uri in (f"runs:/{fold.info.run_id}/model", fairops.promote(name="m").model_uri):
        assert set(reasons(table[table["skill"] < -1.5], uri)["reason_1"]) == {"skill"}


def test_an_older_model_needs_a_background_which_is_drawn_from_the_whole_file(monkeypatch):
    table = biased_table(600)
    model = store(table, "new", TREES, label="hired", favorable=1)
    save_model(replace(model, summary=None), Path("model"))
    with pytest.raises(InputError, match="Add --background"):
        reasons(table)
    assert not Path("out.csv").exists()
    # Beside the first chunk alone, which has the least skilled, no one here would lack skill.
    monkeypatch.setattr("fairops.features.predict.background._CHUNK_ROWS", 60)
    table.sort_values("skill").to_csv("sorted.csv", index=False)
    weak = table[table["skill"].between(-1.2, -0.9) & (table["club"] == "chess")]
    assert set(reasons(weak, background="sorted.csv")["reason_1"]) - {""} == {"skill"}


@pytest.mark.parametrize("direction", ["unknown", "assumed"])
def test_with_no_stated_direction_reasons_are_refused_and_the_rest_is_neutral(direction):
    table = biased_table(400)
    model = store(table, "new", TREES, label="hired")
    save_model(replace(model, policy=replace(model.policy, direction=direction)), Path("model"))
    with pytest.raises(InputError, match=r"--favorable 0 if .* or --favorable 1 if"):
        reasons(table)
    assert not Path("out.csv").exists()
    said = run("predict", "model", "in.csv", "--out=out.csv")
    positive = pd.read_csv("out.csv")["prediction"]
    assert said.endswith(f"{positive.sum()} ({positive.mean():.1%}) got predicted_label = 1.")
    said += run("explain", "model", "in.csv", "--group=sex", "--html=page.html")
    assert "scores sex “F” lower than “M”" in said
    page = Path("page.html").read_text(encoding="utf-8").partition("<body")[2]
    for word in ("elected", "selects", "score worse", "is worse", "better"):
        assert word not in said + page
    assert "favorable" not in Path("model/MLmodel").read_text()
    assert fairops.explain("model", "in.csv", group="sex").to_dict()["favorable"] is None
    assert (reasons(table, favorable=0)["reason_1"] != "").tolist() == (positive == 1).tolist()


def test_a_reason_named_as_a_formula_stays_text():
    table = biased_table(300).rename(columns={"skill": "=1+1"})
    store(table, "model", TREES, label="hired", favorable=1)
    assert reasons(table)["reason_1"][table["=1+1"] < -1.5].unique().tolist() == ["'=1+1"]


def people(seed, count=500):
    random = np.random.default_rng(seed)
    age = random.integers(18, 70, count)
    columns = {
        "age": age,
        "tenure": (age - 18) * random.uniform(0.6, 1, count),
        "pay": random.lognormal(10, 1, count).round(),
        "debt": np.where(random.random(count) < 0.3, np.nan, random.integers(0, 4, count)),
        "stage": np.where(age < 40, "early", "late"),
        "town": random.choice(200, count, p=(p := 1 / np.arange(1, 201)) / p.sum()).astype(str),
    }
    labels = {"sex": random.choice(["F", "M"], count), "y": random.integers(0, 2, count)}
    return pd.DataFrame(columns | labels).assign(town=lambda own: "t" + own["town"])


def background(table, **options):
    model = store(table, "model", TREES | {"trees": 1}, label="y", **options)
    assert load_model("model").summary.background == model.summary.background
    return model.summary.rows(model.columns)


def test_the_background_is_spread_as_the_weighted_rows_are():
    table = people(0, 2000).assign(w=lambda own: np.where(own["age"] < 30, 6.0, 0.7))
    rows, weights = background(table, weight="w"), table["w"]
    assert list(rows) == ["age", "tenure", "pay", "debt", "stage", "town"]
    for name in ("age", "tenure", "pay"):
        assert rows[name].mean() == pytest.approx(np.average(table[name], weights=weights), 0.02)
    for told in (lambda t: t["debt"].isna(), lambda t: t["stage"] == "late"):
        assert told(rows).mean() == pytest.approx(
            np.average(told(table), weights=weights), abs=0.01
        )
    assert rows["age"].corr(rows["tenure"]) > 0.8
    assert ((rows["age"] < 40) == (rows["stage"] == "early")).mean() > 0.9


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("columns", [None, ["age", "debt", "stage"]], ids=["fine", "coarse"])
def test_the_background_has_no_row_and_no_value_of_one_person(seed, columns):
    persons = people(seed, 60 * 3**seed)
    persons = persons[[*columns, "sex", "y"]] if columns else persons
    rows = background(pd.concat([persons.reset_index()] * 12), id="index")
    assert len(rows) > 90
    for name in rows:
        counts = persons[name].value_counts()
        assert not rows[name].isin(counts.index[counts == 1]).any()
    alone = persons[list(rows)].drop_duplicates(keep=False)
    assert not len(rows.merge(alone.astype(rows.dtypes)))


class Sampling(LogisticRegression):
    def fit(self, rows, labels):
        self.seen_ = rows[::3]
        return super().fit(rows, labels)


def test_a_model_knows_what_else_in_it_gives_people_away():
    table, keeps = people(0, 120), ["a classifier that keeps training rows"]
    for method, told in [
        (NEIGHBOURS, keeps),
        ({"method": "sklearn.svm.SVC"}, keeps),
        ({"method": "sklearn.ensemble.RandomForestClassifier", "n_estimators": 3}, []),
        ({"method": "sklearn", "classifier": Sampling()}, keeps),
        ({"method": "sklearn"}, []),
    ]:
        assert store(table, "model", method, label="y").summary.personal == told
    named = pd.concat([table.assign(name=[f"n{i}" for i in range(120)]).reset_index()] * 10)
    model = store(named, "model", TREES, label="y", id="index", category="name")
    assert model.summary.personal == ["categories of 'name' that name single people"]
