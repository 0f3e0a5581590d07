"""Sums by group, against products with each row's one-hot group."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from fairops.metrics import Groups

RANDOM = np.random.default_rng(0)
GROUPS = Groups.numbered(RANDOM.integers(3, size=40), 4)  # The last has no rows.
MEMBERS = np.eye(4)[GROUPS.codes]
VALUES, LEVELS = RANDOM.random((2, 40)), RANDOM.integers(5, size=(2, 40))


def test_totals_count_rows_or_sum_values_and_keep_leading_axes():
    assert_array_equal(GROUPS.totals(), MEMBERS.sum(0).astype(np.int64), strict=True)
    assert_allclose(GROUPS.totals(VALUES), VALUES @ MEMBERS)
    expected = np.einsum("r,rg,mrl->mgl", VALUES[0], MEMBERS, np.eye(5)[LEVELS])
    assert_allclose(GROUPS.totals(VALUES[0], by=LEVELS, levels=5), expected)


def test_totals_by_draw_are_the_totals_under_each_draw_s_weights():
    weights, among = np.random.default_rng(1).random((40, 3), np.float32), LEVELS[0] > 1
    sums, sizes = GROUPS.totals_by_draw(VALUES, weights, among)
    assert_allclose(sums, GROUPS.totals(VALUES[:, None] * weights.T * among), rtol=1e-5)
    assert_allclose(sizes, GROUPS.totals(weights.T * among), rtol=1e-5)
