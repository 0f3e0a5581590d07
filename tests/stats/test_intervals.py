from unittest import mock

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from benchmarks import audit_coverage
from fairops.metrics import FAIRNESS, HARM_RATIOS, Confusion, Groups, Predictions
from fairops.stats.intervals import auc_intervals, decision_intervals
from fairops.stats.rates import wilson

ADULT_RACE = np.array([435, 1303, 4228, 353, 38_903])
TRIALS = 500
FLOOR = 0.92  # three standard errors below 0.95


def simulate(sizes, base, tpr, fpr):
    """Each metric's true value, and its intervals in many samples."""
    base, tpr, fpr = (np.broadcast_to(rate, len(sizes)) for rate in (base, tpr, fpr))
    cells = np.stack([(1 - base) * (1 - fpr), (1 - base) * fpr, base * (1 - tpr), base * tpr], 1)
    truth = Confusion.of((cells * sizes[:, None]).reshape(-1, 2, 2))
    samples = np.random.default_rng(0).multinomial(sizes, cells, (TRIALS, len(sizes)))
    found = [
        decision_intervals(Confusion.of(sample.reshape(-1, 2, 2)), draws=300, seed=seed)
        for seed, sample in enumerate(samples)
    ]
    return {key: (truth.value(key), np.array([each[key] for each in found])) for key in found[0]}


def coverage(truth, bounds):
    return np.mean((bounds[:, 0] - 1e-9 <= truth) & (truth <= bounds[:, 1] + 1e-9))


@pytest.mark.slow
def test_a_gap_of_zero_is_covered_and_not_by_being_too_wide():
    for key, (truth, bounds) in simulate(ADULT_RACE, 0.25, 0.6, 0.07).items():
        assert coverage(truth, bounds) >= FLOOR, key
        if key in FAIRNESS:
            assert truth == pytest.approx(1)
            assert coverage(truth, bounds) <= 0.98, key


@pytest.mark.slow
def test_real_gaps_are_covered_and_detected():
    base, tpr = [0.12, 0.28, 0.13, 0.13, 0.26], [0.4, 0.65, 0.45, 0.4, 0.6]
    for key, (truth, bounds) in simulate(
        ADULT_RACE, base, tpr, [0.03, 0.1, 0.03, 0.02, 0.08]
    ).items():
        assert coverage(truth, bounds) >= FLOOR, key
        detected = bounds[:, 0] > 1 if key in HARM_RATIOS else bounds[:, 1] < 1
        assert np.mean(detected) > 0.95 or key == "predictive_parity", key  # nearly equal


def test_gaps_are_covered_with_rare_labels_in_small_groups():
    found = simulate(np.array([40, 60, 100, 5000]), 0.05, 0.5, 0.01)
    assert min(coverage(*found[key]) for key in FAIRNESS) >= FLOOR


@pytest.mark.parametrize(
    ("sizes", "rates"),
    [
        ([1, 5000], 0.03),
        ([30, 20_000], 0.005),
        ([40, 100_000], 0.001),
        ([1] * 8 + [5000], 0.03),
        ([10, 5000], [0.05, 0.5]),
    ],
)
def test_a_group_that_expects_less_than_one_selection_is_not_judged(sizes, rates):
    found = simulate(np.array(sizes), 0.5, rates, rates)
    assert min(coverage(*found[key]) for key in ("dem_disp", "selection_ratio")) >= FLOOR


def test_two_groups_give_agresti_and_caffos_interval():
    counts = np.array([[[300, 100], [200, 400]], [[500, 50], [150, 100]]])
    low, high = confint_proportions_2indep(500, 1000, 150, 800, method="agresti-caffo")
    found = decision_intervals(Confusion.of(counts), draws=20_000)["dem_disp"]
    assert found == pytest.approx((1 - high, 1 - low), abs=0.001)


def test_two_large_groups_give_the_usual_intervals():
    counts = 10 * np.array([[[300, 100], [200, 400]], [[500, 50], [150, 100]]])
    found = decision_intervals(Confusion.of(counts), draws=20_000)
    low, high = confint_proportions_2indep(5000, 10_000, 1500, 8000, method="agresti-caffo")
    assert found["dem_disp"] == pytest.approx((1 - high, 1 - low), abs=0.0003)
    ratio = confint_proportions_2indep(1500, 8000, 5000, 10_000, method="log", compare="ratio")
    assert found["selection_ratio"] == pytest.approx(ratio, abs=0.0005)


def test_against_a_certain_rate_a_small_group_gets_its_exact_interval():
    counts = np.array([[[9, 1], [0, 0]], [[10**9, 10**9], [0, 0]]])
    low, high = proportion_confint(1, 10, 0.05, "beta")
    with mock.patch("numpy.quantile", return_value=0):  # no reach beyond one pair's
        found = decision_intervals(Confusion.of(counts))
    assert found["dem_disp"] == pytest.approx((0.5 + low, 0.5 + high), abs=1e-4)
    assert found["selection_ratio"] == pytest.approx((2 * low, 2 * high), abs=1e-4)


def test_a_rate_of_zero_in_three_rows_is_not_certain():
    counts = np.array([[[2, 0], [1, 0]], [[2, 0], [1, 0]]])
    low, high = decision_intervals(Confusion.of(counts))["dem_disp"]
    assert low < 0.6 < high == 1


def test_the_seed_is_used():
    counts = np.random.default_rng(0).integers(20, 90, (5, 2, 2))
    first, again, other = (
        decision_intervals(Confusion.of(counts), seed=seed) for seed in (1, 1, 2)
    )
    assert first == again != other


def test_wilson_agrees_with_statsmodels():
    hits, rows = np.array([0, 3, 50]), np.array([7, 10, 50])
    expected = np.transpose(proportion_confint(hits, rows, 0.1, "wilson"))
    np.testing.assert_allclose(wilson(hits / rows, rows, 0.9), expected, atol=1e-12)


def test_aucs_are_covered():
    random = np.random.default_rng(0)
    groups = Groups.of(pd.DataFrame({"s": np.repeat([0, 1], [60, 400])}))
    labels, shifts = (np.arange(460) % 4 == 0).astype(int), np.array([1.0, 1.8])
    aucs = norm.cdf(shifts / 2**0.5)
    truths = {"auc": aucs @ [60, 400] / 460, "auc_macro": aucs.mean()}
    truths |= {"auc_min": aucs[0], "auc_minority": aucs[0]}
    samples = random.normal(labels * shifts[groups.codes], size=(TRIALS, 460))
    found = [auc_intervals(Predictions(labels, labels, groups, scores))[0] for scores in samples]
    covered = {key: coverage(truths[key], np.array([f[key] for f in found])) for key in truths}
    assert min(covered.values()) >= FLOOR
    assert covered["auc"] <= 0.98


@pytest.mark.parametrize("name", ["twelve groups of 40", "five groups, weights"])
def test_a_columns_impact_ratios_are_covered_at_once_and_a_fair_table_has_no_finding(name):
    """benchmarks/audit_coverage.py has the full figures."""
    covered, found = audit_coverage.simulate(audit_coverage.WORLDS[name], True, 200)
    assert covered >= 0.93
    assert found <= 0.065
