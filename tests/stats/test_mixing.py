import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairops.stats.mixing import Mix, mix_at

FAIRNESS, UTILITY = np.array([0.5, 0.7, 0.9, 1.0]), np.array([0.9, 0.88, 0.82, 0.7])


@pytest.mark.parametrize("level", [0.55, 0.7, 0.85, 1.0])
@pytest.mark.parametrize("step", [1, -1])
def test_a_mix_interpolates_whichever_way_the_setting_runs(level, step):
    mix = mix_at(FAIRNESS[::step], UTILITY[::step], level, 1)
    assert mix.of(FAIRNESS[::step]) == pytest.approx(level)
    assert mix.of(UTILITY[::step]) == pytest.approx(np.interp(level, FAIRNESS, UTILITY))


def test_the_sag_is_up_to_the_lower_of_the_lines_from_either_side():
    # From the left 0.88 - 0.1 × 0.1; the point on the right is too near to carry a line.
    assert mix_at(FAIRNESS, UTILITY, 0.8, 1) == pytest.approx(Mix(1, 2, 0.5, -0.3, 0.87 - 0.85))
    assert mix_at(FAIRNESS, UTILITY, 0.7, 1).sag == 0


def test_a_level_outside_the_points():
    assert mix_at(FAIRNESS[:3], UTILITY[:3], 0.95, 1) is None
    assert mix_at(FAIRNESS[:0], UTILITY[:0], 0.95, 1) is None
    assert mix_at(FAIRNESS, UTILITY, 0.4, 1) == pytest.approx(Mix(0, 0, sag=0.01))
    assert mix_at(FAIRNESS[3:], UTILITY[3:], 0.4, 0.9) == pytest.approx(Mix(0, 0, sag=0.2))


def test_a_curve_that_turns_back_is_read_on_its_way_out():
    fairness, utility = np.array([0.7, 0.9, 0.5, 0.3]), np.array([0.9, 0.8, 0.7, 0.6])
    assert mix_at(fairness, utility, 0.8, 1)[:2] == (0, 1)


@given(st.sets(st.integers(0, 100), min_size=1, max_size=6), st.integers(0, 100), st.floats(1, 8))
def test_a_concave_curve_lies_between_the_mix_and_its_ceiling(places, place, power):
    fairness, level = np.sort(list(places)) / 100, place / 100
    utility, truth = 1 - fairness**power, 1 - level**power
    if mix := mix_at(fairness, utility, level, 1):
        assert mix.of(utility) - 1e-9 <= truth <= mix.of(utility) + mix.sag + 1e-9
    else:
        assert level > fairness.max()
