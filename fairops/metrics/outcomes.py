"""A number for each row, such as pay or a decision of 0 or 1, and its figures by group."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from fairops.metrics.counts import divide
from fairops.metrics.groups import Groups
from fairops.metrics.predictions import Predictions
from fairops.metrics.probable import ProbableGroups
from fairops.metrics.views import without_groups
from fairops.model.columns import MISSING


def quantiles(values: np.ndarray, weights: np.ndarray | None, levels: np.ndarray) -> np.ndarray:
    """Return the first value at which each share of the rows, or of their weight, is reached."""
    if weights is None:  # One sort is quicker than a selection for each level.
        places = np.ceil(len(values) * levels).astype(int) - 1
        return np.sort(values)[np.maximum(places, 0)]
    if weights.min() >= 0:
        return np.quantile(values, levels, weights=weights, method="inverted_cdf")
    # Unmixed shares can make the running total fall, so it is sorted (Chernozhukov et al., 2010).
    distinct, places = np.unique(values, return_inverse=True)
    reached = np.sort(np.bincount(places, weights).cumsum())
    return distinct[reached.searchsorted(levels * weights.sum()).clip(max=len(distinct) - 1)]


def bands_of(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Count the edges under each value. For a few edges this is quicker than a binary search."""
    bands = np.zeros(len(values), np.uint8)
    for edge in edges:
        bands += values > edge
    return bands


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
    is_stacked: bool = False
    """Whether these are `stacked` rows, in which the copies of a row share its place."""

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
        return self.weights is None and self.ids is None and not self.groups.probable

    @cached_property
    def _stack(self) -> Self:
        groups = self.groups
        assert isinstance(groups, ProbableGroups)
        codes, shares = map(np.array, zip(*((o.codes, s) for o, s in groups.parts()), strict=True))
        kept = ((shares != 0) & groups.are_clear[codes]).T
        rows = np.nonzero(kept)[0]
        return replace(
            self,
            values=self.values[rows],
            groups=Groups(codes.T[kept], groups.keys, groups.comparison),
            places=self.places[rows],
            weights=self.row_weights[rows] * shares.T[kept],
            ids=rows if self.ids is None else self.ids[rows],
            is_stacked=True,
        )

    @property
    def count(self) -> int:
        """The number of rows, without their copies."""
        return int(np.count_nonzero(np.bincount(self.places))) if self.is_stacked else len(self)

    @property
    def stacked(self) -> Self:
        """The same sums from known groups: a row of probable ones comes once for each clear group,
        weighted by its share in that, and its copies have one id."""
        return self._stack if self.groups.probable else self

    def other_estimates(self) -> dict[str, Self]:
        others = self.groups.other_estimates(self.weights).items()
        return {name: replace(self, groups=groups) for name, groups in others}

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self)) if self.weights is None else self.weights

    @cached_property
    def clusters(self) -> tuple[Groups, np.ndarray]:
        """The groups of the people, and the person of each of the `stacked` rows."""
        return self.stacked.groups.clustered(self.stacked.ids)

    @cached_property
    def people(self) -> np.ndarray:
        """How many people each group has. A probable one has those that it is worth."""
        groups = self.groups
        if not groups.probable:
            return self.clusters[0].totals()
        heads = groups.head_counts()
        if self.ids is not None:
            each = groups.weighted.totals(1 / np.bincount(self.ids)[self.ids])
            heads = np.nan_to_num(heads * divide(each, groups.weighted.totals())).round()
        return np.ceil(heads * np.where(groups.are_clear, groups.clarity, 1)).astype(np.int64)

    @cached_property
    def members(self) -> list[np.ndarray]:
        """The positions of each group's rows among the `stacked` ones."""
        groups = self.stacked.groups
        order = np.argsort(groups.codes.astype(np.int16), kind="stable")
        return np.split(order, groups.totals().cumsum()[:-1])

    def mean_of(self, values: np.ndarray) -> np.ndarray:
        """Average a value of each row within each group, by the rows' weights."""
        weighted = values if self.weights is None else values * self.weights
        totals = self.groups.totals(self.weights).clip(0) * self.groups.are_clear
        return divide(self.groups.totals(weighted), totals)

    @cached_property
    def means(self) -> np.ndarray:
        return self.mean_of(self.values)

    def of_group(self, group: int) -> tuple[np.ndarray, np.ndarray | None]:
        """Return one group's values and weights."""
        own, rows = self.stacked, self.members[group]
        return own.values[rows], None if own.weights is None else own.weights[rows]

    @cached_property
    def medians(self) -> np.ndarray:
        each = enumerate(np.isfinite(self.means))
        return np.array([median(*self.of_group(at)) if known else np.nan for at, known in each])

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
