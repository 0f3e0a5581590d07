"""`alternatives` from a table to a registered model, on real stores."""

import html
import json
import re
import signal
from pathlib import Path
from types import SimpleNamespace

import mlflow
import numpy as np
import optuna
import pandas as pd
import pytest
from distributed import LocalCluster
from scipy.stats import ttest_rel
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fairops
from fairops.errors import FairopsWarning, InputError, UnmetError
from fairops.features.alternatives import certifying, searching, validating
from fairops.features.alternatives.pages import with_looks
from fairops.features.alternatives.reserve import Reserve
from fairops.notices import Notice
from fairops.tracking.models import load_model
from fairops.tracking.store import Store
from tests.browser import DESKTOP, PHONE, bottom_of, browsing, clipped
from tests.commands.small_search import INCUMBENT
from tests.commands.work import copy_folder, write_yaml
from tests.conftest import _copy_store, _working_in
from tests.support import ROOT, biased_table

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")

OPTIONS = {"data": "hiring.csv", "label": "hired", "group": "sex", "favorable": 1, "select": 0.5}
OPTIONS |= {"incumbent": "ours.yaml", "tolerance": 0.06}
TYPED = [word for name, value in OPTIONS.items() for word in (f"--{name}", value)]
HOSTILE = "<b>club</b> & $x$"


def write_inputs(table=None):
    table = biased_table(2000).rename(columns={"club": HOSTILE}) if table is None else table
    table.to_csv("hiring.csv", index=False)
    write_yaml("ours.yaml", **INCUMBENT)
    write_yaml("grid.yaml", leaves=[2])
    return table


def search(**options):
    return fairops.alternatives(**OPTIONS | {"grid": "grid.yaml", "jobs": 1} | options)


def trials_of(result):
    study = optuna.load_study(study_name=result.study, storage=result.storage)
    return sorted((t.user_attrs["fairops"] for t in study.trials), key=lambda one: one["number"])


def findings(result):
    """All that a call found, without the names of its run."""
    found = result if isinstance(result, dict) else result.to_dict()
    models = [found[key] and found[key] | {"model_uri": None} for key in ("incumbent", "chosen")]
    return [*models, found["tests"], found["answer"]]


def reserved_rows(result):
    return pd.read_parquet(
        mlflow.artifacts.download_artifacts(f"runs:/{result.run_id}/reserved.parquet")
    )


def text_of(result):
    return " ".join(re.sub("<[^>]+>", " ", result.report.read_text(encoding="utf-8")).split())


@pytest.fixture(scope="module")
def first(_ready_store, tmp_path_factory):
    folder = tmp_path_factory.mktemp("alternatives")
    _copy_store(_ready_store, folder)
    with _working_in(folder):
        table = write_inputs()
        return SimpleNamespace(folder=folder, table=table, result=search())


@pytest.fixture
def certified(first, tmp_path):
    """In a copy of its folder."""
    copy_folder(first.folder, tmp_path)
    return first.result


def test_the_figures_are_those_of_the_stored_models_on_the_reserved_rows(certified, first):
    rows = first.table.iloc[reserved_rows(certified)["row"].unique()]
    assert (certified.certified, len(rows), certified.looks) == (True, 600, 1)
    for model in (certified.incumbent, certified.chosen):
        scored = mlflow.pyfunc.load_model(model.model_uri).predict(rows.drop(columns="sex"))
        rates = scored["prediction"].groupby(rows["sex"]).mean()
        assert model.metrics["impact_ratio"] == pytest.approx(rates.min() / rates.max())
        assert model.metrics["auc"] == pytest.approx(roc_auc_score(rows["hired"], scored["score"]))
        assert scored["prediction"].mean() == pytest.approx(0.5, abs=0.05)
        logged = mlflow.get_logged_model(mlflow.models.get_model_info(model.model_uri).model_id)
        assert [m.value for m in logged.metrics if m.key.endswith("/auc")] == [model.metrics["auc"]]
    assert certified.chosen.metrics["impact_ratio"] > certified.incumbent.metrics["impact_ratio"]
    passed = [test["passed"] for test in certified.tests]
    assert all(passed[:-1])
    assert certified.chosen.name == certified.tests[sum(passed) - 1]["name"]


