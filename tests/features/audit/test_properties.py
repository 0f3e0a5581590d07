"""benchmarks/audit_gates.py tries more tables of the same kinds."""

import numpy as np
import pytest

from benchmarks import audit_gates

pytestmark = pytest.mark.slow


def test_a_gate_never_passes_beside_an_interval_that_is_wholly_past_its_bound():
    hidden, passed = np.sum([audit_gates.contradictions(seed) for seed in range(30)], 0)
    assert (hidden > 20, passed) == (True, 0)


def test_twelve_fair_periods_seldom_fail():
    assert np.mean([audit_gates.fair_year(seed, 0.8)[1] for seed in range(40)]) <= 0.05


@pytest.mark.parametrize("seed", range(6))
def test_the_coding_of_the_label_changes_no_decision_ratio_or_gate(seed):
    first, *others = audit_gates.codings(seed)
    for other in others:
        np.testing.assert_allclose(other, first, rtol=0, atol=1e-9)
