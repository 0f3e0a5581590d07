"""Policies, references and row roles, from a benchmark to a served model."""

import json
import shlex
from functools import partial
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import fairops
from fairops.cli import app
from fairops.config import CONF
from fairops.errors import FairopsWarning, InputError, RunError
from fairops.tracking import schema
from tests.commands.work import runs, write_yaml
from tests.support import biased_table

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
TREES = {"method": "boosting", "trees": 8, "learning_rate": 0.4}
MODELS = {
    "Stump": {"method": "boosting", "trees": 1, "leaves": 2},
    "Trees": TREES,
    "Linear": {"method": "sklearn"},
    "Cuts": {"method": "thresholds", "base": TREES},
}
CREDIT = {"label": "default", "favorable": 0, "group": ["SEX", "AGE"], "edges": "AGE=24"}
HIRING = {"data": "t.csv", "label": "hired", "group": "sex"}


def benchmark(*names, protocol="holdout", **options):
    suite = write_yaml("s.yaml", models={name: MODELS[name] for name in names})
    return fairops.benchmark(suite=suite, protocol=protocol, jobs=1, **options)


def credit():
    return pd.read_csv(CONF / "datasets" / "data" / "credit.csv.gz").filter(regex="^(?!ID|BILL)")


@pytest.mark.slow
def test_a_lender_approves_seventy_percent_from_the_benchmark_to_serving(empty_store):
    table = credit().rename(columns={"SEX": "sex (M/F) ≥"})
    table[::4].to_csv("past.csv", index=False)
    table[1::4].to_csv("new.csv", index=False)
    options = CREDIT | {"group": ["sex (M/F) ≥", "AGE"], "reference": {"age": ">24"}}
    with pytest.warns(FairopsWarning, match="Stump .* No cut can split their tied scores"):
        result = benchmark("Stump", "Linear", "Cuts", data="past.csv", select=0.7, **options)
    board = result.leaderboard
    assert list(board.index) == ["Cuts", "Linear", "Stump", "Constant"]
    assert board["selection_rate"][:2].tolist() == pytest.approx([0.7, 0.7], abs=0.02)
    assert board["off_share"].tolist() == [False, False, True, False]
    assert "are about default = 1. Reference: AGE = >24." in result.decision
    by_column = board[["impact_ratio[sex (M/F) ≥]", "impact_ratio[AGE]"]]
    # The lowest of two uncertain ratios is expected to lie a little under each.
    assert (by_column.min(axis=1) - board["impact_ratio"]).between(0, 0.01).all()

    stored = pd.read_parquet(
        empty_store.client.download_artifacts(result.models[1].run_id, schema.PREDICTIONS)
    )
    selected = stored.assign(selected=stored["prediction"] == 0)
    pooled = selected.groupby("AGE", observed=True)["selected"].mean()
    own = selected.pivot_table("selected", "fold", "AGE", observed=True)
    rates = pooled + 0.25 * (own - pooled)  # the estimate for new rows, under `holdout`
    expected = (rates["<=24"] / rates[">24"]).mean()
    assert board.at["Linear", "impact_ratio[AGE]"] == pytest.approx(expected)

    analysis = fairops.analyze()
    analysed = analysis.leaderboard.set_index("model")
    pd.testing.assert_frame_equal(analysed[board.columns], board, check_index_type=False)
    verdicts = analysis.verdicts.set_index(["metric", "other"])
    lead = board.at["Cuts", "impact_ratio"] - board.at["Linear", "impact_ratio"]
    assert verdicts.loc[("impact_ratio", "Linear"), ["best", "difference"]].tolist() == [
        "Cuts",
        pytest.approx(lead),
    ]
    assert "selected means default = 0" in analysis.report.read_text(encoding="utf-8")

    with pytest.raises(RunError, match=r"misses impact_ratio\[AGE\]>=0.995"):
        fairops.promote(name="m", require="impact_ratio[age]>=0.995", unaware=True)
    promoted = fairops.promote(name="m", require="impact_ratio[age]>=0.9")
    assert (promoted.model, promoted.reason[:29]) == ("Cuts", "the best by balanced_accuracy")
    assert "It selects the 70% with the most favorable scores" in promoted.card
    summary = fairops.predict(promoted.model_uri, "new.csv", "scored.csv")
    scored = pd.read_csv("scored.csv")
    assert summary["selected"] == (scored["predicted_label"] == 0).sum()
    assert summary["selected"] / len(scored) == pytest.approx(0.7, abs=0.02)
    served = mlflow.pyfunc.load_model(promoted.model_uri).predict(pd.read_csv("new.csv"))
    assert served["prediction"].tolist() == scored["prediction"].tolist()

    words = ["audit", "scored.csv", "--label", "default", "--favorable", "0", "--group", "AGE"]
    words += ["--edges", "AGE=24", "--prediction", "predicted_label", "--json"]
    audit = json.loads(
        CliRunner().invoke(app, [*words, "--require", "impact_ratio[age]>=0.9"]).stdout
    )
    assert (audit["passed"], audit["favorable"]) == (True, "0")
    assert (
        sum(group["selected"] for group in audit["attributes"][0]["groups"]) == summary["selected"]
    )

    # The stored command is this very benchmark, and another share is another.
    command = json.loads(empty_store.artifact(empty_store.get_run(result.run_id), schema.CONFIG))[
        "command"
    ]
    again = json.loads(CliRunner().invoke(app, [*shlex.split(command)[1:], "--json"]).stdout)
    assert (again["run_id"], again["trained"], again["policy"]) == (result.run_id, 0, "select 70%")
    other = benchmark("Stump", data="past.csv", select=0.6, **options)
    with pytest.raises(InputError, match=r"their policies differ \(select 70% against select 60%"):
        fairops.analyze([result.run_id, other.run_id])


