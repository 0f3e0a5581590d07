"""The methods that predict an amount."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge

import fairops
from fairops.data.problem import Problem
from fairops.data.splits import Split, forward_inner
from fairops.methods.fitting import predictions_of
from fairops.methods.registry import make_method
from fairops.model import storage
from fairops.model.predictors import ranked
from fairops.running.scoring import StackTask
from fairops.tuning.grids import tuned
from tests.methods.small import fitted
from tests.support import pay_table

TABLE = pay_table(6000)
TREES = {"method": "boosting", "trees": 30}
NETWORK = {"steps": 800, "learning_rate": 0.01, "optimizer": "adam"}
QUICK = {
    "constant": {"method": "constant"},
    "linear": {"method": "linear"},
    "boosting": TREES,
    "quantiles": {"method": "quantiles", "base": TREES, "folds": 3},
    "fair_boosting": {"method": "fair_boosting", "trees": 60},
    "own": {"method": "sklearn.ensemble.HistGradientBoostingRegressor", "max_iter": 20},
}
SPECS = QUICK | {
    "mlp": {"method": "mlp", "hidden": [8], "embedding": 0} | NETWORK,
    "zhang": {"method": "zhang", "adversary_rate": 0.03} | NETWORK,
}
every_method = pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[] if n in QUICK else [pytest.mark.slow]) for n in SPECS]
)


def halves(table=TABLE, **options):
    options = {"label": "pay", "group": "sex", "regression": True} | options
    rows = Problem.of(fairops.load_dataset(data=table, **options))
    return rows.take(np.arange(2000), 0), rows.take(np.arange(2000, len(table)), 0)


def on_new_rows(spec, parts=None, **changes):
    train, test = parts or halves()
    return predictions_of(fitted(make_method(spec | changes), train).model, test)


@every_method
def test_a_change_of_unit_changes_only_the_unit_and_a_saved_model_is_the_same(name, tmp_path):
    train, test = halves()
    model = fitted(make_method(SPECS[name]), train).model
    storage.save(model, tmp_path)
    amounts = storage.load(tmp_path).predict(test.table)["prediction"]
    np.testing.assert_array_equal(amounts, model.decide(test.table)[1])
    assert predictions_of(model, test).value("r2") > (-0.01 if name == "constant" else 0.3)
    scaled = on_new_rows(SPECS[name], halves(TABLE.assign(pay=TABLE["pay"] / 2**20)))
    np.testing.assert_allclose(scaled.decisions * 2**20, amounts, rtol=1e-6)


@every_method
def test_weights_count(name):
    train, test = halves()
    weighted = replace(train, weights=np.where(train.sides, 9.0, 1.0))
    before, after = (on_new_rows(SPECS[name], (rows, test)) for rows in (train, weighted))
    assert after.decisions.mean() > 1.02 * before.decisions.mean()


@every_method
def test_the_test_labels_change_no_prediction(name):
    everything, split = halves()[0], Split(np.arange(500), np.arange(500, 2000), 1)
    changed = replace(everything, labels=everything.labels * np.where(np.arange(2000) < 500, 1, 9))
    before, after = (
        StackTask(rows, [make_method(SPECS[name])], {0: split})()[0][0].tested.decisions
        for rows in (everything, changed)
    )
    np.testing.assert_array_equal(before, after)


def test_linear_is_ridge_regression():
    gaps = TABLE.assign(skill=TABLE["skill"].mask(TABLE.index % 9 == 0), w=1 + TABLE.index % 3)
    train, test = halves(gaps, weight="w")
    ridge = Ridge(50).fit(train.encoded.dense(), train.labels, train.unit_weights)
    expected = ridge.predict(train.encoder.encode(test.table).dense())
    np.testing.assert_allclose(on_new_rows(QUICK["linear"], (train, test), l2=50).scores, expected)


def test_monotone_linear_is_bounded_least_squares():
    train, test = halves(drop=["club", "city"], monotone={"skill": "up", "years": "down"})
    rows = np.column_stack([train.encoded.numbers, np.ones(len(train))])
    best = optimize.lsq_linear(rows, train.labels, ([0, -np.inf, -np.inf], [np.inf, 0, np.inf])).x
    expected = train.encoder.encode(test.table).numbers @ best[:2] + best[2]
    found = on_new_rows(QUICK["linear"], (train, test), l2=1e-9).scores
    np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_boosting_is_that_of_scikit_learn():
    train, _ = halves()
    model = fitted(make_method(TREES | {"leaves": 8}), train).model
    rows = ranked(train.encoded, model.predictor.ranks)
    l2 = 10 * stats.kurtosis(train.labels, fisher=False)
    theirs = HistGradientBoostingRegressor(max_iter=30, max_leaf_nodes=8, l2_regularization=l2)
    expected = theirs.fit(rows, train.labels).predict(rows)
    np.testing.assert_allclose(model.decide(train.table)[1], expected, rtol=1e-5)


def claims(rows=12_000):
    random, table = np.random.default_rng(0), pay_table(rows)
    has_claim = random.random(rows) < 0.04 * np.exp(0.9 * table["skill"]).clip(0, 20)
    return table.assign(pay=has_claim * random.lognormal(7, 1.2, rows))


def test_a_few_large_labels_do_not_make_trees_worse_than_the_mean():
    assert on_new_rows({"method": "boosting"}, halves(claims())).value("r2") > 0


def test_no_amount_is_negative_unless_a_training_label_was():
    found = on_new_rows(QUICK["linear"], halves(claims()))
    assert found.scores.min() < 0
    np.testing.assert_array_equal(found.decisions, found.scores.clip(0))
    signed = on_new_rows(QUICK["linear"], halves(claims().eval("pay = pay - 1")))
    np.testing.assert_allclose(signed.decisions, found.scores - 1)


def test_quantiles_meet_at_the_barycentre_and_keep_each_groups_order():
    plain, moved = on_new_rows(TREES), on_new_rows(QUICK["quantiles"])
    halfway, levels = on_new_rows(QUICK["quantiles"], strength=0.5), [0.1, 0.5, 0.9]
    members = [plain.groups.codes == code for code in (0, 1)]
    centre = sum(own.mean() * np.quantile(plain.decisions[own], levels) for own in members)
    for own in members:
        np.testing.assert_allclose(np.quantile(moved.decisions[own], levels), centre, rtol=0.06)
        assert stats.spearmanr(plain.decisions[own], moved.decisions[own])[0] > 0.9999
    assert plain.value("ks_parity") < 0.7 < 0.9 < moved.value("ks_parity")
    np.testing.assert_allclose(halfway.decisions, (plain.decisions + moved.decisions) / 2)


def test_a_tiny_or_unseen_group_gets_no_shift_of_its_own():
    table = TABLE.assign(sex=TABLE["sex"].mask(TABLE.index < 3, "X"))
    train, test = halves(table, min_group=1)
    model = fitted(make_method(QUICK["quantiles"]), train).model
    tiny, unseen = (model.decide(test.table.assign(sex=name))[1] for name in "XY")
    np.testing.assert_array_equal(tiny, unseen)


def test_fair_boosting_evens_out_new_rows_without_reading_the_group():
    train, test = halves()
    aware = replace(train, inputs=train.inputs + train.protected)
    model = fitted(make_method(QUICK["fair_boosting"]), aware).model
    assert "sex" not in [column.name for column in model.columns]
    fair, plain = predictions_of(model, test), on_new_rows(TREES)
    assert fair.value("ks_parity") > 0.9
    assert fair.value("fu_ks") > plain.value("fu_ks") + 0.1


@pytest.mark.parametrize("goal", [0.7, 0.85])
def test_fair_boosting_lands_on_a_goal(goal):
    found = on_new_rows(QUICK["fair_boosting"], definition="ks_parity", goal=goal)
    assert found.value("ks_parity") == pytest.approx(goal, abs=0.05)


@pytest.mark.slow
def test_zhangs_adversary_closes_the_gap_in_means():
    assert on_new_rows(SPECS["zhang"]).value("mean_difference") < 0.3 * on_new_rows(TREES).value(
        "mean_difference"
    )


@pytest.mark.parametrize("name", ["linear", "boosting", "quantiles", "fair_boosting", "own"])
def test_constraints_hold_for_the_amount(name):
    is_additive = name != "quantiles"
    train, test = halves(monotone={"years": "down", "skill": "up"}, additive=is_additive)
    method = make_method(QUICK[name])
    method.check(train)
    model, rows = fitted(method, train).model, test.table[:200]

    def along(column, values):
        return np.diff([model.decide(rows.assign(**{column: v}))[1] for v in values], axis=0)

    steps = along("skill", np.linspace(-3, 3, 13))
    assert steps.min() >= -1e-6
    assert steps.max() > 100
    assert along("years", range(0, 30, 3)).max() <= 1e-6
    assert not is_additive or np.ptp(steps, axis=1).max() < 1e-6


@pytest.mark.parametrize("name", ["quantiles", "fair_boosting"])
def test_inner_folds_follow_ids_and_times(name):
    copies = TABLE[:1500].loc[np.repeat(range(1500), 2)].rename_axis("person").reset_index()
    by_id = halves(copies, id="person")
    train, test = halves(TABLE.assign(month=TABLE.index // 200), time="month")
    for parts in (by_id, (replace(train, inner_split=forward_inner), test)):
        assert on_new_rows(QUICK[name], parts).value("ks_parity") > 0.8


def test_tuning_picks_the_best_candidate_that_has_not_collapsed():
    candidates = [QUICK[name] for name in ("constant", "boosting", "quantiles")]
    auto = make_method({"method": "auto", "candidates": candidates, "metric": "ks_parity"})
    assert fitted(auto, halves()[0]).choice["method"] == "quantiles"
    assert tuned(make_method(TREES), None, "amounts").metric == "rmse"


def test_every_column_is_evened_out_when_they_are_judged_separately():
    table = TABLE.assign(age=pd.cut(TABLE["years"], [-1, 14, 30], labels=["young", "old"]))
    parts = halves(table, group=["sex", "age"], separately=True)
    assert on_new_rows(QUICK["quantiles"], parts).value("ks_parity") > 0.9
