"""What is written out so as not to import scipy.stats agrees with it."""

import numpy as np
import pytest
from scipy import stats

from fairops.stats.p_values import fisher_exact
from fairops.stats.rates import tukey_reach


@pytest.mark.parametrize("groups", [2, 3, 10, 200, 1000])
@pytest.mark.parametrize("confidence", [0.5, 0.95, 0.9999])
def test_tukeys_reach_is_that_of_the_studentized_range(groups, confidence):
    expected = stats.studentized_range.ppf(confidence, groups, np.inf) / 2**0.5
    assert tukey_reach(groups, confidence) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("rows", [1, 4, 30, 2_000, 1_000_000])
def test_fishers_test_is_scipys(rows):
    random = np.random.default_rng(rows)
    for _ in range(40):
        # Groups of one size make outcomes that are exactly as likely as the one seen.
        sizes = random.choice([0, rows, rows, rows // 7 + 1], 2)
        rates = random.choice([0.001, 0.5, 0.9]) * random.choice([1, 1, 1, 0.99, 0.5], 2)
        hits = random.binomial(sizes, rates)
        table = np.column_stack([hits, sizes - hits])
        expected = stats.fisher_exact(table).pvalue
        assert fisher_exact(*table) == pytest.approx(expected, rel=1e-7, abs=1e-290)
