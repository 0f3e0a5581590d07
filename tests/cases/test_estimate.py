"""The gap that new rows will show: one estimate, from rows, from counts alone and in old runs."""

import io
import json
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import fairops
from fairops.data.loading import load_dataset
from fairops.data.problem import Problem
from fairops.data.splits import k_fold
from fairops.errors import InputError
from fairops.features.analyze.findings import Findings
from fairops.features.analyze.merging import by_dataset, merge
from fairops.features.analyze.significance import check_test, without_rows
from fairops.methods.auto import Auto
from fairops.methods.thresholds import Thresholds
from fairops.metrics import GAP, RATIO, Comparison, Confusion, Groups, Predictions, on_new_rows
from fairops.model.policy import Policy
from fairops.stats.chance import pooled_summary
from fairops.stats.counted import Counted, counts_from_json, counts_to_json
from fairops.tracking import reading, schema, upgrades
from fairops.tracking.store import Store
from tests.commands.work import write_yaml
from tests.features.analyze.made_up import made_up_results
from tests.fixtures import assumed
from tests.support import ROOT, biased_table

pytestmark = [
    pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning"),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]
TREES = {"method": "boosting", "trees": 3, "learning_rate": 0.7}
ESTIMATED = ("impact_ratio", "impact_ratio[sex]", GAP, RATIO)


def by_hand(table, columns, share=0.5):
    """From a row for each person and fold, with `fold`, `prediction` and perhaps `weight`."""
    table = table.assign(weight=table.get("weight", 1.0))
    table["selected"] = table["prediction"] * table["weight"]
    gaps, ratios = {}, {}
    for column in columns:
        sums = table.groupby(["fold", column], observed=True)[["selected", "weight"]].sum()
        whole = sums.groupby(column, observed=True).sum()
        own = (sums["selected"] / sums["weight"]).unstack()
        rates = share * own + (1 - share) * (whole["selected"] / whole["weight"])
        rates = rates.loc[:, table.groupby(column, observed=True)["row"].nunique() >= 30]
        gaps[column] = rates.max(axis=1) - rates.min(axis=1)
        ratios[column] = rates.min(axis=1) / rates.max(axis=1)
    lowest = pd.DataFrame(ratios).min(axis=1).mean()
    figures = {GAP: pd.DataFrame(gaps).max(axis=1).mean(), RATIO: lowest, "impact_ratio": lowest}
    return figures | {f"impact_ratio[{column}]": own.mean() for column, own in ratios.items()}


def stored(run_id):
    store = Store.open()
    return reading.read_benchmark(store, reading.find_benchmark(store, run_id))


def benchmark(models=("Trees", "Cuts"), **options):
    table = biased_table(400).assign(worth=np.random.default_rng(0).gamma(4, size=400))
    table.to_csv("hiring.csv", index=False)
    methods = {"Trees": TREES, "Cuts": {"method": "thresholds", "base": TREES, "folds": 2}}
    suite = write_yaml("suite.yaml", models={name: methods[name] for name in models})
    given = {"data": "hiring.csv", "label": "hired", "group": "sex", "suite": suite, "jobs": 1}
    return stored(fairops.benchmark(**given | options).run_id)


def evened(random, rows):
    """Ten folds of a model that selects 40% of each of four groups, and its refit's true gap."""
    codes, scores = np.arange(rows) % 4, random.random(rows)
    groups = Groups(codes, pd.DataFrame({"g": [*"abcd"]})).judged_on(np.arange(rows))

    def cuts(train):
        return np.array([np.quantile(scores[train][codes[train] == c], 0.6) for c in range(4)])

    def tested(splits):
        decided = ((scores > cuts(s.train)[codes]).astype(np.int8) for s in splits)
        everyone = (Predictions(0 * codes, own, groups) for own in decided)
        return [own.take(split.test) for own, split in zip(everyone, splits, strict=True)]

    halves = [split for seed in range(5) for split in k_fold(0 * codes, codes, 2, seed)]
    folds = {"5x2": tested(halves), "5-fold": tested(k_fold(0 * codes, codes, 5, 0))}
    return folds, np.ptp(cuts(np.arange(rows)))


def test_the_estimate_is_what_a_cut_for_each_group_shows_on_new_rows():
    random = np.random.default_rng(0)
    folds, truths = zip(*(evened(random, 2000) for _ in range(100)), strict=True)
    for design in ("5x2", "5-fold"):
        told = [on_new_rows(own[design], GAP, design) for own in folds]
        assert np.mean(told) == pytest.approx(np.mean(truths), rel=0.15)
    assert (
        np.mean([on_new_rows(own["5x2"], GAP, "one test set") for own in folds])
        < np.mean(truths) / 4
    )


def test_a_fold_evens_out_a_small_group_as_far_as_the_refit_will():
    table = biased_table(2000)
    table = pd.concat([table[table["sex"] == "M"], table[table["sex"] == "F"][:100]])
    whole = Problem.of(load_dataset(data=table, label="hired", group="sex"))
    method, scores = Thresholds(), expit(table["skill"] - 1.5 * (table["sex"] == "F")).to_numpy()
    for rows in (np.arange(len(table)), np.arange(0, len(table), 2)):
        seen = whole.take(rows, 0).predicted(scores[rows], 0 * rows)
        decisions = scores[rows] > method.choose(seen)[1][seen.groups.codes]
        assert replace(seen, decisions=decisions).confusion.selection_gap < 0.05
    # Only there do earlier runs have to be trained again.
    even = Problem.of(load_dataset(data=biased_table(600), label="hired", group="sex"))
    for own in (method, Auto()):
        assert [bool(own.marks_on(problem)) for problem in (whole, even)] == [True, False]


def test_a_group_that_a_fold_lacks_keeps_its_pooled_rate_there():
    selected = np.array([[[20, 80], [50, 50]], [[40, 60], [0, 0]]])
    groups = Confusion.of(selected.sum(0)[:, None]).groups
    folds = [Confusion(counts[:, None], groups) for counts in selected]
    assert on_new_rows(folds, GAP, "5x2") == pytest.approx(((0.75 - 0.5) + (0.65 - 0.5)) / 2)


@pytest.mark.slow
def test_the_chance_level_is_the_mean_estimate_when_the_groups_are_dealt_at_random():
    random, found = np.random.default_rng(0), []
    groups = Groups(np.arange(600) % 3, pd.DataFrame({"g": [*"abc"]})).judged_on(np.arange(600))
    for seed in range(200):
        decisions = (random.random(600) < 0.4).astype(np.int8)
        rows = Predictions(0 * decisions, decisions, groups, ids=np.arange(600))
        splits = [s for r in range(5) for s in k_fold(rows.labels, groups.codes, 2, 5 * seed + r)]
        found.append(pooled_summary([rows.take(split.test) for split in splits], "5x2", 100))
    found = pd.DataFrame(found)
    for key in (GAP, "impact_ratio"):
        error = 3 * found[key].sem()
        assert found[f"{key}_chance"].mean() == pytest.approx(found[key].mean(), abs=error)


def assert_one_estimate(found, results):
    for model in found.models:
        told = model.metrics
        for key in (*results.values, GAP, RATIO):
            assert told[key] == pytest.approx(results.mean(key)[model.name], 1e-12, nan_ok=True)
        assert not told.keys() & {f"{key}_std" for key in ESTIMATED}


@pytest.mark.parametrize(("protocol", "share"), [("5x2", 0.5), ("holdout", 0.25)])
@pytest.mark.slow
def test_the_run_and_the_analysis_give_the_estimate(empty_store, protocol, share):
    columns = ["sex", "club"]
    found = benchmark(protocol=protocol, favorable=1, group=columns, weight="worth")
    results = merge([found])
    assert_one_estimate(found, results)
    for model in found.models[:2]:
        table = model.predictions()
        table["weight"] = pd.read_csv("hiring.csv")["worth"].to_numpy()[table["row"]]
        logged = schema.named_metrics(model.run.data.metrics, columns)
        for key, value in by_hand(table, columns, share).items():
            place = results.names.index(model.name)
            told = logged[key], model.metrics[key], results.paired[key][place].mean()
            assert told == pytest.approx([value] * 3)
            assert results.summaries[place][f"{key}_chance"] == logged[f"{key}_chance"]


def test_another_machine_has_the_same_figures_from_counts(mlflow_server, monkeypatch, tmp_path):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow_server)
    monkeypatch.setenv("FAIROPS_ROWS", str(tmp_path / "here"))
    found = benchmark(favorable=1, group=["sex", "club"], weight="worth", select=0.4)
    here = Findings(merge([found]))
    monkeypatch.setenv("FAIROPS_ROWS", str(tmp_path / "there"))
    again = stored(found.run_id)
    there = Findings(merge([again]))

    assert (here.results.has_rows, there.results.has_rows) == (True, False)
    assert_one_estimate(again, there.results)
    for name in ("leaderboard", "folds", "groups", "impact_ratios"):
        ours, theirs = here.tables()[name], there.tables()[name]
        pd.testing.assert_frame_equal(ours, theirs, check_dtype=False, rtol=1e-9)
    for name in ("policies", "efficiency"):
        ours, theirs = here.tables()[name], there.tables()[name]
        assert (list(theirs), len(theirs)) == (list(ours), 0)
    for counted, rows in zip(again.models[1].counted(), here.results.folds, strict=True):
        place = here.results.names.index(again.models[1].name)
        np.testing.assert_allclose(counted.confusion.counts, rows.counts[place])
    assert there.recommendation.best == here.recommendation.best
    assert {verdict.tests for verdict in there.verdicts} == {("corrected-t",)}
    assert set(there.comparisons["test"]) == {"corrected-t", "5x2cv-t", "5x2cv-f", "paired-t"}
    assert ["--share-rows" in " ".join(one.warnings()) for one in (here, there)] == [False, True]
    with pytest.raises(InputError, match=r"--share-rows .* or choose from: 5x2cv-t"):
        check_test("cv-bootstrap-t", there.results.protocol, has_rows=False)


