import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairops.data.binning import bin_edges


def counts(numbers, bins):
    return np.bincount(np.searchsorted(bin_edges(numbers, bins), numbers)).tolist()


def test_bins_hold_equal_shares():
    assert counts(np.arange(1000.0) ** 3, 4) == [250] * 4


def test_a_spike_gets_its_own_bin_and_the_tail_gets_the_rest():
    assert counts(np.r_[np.zeros(900), 1:101], 5) == [900, 25, 25, 25, 25]
    hours = np.r_[0:40, [40] * 500, 41:81].astype(float)
    assert {39, 40} <= set(bin_edges(hours, 6))


def test_few_rows_get_few_bins():
    assert counts(np.arange(30.0), 10) == [10, 10, 10]


@pytest.mark.parametrize(
    ("numbers", "edges"), [([1, 2, 3] * 20, (1, 2)), ([7] * 5, (7,)), ([np.nan], (0,))]
)
def test_few_values_keep_a_bin_each(numbers, edges):
    assert bin_edges(np.array(numbers, float), 10) == edges


@given(
    st.lists(st.tuples(st.integers(-50, 50), st.integers(1, 300)), min_size=1, max_size=40),
    st.integers(2, 12),
)
def test_no_bin_is_empty_and_there_are_never_too_many(runs, bins):
    sizes = counts(np.repeat(*np.array(runs).T).astype(float), bins)
    assert len(sizes) <= bins
    assert min(sizes) > 0
