"""Intervals for amounts. benchmarks/amount_coverage.py measures them at full size."""

import runpy

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.stats import binom

from fairops.metrics import Groups
from fairops.metrics.outcomes import Outcomes
from fairops.stats.amounts import mean_spread, median_reach, median_worth, ratio_bounds
from tests.support import ROOT


def one_group(values):
    return Outcomes(
        "pay", values, Groups.numbered(np.zeros(len(values), int), 1), np.arange(len(values))
    )


def test_a_symmetric_sample_gets_student_s_interval_and_a_skewed_one_a_longer_tail():
    values = np.array([1.0, 2, 4, 6, 7] * 4)
    reach = mean_spread(one_group(values)).reach(0.025)[:, 0]
    assert reach == pytest.approx([2.093024 * values.std(ddof=1) / 20**0.5] * 2)
    down, up = mean_spread(one_group(np.exp(values))).reach(0.025)[:, 0]
    assert up > down


@pytest.mark.parametrize("size", [8, 15, 30, 101, 1000])
def test_the_median_s_interval_covers_as_the_binomial_says_it_must(size):
    rows = one_group(np.arange(1.0, size + 1))
    low, high = rows.medians[0] + median_reach(rows, median_worth(rows), 0, 0.025) * [-1, 1]
    assert 0.945 < binom.cdf(high - 1, size, 0.5) - binom.cdf(low - 1, size, 0.5) < 0.995


@pytest.mark.parametrize("own", [8.0, 0.5, -3.0])
def test_a_ratio_s_bounds_are_where_the_difference_equals_its_error(own):
    mine, theirs = np.array([1.0, 2.0]), np.array([1.5, 3.0])

    def beyond(ratio, way):
        error = np.hypot(mine[int(way > 0)], ratio * theirs[int(way * ratio < 0)])
        return way * (ratio * 10 - own) - error

    expected = [brentq(beyond, own / 10, 50 * way, (way,)) for way in (-1, 1)]
    assert ratio_bounds(own, mine, 10, theirs) == pytest.approx(expected)
    assert ratio_bounds(abs(own), mine, 10, np.array([11.0, 3]))[1] == np.inf


@pytest.mark.slow
def test_intervals_cover_with_skewed_amounts_a_small_group_and_repeated_people():
    script, random = (
        runpy.run_path(str(ROOT / "benchmarks/amount_coverage.py")),
        np.random.default_rng(0),
    )
    design = script["DESIGNS"]["200 and 15, four rows each"]
    *covered, false = pd.DataFrame(script["trial"](design, random) for _ in range(120)).mean()
    assert min(covered) >= 0.9
    assert false <= 0.08
