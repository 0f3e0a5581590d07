from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score
from statsmodels.stats import contingency_tables

from fairops.metrics import METRICS, Groups, Placements, Predictions, evaluate, metrics_of
from fairops.stats.bootstrap import Resampled, bootstrap, bootstrap_estimate, resample
from fairops.stats.rows import delong, hanley_mcneil, hanley_mcneil_variance, mcnemar


def noisy_scores(rows, digits=10):
    random = np.random.default_rng(0)
    labels = (random.random(rows) < 0.35).astype(int)
    return labels, (labels + random.normal(0, [[0.8], [1], [1.6]], (3, rows))).round(digits)


def quadratic_delong(labels, first, second):
    """The 1988 paper's formulas, comparing every positive with every negative."""
    wins = [(np.sign(s[labels == 1, None] - s[labels == 0]) + 1) / 2 for s in (first, second)]
    lead = wins[0] - wins[1]
    variance = lead.mean(1).var(ddof=1) / lead.shape[0] + lead.mean(0).var(ddof=1) / lead.shape[1]
    z = lead.mean() / np.sqrt(variance)
    return z, 2 * stats.norm.sf(abs(z))


@pytest.mark.parametrize("digits", [0, 1, 10])
def test_delong_agrees_with_the_quadratic_form(digits):
    labels, scores = noisy_scores(200, digits)
    scores = np.vstack([scores, np.zeros(200)])
    placements = Placements.of(labels, scores)
    assert placements.aucs == pytest.approx([roc_auc_score(labels, row) for row in scores])
    z, p = delong(placements)
    for a, b in permutations(range(4), 2):
        assert (z[a, b], p[a, b]) == pytest.approx(quadratic_delong(labels, scores[a], scores[b]))


@pytest.mark.parametrize("test", [delong, hanley_mcneil])
def test_the_same_ranking_gives_p_of_one(test):
    labels, scores = noisy_scores(300)
    assert (test(Placements.of(labels, np.stack([scores[0], 2 * scores[0]]))).p_value == 1).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("test", [delong, hanley_mcneil])
@pytest.mark.parametrize("labels", [[], [0, 0, 0], [1, 1, 1], [1, 0, 0]])
def test_too_few_of_a_label_leave_the_test_undefined(test, labels):
    scores = np.random.default_rng(0).random((2, len(labels)))
    assert np.isnan(test(Placements.of(np.array(labels), scores))).all()


def test_four_separable_rows_prove_nothing():
    placements = Placements.of(np.array([0, 0, 1, 1]), np.array([[1.0, 2, 3, 4], [0, 0, 0, 0]]))
    assert np.isnan(delong(placements).p_value[0, 1])


def test_hanley_mcneil_variance_is_that_of_exponential_scores():
    # The formula is exact for this model, in which a scale of 4 means an AUC of 0.8.
    random = np.random.default_rng(0)
    positives, negatives = (
        random.exponential(4, (20_000, 8, 1)),
        random.exponential(1, (20_000, 1, 30)),
    )
    simulated = (positives > negatives).mean((1, 2)).var()
    assert hanley_mcneil_variance(np.array(0.8), 8, 30) == pytest.approx(simulated, rel=0.04)


def test_hanley_mcneil_uses_the_counts_of_the_labels():
    labels, scores = noisy_scores(200)
    aucs = np.array([roc_auc_score(labels, row) for row in scores[:2]])
    variance = hanley_mcneil_variance(aucs, labels.sum(), (1 - labels).sum()).sum()
    z, p = hanley_mcneil(Placements.of(labels, scores))
    assert z[0, 1] == pytest.approx((aucs[0] - aucs[1]) / np.sqrt(variance))
    assert p[0, 1] == pytest.approx(2 * stats.norm.sf(abs(z[0, 1])))


def outcomes(both, first, second, neither):
    return np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [both, first, second, neither], axis=1)


@pytest.mark.parametrize(
    ("first", "second"), [(1, 9), (0, 6), (7, 17), (7, 18), (60, 35), (20, 20)]
)
def test_mcnemar_agrees_with_statsmodels(first, second):
    table = [[30, first], [second, 4]]
    statistic, p = mcnemar(outcomes(30, first, second, 4))
    approximate = contingency_tables.mcnemar(table, exact=False, correction=False)
    expected = contingency_tables.mcnemar(table, exact=first + second < 25, correction=False)
    assert statistic[0, 1] == pytest.approx(approximate.statistic)
    assert p[0, 1] == p[1, 0] == pytest.approx(expected.pvalue)


@pytest.mark.parametrize(("first", "second", "statistic"), [(3, 2, 0.2), (0, 0, 0)])
def test_mcnemar_with_few_disagreements(first, second, statistic):
    result = mcnemar(outcomes(10, first, second, 5))
    assert (result.statistic[0, 1], result.p_value[0, 1]) == pytest.approx((statistic, 1))


def test_resampled_metrics_are_those_of_the_drawn_rows():
    labels, scores = noisy_scores(3000)
    groups = Groups.of(pd.DataFrame({"a": np.arange(3000) % 3 > 0, "b": np.arange(3000) < 1200}))
    predictions = (scores > 0.5).astype(int)
    weights = resample(3000, draws=4, seed=0)
    ours = Resampled.of(Predictions(labels, predictions, groups, scores), weights)
    for draw in range(4):
        rows = np.repeat(np.arange(3000), weights[:, draw].astype(int))
        exact = evaluate(labels[rows], predictions[1, rows], groups.take(rows), scores[1, rows])
        for key in metrics_of():
            # Areas are taken to first order, and means of scores in single precision.
            tolerance = 1e-5 if METRICS[key].needs_scores else 1e-12
            tolerance = 0.004 if key.startswith(("auc", "average")) else tolerance
            assert ours.value(key)[1, draw] == pytest.approx(exact[key], abs=tolerance, nan_ok=True)


def test_the_bootstrap_agrees_with_delong_on_auc():
    labels, scores = noisy_scores(1000)
    groups = Groups.of(pd.DataFrame({"a": np.arange(1000) % 2}))
    aucs = bootstrap([Predictions(labels, scores > 0.5, groups, scores)], ["auc"], 2000)["auc"]
    placements = Placements.of(labels, scores)
    z, _ = bootstrap_estimate(placements.differences[0, 1], aucs[0] - aucs[1]).test()
    assert z == pytest.approx(delong(placements).statistic[0, 1], rel=0.05)
