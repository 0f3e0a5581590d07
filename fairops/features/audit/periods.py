"""An audit's figures for each period or site, and where they disagree with the whole."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairops.features.audit.disparities import Disparity, by_columns, selection_disparities
from fairops.features.audit.figures import attribute_record, attribute_tables, metric_values
from fairops.features.audit.parts import Parts
from fairops.metrics import Comparison, metric_named, split_key
from fairops.metrics.views import Views
from fairops.stats.bends import Bends
from fairops.stats.effective import selection_counts
from fairops.stats.impact import common_ratio, lowest_ratio_bounds
from fairops.stats.rates import Interval, around, jointly


class Piece(NamedTuple):
    """The rows of one part. Its decisions are the whole's: no cut is found again."""

    name: str
    rows: Views
    level: float
    """The confidence at which the intervals of all the parts' tables hold together."""

    @property
    def judged(self) -> dict[str, bool]:
        """For each protected column, whether two of its groups are large enough here."""
        return {name: bool(own.groups.judged.sum() > 1) for name, own in self.rows.alone.items()}

    def can_measure(self, key: str) -> bool:
        if metric_named(key).compares_groups:
            column = split_key(key)[1]
            return self.judged[column] if column else any(self.judged.values())
        size = len(self.rows.everyone.labels)
        return size >= self.rows.everyone.groups.comparison.least_rows(size)


@dataclass(frozen=True, eq=False)
class Period:
    """What an audit found in one part. Every interval holds jointly with the other parts'."""

    name: str
    rows: int
    metrics: dict[str, float]
    intervals: dict[str, Interval]
    """The interval of each protected column's impact ratio."""
    attributes: tuple[pd.DataFrame, ...]
    judged: dict[str, bool]
    disparities: list[Disparity]
    """The significant gaps in the decisions, by each protected column alone."""

    def pair(self, place: int) -> list[str]:
        """Name the two judged groups that make the lowest ratio by the `place`th column."""
        table = self.attributes[place].query("judged")
        if not table["lower_ratio"].min() < 1:
            return []
        pair = table["lower_ratio"].idxmin(), table["is_reference"].idxmax()
        return sorted(map(str, pair), key=table["selection_rate"].__getitem__)

    def to_dict(self) -> dict[str, Any]:
        return {
            "period": self.name,
            "rows": self.rows,
            "metrics": self.metrics,
            "intervals": self.intervals,
            "attributes": list(map(attribute_record, self.attributes)),
            "disparities": [one._asdict() for one in self.disparities],
            "judged": any(self.judged.values()),
        }


class Reversal(NamedTuple):
    """A gap that looks different within the parts than in the whole: Simpson's paradox."""

    group: str
    versus: str
    whole: float
    within: float
    """Mantel and Haenszel's ratio, which compares like with like."""


def split(whole: Views, parts: Parts, min_group: str | None, confidence: float) -> Iterator[Piece]:
    level = jointly(confidence, len(parts.names) * len(whole.tables))
    bends = Bends.of(whole.everyone)
    for name, members, least in parts.members(whole.everyone.groups.comparison, min_group):
        yield Piece(name, narrowed(whole, members, least, bends), level)


def narrowed(whole: Views, members: np.ndarray, least: int, bends: Bends | None = None) -> Views:
    """Take some of the rows, among which a group needs `least` to be judged."""
    own = whole.everyone.take(members)
    # A reference of a few rows would make every ratio noise. The most selected stands in.
    groups = bends.in_part(members) if bends else own.groups
    comparison = Comparison({}, str(least), groups.comparison.separately)
    alone = replace(groups, comparison=comparison).by_column
    given = groups.comparison.reference.items()
    kept = {c: v for c, v in given if alone[c].judged[alone[c].names.index(v)]}
    groups = replace(groups, comparison=replace(comparison, reference=kept))
    return replace(whole, everyone=replace(own, groups=groups))


def period_of(piece: Piece, whole: Views, has_labels: bool) -> Period:
    name, rows, level = piece
    metrics, ratios = metric_values(rows, has_labels), {}
    for column, own in rows.alone.items():
        key = f"impact_ratio[{column}]"
        ratios[key] = around(metrics[key], lowest_ratio_bounds(own, level))
    return Period(
        name=name,
        rows=len(rows.everyone.labels),
        metrics=metrics,
        intervals=ratios,
        attributes=tuple(table[table["rows"] > 0] for table in attribute_tables(rows, level)),
        judged=piece.judged,
        disparities=[
            one
            for column, own in rows.alone.items()
            for one in selection_disparities(own, level, whole.alone[column].groups)
        ],
    )


def reversals(
    rows: Views, pieces: list[Piece], found: Sequence[Disparity], confidence: float
) -> Iterator[Reversal]:
    """Yield the gaps that are significant in the whole or within the parts, and under half as wide
    in the other. `found` are the whole's disparities."""
    for column, whole in rows.alone.items():
        names, rates = whole.groups.names, whole.confusion.selection_rates
        counts = np.stack([selection_counts(piece.rows.alone[column]) for piece in pieces])
        totals = np.stack([piece.rows.alone[column].counts.sum((1, 2)) for piece in pieces])
        shown = {one.rising for one in by_columns(found, [column])}
        reference = int(whole.confusion.reference[0])
        judged = np.flatnonzero(whole.groups.judged).tolist()
        pairs = {(names.index(group), names.index(versus)) for group, versus in shown}
        for own in set(judged) - {reference}:
            pairs |= {(own, reference), (reference, own)}
        level = jointly(confidence, max(len(judged) - 1, 1))
        for own, other in sorted(pairs):
            within, high = common_ratio(counts[:, [own, other]], totals[:, [own, other]], level)
            if not (within > 0 and rates[own] and rates[other]):
                continue
            crude = rates[own] / rates[other]
            vanishes = (names[own], names[other]) in shown and within > crude**0.5
            if vanishes or (high < 1 and crude > within**0.5):
                yield Reversal(names[own], names[other], float(crude), within)
