from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fairops.features.analyze.ranks import friedman_table, rank_table
from fairops.metrics import METRICS
from fairops.stats.ranks import critical_difference, friedman


def test_friedmans_statistic_agrees_with_scipy_and_its_p_with_every_permutation():
    ranks = stats.rankdata([[1, 2, 3], [1, 3, 2], [1, 1, 3], [2, 3, 5]], axis=1)
    statistic, p_value = friedman(ranks)
    assert statistic == pytest.approx(stats.friedmanchisquare(*ranks.T).statistic)
    spreads = np.array([np.sum(rows, 0).var() for rows in product(*map(permutations, ranks))])
    assert p_value == pytest.approx(np.mean(spreads >= spreads[0] - 1e-9), abs=0.01)


def test_ties_throughout_are_no_evidence():
    assert friedman(np.full((4, 3), 2.0)) == (0, 1)


def test_two_models_critical_difference_is_that_of_a_z_test():
    assert critical_difference(16, 2, 0.05) == pytest.approx(stats.norm.ppf(0.975) / 4, abs=1e-5)


def boards(*scores):
    models = pd.Index(["A", "B", "C", "Constant"], name="model")
    flags = {"collapsed": models == "Constant", "optimistic": False}
    return {
        f"d{place}": pd.DataFrame(dict.fromkeys(METRICS, (*own, 0.5)) | flags, models)
        for place, own in enumerate(scores)
    }


def test_the_constant_predictor_does_not_make_ranks_significant():
    ranks = rank_table(boards(*permutations([0.7, 0.8, 0.9])))
    test = friedman_table(ranks).iloc[0]
    assert list(test[["datasets", "models", "statistic", "p_value"]]) == [6, 3, 0, 1]


def test_a_steady_order_is_significant_and_two_datasets_are_not_tested():
    steady = [(0.9, 0.8, 0.7)] * 5
    assert friedman_table(rank_table(boards(*steady)))["p_value"].max() < 0.005
    ranks = rank_table(boards(*steady[:2]), ["cost"])
    assert friedman_table(ranks).empty
    assert list(ranks.query("metric == 'cost'")["rank"][:4]) == [3, 2, 1, 4]
