"""A first layer on encoded rows: add up the kernel's rows instead of multiplying by zeros.

A `table` is a kernel's rows for the categories, and `numeric` its rows for the numbers.
"""

import math
from collections.abc import Callable
from typing import Any

from fairops.engine.backend import LANES, Tensor, materialize, tf
from fairops.engine.batch import Rows
from fairops.engine.products import dense_rows_first, transposed
from fairops.engine.sums import sum_of_products

_MOST_UNROLLED_COLUMNS = 32
_FEWEST_LANES = 4


def _add_rows(table: Tensor, positions: Tensor) -> Tensor:
    """The sum of `table`'s rows at `positions`, over the last axis of those."""
    columns, units = positions.shape[-1], table.shape[1]
    unrolled = columns <= _MOST_UNROLLED_COLUMNS

    def gradient(upstream: Tensor) -> Tensor:
        if not unrolled or units <= LANES:
            updates = tf.broadcast_to(upstream[..., None, :], [*positions.shape, units])
            return tf.scatter_nd(
                tf.reshape(positions, [-1, 1]), tf.reshape(updates, [-1, units]), table.shape
            )
        # Column by column, since a copy of wide rows for every column would outgrow the cache.
        total, updates = tf.zeros_like(table), materialize(tf.reshape(upstream, [-1, units]))
        for column in tf.split(tf.reshape(positions, [-1, columns]), columns, 1):
            total = tf.tensor_scatter_nd_add(total, column, updates)
        return total

    @tf.custom_gradient
    def add(table: Tensor) -> tuple[Tensor, Callable[..., Any]]:
        if not unrolled:
            return tf.reduce_sum(tf.gather(table, positions), -2), gradient
        return tf.add_n([tf.gather(table, c) for c in tf.unstack(positions, axis=-1)]), gradient

    return add(table)


def _few_columns(numbers: Tensor, kernel: Tensor) -> Tensor:
    """[…, row, column] × […, column, unit], fused with the look-up where columns are few."""
    numbers = tf.broadcast_to(numbers, [*kernel.shape[:-2], *numbers.shape[-2:]])
    columns = numbers.shape[-1]
    if columns > LANES:
        return tf.matmul(numbers, kernel)

    @tf.custom_gradient
    def product(kernel: Tensor) -> tuple[Tensor, Callable[..., Any]]:
        total = sum_of_products(numbers, kernel, columns, (-1, -2))
        return total, lambda upstream: tf.matmul(tf.linalg.matrix_transpose(numbers), upstream)

    return product(kernel)


def _across_folds(table: Tensor, rows: Rows) -> Tensor:
    """The codes as positions among all the folds' categories."""
    folds, categories = table.shape[:2]
    return rows.codes + categories * tf.range(folds)[:, None, None]


def _widened(kernel: Tensor, width: int) -> Tensor:
    """Join a kernel's last two axes, and add zeros up to `width`."""
    kernel = tf.reshape(kernel, [*kernel.shape[:2], -1])
    units = kernel.shape[2]

    @tf.custom_gradient
    def pad(kernel: Tensor) -> tuple[Tensor, Callable[..., Any]]:
        padded = tf.pad(kernel, [[0, 0], [0, 0], [0, width - units]])
        return materialize(padded), lambda upstream: materialize(upstream[..., :units])

    return pad(kernel) if width > units else kernel


def lookup(table: Tensor, numeric: Tensor | None, rows: Rows) -> Tensor:
    """Apply a first layer as [fold, setting, unit, row]. A fold's settings share one look-up."""
    folds, categories, settings, outputs = table.shape
    units = settings * outputs
    # Rows of whole small vectors are added much faster, which repays copying a short table.
    is_short = categories <= math.prod(rows.codes.shape[1:])
    width = units + -units % _FEWEST_LANES if units > 2 and is_short else units

    total = _add_rows(tf.reshape(_widened(table, width), [-1, width]), _across_folds(table, rows))
    if numeric is not None:
        total += _few_columns(rows.numbers, _widened(numeric, width))
    return tf.reshape(transposed(total)[:, :units], [folds, settings, outputs, -1])


def _across_members(table: Tensor, rows: Rows) -> tuple[Tensor, Tensor]:
    """The table with one row a category and member, and [fold, setting, row, column] within it."""
    _, _, settings, outputs = table.shape
    positions = _across_folds(table, rows)[:, None] * settings + tf.range(settings)[:, None, None]
    return tf.reshape(table, [-1, outputs]), positions


def _plus_numbers(total: Tensor, numeric: Tensor | None, rows: Rows) -> Tensor:
    if numeric is None:
        return total
    return total + _few_columns(rows.numbers[:, None], tf.transpose(numeric, [0, 2, 1, 3]))


def lookup_rows_first(table: Tensor, numeric: Tensor | None, rows: Rows) -> Tensor:
    """Apply a first layer as [fold, setting, row, unit]."""
    return _plus_numbers(_add_rows(*_across_members(table, rows)), numeric, rows)


def embed_rows_first(vectors: Tensor, kernel: Tensor, numeric: Tensor | None, rows: Rows) -> Tensor:
    """`kernel` on each row's embeddings side by side. Gives [fold, setting, row, unit]."""
    flat, positions = _across_members(vectors, rows)
    embedded = tf.reshape(_add_rows(flat, positions[..., None]), [*positions.shape[:3], -1])
    return _plus_numbers(dense_rows_first(kernel, embedded), numeric, rows)
