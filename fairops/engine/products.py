"""The products inside a layer, written for tiny sizes, where a library call is all overhead."""

from collections.abc import Callable
from typing import Any

from fairops.engine.backend import Tensor, materialize, on_gpu, tf

LANES = 8
_MOST_UNROLLED_COLUMNS = 32
_MOST_UNROLLED_ROWS = 128


def _pinned(values: Tensor) -> Tensor:
    flat = materialize(tf.reshape(materialize(values), [-1]))
    return materialize(tf.reshape(flat, values.shape))


def _unrolled(kernel: Tensor, values: Tensor) -> Tensor:
    """[fold, setting, out, in] × [fold, setting, in, row], as fused multiply-adds."""
    inputs = values.shape[2]
    if inputs <= LANES:
        terms = (kernel[..., i : i + 1] * values[:, :, i : i + 1] for i in range(inputs))
        return materialize(sum(terms))
    if inputs % LANES:
        return tf.matmul(kernel, values)
    left, right, span = kernel[..., None], values[:, :, None], inputs // LANES
    parts = sum(
        left[:, :, :, i : i + span] * right[:, :, :, i : i + span] for i in range(0, inputs, span)
    )
    return materialize(tf.reduce_sum(materialize(parts), 3))


def _outer(values: Tensor, upstream: Tensor) -> Tensor:
    """The sum over rows of the outer products, as [fold, setting, in, out]."""
    rows = values.shape[3]
    if rows % LANES or rows > _MOST_UNROLLED_ROWS:
        return tf.matmul(values, upstream, transpose_b=True)
    left, right = values[:, :, :, None], upstream[:, :, None]
    lanes = sum(left[..., i : i + LANES] * right[..., i : i + LANES] for i in range(0, rows, LANES))
    return tf.reduce_sum(materialize(lanes), -1)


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
                tf.transpose(_outer(values, upstream), [0, 2, 1, 3]),
                _unrolled(tf.transpose(kernel, [0, 2, 1, 3]), upstream),
            )

        return _unrolled(tf.transpose(kernel, [0, 2, 3, 1]), values), gradient

    return product(kernel, values)


def turn(values: Tensor) -> Tensor:
    """Between [fold, setting, unit, row] and [fold, setting, row, unit]."""
    return tf.transpose(values, [0, 1, 3, 2])


def dense_rows_first(kernel: Tensor, values: Tensor) -> Tensor:
    """`dense` on [fold, setting, row, unit], the layout in which wide layers need no copies."""
    matrix = tf.transpose(kernel, [0, 2, 1, 3])
    if kernel.shape[3] > LANES:
        return tf.matmul(values, matrix)

    @tf.custom_gradient
    def product(turned: Tensor, values: Tensor) -> tuple[Tensor, Callable[..., Any]]:
        turned, values = materialize(turned), materialize(values)

        def gradient(upstream: Tensor) -> tuple[Tensor, Tensor]:
            upstream = materialize(upstream)
            return _unrolled(upstream, values), _unrolled(turn(upstream), turned)

        return _outer(turned, values), gradient

    return turn(product(turn(matrix), values))


def add_bias_rows_first(values: Tensor, bias: Tensor) -> Tensor:
    """XLA would sum the gradient down each column in turn; adding whole rows is faster."""

    @tf.custom_gradient
    def add(values: Tensor, bias: Tensor) -> tuple[Tensor, Callable[..., Any]]:
        def gradient(upstream: Tensor) -> tuple[Tensor, Tensor]:
            total = upstream = _pinned(upstream)
            while total.shape[2] % LANES == 0:
                total = materialize(sum(tf.split(total, LANES, 2)))
            return upstream, tf.reduce_sum(total, 2, keepdims=True)

        return values + bias, gradient

    return add(values, bias[:, 0, :, None])


def _add_rows(table: Tensor, positions: Tensor) -> Tensor:
    """The sum of `table`'s rows at `positions`, over the last axis of those."""
    columns, units = positions.shape[-1], table.shape[1]

    @tf.custom_gradient
    def add(table: Tensor) -> tuple[Tensor, Callable[..., Any]]:
        def gradient(upstream: Tensor) -> Tensor:
            updates = tf.broadcast_to(upstream[..., None, :], [*positions.shape, units])
            return tf.scatter_nd(
                tf.reshape(positions, [-1, 1]), tf.reshape(updates, [-1, units]), table.shape
            )

        if columns > _MOST_UNROLLED_COLUMNS:
            return tf.reduce_sum(tf.gather(table, positions), -2), gradient
        return sum(tf.gather(table, positions[..., column]) for column in range(columns)), gradient

    return add(table)


def _few_columns(numbers: Tensor, kernel: Tensor) -> Tensor:
    """[…, row, column] × […, column, unit], fused with the look-up where columns are few."""
    numbers = tf.broadcast_to(numbers, [*kernel.shape[:-2], *numbers.shape[-2:]])
    columns = numbers.shape[-1]
    if columns > LANES:
        return tf.matmul(numbers, kernel)

    @tf.custom_gradient
    def product(kernel: Tensor) -> tuple[Tensor, Callable[..., Any]]:
        total = sum(numbers[..., i : i + 1] * kernel[..., i : i + 1, :] for i in range(columns))
        return total, lambda upstream: tf.matmul(tf.linalg.matrix_transpose(numbers), upstream)

    return product(kernel)


def lookup(table: Tensor, codes: Tensor, numeric: Tensor | None, numbers: Tensor) -> Tensor:
    """A first layer on one-hot rows: add up the kernel's rows instead of multiplying by zeros.

    `codes` are [fold, row, column] positions in `table`; `numbers`, [fold, row, column], are
    multiplied by the kernel `numeric`. One look-up serves all the settings of a fold.
    """
    folds, categories, settings, outputs = table.shape
    units = settings * outputs

    @tf.custom_gradient
    def rows_last(values: Tensor) -> tuple[Tensor, Callable[..., Any]]:
        def copy(values: Tensor) -> Tensor:
            # Flat copies pin both layouts; XLA would otherwise stride through one of them.
            return _pinned(tf.transpose(_pinned(values), [0, 2, 1]))

        return copy(values), copy

    positions = codes + categories * tf.range(folds)[:, None, None]
    total = _add_rows(tf.reshape(table, [-1, units]), positions)
    if numeric is not None:
        total += _few_columns(numbers, tf.reshape(numeric, [folds, -1, units]))
    return tf.reshape(rows_last(total), [folds, settings, outputs, -1])


def lookup_rows_first(
    table: Tensor, codes: Tensor, numeric: Tensor | None, numbers: Tensor
) -> Tensor:
    """`lookup`, giving [fold, setting, row, unit]."""
    folds, categories, settings, outputs = table.shape
    positions = (codes + categories * tf.range(folds)[:, None, None])[:, None] * settings
    total = _add_rows(
        tf.reshape(table, [-1, outputs]), positions + tf.range(settings)[:, None, None]
    )
    if numeric is not None:
        total += _few_columns(numbers[:, None], tf.transpose(numeric, [0, 2, 1, 3]))
    return total
