import numpy as np
import pytest
from mlxtend.evaluate import combined_ftest_5x2cv, paired_ttest_5x2cv
from scipy import stats
from sklearn.dummy import DummyClassifier
from statsmodels.stats.multitest import multipletests

from fairops.stats.folds import five_by_two_f, five_by_two_t, mean_over_folds
from fairops.stats.p_values import holm


@pytest.mark.parametrize("digits", [2, 10], ids=["ties", "no ties"])
@pytest.mark.parametrize(
    ("ours", "theirs"), [(five_by_two_t, paired_ttest_5x2cv), (five_by_two_f, combined_ftest_5x2cv)]
)
def test_five_by_two_tests_agree_with_mlxtend(ours, theirs, digits):
    results = np.random.default_rng(0).normal([0.81, 0.8], 0.01, (4, 10, 2)).round(digits)
    statistics, p_values = ours(results[..., 0] - results[..., 1])
    for pair, statistic, p_value in zip(results, statistics, p_values, strict=True):
        replay = iter(pair.ravel())
        expected = theirs(
            DummyClassifier(),
            DummyClassifier(),
            np.zeros((8, 1)),
            np.arange(8) % 2,
            scoring=lambda *_, replay=replay: next(replay),
        )
        assert (statistic, p_value) == pytest.approx(expected)


def paired_t(differences, test_to_train=0):
    return mean_over_folds(differences, test_to_train).test()


def test_paired_t_agrees_with_scipy_and_drops_undefined_folds():
    a, b = np.random.default_rng(1).normal(0.8, 0.02, (2, 20, 10)).round(2)
    a[0, 3] = a[1, :4] = np.nan
    expected = stats.ttest_rel(a, b, axis=1, nan_policy="omit")
    np.testing.assert_allclose(paired_t(a - b), [expected.statistic, expected.pvalue], atol=1e-10)
    found = mean_over_folds(a - b)
    np.testing.assert_allclose(
        found.difference + found.margin(), expected.confidence_interval().high
    )
    one_sided = stats.ttest_rel(a, b, axis=1, nan_policy="omit", alternative="less")
    np.testing.assert_allclose(
        found.difference + found.margin(1), one_sided.confidence_interval().high
    )


def test_the_correction_turns_a_clear_difference_into_a_marginal_one():
    differences = np.array([0.01, 0.02, 0.03, 0.04, 0.05])
    assert paired_t(differences, 1 / 4) == pytest.approx((2.828, 0.047), abs=5e-4)
    assert paired_t(differences) == pytest.approx((4.243, 0.013), abs=5e-4)


TESTS = [five_by_two_t, five_by_two_f, paired_t, lambda values: paired_t(values, 0.4)]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("test", TESTS)
def test_degenerate_differences(test):
    assert test(np.zeros(10)) == (0, 1)
    assert test(np.full(10, 0.1 + 0.2 - 0.3)) == (0, 1)
    assert test(np.full(10, 0.1)) == (np.inf, 0)
    assert np.isnan(test(np.full(10, np.nan))).all()
    assert np.isnan(test(np.array([0.0, *[np.nan] * 9]))).all()


@pytest.mark.parametrize("test", [five_by_two_t, five_by_two_f])
def test_ties_within_every_repeat_are_no_certainty(test):
    assert np.isnan(test(np.array([0.002, 0.002, *[0.0] * 8]))).all()


def test_holm_agrees_with_statsmodels_and_skips_undefined_values():
    p_values = (np.random.default_rng(2).random(40) ** 4).round(3)
    adjusted = holm(np.insert(p_values, 5, np.nan))
    assert np.isnan(adjusted[5])
    np.testing.assert_allclose(np.delete(adjusted, 5), multipletests(p_values, method="holm")[1])
