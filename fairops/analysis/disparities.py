"""Which groups fare significantly worse than which, in being selected and in errors."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fairops.metrics import Predictions, divide
from fairops.stats.effective import Slices, selection_counts
from fairops.stats.impact import pair_bounds
from fairops.stats.rates import jointly

SELECTION, WRONGLY_REFUSED, WRONGLY_SELECTED = "selection", "wrongly_refused", "wrongly_selected"
_MUCH_LARGER = 5


class Disparity(NamedTuple):
    """`group` is selected less often than `versus`, or meets the error more often."""

    kind: str
    columns: list[str]
    group: str
    versus: str
    rate: float
    versus_rate: float
    low: float
    high: float
    """They bound the ratio of the selection rates, or the difference of the error rates."""


def selection_disparities(rows: Predictions, confidence: float) -> list[Disparity]:
    """The lowest ratio first. Each group is set against the reference where that is significant.

    A small reference can blur a clear gap between two large groups, so other pairs count too.
    """
    groups, confusion = rows.groups, rows.confusion
    rates, reference = confusion.selection_rates, int(confusion.reference[0])
    counts = selection_counts(rows)
    low, high = np.exp(pair_bounds(counts, groups.judged, confidence, log=True))
    if groups.reference is not None:  # The user asked about these pairs alone.
        asked = np.arange(len(groups)) == reference
        high = np.where(asked[:, None] | asked, high, np.nan)
    found = []
    for own in np.flatnonzero((high < 1).any(1)):
        surest = int(np.nanargmin(high[own]))
        others = [reference if high[own, reference] < 1 else surest]
        others += [surest] * bool(groups.sizes[surest] > _MUCH_LARGER * groups.sizes[others[0]])
        for other in others:
            figures = rates[own], rates[other], low[own, other], high[own, other]
            found.append(_disparity(SELECTION, rows, own, other, figures))
    return sorted(found, key=lambda one: one.rate / one.versus_rate)


def error_disparities(rows: Predictions, confidence: float) -> Iterator[Disparity]:
    """For each kind of error, the pair of groups whose gap is surely the widest."""
    slices, favorable = Slices.of(rows), rows.policy.favorable
    # Each is indexed [group, (right, wrong)].
    by_label = slices.negatives, slices.positives[:, ::-1]
    for kind, counts in {
        WRONGLY_REFUSED: by_label[favorable],
        WRONGLY_SELECTED: by_label[1 - favorable],
    }.items():
        low, high = pair_bounds(counts, rows.groups.judged, jointly(confidence, 2))
        if (low > 0).any():
            own, other = np.unravel_index(np.nanargmax(low), low.shape)
            rates = divide(counts[:, 1], counts.sum(1))
            figures = rates[own], rates[other], low[own, other], high[own, other]
            yield _disparity(kind, rows, own, other, figures)


def _disparity(kind: str, rows: Predictions, own: Any, other: Any, figures: Any) -> Disparity:
    names = rows.groups.names
    return Disparity(kind, rows.groups.columns, names[own], names[other], *map(float, figures))
