"""A network's output as one choice in each categorical column, for shapes with no numbers."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fairops.engine import noise
from fairops.engine.backend import Tensor, materialize, on_gpu, tf
from fairops.engine.game import Step
from fairops.engine.shape import Shape

_IMPOSSIBLE = -1e9


def _per_column(reduce: Callable[..., Tensor], values: Tensor, shape: Shape) -> Tensor:
    """Reduce within each column, and repeat the result for each of its categories."""
    folds, settings, _, rows = values.shape
    widths = np.tile(shape.widths, folds * settings)
    columns = np.repeat(np.arange(len(widths), dtype=np.int32), widths)
    reduced = reduce(tf.reshape(values, [-1, rows]), columns, len(widths))
    return tf.reshape(tf.gather(reduced, columns), values.shape)


def _column_sums(values: Tensor, shape: Shape) -> Tensor:
    if not on_gpu():
        return _per_column(tf.math.unsorted_segment_sum, values, shape)
    # A GPU adds a segment's terms in no fixed order, so training there would not repeat.
    members = np.repeat(np.eye(len(shape.widths), dtype=np.float32), shape.widths, 0)
    return tf.einsum("kc,fscr->fskr", members, tf.einsum("kc,fskr->fscr", members, values))


def _softmax(step: Step, logits: Tensor) -> tuple[Tensor, Tensor]:
    """Each category's chance within its column, and its logarithm. Padding has no chance."""
    logits = tf.where(step.own_features < 0, _IMPOSSIBLE, logits)
    shifted = logits - _per_column(tf.math.unsorted_segment_max, logits, step.shape)
    odds = materialize(tf.exp(shifted))
    scale = _column_sums(odds, step.shape)
    return materialize(odds / scale), shifted - tf.math.log(scale)


def cross_entropy(step: Step, logits: Tensor, truth: Tensor) -> Tensor:
    """Return each row's cross-entropy, summed over its columns."""

    @tf.custom_gradient
    def loss(logits: Tensor) -> tuple[Tensor, Callable[..., Any]]:
        chances, logarithms = _softmax(step, logits)
        value = -tf.reduce_sum(truth * logarithms, 2, keepdims=True)
        return value, lambda upstream: upstream * (chances - truth)

    return loss(logits)


def draw(step: Step, stream: str, logits: Tensor) -> Tensor:
    """One-hot rows drawn from the softmax, with the softmax's gradient (straight-through)."""

    @tf.custom_gradient
    def one_hot(logits: Tensor) -> tuple[Tensor, Callable[..., Any]]:
        chances, _ = _softmax(step, logits)
        # The Gumbel-max trick without its outer logarithm: a race of exponential clocks.
        speeds = materialize(chances / -tf.math.log(noise.uniform(step, stream, step.own_features)))
        winners = speeds >= _per_column(tf.math.unsorted_segment_max, speeds, step.shape)

        def gradient(upstream: Tensor) -> Tensor:
            return chances * (upstream - _column_sums(chances * upstream, step.shape))

        return materialize(tf.cast(winners, tf.float32)), gradient

    return one_hot(logits)
