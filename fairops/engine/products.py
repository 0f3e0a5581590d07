"""The products inside a layer, written for tiny sizes, where a library call is all overhead."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fairops.engine.backend import LANES, Tensor, flat, materialize, on_gpu, pin_layout, tf
from fairops.engine.sums import MOST_UNROLLED_ROWS, last_axis_sum, sum_of_products, vectors_in


def _unrolled(kernel: Tensor, values: Tensor) -> Tensor:
    """[fold, setting, out, in] × [fold, setting, in, row], as fused multiply-adds."""
    inputs = values.shape[2]
    if inputs <= LANES:
        return sum_of_products(kernel, values, inputs, (3, 2))
    if inputs % LANES:
        return tf.matmul(kernel, values)
    parts = materialize(sum_of_products(kernel[..., None], values[:, :, None], LANES, (3, 3)))
    if inputs > LANES * LANES:
        return materialize(tf.reduce_sum(parts, 3))
    return materialize(tf.add_n(tf.unstack(parts, axis=3)))


def _outer(left: Tensor, right: Tensor) -> Tensor:
    """The sum over rows of the outer products, as [fold, setting, left unit, right unit]."""
    rows = left.shape[3]
    if rows % LANES or rows > MOST_UNROLLED_ROWS:
        return tf.matmul(left, right, transpose_b=True)
    left, right = left[:, :, :, None], right[:, :, None]
    return tf.reduce_sum(sum_of_products(left, right, vectors_in(rows), (4, 4)), 4)


def dense(kernel: Tensor, values: Tensor) -> Tensor:
    """A kernel applied to activations, which may be shared by the settings of a fold."""
    folds, inputs, settings, outputs = kernel.shape
    if values.shape[1] != settings:
        shared = tf.transpose(tf.reshape(kernel, [folds, inputs, -1]), [0, 2, 1])
        return tf.reshape(tf.matmul(shared, values[:, 0]), [folds, settings, outputs, -1])
    if min(inputs, outputs) > LANES or on_gpu():
        return tf.matmul(tf.transpose(kernel, [0, 2, 3, 1]), values)

    @tf.custom_gradient
    def product(kernel: Tensor, values: Tensor) -> tuple[Tensor, Callable[..., Any]]:
        values = materialize(values)

        def gradient(upstream: Tensor) -> tuple[Tensor, Tensor]:
            upstream = materialize(upstream)
            return (
                tf.transpose(_outer(upstream, values), [0, 3, 1, 2]),
                _unrolled(tf.transpose(kernel, [0, 2, 1, 3]), upstream),
            )

        return _unrolled(tf.transpose(kernel, [0, 2, 3, 1]), values), gradient

    return product(kernel, values)


def add_bias(values: Tensor, bias: Tensor) -> Tensor:
    """A plain addition, but for the way in which its gradient is summed."""

    @tf.custom_gradient
    def add(values: Tensor, bias: Tensor) -> tuple[Tensor, Callable[..., Any]]:
        def gradient(upstream: Tensor) -> tuple[Tensor, Tensor]:
            return materialize(upstream), tf.reshape(last_axis_sum(upstream), bias.shape)

        return values + tf.reshape(bias, [*values.shape[:3], 1]), gradient

    return add(values, bias)


def turn(values: Tensor) -> Tensor:
    """Swap between [fold, setting, unit, row] and [fold, setting, row, unit]."""
    return tf.transpose(values, [0, 1, 3, 2])


def _transposed(values: Tensor) -> Tensor:
    folds, rows, columns = values.shape
    if rows % LANES:
        return pin_layout(tf.transpose(tf.reshape(flat(values), values.shape), [0, 2, 1]))
    # XLA would move the numbers one by one. This fills a vector at a time, lane by lane.
    blocks = tf.transpose(tf.reshape(flat(values), [folds, -1, LANES, columns]), [0, 3, 1, 2])
    vectors, *others = tf.split(blocks, LANES, 3)
    for lane, other in enumerate(others, 1):
        vectors = tf.where(np.arange(LANES) == lane, other, vectors)
    return materialize(tf.reshape(flat(vectors), [folds, columns, rows]))


def transposed(values: Tensor) -> Tensor:
    """Each fold's matrix, transposed in memory."""
    return tf.custom_gradient(lambda values: (_transposed(values), _transposed))(values)


def dense_rows_first(kernel: Tensor, values: Tensor) -> Tensor:
    """`dense` on [fold, setting, row, unit], the layout in which wide layers need no copies."""
    matrix = tf.transpose(kernel, [0, 2, 1, 3])
    if kernel.shape[3] > LANES:
        return tf.matmul(values, matrix)

    @tf.custom_gradient
    def product(turned: Tensor, values: Tensor) -> tuple[Tensor, Callable[..., Any]]:
        turned, values = pin_layout(turned), materialize(values)

        def gradient(upstream: Tensor) -> tuple[Tensor, Tensor]:
            upstream = pin_layout(upstream)
            return _unrolled(upstream, values), _unrolled(turn(upstream), turned)

        return _outer(turned, values), gradient

    return turn(product(turn(matrix), values))


def add_bias_rows_first(values: Tensor, bias: Tensor) -> Tensor:
    """Add a bias, summing its gradient by whole rows, which is faster than XLA's way by columns."""
    if values.shape[3] <= LANES:  # `dense_rows_first` has left these rows last in memory.
        return turn(add_bias(turn(values), bias))

    @tf.custom_gradient
    def add(values: Tensor, bias: Tensor) -> tuple[Tensor, Callable[..., Any]]:
        def gradient(upstream: Tensor) -> tuple[Tensor, Tensor]:
            total = upstream = pin_layout(upstream)
            while total.shape[2] % LANES == 0:
                total = materialize(tf.add_n(tf.split(total, LANES, 2)))
            return upstream, tf.reduce_sum(total, 2, keepdims=True)

        return values + bias, gradient

    return add(values, bias[:, 0, :, None])
