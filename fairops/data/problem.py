"""The rows that a method may learn from. Test rows never get in here."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairops.data.dataset import Dataset
from fairops.data.splits import InnerSplit, k_fold
from fairops.metrics import Groups
from fairops.model.columns import Column
from fairops.model.encoder import Encoded, Encoder


@dataclass(frozen=True, eq=False)
class Problem:
    table: pd.DataFrame
    labels: np.ndarray
    groups: Groups
    inputs: tuple[Column, ...]
    protected: tuple[Column, ...]
    min_category_rows: int
    capacity: dict[str, int]
    """For each categorical input, a width that no subset of the rows exceeds. Folds are padded
    to it so that they share compiled code; it has no effect on what they learn."""
    seed: int
    inner_split: InnerSplit = k_fold
    memo: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)
    """Work on these rows that several models can share."""

    @classmethod
    def of(cls, dataset: Dataset, seed: int = 0, inner_split: InnerSplit = k_fold) -> "Problem":
        """All the rows of a dataset."""
        least = dataset.min_category_rows
        capacity = {
            coding.column.name: len(coding.levels) + (coding.pooled or least > 1)
            for coding in Encoder.fit(dataset.table, dataset.inputs, least).categories
        }
        rows = dataset.table, dataset.labels.to_numpy(dtype=np.int8), dataset.intersections
        return cls(*rows, dataset.inputs, dataset.protected, least, capacity, seed, inner_split)

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray, seed: int) -> "Problem":
        table, labels, groups = self.table.iloc[rows], self.labels[rows], self.groups.take(rows)
        return replace(self, table=table, labels=labels, groups=groups, seed=seed)

    @cached_property
    def unaware(self) -> "Problem":
        """The same rows with no protected column among the inputs."""
        protected = {column.name for column in self.protected}
        inputs = tuple(column for column in self.inputs if column.name not in protected)
        return self if inputs == self.inputs else replace(self, inputs=inputs)

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder.fit(self.table, self.inputs, self.min_category_rows)

    @cached_property
    def encoded(self) -> Encoded:
        return self.encoder.encode(self.table)

    def inner_folds(self, folds: int) -> list[tuple["Problem", np.ndarray]]:
        """For each fold, the problem to fit and the rows that it leaves out."""
        if ("folds", folds) not in self.memo:
            count = min(folds, len(self))
            splits = self.inner_split(self.labels, self.groups.codes, count, self.seed)
            self.memo["folds", folds] = [(self.take(s.train, s.seed), s.test) for s in splits]
        return self.memo["folds", folds]