def test_the_study_has_two_objectives_and_a_run_for_each_trial(certified):
    study = optuna.load_study(study_name=certified.study, storage=certified.storage)
    assert study.metric_names == ["auc", "impact_ratio"]
    families = {"incumbent", "fair boosting", "reweighing", "other settings", "without proxies"}
    assert {trial.params["family"] for trial in study.trials} == families
    store = Store.open()
    logged = {
        run.info.run_name: [run.data.metrics[key] for key in study.metric_names]
        for run in store.children(store.get_run(certified.run_id))
    }
    assert logged == {trial.user_attrs["name"]: trial.values for trial in study.trials}
    assert len(logged) == certified.trained
    (winner,) = store.search("tags.`fairops.winner` = 'true'")
    assert winner.info.run_name == certified.chosen.name
    assert min(trial.duration.total_seconds() for trial in study.trials) > 0.005
    with pytest.raises(InputError, match="no settings to benchmark"):
        fairops.benchmark(data="hiring.csv", label="hired", group="sex", study=certified.study)


def test_the_document_tells_all_and_keeps_names_as_text(certified):
    page, text = certified.report.read_text(encoding="utf-8"), text_of(certified)
    assert text.index("is certified") < text.index("1. The data") < text.index("How to repeat")
    assert " ".join(certified.answer) in html.unescape(text)
    assert "<b>club" not in page
    assert not re.search(r"<script|(src|href)=\"(?!data:|#)", page)
    rows = reserved_rows(certified).pivot(index="row", columns="trial", values="prediction")
    moved = rows[certified.chosen.trial] - rows[0]
    gained, lost = (moved > 0).sum(), (moved < 0).sum()
    assert f"{gained} of the 600 would gain the favorable decision, and {lost} would lose" in text
    # The planted proxy makes most of the incumbent's gap.
    assert re.search(r"Incumbent &lt;b&gt;club", text)


def test_the_large_figures_are_those_of_the_reserved_rows(certified):
    ratio, auc, errors = certified.glance.figures
    for figure, key in ((ratio, "impact_ratio"), (auc, "auc")):
        both = (f"{own.metrics[key]:.3f}" for own in (certified.incumbent, certified.chosen))
        assert (figure.before, figure.value) == tuple(both)
    rows = reserved_rows(certified).eval("wrong = 1000 * (label != prediction)")
    wrong = rows.pivot(index="row", columns="trial", values="wrong")[[certified.chosen.trial, 0]]
    assert [errors.value, errors.before] == [f"{mean:.0f}" for mean in wrong.mean()]
    ends = re.findall(r"(\d+) (more|fewer)", errors.interval)
    expected = ttest_rel(*wrong.to_numpy(float).T).confidence_interval()
    assert [int(n) * (-1) ** (way == "fewer") for n, way in ends] == pytest.approx(expected, abs=1)


def test_a_later_search_is_warned_of_under_a_stored_documents_answer(certified):
    page = with_looks(certified.document, 1, 2, 0.95)
    assert page.index("is certified") < page.index("2 different searches") < page.index("Arrows")


def test_a_repeat_trains_nothing_and_is_no_new_look(certified, monkeypatch):
    monkeypatch.delattr(validating, "held_out")
    monkeypatch.delattr(validating, "fit_all")
    again = search(out="elsewhere")
    assert (again.run_id, again.trained, again.looks) == (certified.run_id, 0, 1)
    assert findings(again) == findings(certified)
    assert again.report == Path("elsewhere/report.html").absolute()
    assert again.report.read_bytes() == certified.report.read_bytes()
    assert again.to_html("page.html").read_bytes() == certified.report.read_bytes()
    assert again.to_dict()["notices"] == certified.to_dict()["notices"]
    with pytest.raises(InputError, match="differs from this search in its tolerance"):
        search(study=certified.study, tolerance=0.02)


