"""The main job for a label that is an amount, from the table to an audited model."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requests
from scipy import stats
from sklearn.metrics import root_mean_squared_error

import fairops
from fairops import InputError
from fairops.tracking import reading
from fairops.tracking.store import Store
from tests.browser import browsing, clipped
from tests.support import free_port, listening, pay_table, running, wait_until

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
TABLE, NEW = pay_table(), pay_table(400, seed=3)
DATA = {"data": "pay.csv", "label": "pay", "group": "sex", "regression": True, "favorable": "high"}
TREES = {"method": "boosting", "trees": 12, "learning_rate": 0.3}
SUITE = {
    "baseline": "Plain",
    "models": {
        "Plain": TREES,
        "Moved": {
            "method": "quantiles",
            "base": TREES,
            "folds": 2,
            "sweep": {"strength": [0.5, 1]},
        },
        "Blind": TREES | {"method": "fair_boosting"},
        "Cuts": {"method": "thresholds"},
    },
}


@pytest.fixture(scope="module")
def _benchmarked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pay")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/mlflow.db")
        TABLE.to_csv("pay.csv", index=False)
        Path("suite.yaml").write_text(json.dumps(SUITE))
        result = fairops.benchmark(**DATA, suite="suite.yaml", jobs=1)
        return folder, result, fairops.analyze(at="ks_parity=0.8", tolerance=20_000)


@pytest.fixture
def result(_benchmarked, monkeypatch):
    monkeypatch.chdir(_benchmarked[0])
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{_benchmarked[0]}/mlflow.db")
    return _benchmarked[1]


@pytest.fixture
def analysis(_benchmarked, result):
    return _benchmarked[2]


def stored(result):
    store = Store.open()
    benchmark = reading.read_benchmark(store, store.get_run(result.run_id))
    return {model.name: model for model in benchmark.models}


def test_the_leaderboard_is_that_of_the_stored_amounts_and_resumes(result):
    assert "Cuts" not in result.leaderboard.index
    assert "'thresholds' does not predict amounts" in str(result.to_dict()["notices"])
    assert result.leaderboard["collapsed"].to_dict() == {n: n == "Constant" for n in stored(result)}
    rows = stored(result)["Moved strength=1"].predictions()
    np.testing.assert_array_equal(rows["label"], TABLE["pay"][rows["row"]])
    expected = [
        (
            root_mean_squared_error(fold["label"], fold["prediction"]),
            1 - stats.ks_2samp(*(own for _, own in fold.groupby("sex")["prediction"])).statistic,
        )
        for _, fold in rows.groupby("fold")
    ]
    found = result.leaderboard.loc["Moved strength=1", ["rmse", "ks_parity"]].to_numpy(float)
    np.testing.assert_allclose(found, np.mean(expected, 0))
    again = fairops.benchmark(**DATA, suite="suite.yaml", jobs=1)
    assert (again.run_id, again.trained) == (result.run_id, 0)


def test_the_repetitions_split_the_rows_differently(result):
    rows = stored(result)["Plain"].predictions()
    first, second = (set(rows["row"][rows["fold"] == fold]) for fold in (0, 2))
    assert 0.4 < len(first & second) / len(first) < 0.6


def test_the_report_speaks_in_the_labels_units(result, analysis):
    advice = analysis.recommendation.query("role == 'recommended'").set_index("metric")
    assert advice.at["rmse", "model"] == result.recommended
    assert advice.at["ks_distance", "ci_high"] < 0 < advice.at["rmse", "ci_low"]
    board = analysis.leaderboard.set_index("model")
    assert f"{board.at[result.recommended, 'rmse']:,.0f}" in analysis.page
    assert board.at["Plain", "ks_parity"] < 0.7 < 0.85 < board.at["Plain", "ks_parity_chance"]
    assert analysis.at_equal_fairness["reached"].tolist() == [True]
    assert any("predictions" in file.name for file in analysis.figures)
    # A tolerance in the label's units makes nothing comparable in a score that ends at 1.
    comparable = analysis.verdicts.query("finding == 'comparable'")
    assert set(comparable["metric"]) == {"rmse"}


def test_the_stored_figures_give_the_same_report_without_anyones_rows(analysis, monkeypatch):
    monkeypatch.setattr(reading, "has_rows", lambda *_: False)
    without = fairops.analyze(analysis.benchmark_ids, out="without")
    columns = ["rmse", "fu_ks", "ks_parity_chance", "mean_gap_chance"]
    pd.testing.assert_frame_equal(without.leaderboard[columns], analysis.leaderboard[columns])
    pd.testing.assert_frame_equal(without.groups, analysis.groups)


@pytest.mark.slow
def test_nothing_on_the_page_is_clipped(analysis):
    with browsing(analysis.report.absolute()) as page:
        assert clipped(page) == []


@pytest.fixture
def promoted(result):
    return fairops.promote(result.run_id, name="pay", model="Moved strength=1")


def test_a_promoted_model_predicts_exports_and_feeds_an_audit(promoted):
    assert "Mean prediction" in promoted.card
    assert "positive class" not in promoted.card
    scored = fairops.predict(promoted.model_uri, NEW)
    assert list(scored) == [*NEW, "score", "prediction"]
    means = scored.groupby("sex")[["score", "prediction"]].mean()
    gaps = 1 - means.min() / means.max()
    assert gaps["prediction"] < gaps["score"] / 2
    audit = fairops.audit(scored, amount="prediction", group="sex", favorable="high")
    assert audit.metrics["mean_gap"] == pytest.approx(gaps["prediction"])
    assert fairops.export(promoted.model_uri, "onnx", "pay.onnx", check=NEW).passed


@pytest.mark.slow
def test_it_is_served_over_http(promoted, tmp_path):
    port = free_port()
    command = [sys.executable, "-m", "mlflow", "models", "serve", "-m", promoted.model_uri]
    command += ["--env-manager", "local", "--host", "127.0.0.1", "--port", str(port)]
    with running(command, tmp_path) as server:
        wait_until(lambda: listening(port) or server.poll() is not None)
        body = {"dataframe_records": NEW[:5].to_dict("records")}
        answer = requests.post(f"http://127.0.0.1:{port}/invocations", json=body).json()
    expected = fairops.predict(promoted.model_uri, NEW)["prediction"][:5]
    np.testing.assert_allclose(pd.DataFrame(answer["predictions"])["prediction"], expected)


def test_explanations_add_up_to_amounts_and_reasons_go_to_those_who_get_less(result):
    uri = next(model.model_uri for model in result.models if model.name == "Plain")
    found, scored = fairops.explain(uri, NEW, group="sex"), fairops.predict(uri, NEW, reasons=1)
    amounts, (gap,) = scored["prediction"], found.gaps
    np.testing.assert_allclose(found.contributions.sum(axis=1), amounts - amounts.mean(), atol=1e-6)
    means = amounts.groupby(NEW["sex"]).mean()
    assert (gap.group, next(iter(gap.contributions))) == ("F", "club")
    assert gap.gap == pytest.approx(means["F"] - means["M"])
    assert f"{means['F']:,.0f}" in found.findings()[0]
    assert f"{means['F']:,.0f}" in found._page()
    has_reason = scored["reason_1"].notna()
    assert 0.3 < has_reason.mean() < 0.8
    assert amounts[has_reason].max() <= amounts[~has_reason].min()


def test_a_search_resumes_and_its_winner_is_benchmarked(result):
    Path("grid.yaml").write_text("l2: [1, 100000]")
    found = fairops.search(**DATA, method="linear", grid="grid.yaml", jobs=1)
    assert (found.metric, found.best.params) == ("rmse", {"l2": 1})
    assert fairops.search(**DATA, method="linear", grid="grid.yaml", jobs=1).trained == 0
    tested = fairops.benchmark(**DATA, study=found.study, models="Linear", jobs=1)
    assert tested.leaderboard.at["Linear", "optimistic"]


@pytest.mark.parametrize(
    ("job", "changes", "cause"),
    [
        (fairops.benchmark, {"regression": None}, r"--edges pay=\d.* with --regression"),
        (fairops.benchmark, {"select": 0.5}, "--select is for decisions"),
        (fairops.benchmark, {"threshold": 0.5}, "--threshold is for decisions"),
        (fairops.search, {"cost": "1:5"}, "--cost is for decisions"),
        (fairops.benchmark, {"positive": 1}, "--positive makes two classes"),
        (fairops.benchmark, {"edges": "pay=9"}, "--edges makes two classes"),
        (fairops.benchmark, {"favorable": 1}, "--favorable high if"),
        (fairops.benchmark, {"label": "city"}, "'city'"),
        (fairops.benchmark, {"suite": "frontier", "models": "UnfairLR"}, "not predict amounts"),
        (fairops.search, {"metric": "auc"}, "These do: rmse"),
        (fairops.alternatives, {}, "is for decisions"),
    ],
)
def test_what_makes_no_sense_for_an_amount_is_refused(job, changes, cause):
    TABLE.to_csv("pay.csv", index=False)
    with pytest.raises(InputError, match=cause):
        job(**DATA | changes)


def test_a_model_that_is_no_better_than_the_average_is_called_so(result):
    noise = TABLE.assign(pay=np.random.default_rng(0).permutation(TABLE["pay"]))
    options = DATA | {"data": noise, "suite": "suite.yaml", "models": "Plain", "jobs": 1}
    useless = fairops.benchmark(**options, protocol="holdout")
    assert "no_better_than_mean" in [one["code"] for one in useless.to_dict()["notices"]]
    assert "no model has smaller errors" in fairops.analyze(useless.run_id, out="noise").page


def test_a_test_of_decisions_is_refused(result):
    with pytest.raises(InputError, match="'delong' is for decisions"):
        fairops.analyze(result.run_id, test="delong")


def test_typed_edges_make_two_classes_of_a_bundled_amount():
    assert fairops.load_dataset("wages").labels.max() > 10_000
    assert set(fairops.load_dataset("wages", edges="wage=500").labels) == {0, 1}
