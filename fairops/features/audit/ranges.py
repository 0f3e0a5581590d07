"""How far a gap between estimated groups depends on what is assumed of names and places."""

from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairops.features.audit.comparing import Compared, Gap
from fairops.features.audit.figures import by_name
from fairops.metrics.probable import WEIGHTED_ESTIMATE, WITHIN_PLACES
from fairops.stats.rates import Interval

LINEAR, RATIO = "linear", "impact_ratio"


class Range(NamedTuple):
    """One group's impact ratio or gap against its reference, by each estimate."""

    metric: str
    outcome: str
    columns: tuple[str, ...]
    group: str
    reference: str
    side: int
    estimates: dict[str, float]
    interval: Interval
    """What chance alone leaves open around the linear estimate."""
    outer: Interval
    """The ends of all the estimates' intervals."""

    @property
    def ends(self) -> Interval:
        values = list(self.estimates.values())
        return float(np.nanmin(values)), float(np.nanmax(values))

    @property
    def is_sure(self) -> bool:
        """Whether there is a gap under every assumption, beyond chance."""
        none = float(self.metric == RATIO)
        return self.outer[0] > none or self.outer[1] < none

    @property
    def gravity(self) -> tuple[bool, float]:
        """Rank a gap that chance does not explain before any other, and then the widest."""
        (low, high), value = self.interval, self.estimates[LINEAR]
        if self.metric == RATIO:
            return high < 1 or low > 1, 1 - min(value, 1 / max(value, 1))
        return low > 0 or high < 0, abs(value)

    def widened(self, gap: Gap) -> Gap:
        """Stretch the linear estimate's gap to the bounds that hold under every assumption."""
        low, high = self.outer
        strict = np.minimum(low, gap.strict_low), np.maximum(high, gap.strict_high)
        return Gap(gap.value, low, high, *map(float, strict))

    def to_dict(self) -> dict[str, Any]:
        names = {"metric": self.metric, "outcome": self.outcome, "column": " × ".join(self.columns)}
        keys = "low", "high", "range_low", "range_high"
        bounds = zip(keys, self.interval + self.outer, strict=True)
        pair = {"group": self.group, "reference": self.reference}
        return names | pair | self.estimates | dict(bounds)


def is_estimated(figures: Container[str]) -> bool:
    """Whether a table of impact ratios, or one of its rows, is about estimated groups."""
    return f"{RATIO}_{WEIGHTED_ESTIMATE}" in figures


def ratio_ranges(tables: Sequence[pd.DataFrame], outcome: str) -> Iterator[Range]:
    """Yield the ranges of the judged groups, from those tables of impact ratios that have any."""
    for table in tables:
        if not is_estimated(table) or not table["is_reference"].any():
            continue
        columns = tuple(map(str, table.index.names))
        table = by_name(table)
        keys = {LINEAR: RATIO} | {
            name: key
            for name in (WEIGHTED_ESTIMATE, WITHIN_PLACES)
            if (key := f"{RATIO}_{name}") in table
        }
        others = table[table["judged"] & ~table["is_reference"] & table[RATIO].notna()]
        for group, row in others.iterrows():
            names = RATIO, outcome, columns, str(group), str(table["is_reference"].idxmax())
            interval, outer = (
                (row[f"{k}_low"], row[f"{k}_high"]) for k in (RATIO, f"{RATIO}_range")
            )
            yield Range(*names, 0, {name: row[key] for name, key in keys.items()}, interval, outer)


def gap_ranges(
    gaps: Sequence[Compared], others: Mapping[str, Sequence[Compared]]
) -> Iterator[Range]:
    """Yield the ranges of the whole's judged groups. `others` has each other estimate's gaps."""
    found = {
        name: {one[:5]: one.gap for one in own if one.part is None and one.gap.is_defined}
        for name, own in others.items()
    }
    for one in (one for one in gaps if one.part is None and one.judged and one.gap.is_defined):
        each = {LINEAR: one.gap} | {n: own[one[:5]] for n, own in found.items() if one[:5] in own}
        if len(each) > 1:
            _, lows, highs, *_ = np.transpose(list(each.values()))
            values = {name: gap.value for name, gap in each.items()}
            outer = float(lows.min()), float(highs.max())
            yield Range(*one[:5], one.side, values, (one.gap.low, one.gap.high), outer)