def as_counts(results):
    models = []
    for place in range(len(results.models)):
        folds = [fold.of_model(place) for fold in results.folds]
        data = json.dumps(counts_to_json(folds, [f.measure() for f in folds]), allow_nan=False)
        models.append(counts_from_json(json.loads(data), results.policy, Comparison()))
    folds = list(map(Counted.side_by_side, zip(*models, strict=True)))
    return replace(results, folds=folds, protocol=without_rows(results.protocol))


def test_seeds_on_one_test_set_prove_no_difference_without_its_rows():
    found = Findings(as_counts(made_up_results(protocol="fixed", rows=200)))
    assert {outcome for one in found.verdicts for outcome in one.rivals["outcome"]} == {
        "no verdict"
    }
    assert "no difference can be tested" in " ".join(found.warnings())


@pytest.mark.slow
def test_a_stated_favorable_class_holds_for_the_benchmarks_that_are_merged_with_it(empty_store):
    unknown = benchmark(["Trees"], protocol="holdout")
    alone = Findings(merge([unknown]))
    assert alone.board["impact_ratio"].isna().all()
    assert alone.results.mean(GAP)["Trees"] > 0.2
    stated = benchmark(["Cuts"], protocol="holdout", favorable=1)
    expected = by_hand(unknown.models[0].predictions(), ["sex"], 0.25)
    for order in ([unknown, stated], [stated, unknown]):
        (batch,) = by_dataset(order)
        results = merge(batch)
        assert results.policy.is_stated
        assert {key: results.mean(key)["Trees"] for key in expected} == pytest.approx(expected)
        assert results.mean("selection_ratio").notna()[["Trees", "Cuts"]].all()
        for one in batch:
            assert_one_estimate(replace(one, models=one.models[:1]), results)


