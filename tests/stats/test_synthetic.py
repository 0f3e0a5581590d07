import numpy as np
import pandas as pd
import pytest

from fairops.stats import synthetic
from fairops.stats.synthetic import CodedRows


def coded(codes, labels, groups):
    return CodedRows(np.array(codes).reshape(len(labels), -1), np.array(labels), np.array(groups))


def test_the_risk_difference_is_the_range_over_groups_that_have_rows():
    rows = coded([0] * 8, [1, 1, 1, 0, 0, 1, 0, 0], [0, 0, 0, 0, 2, 2, 3, 3])
    assert synthetic.risk_difference(rows) == 0.75
    assert np.isnan(synthetic.risk_difference(rows.take(np.arange(4))))


def test_the_balanced_error_is_that_of_the_best_guess_however_unequal_the_groups():
    rng = np.random.default_rng(0)
    groups = (rng.random(20_000) < 0.1).astype(int)
    hint = groups ^ (rng.random(20_000) < np.where(groups, 0.3, 0.1))
    assert synthetic.balanced_error_rate(coded(hint, groups, groups)) == pytest.approx(
        0.2, abs=0.02
    )


def test_the_balanced_error_is_at_chance_where_columns_could_only_be_memorised():
    rng = np.random.default_rng(0)
    rows = coded(rng.integers(200, size=(3000, 10)), [0] * 3000, rng.integers(3, size=3000))
    assert synthetic.balanced_error_rate(rows) == pytest.approx(2 / 3, abs=0.04)
    assert np.isnan(synthetic.balanced_error_rate(coded([0, 1, 0], [0] * 3, [0, 0, 1])))


def test_distance_and_copies_agree_with_pandas_where_combinations_overflow_an_integer():
    rng = np.random.default_rng(0)
    pool = np.column_stack([np.arange(60), np.tile(rng.integers(255, 256, 30), (60, 1))])
    real, generated = pool[rng.integers(40, size=70)], pool[rng.integers(20, 60, size=50)]
    left, right = (pd.DataFrame(rows).value_counts(normalize=True) for rows in (real, generated))
    expected = np.sqrt((left.sub(right, fill_value=0) ** 2).sum())
    assert synthetic.distance(real, generated) == pytest.approx(expected)
    assert synthetic.copied_share(real, generated) == np.isin(generated[:, 0], real[:, 0]).mean()
    assert synthetic.repeated_share(real) == pd.DataFrame(real).duplicated(keep=False).mean()


def test_a_table_with_one_label_teaches_that_label():
    for label in (0, 1):
        weights, bias = synthetic.logistic_regression(coded([0, 1], [label] * 2, [0, 1]), np.r_[2])
        assert not weights.any()
        assert (bias > 0) == label