@pytest.mark.slow
def test_the_reserved_labels_change_neither_the_search_nor_the_order(certified, first, monkeypatch):
    orders, fit = [], searching.Search.fit
    monkeypatch.setattr(searching.Search, "fit", lambda *a: orders.append(fit(*a)) or orders[-1])
    before, table = reserved_rows(certified), first.table.copy()
    rows = before["row"].unique()
    table.loc[rows, "hired"] = np.random.default_rng(0).integers(2, size=len(rows))
    write_inputs(table)
    changed = search()
    assert changed.incumbent.metrics["auc"] < 0.6 < certified.incumbent.metrics["auc"]
    assert trials_of(changed) == trials_of(certified)
    assert (
        len({re.search(r"gave nos?\. [\d, ]+", text_of(r))[0] for r in (changed, certified)}) == 1
    )
    for tried, model in orders[0].order[: len(certified.tests)]:
        scores = before["score"][before["trial"] == tried.number]
        np.testing.assert_array_equal(model.decide(table.iloc[rows])[0], scores)


@pytest.mark.slow
def test_a_capped_call_reads_no_reserved_row_and_each_new_search_is_a_look(certified, monkeypatch):
    Store.open().client.delete_run(certified.run_id)
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "another")
    other = {"seed": 1, "drop": "city", "require": "impact_ratio>=0.99", "tolerance": 0.02}
    with monkeypatch.context() as patch:
        patch.delattr(certifying, "certificates")
        capped = search(trials=3, **other)
    assert (capped.trained, capped.outcome, capped.report, capped.looks) == (
        3,
        "unfinished",
        None,
        1,
    )
    assert len(trials_of(capped)) == 3
    with pytest.raises(InputError, match="no document yet"):
        capped.to_html("page.html")
    with pytest.raises(InputError, match="unfinished"):
        fairops.promote(name="hiring")
    with pytest.warns(FairopsWarning, match="2 different searches .* up to 10%"):
        ended = search(**other)
    assert (ended.trained, ended.looks, ended.chosen) == (capped.remaining, 2, None)
    assert ended.run_id == capped.run_id
    assert list(reserved_rows(ended)["row"].unique()) == list(Reserve.of(_loaded(), 0.3).reserved)
    # With nothing found, the record is as full.
    text = text_of(ended)
    assert "No certificate is given" in text
    assert re.search(f"Run {certified.run_id} , which certified a model: .* --tolerance 0.06", text)
    assert [
        t["name"] for t in trials_of(ended) if t["name"] not in text and "club" not in t["name"]
    ] == []
    with pytest.raises(UnmetError, match="certified no model"):
        fairops.promote(name="hiring")


def _loaded():
    return fairops.load_dataset(data="hiring.csv", label="hired", group="sex")


@pytest.mark.slow
def test_promote_registers_the_very_model_with_its_certificate(certified, first):
    promotion = fairops.promote(name="hiring")
    assert (promotion.certified, promotion.benchmark_id) == (True, certified.run_id)
    tested, registered = (load_model(m.model_uri) for m in (certified.chosen, promotion))
    pd.testing.assert_frame_equal(
        registered.predict(first.table), tested.predict(first.table), check_exact=True
    )
    assert registered.policy == tested.policy
    (utility,) = (t["claims"][0] for t in certified.tests if t["name"] == promotion.model)
    change, bound = (f"{utility[key] - 0.06:+.4f}".replace("-", "−") for key in ("margin", "bound"))
    assert f"| Change in AUC | {change} | {bound} | above −0.06 |" in promotion.card
    version = Store.open().client.get_model_version("hiring", 1)
    assert "## Certificate" in version.description
    assert version.tags["fairops.alternatives"] == certified.run_id
    with pytest.raises(InputError, match="Leave --maximize out"):
        fairops.promote(certified.run_id, name="hiring", maximize="auc")
    suite = write_yaml("suite.yaml", models={"Trees": INCUMBENT})
    later = fairops.benchmark(_loaded(), suite=suite, protocol="holdout", jobs=1)
    assert fairops.promote(name="hiring").benchmark_id == later.run_id
    assert fairops.promote(certified.run_id, name="hiring").version == 3


