"""An audit's figures for each period or site, and where they disagree with the whole."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairops.analysis.audit_figures import attribute_tables, measured
from fairops.analysis.disparities import Disparity, selection_disparities
from fairops.analysis.requirements import Requirement
from fairops.data.parts import Parts
from fairops.data.protected import SMALL_GROUP
from fairops.metrics import Predictions, metric_named, split_key
from fairops.stats.effective import selection_counts
from fairops.stats.impact import common_ratio
from fairops.stats.rates import jointly


@dataclass(frozen=True, eq=False)
class Period:
    """Its decisions are the whole's: no cut is found again."""

    name: str
    rows: int
    metrics: dict[str, float]
    attributes: tuple[pd.DataFrame, ...]
    judged: dict[str, bool]
    """For each protected column, whether two of its groups are large enough here."""
    has_enough_rows: bool
    disparities: list[Disparity]
    """In selection, for each column alone; significant even among all the parts."""

    def pair(self, place: int) -> list[str]:
        """The least selected judged group and its reference, in the protected column there."""
        table = self.attributes[place].query("judged")
        if not table["impact_ratio"].min() < 1:
            return []
        return [str(table["impact_ratio"].idxmin()), str(table["is_reference"].idxmax())]

    def can_judge(self, need: Requirement) -> bool:
        if not metric_named(need.metric).compares_groups:
            return self.has_enough_rows
        column = split_key(need.metric)[1]
        return self.judged[column] if column else any(self.judged.values())


class Reversal(NamedTuple):
    """A gap that looks different within the parts than in the whole: Simpson's paradox."""

    column: str
    group: str
    versus: str
    whole: float
    within: float
    """Mantel and Haenszel's ratio, which compares like with like."""


def split(rows: Predictions, parts: Parts) -> Iterator[Predictions]:
    order = np.argsort(parts.codes, kind="stable")
    for members in np.split(order, np.bincount(parts.codes).cumsum()[:-1]):
        own, comparison = rows.take(members), rows.groups.comparison
        # A share of a small part would let a handful of rows be judged.
        least = max(
            comparison.least_rows(len(members)), min(comparison.least_rows(len(order)), SMALL_GROUP)
        )
        own = replace(
            own, groups=replace(own.groups, comparison=replace(comparison, min_group=str(least)))
        )
        # A reference of a few rows would make every ratio noise. The most selected stands in.
        given, columns = own.groups.comparison.reference, own.groups.by_column
        kept = {c: v for c, v in given.items() if columns[c].judged[columns[c].reference]}
        comparison = replace(own.groups.comparison, reference=kept)
        yield replace(own, groups=replace(own.groups, comparison=comparison))


def periods_of(
    pieces: list[Predictions], names: list[str], has_labels: bool, confidence: float
) -> list[Period]:
    level, periods = jointly(confidence, len(pieces)), []
    for name, rows in zip(names, pieces, strict=True):
        alone, size = rows.by_column, len(rows.labels)
        period = Period(
            name=name,
            rows=size,
            metrics=measured(rows, has_labels),
            attributes=tuple(
                table[table["rows"] > 0] for table in attribute_tables(rows, confidence)
            ),
            judged={column: bool(own.groups.judged.sum() > 1) for column, own in alone.items()},
            has_enough_rows=size >= rows.groups.comparison.least_rows(size),
            disparities=[d for own in alone.values() for d in selection_disparities(own, level)],
        )
        periods.append(period)
    return periods


def reversals(
    rows: Predictions, pieces: list[Predictions], found: list[Disparity], confidence: float
) -> Iterator[Reversal]:
    """Gaps that are significant in the whole or within the parts, and under half as wide in the
    other. `found` are the whole's."""
    for column, whole in rows.by_column.items():
        names, rates = whole.groups.names, whole.confusion.selection_rates
        counts = np.stack([selection_counts(own.by_column[column]) for own in pieces])
        totals = np.stack([own.by_column[column].counts.sum((1, 2)) for own in pieces])
        shown = {(one.group, one.versus) for one in found if one.columns == [column]}
        reference, judged = (
            int(whole.confusion.reference[0]),
            np.flatnonzero(whole.groups.judged).tolist(),
        )
        pairs = {(names.index(group), names.index(versus)) for group, versus in shown}
        pairs |= {
            pair
            for own in judged
            if own != reference
            for pair in ((own, reference), (reference, own))
        }
        level = jointly(confidence, max(len(judged) - 1, 1))
        for own, other in sorted(pairs):
            within, high = common_ratio(counts[:, [own, other]], totals[:, [own, other]], level)
            if not (within > 0 and rates[own] and rates[other]):
                continue
            crude = rates[own] / rates[other]
            vanishes = (names[own], names[other]) in shown and within > crude**0.5
            if vanishes or (high < 1 and crude > within**0.5):
                yield Reversal(column, names[own], names[other], float(crude), within)
