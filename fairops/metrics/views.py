"""The rows that each of an audit's tables holds, where some rows lack one protected column."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairops.metrics.definitions import metric_named, split_key
from fairops.metrics.groups import Groups
from fairops.metrics.predictions import Predictions
from fairops.model.columns import MISSING


@dataclass(frozen=True, eq=False)
class Views:
    """A row with a sex and no race is in the table by sex, and in no table that needs its race."""

    everyone: Predictions
    drops_missing: bool = False
    """Whether `(missing)` marks such rows, instead of being a group."""

    @cached_property
    def alone(self) -> dict[str, Predictions]:
        return {name: self._known(own) for name, own in self.everyone.by_column.items()}

    @cached_property
    def crossed(self) -> Predictions:
        """The rows grouped by the intersections of all the protected columns."""
        return self._known(self.everyone)

    @property
    def tables(self) -> list[Predictions]:
        """The rows by each protected column alone, and then by their intersections."""
        return [*self.alone.values(), *[self.crossed] * (len(self.alone) > 1)]

    @cached_property
    def weighted(self) -> "Views":
        """The same rows under the weighted estimate, which differs only for probable groups."""
        return replace(self, everyone=self.everyone.weighted)

    def value(self, key: str) -> float:
        metric, (base, column) = metric_named(key), split_key(key)
        if not (self.drops_missing and metric.compares_groups):
            return float(self.everyone.value(key))
        if column is not None:
            return float(self.alone[column].value(base))
        if metric.by_column or self.everyone.groups.are_separate:
            return float(metric.worst([own.value(base) for own in self.alone.values()]))
        return float(self.crossed.value(key))

    def _known(self, rows: Predictions) -> Predictions:
        if not self.drops_missing:
            return rows
        keep, groups = without_groups(rows.groups, (rows.groups.keys == MISSING).to_numpy().any(1))
        if groups is rows.groups:
            return rows
        own = replace(rows.take(keep), groups=groups)
        # In a month in which a column was not recorded, there is nothing to rank or to weigh.
        return own if keep.any() else replace(own, scores=None, weights=None, ids=None)


def without_groups(groups: Groups, unwanted: np.ndarray) -> tuple[np.ndarray, Groups]:
    """Return which rows are in the other groups, and those groups for those rows."""
    keep = ~unwanted[groups.codes]
    if not unwanted.any():
        return keep, groups
    codes = ((~unwanted).cumsum(dtype=np.int32) - 1)[groups.codes[keep]]
    return keep, replace(
        groups.take(keep), codes=codes, keys=groups.keys[~unwanted].reset_index(drop=True)
    )