@pytest.mark.parametrize("women", [0.5, 0.1])
@pytest.mark.slow
def test_300_rows_are_too_few(empty_store, women):
    table = biased_table(3000)
    shares = np.where(table["sex"] == "F", women, 1 - women)
    write_inputs(table.sample(300, weights=shares, random_state=0))
    result = search(tolerance=0.01)
    assert (result.certified, result.outcome, result.reserved_rows) == (False, "too few rows", 90)
    assert result.rows_needed >= 1000
    assert re.match(
        rf"There are too few rows to tell .* roughly {result.rows_needed:,}", result.reason
    )
    assert ("No protected column has two groups" in result.answer[1]) == (women < 0.5)


@pytest.mark.slow
def test_a_column_of_credit_scores_with_times_ids_and_weights(empty_store):
    """A high score means no default, and scores tie."""
    table, random = biased_table(2000), np.random.default_rng(0)
    merit = table["skill"] + (table["club"] == "chess")
    table = table.assign(default=1 - table.pop("hired"), points=(600 + 50 * merit).round(-1))
    write_inputs(
        table.assign(
            month=np.arange(2000) // 100,
            who=random.integers(1500, size=2000),
            w=random.integers(1, 4, 2000),
        )
    )
    given = {"label": "default", "favorable": 0, "time": "month", "id": "who", "weight": "w"}
    given |= {"incumbent": None, "incumbent_score": "Points", "select": None, "cutoff": ">=620"}
    with pytest.warns(FairopsWarning, match="fitted on these rows"):
        result = search(**given)
    assert "scores_may_be_in_sample" in [one["code"] for one in result.to_dict()["notices"]]
    rows = reserved_rows(result)
    own = rows[rows["trial"] == 0]
    assert list(own["row"]) == list(range(1400, 2000))
    assert list(own["prediction"]) == list(table["points"][1400:] < 620)
    expected = roc_auc_score(own["label"], -table["points"][1400:], sample_weight=own["weight"])
    assert result.incumbent.metrics["auc"] == pytest.approx(expected)
    model = load_model(result.chosen.model_uri)
    assert {"points", "sex"}.isdisjoint(column.name for column in model.columns)
    validated = pd.read_csv("hiring.csv")[700:1400]  # the later half of the searched months
    share = np.average(validated["points"] >= 620, weights=validated["w"])
    assert model.policy.select == pytest.approx(share, abs=1e-4)
    assert "incumbent selects those with a score of 620 or more" in result.decision
    assert "stand-in" in text_of(result)
    assert f"one above {model.policy.threshold:g} decides" in fairops.promote(name="x").decision


def test_likely_slips_are_named_before_a_look_is_spent(empty_store):
    table = biased_table(600)
    points = (600 + 50 * table["skill"]).round()
    write_inputs(table.assign(points=points.mask(points > 690, 9999), ok=points > 600))
    given = {"incumbent": None, "incumbent_score": "points", "select": None, "threshold": 600}
    told = search(**given, drop="skill", trials=1).notices
    said = [(one.code, one.values) for one in told if isinstance(one, Notice)]
    assert ("score_far_from_others", {"score": 9999}) in said
    assert [own["name"] for code, own in said if code == "input_repeats_incumbent"] == ["ok"]


