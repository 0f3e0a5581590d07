"""The metrics of predicted amounts, against SciPy, scikit-learn and their definitions."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

from fairops.metrics import Amount, Comparison, Groups, Predictions, metrics_of
from fairops.metrics.ordering import concordance
from fairops.model.policy import Policy
from fairops.stats.bootstrap import Resampled, resample
from fairops.stats.chance import chance_levels


def measured(labels, amounts, groups, weights=None, favorable=1, ids=None, **comparison):
    target = Amount(favorable=favorable, direction="stated")
    own = Groups.of(pd.DataFrame(groups), Comparison(**{"min_group": "1"} | comparison))
    rows = target.cast(labels), target.cast(amounts), own, target.cast(amounts)
    return Predictions(*rows, None, weights, ids, target.directed(Policy()), target)


def drawn(seed, digits, rows=150):
    random = np.random.default_rng(seed)
    codes = random.integers(3, size=rows)
    labels = random.lognormal(0.3 * codes, 0.8)
    amounts = 1 + labels * random.lognormal(0, 0.5, rows)
    return labels.round(digits), amounts.round(digits), codes, random.integers(1, 5, rows)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("digits", [0, 1, 9], ids=["many ties", "some ties", "no ties"])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_every_metric_agrees_with_scipy_and_scikit_learn(seed, digits, is_weighted):
    labels, amounts, codes, counts = drawn(seed, digits)
    found = measured(labels, amounts, {"g": codes}, 0.37 * counts if is_weighted else None)
    # A whole weight is a repeated row.
    y, p, g = (np.repeat(own, counts if is_weighted else 1) for own in (labels, amounts, codes))
    parts = [g == code for code in range(3)]
    order = (1 + stats.somersd(y, p).statistic) / 2
    parity = 1 - max(stats.ks_2samp(p[a], p[b]).statistic for a, b in combinations(parts, 2))
    errors = [metrics.root_mean_squared_error(y[own], p[own]) for own in parts]
    means = [p[own].mean() for own in parts]
    assert found.measure(*metrics_of(found.target)) == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(y, p),
            "mae": metrics.mean_absolute_error(y, p),
            "r2": metrics.r2_score(y, p),
            "concordance": order,
            "ks_parity": parity,
            "error_parity": min(errors) / max(errors),
            "mean_gap": 1 - min(means) / max(means),
            "mean_difference": np.ptp(means),
            "fu_ks": stats.hmean([order, parity]),
            "collapsed": 0,
        },
        rel=1e-10,
    )


def test_concordance_is_the_auc_for_two_labels_under_any_weights():
    labels, amounts, _, _ = drawn(0, 0)
    weights = np.random.default_rng(0).lognormal(size=len(labels))
    expected = metrics.roc_auc_score(labels > 1, amounts, sample_weight=weights)
    assert concordance(1.0 * (labels > 1), amounts, weights)[0] == pytest.approx(expected)


def test_concordance_has_the_slopes_that_changed_weights_show():
    labels, amounts, _, counts = drawn(1, 0, rows=30)
    value, slopes = concordance(labels, amounts, 1.0 * counts)
    moved = [concordance(labels, amounts, counts + 1e-6 * one)[0] for one in np.eye(30)]
    np.testing.assert_allclose((np.array(moved) - value) / 1e-6, slopes, atol=1e-7)


def test_what_has_no_meaning_is_undefined():
    found = measured([5, 5, 5], [-1, -2, -3], {"g": ["a", "a", "b"]}).measure()
    assert np.isnan([found[key] for key in ("r2", "concordance", "fu_ks", "mean_gap")]).all()
    assert np.isnan(measured([1, 2], [-40, 1], {"g": ["a", "b"]}).value("mean_gap"))
    assert np.isnan(measured([1, 2], [1, 2], {"g": ["a", "a"]}).value("ks_parity"))


@pytest.mark.parametrize(
    ("options", "gap"),
    [({}, 0.5), ({"favorable": 0}, 1), ({"reference": {"g": "a"}}, -1)],
)
def test_the_mean_gap_goes_by_the_good_end_and_the_reference(options, gap):
    rows = measured([1, 2, 3, 4], [10, 10, 20, 20], {"g": [*"aabb"]}, **options)
    assert rows.value("mean_gap") == pytest.approx(gap)


def test_a_small_group_decides_no_gap_and_its_amounts_are_not_stored():
    groups = {"g": [*"ab" * 20, "c"], "h": [*"xxyy" * 10, "x"]}
    rows = measured(range(41), [*[1, 1, 2, 2] * 10, 99], groups, min_group="5")
    assert rows.value("ks_parity[g]") == 1
    means = dict(zip(rows.groups.subgroup_names, rows.subgroup_rates()["mean_label"], strict=True))
    # That of h=x would give the one person's away, beside those of its other groups.
    assert [name for name in means if np.isnan(means[name])] == ["g=c", "h=x", "g=c × h=x"]
    assert means["g=a"] == 19


@pytest.mark.parametrize(("spread", "is_collapsed"), [(0, True), (0.04, True), (0.1, False)])
def test_a_nearly_constant_prediction_has_collapsed(spread, is_collapsed):
    labels, _, codes, _ = drawn(0, 9)
    assert measured(labels, 7 + spread * labels, {"g": codes}).collapsed == is_collapsed


def test_resampled_metrics_follow_those_of_the_drawn_rows():
    labels, amounts, codes, counts = drawn(2, 1, rows=3000)
    rows, times = measured(labels, amounts, {"g": codes}, 1.0 * counts), resample(3000, 40, 0)
    for key in metrics_of(rows.target):
        quick = Resampled.of(rows, times).value(key)[0]
        exact = [replace(rows, weights=counts * own).value(key) for own in np.asarray(times).T]
        assert np.corrcoef(quick, exact)[0, 1] > (0.9 if "ks" in key else 0.99), key
        assert quick.std() == pytest.approx(np.std(exact), rel=0.15), key


@pytest.mark.parametrize("rows_per_id", [1, 4])
def test_the_chance_level_is_what_people_with_no_real_gap_score(rows_per_id):
    random, ids = np.random.default_rng(0), np.arange(400).repeat(rows_per_id)

    def world(shift):
        codes = (random.random(400) < 0.2)[ids]
        amounts = 9 + random.normal(size=400)[ids] + shift * codes
        return measured(amounts + random.normal(size=400)[ids], amounts, {"g": codes}, ids=ids)

    levels = pd.DataFrame(chance_levels(world(1), seed=seed) for seed in range(15)).mean()
    fair = pd.DataFrame(world(0).measure("ks_parity", "error_parity") for _ in range(600)).mean()
    for key in ("ks_parity", "error_parity"):
        assert 1 - levels[key] == pytest.approx(1 - fair[key], rel=0.15)
