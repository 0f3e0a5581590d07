from types import SimpleNamespace

import numpy as np
from scipy import stats
from scipy.special import softmax

from fairops.engine import categories, noise
from fairops.engine.backend import tf
from fairops.engine.shape import Shape
from tests.methods.generators import uncompiled

ROWS = 20_000


def step(seeds=(0,), index=0, **more):
    seeds, mask = tf.constant(seeds, tf.uint32), np.ones((1, 1, 1, ROWS))
    return SimpleNamespace(seeds=seeds, index=tf.constant(index), mask=mask, **more)


def test_noise_is_normal_and_unrelated_across_seeds_steps_streams_units_and_rows():
    with uncompiled():
        draws = [
            noise.normal(step((0, 1, 2**32 - 1), index), stream, 2).numpy().reshape(-1, ROWS)
            for index in (0, 1)
            for stream in ("a", "b")
        ]
    series = np.vstack(draws)
    assert stats.kstest(series.ravel(), "norm").pvalue > 0.01
    correlations = np.corrcoef(np.vstack([series[:, 1:], series[:, :-1]]))
    assert np.abs(correlations - np.eye(48)).max() < 4.5 / np.sqrt(ROWS)


def test_a_draw_follows_each_columns_softmax_and_never_picks_padding():
    own = np.array([0, 1, 2, -1, 3, 4], np.int32).reshape(1, 1, -1, 1)
    logits = np.array([0.0, 1.0, -1.0, 50.0, 200.0, 201.5], np.float32)
    with uncompiled():
        rows = categories.draw(
            step(own_features=own, shape=Shape(0, (4, 2), 2)),
            "x",
            tf.constant(np.tile(logits[:, None], (1, 1, 1, ROWS))),
        ).numpy()[0, 0]
    assert (rows[:3].sum(0) == 1).all()
    assert (rows[4:].sum(0) == 1).all()
    assert not rows[3].any()
    np.testing.assert_allclose(
        rows.mean(1), [*softmax(logits[:3]), 0, *softmax(logits[4:])], atol=0.01
    )


def test_on_a_gpu_draws_and_their_gradients_are_the_same_without_scattered_sums(monkeypatch):
    own = np.array([0, 1, 2, -1, 3, 4], np.int32).reshape(1, 1, -1, 1)
    logits, above = np.random.default_rng(0).normal(size=(2, 2, 3, 6, ROWS)).astype(np.float32)
    at, logits = step((0, 1), own_features=own, shape=Shape(0, (4, 2), 2)), tf.constant(logits)

    def loss_and_gradient():
        with uncompiled(), tf.GradientTape() as tape:
            tape.watch(logits)
            rows = categories.draw(at, "x", logits)
            loss = categories.cross_entropy(at, logits, tf.stop_gradient(rows)) + rows * above
        return [loss, tape.gradient(loss, logits)]

    expected = loss_and_gradient()
    monkeypatch.setattr(categories, "on_gpu", lambda: True)
    monkeypatch.setattr(tf.math, "unsorted_segment_sum", None)
    np.testing.assert_allclose(loss_and_gradient(), expected, atol=1e-5)