@pytest.mark.slow
def test_ones_own_learner_gets_other_settings_and_no_protected_column(empty_store):
    write_inputs()
    roles = {"label": "hired", "favorable": 1, "group": "sex"}
    write_yaml("seen.yaml", data="hiring.csv", protected_inputs=True, **roles)
    learner = make_pipeline(StandardScaler(), LogisticRegression())
    given = {"incumbent": learner, "cost": "1:2", "metric": "cost", "tolerance": 0.3}
    result = fairops.alternatives("seen.yaml", jobs=1, **given)
    names = [trial["name"] for trial in trials_of(result)]
    assert {"Pipeline, logisticregression__C 0.01", "Pipeline, without protected inputs"} < {*names}
    models = [load_model(one.model_uri) for one in (result.incumbent, result.chosen)]
    assert ["sex" in (column.name for column in m.columns) for m in models] == [True, False]
    assert models[1].policy.select == pytest.approx(models[0].policy.reached, abs=0.015)
    claim = result.tests[0]["claims"][0]
    assert claim["margin"] == pytest.approx(result.incumbent.metrics["cost"] + 0.3 - claim["value"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"favorable": None}, "--favorable 0 if hired = 0 .* --favorable 1 if"),
        ({"favorable": None, "select": None}, "needs to know which outcome is the good one"),
        ({"cutoff": ">=1", "select": None}, "--incumbent-score"),
        ({"incumbent": None, "incumbent_score": "skill", "cutoff": ">0"}, "different ways"),
        ({"metric": "dem_disp"}, "use --require"),
        ({"metric": "cost"}, "needs the costs"),
        ({"require": "dem_disp<=0.9"}, "less fair"),
        ({"tolerance": 0}, "--tolerance"),
        ({"tolerance": 1}, "give 0.01"),
        ({"reserve": 30}, "give 0.3"),
        ({"reserve": 0.998}, "too few of one class"),
        ({"min_group": "60%"}, "Lower --min-group"),
        ({"incumbent": "Bosting"}, "Did you mean 'Boosting'"),
        (
            {"incumbent": "skill", "select": None, "threshold": 660},
            "Give scores as --incumbent-score",
        ),
        ({"incumbent_score": "skill"}, "not both"),
        ({"incumbent": None, "incumbent_score": "city"}, "needs numbers"),
        ({"incumbent": None, "incumbent_score": "skill", "select": None}, "not probabilities"),
        ({"incumbent": None, "incumbent_score": "skill", "drop": "skill"}, "must not be dropped"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(options, message):
    write_inputs()
    with pytest.raises(InputError, match=message):
        search(**options)
    assert sorted(path.suffix for path in Path().iterdir()) == [".csv", ".yaml", ".yaml"]


def test_killed_twice_it_ends_the_same_and_mlflow_run_repeats_it(first, empty_store, start):
    write_inputs()
    typed = ["fairops", "alternatives", *TYPED, "--grid", "grid.yaml", "--json"]
    assert start(*typed, "--jobs", 2, die_at=(5, "INSERT INTO trials ")).status == -signal.SIGKILL
    # The runs of the trials come first, and then the parent's figures, after the look.
    left = first.result.trained - 4
    killed = start(*typed, "--jobs", 1, die_at=(left + 1, "INSERT INTO metrics "))
    assert killed.status == -signal.SIGKILL
    assert "Testing on the 600 reserved rows" in killed.stderr
    given = OPTIONS | {"grid": "grid.yaml", "jobs": 1, "json": "true"}
    parameters = [word for name, value in given.items() for word in ("-P", f"{name}={value}")]
    resumed = start(*typed, "--jobs", 1).json()
    assert (resumed["trained"], resumed["looks"]) == (0, 1)
    assert findings(resumed) == findings(first.result)
    store = Store.open()
    children = store.children(store.get_run(resumed["run_id"]))
    assert [run.info.status for run in children] == ["FINISHED"] * first.result.trained
    project = start(
        "mlflow", "run", ROOT, "-e", "alternatives", "--env-manager", "local", *parameters
    )
    assert findings(project.json()) == findings(first.result)
    (pointer,) = store.search("tags.`fairops.repeats` != ''")
    assert fairops.promote(pointer.info.run_id, name="hiring").benchmark_id == resumed["run_id"]


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same(first, empty_store):
    write_inputs()
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **local) as cluster:
        result = search(jobs=None, scheduler=cluster.scheduler_address)
    assert findings(result) == findings(first.result)
    assert json.loads(result.report.with_name("certificate.json").read_text())["certified"]


@pytest.mark.slow
def test_the_answer_is_on_a_phones_first_screen(first):
    with browsing(first.result.report) as page:
        assert page.inner_text(".answer") == first.result.reason
        assert bottom_of(page, ".sureness", PHONE) < 667
        assert bottom_of(page, ".first", DESKTOP) < 900
        assert clipped(page) == []
        assert page.requested == [first.result.report.as_uri()]
