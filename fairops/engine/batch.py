"""A stack's training rows on the device, and the order in which each fold visits its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fairops.data.problem import Problem
from fairops.engine.backend import LANES, Tensor, materialize, tf
from fairops.engine.shape import Shape

_FEWEST_ROWS = 4096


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


def epochs(problem: Problem, batch_size: int) -> Iterator[np.ndarray]:
    """Yield a fold's rows reshuffled for ever, as [step, row]. Padding ends the last batch."""
    rng = np.random.default_rng([problem.seed, 0])
    padding = np.arange(len(problem), steps_per_epoch(len(problem), batch_size) * batch_size)
    while True:
        yield np.append(rng.permutation(len(problem)), padding).reshape(-1, batch_size)


class Schedule:
    """The batches of all the folds, as positions in what `upload` made."""

    def __init__(self, problems: Sequence[Problem], batch_size: int) -> None:
        self._epochs = [epochs(problem, batch_size) for problem in problems]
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