def test_old_runs_are_measured_again_from_their_predictions(tmp_path):
    runs = assumed.unpack(ROOT / "tests" / "fixtures" / "assumed-d8d9b3c", tmp_path)
    for name in assumed.BENCHMARKS:
        assert reading.policy_of(stored(runs[name]).config).is_assumed
    found = stored(runs["gaps"])
    assert_one_estimate(found, merge([found]))
    model = found.models[0]
    table = pd.read_parquet(io.BytesIO(model.store.artifact(model.run, schema.PREDICTIONS)))
    expected = by_hand(table, ["sex"])
    assert {key: model.metrics[key] for key in expected} == pytest.approx(expected)
    assert sum(fold.confusion.counts.sum() for fold in model.counted()) == len(table)

    # That release let every group decide a gap, so it logged the same under any --min-group.
    model = stored(runs["compas"]).models[0]
    model = replace(model, config=model.config | {"comparison": {"min_group": "1000"}})
    race, sex = model.config["groups"]
    men = model.predictions().query(f"`{sex}` == 'Male'")
    parity = 1 - np.ptp(men.pivot_table("prediction", "fold", race).to_numpy(), axis=1)
    assert model.folds()["dem_disp"].tolist() == pytest.approx(parity.tolist())
    assert model.metrics["dem_disp"] == pytest.approx(parity.mean())
    assert model.metrics["dem_disp"] > model.run.data.metrics["dem_disp"] + 0.01
    assert model.metrics["accuracy"] == model.run.data.metrics["accuracy"]


@pytest.mark.parametrize(
    ("source", "policy", "direction"),
    [
        ({"dataset": "german"}, {}, "stated"),
        ({"dataset": "german", "label": "housing"}, {}, "assumed"),
        ({"dataset": "german", "positive": "0"}, {}, "assumed"),
        ({"dataset": "compas"}, {}, "assumed"),
        ({"dataset": "compas", "favorable": "0"}, {"favorable": 0}, "stated"),
        ({"dataset": "own.yaml"}, {"favorable": 1}, "assumed"),
        ({"dataset": "own.yaml"}, {"favorable": 0}, "stated"),
        ({"data": "own.csv", "favorable": "1"}, {"favorable": 1}, "stated"),
        ({"dataset": "german"}, asdict(Policy(direction="unknown")), "unknown"),
    ],
)
def test_an_old_run_says_whether_its_favorable_class_was_stated(source, policy, direction):
    assert upgrades.policy(policy, source)["direction"] == direction


def test_an_early_fold_evens_out_a_group_that_is_small_only_there():
    table = biased_table(4000)
    table = pd.concat([table[table["sex"] == "M"], table[table["sex"] == "F"][:240]])
    whole = Problem.of(load_dataset(data=table, label="hired", group="sex"))
    scores, rows = expit(table["skill"] - 1.5 * (table["sex"] == "F")), np.arange(0, len(table), 6)
    seen = whole.take(rows, 0).predicted(scores.to_numpy()[rows], 0 * rows)
    decisions = seen.scores > Thresholds().choose(seen)[1][seen.groups.codes]
    assert replace(seen, decisions=decisions).confusion.selection_gap < 0.05
    assert not Thresholds().marks_on(whole)
