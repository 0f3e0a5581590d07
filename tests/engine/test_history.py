from itertools import pairwise

import numpy as np
import pytest

from fairops.engine.history import History
from fairops.methods.logistic import Logistic
from tests.methods.small import fitted, problem


@pytest.mark.parametrize("calls", [[0, 200], [0, 1, 33, 35, 101, 200], range(201)])
def test_a_curve_averages_the_steps_between_its_points_however_they_arrive(calls):
    losses = np.random.default_rng(0).random((200, 2, 3))
    history = History(2, 3, 200, [33])
    for start, stop in pairwise(calls):
        history.add_losses(start, {"label": losses[start:stop]})
    points = sorted([33, *range(0, 201, 5)])
    expected = [(stop, losses[start:stop, 1, 2].mean()) for start, stop in pairwise(points)]
    np.testing.assert_allclose(history.members[1][2].curves["label"], expected)


def test_a_loss_or_a_weight_that_is_not_finite_fails_its_member_alone():
    losses, weights = np.ones((80, 1, 3)), np.arange(12.0).reshape(1, 2, 6)
    losses[10:12, 0, 0] = np.inf, -np.inf
    weights[0, 1, 3] = np.nan
    history = History(1, 3, 80, [])
    history.add_losses(0, {"label": losses})
    history.add_weights(80, {"net": {"kernel": weights}})
    first, second, third = history.members[0]
    assert first.failure == "the label loss was not finite by step 12"
    assert second.failure == "the weights were not finite by step 80"
    assert third.failure is None
    assert third.weights[80]["net"]["kernel"].tolist() == [[4, 5], [10, 11]]
    assert not history.all_failed


def test_a_method_may_report_any_number_of_losses():
    class Talkative(Logistic):
        def loss(self, step):
            loss = super().loss(step)
            for times in range(2, 7):
                step.report(f"times {times}", times * loss)
            return loss

    curves = fitted(Talkative(steps=5), problem()).curves
    assert len(curves) == 6
    np.testing.assert_allclose(
        np.array(curves["times 6"])[:, 1], 3 * np.array(curves["times 2"])[:, 1], rtol=1e-5
    )
