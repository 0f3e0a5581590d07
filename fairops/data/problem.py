"""The rows that a method may learn from. Test rows never get in here."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairops.data.constraints import UNCONSTRAINED, Constraints
from fairops.data.dataset import Dataset
from fairops.data.splits import InnerSplit, Split, shuffled_inner
from fairops.metrics import Groups, Predictions
from fairops.metrics.target import TWO_CLASSES, Target
from fairops.model.columns import Column
from fairops.model.encoder import Encoded, Encoder
from fairops.model.policy import DEFAULT_POLICY, Policy

_SWEEPS = 20


@dataclass(frozen=True, eq=False)
class Problem:
    table: pd.DataFrame
    labels: np.ndarray
    groups: Groups
    inputs: tuple[Column, ...]
    protected: tuple[Column, ...]
    min_category_rows: int
    capacity: dict[str, int]
    """For each categorical input, and each number with gaps, a count of indicators that no subset
    of the rows exceeds. Folds are padded to it so that they share compiled code; it has no effect
    on what they learn."""
    seed: int
    inner_split: InnerSplit = shuffled_inner
    policy: Policy = DEFAULT_POLICY
    weights: np.ndarray | None = None
    ids: np.ndarray | None = None
    times: np.ndarray | None = None
    all_inputs: tuple[Column, ...] = ()
    """The table's inputs, even where `inputs` leaves some out."""
    favorable_choices: str = "--favorable"
    """What the user would add to say which class is favorable, for a refusal."""
    target: Target = TWO_CLASSES
    duplicates: tuple[str, ...] = ()
    """The inputs that tell the groups, though they are not among the `protected` columns."""
    constraints: Constraints = UNCONSTRAINED
    memo: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)
    """Work on these rows that several models can share."""

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        seed: int = 0,
        inner_split: InnerSplit = shuffled_inner,
        policy: Policy = DEFAULT_POLICY,
    ) -> "Problem":
        """Make a problem of all the rows of a dataset."""
        least = dataset.min_category_rows
        encoder = Encoder.fit(dataset.table, dataset.inputs, least)
        capacity = {
            coding.column.name: len(coding.levels) + (coding.pooled or least > 1)
            for coding in encoder.categories
        }
        capacity |= {coding.column.name: 1 for coding in encoder.numbers if coding.learns_gaps}
        groups = replace(dataset.intersections, table_sizes=dataset.intersections.sizes)
        return cls(
            dataset.table,
            dataset.target.cast(dataset.labels),
            groups,
            dataset.inputs,
            dataset.protected,
            least,
            capacity,
            seed,
            inner_split,
            dataset.target.directed(policy),
            dataset.weights,
            dataset.ids,
            dataset.times,
            dataset.inputs,
            dataset.target.favorable_choices,
            dataset.target,
            constraints=dataset.constraints,
        )

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def input_names(self) -> tuple[str, ...]:
        """The names of `all_inputs`, among which users count positions."""
        return tuple(column.name for column in self.all_inputs)

    def take(self, rows: np.ndarray, seed: int) -> "Problem":
        table, labels, groups = self.table.iloc[rows], self.labels[rows], self.groups.take(rows)
        given = {name: vars(self)[name] for name in ("weights", "ids", "times")}
        facts = {name: values[rows] for name, values in given.items() if values is not None}
        return replace(self, table=table, labels=labels, groups=groups, seed=seed, **facts)

    def with_targets(self, labels: np.ndarray, weights: np.ndarray) -> "Problem":
        """Return the same rows with other labels and weights, without encoding them again."""
        changed = replace(self, labels=labels, weights=weights)
        vars(changed).update(encoder=self.encoder, encoded=self.encoded)
        return changed

    @cached_property
    def unit_weights(self) -> np.ndarray:
        """The weights scaled to a mean of 1, so that their unit changes no training."""
        if self.weights is None:
            return np.ones(len(self))
        # Rounded, or a change of unit would still change the last bits.
        return (self.weights / self.weights.mean()).astype(np.float32).astype(float)

    @property
    def sides(self) -> np.ndarray:
        return self.target.sides(self.labels)

    @cached_property
    def units(self) -> tuple[float, float]:
        """An amount's mean and deviation. Methods learn it in these units, whatever its own."""
        centre = float(np.average(self.labels, weights=self.weights))
        return centre, float(
            np.average((self.labels - centre) ** 2, weights=self.weights)
        ) ** 0.5 or 1

    @property
    def taught(self) -> np.ndarray:
        """What a method fits: the classes as 0 and 1, or the amounts in their `units`."""
        return (
            (self.labels - self.units[0]) / self.units[1] if self.target.is_amount else self.labels
        )

    def predicted(self, scores: np.ndarray, decisions: np.ndarray) -> Predictions:
        rows = self.labels, decisions, self.groups, scores
        return Predictions(*rows, None, self.weights, self.ids, self.policy, self.target)

    @cached_property
    def evened(self) -> Groups:
        """The groups for a method to even out: each row of a small one is in its `stand_ins`."""
        return self.groups.merged(self.groups.stand_ins())

    def raked(self, factor: Callable[[Groups, np.ndarray], np.ndarray]) -> np.ndarray:
        """Weigh the rows so that several sets of groups come right (Deming and Stephan, 1940).

        The weights are multiplied by `factor(groups, weights so far)`, for each set in turn.
        """
        weights, compared = self.unit_weights, self.evened.compared
        for groups in compared * (_SWEEPS if len(compared) > 1 else 1):
            weights = weights / weights.mean()
            weights = weights * factor(groups, weights)
        return weights

    @cached_property
    def unaware(self) -> "Problem":
        """The same rows with no protected column among the inputs."""
        protected = {column.name for column in self.protected}.union(self.duplicates)
        inputs = tuple(column for column in self.inputs if column.name not in protected)
        return self if inputs == self.inputs else replace(self, inputs=inputs)

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder.fit(self.table, self.inputs, self.min_category_rows)

    @cached_property
    def encoded(self) -> Encoded:
        return self.encoder.encode(self.table)

    def inner_splits(self, folds: int) -> list[Split]:
        """Split the rows for validation. By time, there may be fewer folds than asked, or none."""
        if ("splits", folds) not in self.memo:
            self.memo["splits", folds] = self.inner_split(self, folds)
        return self.memo["splits", folds]

    def inner_folds(self, folds: int) -> list[tuple["Problem", np.ndarray]]:
        """Return for each fold the problem to fit and the rows that it leaves out."""
        if ("folds", folds) not in self.memo:
            splits = self.inner_splits(folds)
            self.memo["folds", folds] = [(self.take(s.train, s.seed), s.test) for s in splits]
        return self.memo["folds", folds]