@pytest.mark.slow
def test_a_rare_label_needs_a_policy_and_with_one_can_be_promoted(empty_store):
    table = credit()
    thinned = table[(table["default"] == 0) | (table.index % 14 == 0)][::2]
    with pytest.warns(FairopsWarning, match="default = 1 for almost no one.* add --select 0.98"):
        assert benchmark("Linear", data=thinned, **CREDIT).leaderboard["collapsed"].all()
    board = benchmark("Linear", data=thinned, select=0.98, **CREDIT).leaderboard
    assert board["collapsed"].tolist() == [False, True]
    loaded = fairops.load_dataset(data=thinned, **CREDIT)
    assert fairops.promote(name="m", data=loaded).refit_metrics["selection_rate"] == pytest.approx(
        0.98, abs=0.005
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "almost no one.* --favorable 0 --select 0.95"),
        (
            {"select": 0.03, "favorable": 0},
            "To decide hired = 1 for that share, give --select 0.97",
        ),
    ],
)
def test_a_rare_label_that_may_be_read_backward_is_pointed_out(empty_store, options, message):
    biased_table(200).assign(hired=[1, *[0] * 19] * 10).to_csv("t.csv", index=False)
    with pytest.warns(FairopsWarning, match=message):
        benchmark("Stump", **HIRING, **options)


def test_an_audit_shows_the_gap_that_a_high_share_hides():
    flagged = np.arange(1000) % 100 < np.repeat([8, 1], 500)
    audit = fairops.audit(flagged, flagged, np.repeat(["young", "old"], 500), favorable=False)
    assert "'young' get the adverse one more often, 8.0% against 1.0%" in audit.findings()[0]


@pytest.mark.slow
def test_the_cheapest_cut_beats_one_half_and_a_constant(empty_store):
    credit()[::6].to_csv("t.csv", index=False)
    board = benchmark("Trees", "Linear", data="t.csv", cost="1:5", **CREDIT).leaderboard
    analysis = fairops.analyze()
    at_half = analysis.policies.set_index(["policy", "model"]).at[
        ("threshold 0.5", "Trees"), "cost"
    ]
    assert board.at["Trees", "cost"] < 0.85 * min(at_half, board.at["Constant", "cost"])
    assert board.at["Constant", "cost"] == pytest.approx(0.78, abs=0.02)  # It refuses everyone.
    assert list(dict.fromkeys(analysis.verdicts["metric"])) == ["cost", "impact_ratio", "auc_min"]
    assert analysis.verdicts.iloc[1][["best", "other", "outcome"]].tolist() == [
        "Trees",
        "Constant",
        "better",
    ]
    assert fairops.promote(name="m", minimize="cost").model == "Trees"
    with pytest.raises(InputError, match=r"lower is better\. Choose by it with --minimize"):
        fairops.promote(name="m", maximize="cost")


