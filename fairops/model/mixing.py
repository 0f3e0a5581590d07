"""Rows that take each input from one of several rows, which Shapley values are made of."""

from dataclasses import replace

import numpy as np
import pandas as pd

from .columns import select
from .encoder import Encoded
from .fitted import FittedModel

_PROBES = 100


class Mixer:
    """Builds rows from the positions of their cells, which count through `rows` and then through
    the `background`."""

    def __init__(
        self, model: FittedModel, inputs: list[str], rows: pd.DataFrame, background: pd.DataFrame
    ) -> None:
        self.model, self.inputs, self.count = model, inputs, len(rows)
        columns, both = model.columns, (rows, background)
        names = [column.name for column in columns]
        self.table = pd.concat(
            [pd.concat(select(t, columns), axis=1, keys=names) for t in both], ignore_index=True
        )
        self._first, second = map(model.encoder.encode, both)
        self._numbers = np.vstack([self._first.numbers, second.numbers])
        self._codes = np.vstack([self._first.codes, second.codes])

    def __call__(self, source: np.ndarray) -> Encoded:
        """Mix rows from positions that are indexed [row, input]."""
        encoder, cells = self.model.encoder, None
        if any(one.reads_table for one in self.model.classifiers):
            pairs = zip(self.inputs, source.T, strict=True)
            cells = encoder, pd.DataFrame({n: self.table[n].array.take(own) for n, own in pairs})
        split, end = self._numbers.shape[1], len(encoder.columns)
        return replace(
            self._first,
            numbers=np.take_along_axis(self._numbers, source[:, :split], 0),
            codes=np.take_along_axis(self._codes, source[:, split:end], 0),
            source=cells,
        )

    def swapped(self, rows: np.ndarray, inputs: np.ndarray | int, donors: np.ndarray) -> np.ndarray:
        """Return the positions of rows that each take one input from a donor."""
        source = np.repeat(rows[:, None], len(self.inputs), 1)
        source[np.arange(len(rows)), inputs] = donors
        return source

    def probes(self, place: int) -> np.ndarray:
        """Return two sets of background rows that differ only in one input, and between them hold
        all its categories or a spread of its numbers. They are indexed [set, row, input]."""
        cells = self.table[self.inputs[place]].drop_duplicates()
        if place < self._numbers.shape[1]:
            # The last two are the largest number and a gap.
            steps = np.linspace(0, max(len(cells) - 2, 0), _PROBES - 1).astype(int)
            cells = cells.sort_values().iloc[np.unique([*steps, len(cells) - 1])]
        donors = np.resize(cells.index, max(len(cells), _PROBES) + 1)
        rows = np.resize(np.arange(self.count, len(self.table)), len(donors) - 1)
        return np.stack([self.swapped(rows, place, own) for own in (donors[:-1], donors[1:])])
