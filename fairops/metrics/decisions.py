"""Confusion counts with their groups and policy: all that a metric of decisions needs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from fairops.metrics.counts import divide, extremes, fpr, is_collapsed, selection_rates, tpr
from fairops.metrics.definitions import METRICS, Metric, split_key
from fairops.metrics.groups import Groups
from fairops.model.policy import DEFAULT_POLICY, Policy


def value_of(metric: Metric, column: str | None, measured: Any) -> np.ndarray:
    """Measure one protected column, the worst of the columns, or their intersections."""
    groups = measured.groups
    if column is not None:
        value = metric.function(measured.by_column[column])
    elif metric.by_column or (metric.compares_groups and groups.are_separate):
        value = metric.worst([metric.function(part) for part in measured.by_column.values()])
    else:
        value = metric.function(measured)
    return value * np.nan if metric.needs_direction and not measured.policy.has_direction else value


FOUR_FIFTHS = 0.8
"""The conventional least impact ratio."""


@dataclass(frozen=True, eq=False)
class Confusion:
    counts: np.ndarray
    """Indexed [..., group, label, decision]. With row weights, these are sums of weights."""
    groups: Groups
    policy: Policy = DEFAULT_POLICY

    @classmethod
    def of(cls, counts: np.ndarray) -> Self:
        """Wrap bare counts, as those of one protected column whose groups are numbered."""
        sizes = counts.sum((-2, -1)).reshape(-1, counts.shape[-3])[0]
        groups = Groups.numbered(np.empty(0, np.int32), len(sizes))
        return cls(counts, replace(groups, shared_sizes=sizes))

    @property
    def confusion(self) -> Self:
        """Return itself, so that counts can stand in for a test fold."""
        return self

    @property
    def weighted(self) -> "Confusion":
        """The counts under the weighted estimate, which differs only for probable groups."""
        return Confusion(self.groups.mixed(self.counts), self.groups.weighted, self.policy)

    @cached_property
    def overall(self) -> np.ndarray:
        """The counts of all groups together, indexed [..., label, decision]."""
        return self.counts.sum(-3)

    @cached_property
    def by_column(self) -> dict[str, "Confusion"]:
        if len(self.groups.columns) == 1:
            return {self.groups.columns[0]: self}
        last = np.moveaxis(self.counts, -3, -1)
        return {
            name: Confusion(np.moveaxis(last @ members, -1, -3), groups, self.policy)
            for (name, groups), members in zip(
                self.groups.by_column.items(), self.groups.memberships.values(), strict=True
            )
        }

    @cached_property
    def selection_rates(self) -> np.ndarray:
        """Each group's share of favorable decisions."""
        rates = selection_rates(self.counts, self.policy.favorable)
        return np.where(self.groups.are_clear, rates, np.nan) if self.groups.probable else rates

    @cached_property
    def reference(self) -> np.ndarray:
        """The given group, or else the most selected one that may lead; indexed [..., 1]."""
        return self.groups.reference_by(np.nan_to_num(self.selection_rates, nan=-1))

    def of_reference(self, values: np.ndarray) -> np.ndarray:
        """Pick the reference group's entry from values indexed [..., group]."""
        return np.take_along_axis(values, self.reference, -1)

    def of_judged(self, values: np.ndarray) -> np.ndarray:
        """Put NaN in place of the values of the groups that are too small to judge."""
        return np.where(self.groups.judged, values, np.nan)

    @property
    def impact_ratios(self) -> np.ndarray:
        """Each group's selection rate over the reference's."""
        usable = self.groups.judged.any() or self.groups.reference is not None
        ratios = divide(self.selection_rates, self.of_reference(self.selection_rates))
        return ratios if usable and self.policy.has_direction else ratios * np.nan

    @property
    def counts_ahead(self) -> np.ndarray:
        """The groups whose lead over the reference counts too: a given one may be behind."""
        return self.groups.may_lead & (self.groups.reference is not None)

    @property
    def lower_ratios(self) -> np.ndarray:
        """Each group's impact ratio, or its inverse if that is lower and counts."""
        rates, reference = self.selection_rates, self.of_reference(self.selection_rates)
        # An `Unknown` that is ahead shows nothing, so beside one known group no ratio is left.
        is_unknown = self.groups.judged & ~self.groups.may_lead
        ratios = np.where(is_unknown & (rates > reference), np.nan, self.impact_ratios)
        if self.groups.reference is None or not self.policy.has_direction:
            return ratios
        inverse = np.where(self.counts_ahead, divide(reference, rates), np.nan)
        # Beside a reference of which no one is selected, the ratios themselves are undefined.
        lower = np.fmin(ratios, inverse)
        anyone = (self.of_judged(rates) > 0).any(-1, keepdims=True)
        return np.where((rates == 0) & (reference == 0) & anyone, 1, lower)

    @cached_property
    def _judged_extremes(self) -> np.ndarray:
        """Selection rates, indexed [(least, most), protected column, ...]."""
        columns = self.by_column.values()
        return np.stack([extremes(own.of_judged(own.selection_rates)) for own in columns], 1)

    @property
    def selection_gap(self) -> np.ndarray:
        """The widest gap in selection rate between two judged groups of one protected column."""
        least, most = self._judged_extremes
        return np.fmax.reduce(most - least)

    @property
    def lowest_ratio(self) -> np.ndarray:
        """The lowest ratio of two judged groups' selection rates, whichever is the reference."""
        lowest = np.fmin.reduce(divide(*self._judged_extremes))
        return lowest if self.policy.has_direction else lowest * np.nan

    @property
    def wrongly_selected(self) -> np.ndarray:
        """The share of all rows that get the favorable decision against their label."""
        favorable = self.policy.favorable
        return divide(self.overall[..., 1 - favorable, favorable], self.overall.sum((-2, -1)))

    @property
    def wrongly_refused(self) -> np.ndarray:
        return 1 - self.value("accuracy") - self.wrongly_selected

    @property
    def collapsed(self) -> np.ndarray:
        return is_collapsed(self.counts, self.policy)

    def by_subgroup(self) -> np.ndarray:
        """Add up the counts of each of `groups.subgroups`: [..., subgroup, label, decision]."""
        parts = [self.counts[..., mask, :, :].sum(-3) for _, mask in self.groups.subgroups]
        return np.stack(parts, -3)

    def subgroup_rates(self) -> dict[str, np.ndarray]:
        """Return the rates that follow from counts, each indexed [..., subgroup]."""
        counts = np.where(self.groups.clear_subgroups[:, None, None], self.by_subgroup(), np.nan)
        return {
            "selection_rate": selection_rates(counts, self.policy.favorable),
            "tpr": tpr(counts),
            "fpr": fpr(counts),
            "fn_fp_ratio": divide(counts[..., 1, 0], counts[..., 0, 1]),
        }

    def value(self, key: str) -> np.ndarray:
        base, column = split_key(key)
        return value_of(METRICS[base], column, self)
