"""A stack's training rows on the device, and the order in which each fold visits its own."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, repeat

import numpy as np

from fairops.data.problem import Problem
from fairops.engine.backend import LANES, Tensor, materialize, tf
from fairops.engine.shape import Shape

_FEWEST_ROWS = 4096
_MOST_SHUFFLED_BYTES = 2**23


@dataclass(frozen=True)
class Rows:
    """A batch of features, indexed [fold, row, column]. Codes are positions among categories."""

    numbers: Tensor
    codes: Tensor
    shape: Shape

    def dense(self) -> Tensor:
        """Return the rows one-hot, as activations: [fold, 1, feature, row]."""
        blocks = [tf.transpose(self.numbers, [0, 2, 1])]
        for column, start in enumerate(self.shape.starts):
            codes = self.codes[:, :, column] - int(start)
            blocks.append(tf.one_hot(codes, self.shape.widths[column], axis=1))
        return tf.concat(blocks, 1)[:, None]


def steps_per_epoch(rows: int, batch_size: int) -> int:
    return -(-rows // batch_size)


def _padded_length(problems: Sequence[Problem], batch_size: int) -> int:
    """Round the folds' length up by at most a quarter, so that like tables share compiled code."""
    rows = steps_per_epoch(max(map(len, problems)), batch_size) * batch_size
    unit = max(2 ** rows.bit_length() // 8, _FEWEST_ROWS)
    return rows + -rows % unit


def upload(
    problems: Sequence[Problem], facts: Sequence[dict[str, np.ndarray]], batch_size: int
) -> Tensor:
    """The folds end to end, padded alike with rows whose `mask` is 0.

    A row is its numbers, its codes and its facts side by side, so one gather fetches a batch.
    """
    shape = Shape.of(problems[0])
    length = _padded_length(problems, batch_size)
    width = shape.numbers + len(shape.widths) + len(facts[0])
    # Rows of whole vectors are gathered about twice as fast.
    table = np.zeros((len(problems), length, width + -width % LANES), np.float32)
    for fold, (problem, own) in enumerate(zip(problems, facts, strict=True)):
        rows, encoded = table[fold, : len(problem)], problem.encoded
        columns = [encoded.codes + shape.starts, *own.values()]
        rows[:, Shape.of(problem).own_numbers] = encoded.filled
        rows[:, shape.numbers : width] = np.column_stack(columns)
    return tf.constant(table.reshape(-1, table.shape[2]))


def fetch(
    table: Tensor, positions: Tensor, shape: Shape, facts: Sequence[str]
) -> tuple[Rows, dict[str, Tensor]]:
    """One batch: its features, and each fact as [fold, 1, 1, row]."""
    batch = materialize(tf.gather(table, positions))
    sizes = [shape.numbers, len(shape.widths), len(facts), -1]
    numbers, codes, known, _ = tf.split(batch, sizes, 2)
    rows = Rows(numbers, materialize(tf.cast(codes, tf.int32)), shape)
    columns = zip(facts, tf.unstack(known, axis=2), strict=True)
    return rows, {name: materialize(column[:, None, None]) for name, column in columns}


@lru_cache(maxsize=16)
def _first_shuffles(seed: int, rows: int, count: int) -> tuple[np.ndarray, np.random.Generator]:
    """Draw the orders that all of a fold's stacks share, and give the generator of later ones."""
    rng, kind = np.random.default_rng([seed, 0]), np.min_scalar_type(rows)
    orders = np.empty((min(count, _MOST_SHUFFLED_BYTES // (rows * kind.itemsize)), rows), kind)
    for order in orders:
        order[:] = rng.permutation(rows)
    return orders, rng


def epochs(problem: Problem, batch_size: int, steps: int = 0) -> Iterator[np.ndarray]:
    """Yield a fold's rows reshuffled for ever, as [step, row]. Padding ends the last batch.

    The orders of the first `steps` steps are kept for the next stack.
    """
    rows, length = len(problem), steps_per_epoch(len(problem), batch_size)
    first, rng = _first_shuffles(problem.seed, rows, -(-steps // length))
    padding = np.arange(rows, length * batch_size, dtype=np.int32)
    for order in chain(first, map(deepcopy(rng).permutation, repeat(rows))):
        yield np.concatenate([order, padding], dtype=np.int32).reshape(-1, batch_size)


class Schedule:
    """The batches of all the folds, as positions in what `upload` made."""

    def __init__(self, problems: Sequence[Problem], batch_size: int, steps: int) -> None:
        self._epochs = [epochs(problem, batch_size, steps) for problem in problems]
        self._waiting = [np.empty((0, batch_size), np.int32) for _ in problems]
        self._length = _padded_length(problems, batch_size)

    def next(self, steps: int) -> np.ndarray:
        """Return the positions of the next batches, as [step, fold, row]."""
        order = np.empty((steps, len(self._epochs), self._waiting[0].shape[1]), np.int32)
        for fold, stream in enumerate(self._epochs):
            parts, count = [self._waiting[fold]], len(self._waiting[fold])
            while count < steps:
                parts.append(next(stream))
                count += len(parts[-1])
            taken, self._waiting[fold] = np.split(np.concatenate(parts), [steps])
            order[:, fold] = taken + fold * self._length
        return order