@pytest.mark.slow
def test_labels_that_are_random_for_each_person_cannot_be_learned_by_id(empty_store):
    random = np.random.default_rng(1)
    people = biased_table(700).assign(hired=random.integers(0, 2, 700), who=range(700))
    panel = people.loc[people.index.repeat(4)].assign(w=random.integers(1, 4, 2800))
    forest = {"method": "sklearn", "classifier": "sklearn.tree.DecisionTreeClassifier"}
    run = partial(fairops.benchmark, data=panel, label="hired", group="sex", weight="w", jobs=1)
    run = partial(run, favorable=1)
    suite = write_yaml("s.yaml", models={"Deep": forest, "Votes": {"method": "reductions"}})
    with pytest.warns(FairopsWarning, match="Leaving out Votes: .* takes no row weights"):
        # With no id, the copies are known by their cells.
        assert run(suite=suite, drop="who").leaderboard.at["Deep", "auc"] < 0.55
    board = run(suite=suite, id="who").leaderboard
    assert board["auc"].tolist() == pytest.approx([0.5, 0.5], abs=0.05)

    analysis = fairops.analyze()
    assert set(analysis.comparisons["test"]) == {"cv-bootstrap-t", "5x2cv-t", "5x2cv-f", "paired-t"}
    # These are measured again, from the stored weights.
    assert analysis.leaderboard["impact_ratio"][0] == pytest.approx(board["impact_ratio"].iloc[0])
    with pytest.raises(InputError, match="'delong' takes rows as independent"):
        fairops.analyze(test="delong")
    with pytest.raises(InputError, match=r"Cannot train Votes: .* takes no row weights"):
        run(suite=suite, id="who", models="Deep,Votes")
    assert "Rows are weighted by w" in fairops.promote(name="m", data=panel, model="Deep").card


@pytest.mark.slow
def test_time_is_followed_by_benchmarks_searches_and_verdicts(empty_store):
    days = pd.date_range("2024-01-01", periods=300).repeat(16)
    biased_table(4800).assign(day=days).sample(frac=1, random_state=0).to_csv("t.csv", index=False)
    options = HIRING | {"time": "day", "select": 0.4, "favorable": 1}
    grid = write_yaml("g.yaml", trees=[2, 8])
    search = partial(
        fairops.search, method="boosting", grid=grid, metric="impact_ratio[SEX]", jobs=1
    )
    found = search(**options, study="s")
    trials = [run.data.metrics for run in runs("trial")]
    assert found.best.value == max(trial["column/0/impact_ratio"] for trial in trials)
    assert "--select 0.4" in found.next_command
    assert "--time day" in found.next_command
    with pytest.raises(InputError, match="differs from this search in its policy"):
        search(**HIRING, favorable=1, time="day", study="s")

    result = benchmark("Trees", "Cuts", protocol=None, **options)
    analysis = fairops.analyze()
    assert (result.protocol, set(analysis.verdicts["test"])) == ("time", {"bootstrap"})
    outcomes = analysis.verdicts.set_index(["metric", "other"])["outcome"]
    assert (
        outcomes["impact_ratio", "Trees"] == outcomes["average_precision", "Constant"] == "better"
    )
    assert "these fitted models in these periods" in analysis.report.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"select": 1.5}, "--select: the share must lie between 0 and 1, not 1.5"),
        ({"select": 70}, "For 70%, give 0.7"),
        ({"threshold": 5}, "--threshold must lie between 0 and 1"),
        ({"cost": "5"}, "--cost: give the cost of a false positive and of a false negative"),
        ({"cost": "0:1"}, "both above 0"),
        ({"select": 0.5, "cost": "1:5"}, "--select and --cost are different ways to decide"),
        ({"favorable": "maybe"}, "favorable class 'maybe' is not a value of 'hired': '0', '1'"),
        ({"reference": "sex=W"}, "--reference sex: Unknown group 'W'.* Choose from: F, M"),
        ({"reference": "city=north"}, "Unknown protected column 'city'"),
        ({"reference": "sex"}, "should look like 'sex=male'"),
        ({"reference": "sex=F", "min_group": "60%"}, "Choose another, or lower --min-group"),
        ({"min_group": 0.02}, "such as 30, or a share, such as 2%"),
        ({"weight": "skill"}, "Weights cannot be negative"),
        ({"id": "sex"}, "cannot be both a protected column and --id"),
        ({"time": "city"}, "Cannot read 'city' as times"),
        ({"protocol": "time"}, "needs a dataset with a --time column"),
        ({"tune": True, "metric": "cost"}, "`cost` needs the costs of the two errors"),
        ({"tune": True, "metric": "auc[sex]"}, "auc compares no groups"),
        ({"tune": True, "metric": "selection_rate"}, "neither better high nor low"),
    ],
)
def test_a_bad_value_gets_one_message_before_anything_is_stored(options, message):
    biased_table(100).to_csv("t.csv", index=False)
    with pytest.raises(InputError, match=message):
        benchmark("Trees", **HIRING | options)
    assert not Path("mlflow.db").exists()
