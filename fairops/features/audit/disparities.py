"""Which groups fare significantly worse than which, in being selected and in errors."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fairops.metrics import Groups, Predictions, divide
from fairops.stats.effective import Slices
from fairops.stats.impact import counted_pairs, pair_bounds, ratio_pairs
from fairops.stats.rates import jointly

SELECTION, WRONGLY_REFUSED, WRONGLY_SELECTED = "selection", "wrongly_refused", "wrongly_selected"
# Their counterparts where no class is said to be favorable.
POSITIVE_DECISION, FALSE_NEGATIVE, FALSE_POSITIVE = "positive", "false_negative", "false_positive"
_MUCH_LARGER = 5


class Disparity(NamedTuple):
    """`group` is selected less often than `versus`, or meets the other kinds more often."""

    kind: str
    columns: list[str]
    group: str
    versus: str
    rate: float
    versus_rate: float
    low: float
    high: float
    """`low` and `high` bound the ratio of the selection rates, or the difference of other rates."""

    @property
    def is_error(self) -> bool:
        return self.kind not in (SELECTION, POSITIVE_DECISION)

    @property
    def ratio(self) -> float:
        return self.rate / self.versus_rate

    @property
    def rising(self) -> tuple[str, str]:
        """The group with the lower rate, and the one with the higher."""
        return (self.group, self.versus) if self.kind == SELECTION else (self.versus, self.group)


def by_columns(
    found: Iterable[Disparity], columns: Iterable[object], errors: bool = False
) -> list[Disparity]:
    """Pick the disparities by just these columns: those in the decisions, or else in errors."""
    return [one for one in found if one.columns == list(columns) and one.is_error == errors]


def selection_disparities(
    rows: Predictions, confidence: float, whole: Groups | None = None
) -> list[Disparity]:
    """Find the groups that are significantly less often selected, the lowest ratio first.

    Each is set against the reference, but a small one can blur a clear gap between two large
    groups, so other pairs count too. `whole` has the groups of all the rows, if these are a part.
    """
    if not rows.policy.has_direction:
        return _rate_disparities(rows, confidence)
    groups, confusion = rows.groups, rows.confusion
    rates, reference = confusion.selection_rates, int(confusion.reference[0])
    low, high = np.where(counted_pairs(groups, whole), ratio_pairs(rows, confidence), np.nan)
    found = []
    for own in np.flatnonzero((high < 1).any(1)):
        surest = int(np.nanargmin(high[own]))
        others = [reference if high[own, reference] < 1 else surest]
        others += [surest] * bool(groups.sizes[surest] > _MUCH_LARGER * groups.sizes[others[0]])
        for other in others:
            figures = rates[own], rates[other], low[own, other], high[own, other]
            found.append(_disparity(SELECTION, rows, own, other, figures))
    return sorted(found, key=lambda one: one.ratio)


def _rate_disparities(rows: Predictions, confidence: float) -> list[Disparity]:
    """Find the widest gap of each group that gets the positive decision significantly more often
    than another. The widest of all comes first."""
    rates, found = rows.confusion.selection_rates, []
    low, high = _asked_bounds(rows.groups, Slices.of(rows).overall, confidence)
    for own in np.flatnonzero((low > 0).any(1)):
        other = np.where(low[own] > 0, rates, np.inf).argmin()
        figures = rates[own], rates[other], low[own, other], high[own, other]
        found.append(_disparity(POSITIVE_DECISION, rows, own, other, figures))
    return sorted(found, key=lambda one: one.versus_rate - one.rate)


def error_disparities(rows: Predictions, confidence: float) -> Iterator[Disparity]:
    """Yield, for each kind of error, the pair of groups whose gap is surely the widest."""
    slices, favorable = Slices.of(rows), rows.policy.favorable
    # Each is indexed [group, (right, wrong)].
    by_label = slices.negatives, slices.positives[:, ::-1]
    kinds = (WRONGLY_REFUSED, WRONGLY_SELECTED)
    kinds = kinds if rows.policy.has_direction else (FALSE_NEGATIVE, FALSE_POSITIVE)
    for kind, counts in zip(kinds, (by_label[favorable], by_label[1 - favorable]), strict=True):
        low, high = _asked_bounds(rows.groups, counts, jointly(confidence, 2))
        if (low > 0).any():
            own, other = np.unravel_index(np.nanargmax(low), low.shape)
            rates = divide(counts[:, 1], counts.sum(1))
            figures = rates[own], rates[other], low[own, other], high[own, other]
            yield _disparity(kind, rows, own, other, figures)


def _asked_bounds(groups: Groups, counts: np.ndarray, confidence: float) -> np.ndarray:
    """Bound the gap of each pair of groups, or only those with a reference that was named."""
    bounds = pair_bounds(counts, groups.judged, confidence)
    if groups.reference is None:
        return bounds
    asked = np.arange(len(groups)) == groups.reference
    return np.where(asked[:, None] | asked, bounds, np.nan)


def _disparity(kind: str, rows: Predictions, own: Any, other: Any, figures: Any) -> Disparity:
    names = rows.groups.names
    return Disparity(kind, rows.groups.columns, names[own], names[other], *map(float, figures))
