"""Sums and maxima of [fold, setting, unit, row], in forms that XLA vectorises at tiny sizes."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

from fairops.engine.backend import LANES, Tensor, materialize, tf

MOST_UNROLLED_ROWS = 128


def vectors_in(length: int) -> int:
    """Count the equal pieces to add up before one short sum, which XLA fuses with them."""
    return length // math.gcd(length, 2 * LANES)


def last_axis_sum(values: Tensor) -> Tensor:
    *others, length = values.shape
    if length <= LANES:
        return tf.reduce_sum(materialize(values), -1)
    if length <= MOST_UNROLLED_ROWS and not length % LANES:
        return tf.reduce_sum(tf.add_n(tf.split(materialize(values), vectors_in(length), -1)), -1)
    # XLA has faster code for a product with ones than for a long reduction.
    flat = tf.reshape(materialize(values), [-1, length])
    return tf.reshape(tf.matmul(flat, tf.ones([length, 1])), others)


def row_sum(values: Tensor) -> Tensor:
    """Sum over the rows, keeping all four axes, as `unit_sum` and `unit_max` do."""

    @tf.custom_gradient
    def total(values: Tensor) -> tuple[Tensor, Callable[..., Any]]:
        sums = last_axis_sum(values)[..., None]
        return sums, lambda upstream: tf.broadcast_to(upstream, values.shape)

    return total(values)


def unit_sum(values: Tensor) -> Tensor:
    if (units := values.shape[2]) > LANES:
        return tf.reduce_sum(values, 2, keepdims=True)
    return tf.add_n(tf.split(values, units, 2))


def unit_max(values: Tensor) -> Tensor:
    if (units := values.shape[2]) > LANES:
        return tf.reduce_max(values, 2, keepdims=True)
    return reduce(tf.maximum, tf.split(values, units, 2))


def sum_of_products(left: Tensor, right: Tensor, pieces: int, axes: tuple[int, int]) -> Tensor:
    """Cut each tensor along its axis, and add up the products of the matching pieces."""
    pairs = zip(tf.split(left, pieces, axes[0]), tf.split(right, pieces, axes[1]), strict=True)
    return tf.add_n([a * b for a, b in pairs])
