"""Confusion counts with their groups and policy: all that a metric of decisions needs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from fairops.metrics.counts import divide, extremes, is_collapsed, selection_rates
from fairops.metrics.definitions import METRICS, Metric, split_key
from fairops.metrics.groups import Groups
from fairops.model.policy import DEFAULT_POLICY, Policy


def value_of(metric: Metric, column: str | None, measured: Any) -> np.ndarray:
    """For one protected column, for the worst of them, or for their intersections."""
    groups = measured.groups
    if column is not None:
        value = metric.function(measured.by_column[column])
    elif metric.by_column or (metric.compares_groups and groups.are_separate):
        values = [metric.merit(metric.function(part)) for part in measured.by_column.values()]
        value = metric.merit(np.fmin.reduce(values))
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
        """From counts alone, as of one protected column whose groups are numbered."""
        sizes = counts.sum((-2, -1)).reshape(-1, counts.shape[-3])[0]
        keys = pd.DataFrame({"group": np.arange(len(sizes)).astype(str)})
        return cls(counts, Groups(np.empty(0, np.int32), keys, shared_sizes=sizes))

    @cached_property
    def overall(self) -> np.ndarray:
        """Indexed [..., label, decision]."""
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
        return selection_rates(self.counts, self.policy.favorable)

    @cached_property
    def reference(self) -> np.ndarray:
        """The given group, or else the most selected one that may lead; indexed [..., 1]."""
        rates = np.where(self.groups.may_lead, np.nan_to_num(self.selection_rates, nan=-1), -2)
        most = rates.argmax(-1)[..., None]
        return most if self.groups.reference is None else np.full_like(most, self.groups.reference)

    def of_reference(self, values: np.ndarray) -> np.ndarray:
        """From values indexed [..., group]."""
        return np.take_along_axis(values, self.reference, -1)

    def of_judged(self, values: np.ndarray) -> np.ndarray:
        """NaN for the other groups."""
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
        """The widest between two judged groups of one protected column."""
        least, most = self._judged_extremes
        return np.fmax.reduce(most - least)

    @property
    def lowest_ratio(self) -> np.ndarray:
        """Of the two groups that are furthest apart, whichever is the reference."""
        lowest = np.fmin.reduce(divide(*self._judged_extremes))
        return lowest if self.policy.has_direction else lowest * np.nan

    @property
    def wrongly_selected(self) -> np.ndarray:
        """As a share of all the rows."""
        favorable = self.policy.favorable
        return divide(self.overall[..., 1 - favorable, favorable], self.overall.sum((-2, -1)))

    @property
    def wrongly_refused(self) -> np.ndarray:
        return 1 - self.value("accuracy") - self.wrongly_selected

    @property
    def collapsed(self) -> np.ndarray:
        return is_collapsed(self.counts, self.policy)

    def value(self, key: str) -> np.ndarray:
        base, column = split_key(key)
        return value_of(METRICS[base], column, self)
