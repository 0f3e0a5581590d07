"""A number for each row, such as pay or a decision of 0 or 1, and its figures by group."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from fairops.metrics.counts import divide
from fairops.metrics.groups import Groups
from fairops.metrics.predictions import Predictions
from fairops.metrics.views import without_groups
from fairops.model.columns import MISSING


def quantiles(values: np.ndarray, weights: np.ndarray | None, levels: np.ndarray) -> np.ndarray:
    """Return the first value at which each share of the rows, or of their weight, is reached."""
    if weights is None:  # One sort is quicker than a selection for each level.
        places = np.ceil(len(values) * levels).astype(int) - 1
        return np.sort(values)[np.maximum(places, 0)]
    return np.quantile(values, levels, weights=weights, method="inverted_cdf")


def median(values: np.ndarray, weights: np.ndarray | None) -> float:
    """Return the median. With weights it is the mean of the two middle values, as for copies."""
    if weights is None:
        return float(np.median(values))
    return float(np.mean([s * quantiles(s * values, weights, np.array(0.5)) for s in (1, -1)]))


@dataclass(frozen=True, eq=False)
class Outcomes:
    """What each row got, with the row's group, weight and id."""

    name: str
    values: np.ndarray
    groups: Groups
    places: np.ndarray
    """Each row's position among the audited rows, by which its other columns are found."""
    weights: np.ndarray | None = None
    ids: np.ndarray | None = None
    side: int = 1
    """1 if a high value is good for a person, and −1 if a low one is."""
    is_rate: bool = False
    """Whether the values are 0 or 1. Their gaps are then differences, and not shares."""

    @classmethod
    def selected(cls, name: str, rows: Predictions) -> Self:
        """Give 1 to each row that gets the favorable decision."""
        values = (rows.decisions == rows.policy.favorable).astype(float)
        places = np.arange(len(values))
        return cls(name, values, rows.groups, places, rows.weights, rows.ids, is_rate=True)

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: np.ndarray) -> Self:
        """Return the rows of a mask, or those at some positions."""
        if rows.dtype == bool and rows.all():
            return self
        return replace(
            self,
            values=self.values[rows],
            groups=self.groups.take(rows),
            places=self.places[rows],
            weights=None if self.weights is None else self.weights[rows],
            ids=None if self.ids is None else self.ids[rows],
        )

    def tables(self, drops_missing: bool = False, crossed: bool = True) -> list[Self]:
        """Group the rows by each protected column alone, and then by their intersections.

        With `drops_missing`, a table leaves out the rows that lack one of its columns.
        """
        each = list(self.groups.by_column.values())
        found = []
        for groups in each + [self.groups] * (crossed and len(each) > 1):
            lacking = (groups.keys == MISSING).to_numpy().any(1) & drops_missing
            keep, known = without_groups(groups, lacking)
            found.append(replace(self.take(keep), groups=known))
        return found

    @cached_property
    def are_independent(self) -> bool:
        return self.weights is None and self.ids is None

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self)) if self.weights is None else self.weights

    @cached_property
    def clusters(self) -> tuple[Groups, np.ndarray]:
        """The groups of the people, and each row's person. Without ids a row is a person."""
        return self.groups.clustered(self.ids)

    @cached_property
    def people(self) -> np.ndarray:
        return self.clusters[0].totals()

    @cached_property
    def members(self) -> list[np.ndarray]:
        """The positions of each group's rows."""
        order = np.argsort(self.groups.codes.astype(np.int16), kind="stable")
        return np.split(order, self.groups.totals().cumsum()[:-1])

    def mean_of(self, values: np.ndarray) -> np.ndarray:
        """Average a value of each row within each group, by the rows' weights."""
        weighted = values if self.weights is None else values * self.weights
        return divide(self.groups.totals(weighted), self.groups.totals(self.weights))

    @cached_property
    def means(self) -> np.ndarray:
        return self.mean_of(self.values)

    def of_group(self, group: int) -> tuple[np.ndarray, np.ndarray | None]:
        """Return one group's values and weights."""
        rows = self.members[group]
        return self.values[rows], None if self.weights is None else self.weights[rows]

    @cached_property
    def medians(self) -> np.ndarray:
        each = map(self.of_group, range(len(self.groups)))
        return np.array([median(*own) if len(own[0]) else np.nan for own in each])

    @property
    def reference(self) -> int:
        """The given group, or else the best-off one that may lead, or else the largest."""
        groups = self.groups
        if groups.reference is not None and groups.sizes[groups.reference]:
            return groups.reference
        if not groups.may_lead.any():
            return int(groups.sizes.argmax())
        return int(np.where(groups.may_lead, self.side * self.means, -np.inf).argmax())

    def gap(self, own: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """Sign the distance from the reference's figure so that above 0 is against the group.

        Between amounts it is a share of the reference's, and undefined unless that is above 0.
        """
        behind = self.side * (reference - own)
        return behind if self.is_rate else divide(behind, np.maximum(reference, 0))

    def quarters(self) -> np.ndarray:
        """Return each group's share of each quarter of all the values, as [group, quarter].

        The lowest quarter comes first. Rows that are tied at a boundary are split in proportion.
        """
        weights, levels = self.row_weights, np.arange(1, 4) / 4
        under = [np.zeros(len(self.groups))]
        for level, edge in zip(levels, quantiles(self.values, self.weights, levels), strict=True):
            places = np.sign(self.values - edge).astype(int) + 1
            below, tied, _ = self.groups.totals(weights, by=places, levels=3).T
            under.append(below + tied * (level * weights.sum() - below.sum()) / tied.sum())
        return np.diff([*under, self.groups.totals(weights)], axis=0).T.clip(0) * 4 / weights.sum()
