"""A loaded dataset."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairops.config import fingerprint, shipped
from fairops.data.constraints import UNCONSTRAINED, Constraints
from fairops.metrics import Comparison, Groups, Target, metric_named
from fairops.metrics.probable import grouped
from fairops.model.columns import Column, group_frame
from fairops.model.encoder import outlier_limits
from fairops.model.policy import Direction
from fairops.options import ConstraintOptions

# Fixed, so that a new field of `Column` changes no digest and no run's key.
_HASHED = ("name", "kind", "scale", "edges", "floor", "rename", "rest", "missing")


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table that is ready for training, with its `features`, `labels` and `groups`."""

    name: str
    table: pd.DataFrame
    """The raw input and protected columns, indexed 0 … n − 1."""
    labels: pd.Series
    """1 for the positive class and else 0, or the amounts; named as the label column."""
    target: Target
    inputs: tuple[Column, ...]
    """What a model may read, protected columns included if the dataset allows that."""
    protected: tuple[Column, ...]
    min_category_rows: int = 1
    """Categories with fewer training rows are pooled."""
    test_rows: np.ndarray | None = None
    """The dataset's own test part, if it has one."""
    description: str = ""
    source: dict[str, Any] = field(default_factory=dict)
    """Arguments with which `load_dataset` loads this again, from any folder."""
    files_digest: str = ""
    """A hash of the files alone: datasets that share it share rows."""
    files: tuple[Path, ...] = ()
    label_position: int = 0
    """How many of `table`'s columns come before the label in the file."""
    warnings: tuple[str, ...] = ()
    """What could make results on these rows misleading, as notices."""
    comparison: Comparison = field(default_factory=Comparison)
    weights: np.ndarray | None = None
    ids: np.ndarray | None = None
    """A code from 0 for each row; the rows of one person share theirs."""
    ids_are_inferred: bool = False
    """Whether the rows showed who is who, where no --id was given."""
    times: np.ndarray | None = None
    """Each row's rank in time, from 0; the rows of one date or period share theirs."""
    roles: dict[str, str] = field(default_factory=dict)
    """The weight, count, id and time columns by role. Rows are already repeated by their count."""
    period: tuple[str, str] | None = None
    """The earliest and the latest time, as the file spells them."""
    suite: str | None = None
    """The suite to benchmark by default, if its definition names one."""
    members: tuple[tuple[str, ...], ...] = ()
    """The label's values in each of the `classes`."""
    columns: tuple[str, ...] = ()
    """All the columns of its files, dropped ones too."""
    constraints: Constraints = UNCONSTRAINED
    """What every model must keep. No part of `digest`: the rows are the same without them."""
    probabilities: dict[str, pd.DataFrame] = field(default_factory=dict)
    """For each trait that is known only as probabilities, a column for each of its groups."""
    probability_columns: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The table's columns that those were read from."""

    @property
    def classes(self) -> tuple[str, str]:
        """The negative and the positive class, as the file spells them."""
        return self.target.classes

    @property
    def favorable(self) -> int:
        return self.target.favorable

    @property
    def direction(self) -> Direction:
        return self.target.direction

    def with_direction(self, direction: Direction, favorable: int = 1) -> "Dataset":
        """Return the dataset with the class at the position `favorable` as the good one."""
        return replace(self, target=replace(self.target, direction=direction, favorable=favorable))

    def constrained(self, options: ConstraintOptions) -> "Dataset":
        """Return the dataset with these constraints beside its own."""
        if not (more := Constraints.stated(options, self.inputs, self.columns)):
            return self  # with all that it has cached
        return replace(self, constraints=self.constraints | more)

    @property
    def sides(self) -> np.ndarray:
        return self.target.sides(self.labels)

    @property
    def features(self) -> pd.DataFrame:
        return self.table[[column.name for column in self.inputs]]

    @property
    def is_bundled(self) -> bool:
        return self.source.get("dataset") in shipped("datasets")

    def need_direction_for(self, key: str) -> None:
        """Refuse a metric that this dataset leaves undefined for want of a favorable class."""
        if metric_named(key).needs_direction:
            self.target.need_direction(key)

    @cached_property
    def groups(self) -> pd.DataFrame:
        return group_frame(self.table, self.protected)

    @cached_property
    def intersections(self) -> Groups:
        return grouped(self.groups, self.probabilities, self.weights, self.comparison)

    @cached_property
    def has_outliers(self) -> bool:
        numbers = (c.numbers(self.table[c.name]) for c in self.inputs if not c.is_categorical)
        return any(map(outlier_limits, numbers))

    @cached_property
    def digest(self) -> str:
        """A hash of all that reaches a model, and of nothing else, such as names and paths."""
        content = hashlib.sha256(self.target.cast(self.labels).tobytes())
        for column in (*self.inputs, *self.protected):
            values = self.table[column.name]
            if column.kind == "number":
                numbers = column.numbers(values)
                content.update(np.nan_to_num(numbers, nan=np.inf).astype("<f8").tobytes())
            else:
                cells = column.categories(values)
                content.update("\0".join(cells.categories).encode())
                content.update(cells.codes.astype("<i4").tobytes())
        for role, values in (("weight", self.weights), ("id", self.ids), ("time", self.times)):
            if values is not None:
                content.update(role.encode() + values.astype("<f8").tobytes())
        for name, own in self.probabilities.items():
            content.update(
                repr([name, *own.columns]).encode() + own.to_numpy("<f8").round(12).tobytes()
            )
        columns = [
            [{key: getattr(column, key) for key in _HASHED} for column in part]
            for part in (self.inputs, self.protected)
        ]
        test_rows = None if self.test_rows is None else self.test_rows.tolist()
        return fingerprint(content.hexdigest(), columns, self.min_category_rows, test_rows)
