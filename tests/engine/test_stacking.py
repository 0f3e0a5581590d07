from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from fairops.engine import nets, products, programs
from fairops.engine.batch import Schedule
from fairops.engine.loop import compiled_loop
from fairops.engine.trainer import initial_weights, train
from fairops.methods.base import Failure, Fit
from fairops.methods.fitting import fit_all
from tests.methods.small import dataset, fitted, problem, small

pytestmark = pytest.mark.slow

OTHERS = {
    "logistic": {"decay": True},
    "zhang": {"definition": "eq_odds", "alpha": 3, "alpha_schedule": "inverse"},
    "laftr": {"definition": "eq_opp", "gamma": 0.2},
    "beutel": {"reversal": 0.1},
    "arl": {"adversary_rate": 0.1},
    "penalty": {"definition": "eq_odds"},
}


def scores(fit):
    return fit.model.predict(dataset().table)["score"].to_numpy()


def two_folds():
    """They differ in their number of cities, and in the steps of an epoch."""
    folds = [problem(slice(150, 305), seed=7), problem()]
    assert folds[0].encoder.widths != folds[1].encoder.widths
    return folds


@pytest.mark.parametrize("name", OTHERS)
def test_a_member_of_a_stack_matches_itself_alone(name):
    members = [small(name, steps=20, **OTHERS[name], learning_rate=0.02), small(name, steps=20)]
    folds = two_folds()
    assert members[0].stack_size(folds[0], 2, 2) == (2, 2)
    stacked = fit_all(members, folds)
    for fold, fits in zip(folds, stacked, strict=True):
        assert np.abs(scores(fits[0]) - scores(fits[1])).max() > 0.01
        for member, fit in zip(members, fits, strict=True):
            np.testing.assert_allclose(scores(fit), scores(fitted(member, fold)), atol=1e-4)


def test_a_member_that_diverges_fails_alone():
    healthy = small("laftr", steps=20)
    for wild, calm in fit_all([small("laftr", steps=20, learning_rate=1e30), healthy], two_folds()):
        assert isinstance(wild, Failure)
        assert "diverged" in wild.reason
        assert isinstance(calm, Fit)
    np.testing.assert_allclose(scores(calm), scores(fitted(healthy, problem())), atol=1e-4)


def test_padding_has_no_effect():
    rows, method = problem(), small("logistic", steps=20)
    wider = replace(rows, capacity={name: width + 3 for name, width in rows.capacity.items()})
    np.testing.assert_allclose(
        scores(fitted(method, wider)), scores(fitted(method, rows)), atol=1e-6
    )


def test_a_checkpoint_is_the_model_that_shorter_training_gives():
    fit = fit_all([small("zhang", steps=3000)], [problem()], shorter=True)[0][0]
    brief = small("zhang", steps=2100)
    np.testing.assert_array_equal(scores(Fit(fit.shorter[brief])), scores(fitted(brief, problem())))


@pytest.mark.parametrize("rows", [50, 129])
def test_every_row_trains_once_an_epoch_whatever_the_batch(rows):
    steps = -(-rows // 128)
    order = Schedule([problem(slice(rows))], 128, steps).next(2 * steps)
    first, second = (epoch[epoch < rows] for epoch in order.reshape(2, -1))
    assert sorted(first) == sorted(second) == list(range(rows))
    assert list(first) != list(second)


def test_the_same_shape_is_compiled_once_whatever_the_data_settings_and_length():
    fitted(small("logistic"), problem(slice(100)))
    made = len(programs._programs)
    fitted(small("logistic", steps=1700, decay=True), problem(slice(50, 370)))
    fitted(small("logistic", learning_rate=0.5, steps=9), problem(slice(200, 210), seed=5))
    assert len(programs._programs) == made > 0


def test_the_dense_path_for_gpus_matches_the_look_up(monkeypatch):
    method, rows = small("mlp", steps=20), problem()
    expected = scores(fitted(method, rows))
    for module in (nets, products):
        monkeypatch.setattr(module, "on_gpu", lambda: True)
    monkeypatch.setattr(nets, "lookup_rows_first", None)
    monkeypatch.setattr(programs, "on_gpu", lambda: True)
    monkeypatch.setattr("fairops.engine.programs.compiled_loop", cache(compiled_loop.__wrapped__))
    np.testing.assert_allclose(scores(fitted(method, rows)), expected, atol=1e-4)


@pytest.mark.parametrize("categorical", [True, False])
def test_tables_with_one_kind_of_column_train(categorical):
    rows = problem()
    rows = replace(rows, inputs=tuple(c for c in rows.inputs if c.is_categorical == categorical))
    method = small("logistic", steps=200)
    curve = fitted(method, rows).curves["label"]
    assert curve[-1][1] < curve[0][1] - 0.02


def test_weights_start_as_glorot_and_biases_at_zero():
    method, rows = small("beutel"), problem()
    heads = initial_weights(method, rows)["heads"]
    limit = np.sqrt(6 / sum(heads["kernel0"].shape))
    assert 0.9 * limit < np.abs(heads["kernel0"]).max() <= limit
    assert not heads["bias0"].any()
    moved = train(method.game(), [method.values()], [rows], 3)[0][0].weights[3]["heads"]
    assert moved["bias0"].all()


@pytest.mark.parametrize("kept_steps", [0, 3, 100])
def test_stacks_that_share_shuffles_each_see_the_seeds_own_orders(kept_steps):
    rows = problem(slice(96), seed=7)
    rng = np.random.default_rng([7, 0])
    expected = np.concatenate([rng.permutation(96) for _ in range(5)])
    for batch_size in (32, 32, 48):
        order = Schedule([rows], batch_size, kept_steps).next(5 * 96 // batch_size)
        np.testing.assert_array_equal(order.ravel(), expected)
