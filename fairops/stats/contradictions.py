"""Pairs of groups that surely break a requirement, though the metric's value leaves them out."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fairops.metrics import FU_SCORES, HARM_RATIOS, Confusion, Groups, Predictions, split_key
from fairops.metrics.definitions import fu_score
from fairops.metrics.requirements import Requirement
from fairops.metrics.views import Views
from fairops.stats.effective import Slices
from fairops.stats.impact import counted_pairs, pair_bounds, ratio_pairs
from fairops.stats.intervals import accuracy_bounds, decided_positive
from fairops.stats.rates import jointly

_RATIOS = ("impact_ratio", "selection_ratio")
_GAPS = ("dem_disp", "disp_eq_opp", "disp_eq_odds", "predictive_parity", *FU_SCORES)


class Contradiction(NamedTuple):
    """An interval of a metric that lies wholly past a requirement's bound."""

    low: float
    high: float
    columns: tuple[str, ...] = ()
    pair: tuple[str, ...] = ()
    """The two groups that it comes from, if it does: first the one that is past the bound."""
    outcome: str = ""
    """The amount that it is about, if there are several."""

    def __str__(self) -> str:
        where = f"{self.outcome} " * bool(self.outcome)
        where += f"by {' × '.join(self.columns)}, " * bool(self.columns)
        where += "for '{}' against '{}', ".format(*self.pair) if self.pair else ""
        if np.isnan(self.low):
            return f"{where}it is very likely past the bound"
        if np.isinf(self.low) or np.isinf(self.high):
            bound = f"most {self.high:.3f}" if np.isinf(self.low) else f"least {self.low:.3f}"
            return f"{where}it is very likely at {bound}"
        return f"{where}it is very likely between {self.low:.3f} and {self.high:.3f}"


def is_past(need: Requirement, low: float, high: float) -> bool:
    """Whether no value of an interval meets the requirement. An undefined one shows nothing."""
    nearest = high if need.side > 0 else low
    return not (np.isnan(nearest) or need.is_met({need.metric: nearest}))


def bounds_pairs(need: Requirement) -> bool:
    """Whether the requirement is one that every pair of groups has to meet."""
    return split_key(need.metric)[0] in ((*_RATIOS, *_GAPS) if need.side > 0 else HARM_RATIOS)


def contradiction(
    need: Requirement,
    measured: Confusion | Predictions | Views,
    confidence: float = 0.95,
    whole: Views | None = None,
) -> Contradiction | None:
    """Find the two groups, of any size, whose interval lies furthest past the bound, if any does.

    It looks at each protected column and at their intersections, unless the requirement names a
    column or the columns are taken separately. A `Confusion` must hold effective counts. `whole`
    has all the rows, if these are a part.
    """
    if not bounds_pairs(need):
        return None
    base, column = split_key(need.metric)
    tables = list(_tables(measured, column))
    pairs = zip(tables, _tables(whole, column) if whole else tables, strict=True)
    found = (_surest(base, own, confidence, wider.groups) for own, wider in pairs)
    past = [one for one in found if is_past(need, one.low, one.high)]
    return min(past, key=lambda one: one.high if need.side > 0 else -one.low, default=None)


def ratio_ceiling(counts: Confusion) -> Contradiction | None:
    """Find the pair whose impact ratio is most surely low, if any ratio is surely under 1."""
    return (
        contradiction(Requirement("impact_ratio", ">=", 1), counts)
        if counts.policy.has_direction
        else None
    )


def _tables(
    measured: Confusion | Predictions | Views, column: str | None
) -> Iterator[Confusion | Predictions]:
    alone = measured.alone if isinstance(measured, Views) else measured.by_column
    yield from (own for name, own in alone.items() if column in (None, name))
    crossed = measured.crossed if isinstance(measured, Views) else measured
    if column is None and len(alone) > 1 and not crossed.groups.are_separate:
        yield crossed


def _surest(
    key: str, rows: Confusion | Predictions, confidence: float, whole: Groups
) -> Contradiction:
    """The metric's interval for the pair of groups that holds it down most surely."""
    groups = rows.groups
    if key in FU_SCORES:  # It rises with both its parts, and each may miss half as often.
        gap = _surest(FU_SCORES[key], rows, jointly(confidence, 2), whole)
        low, high = fu_score(accuracy_bounds(rows, jointly(confidence, 2)), np.array(gap[:2]))
        return gap._replace(low=float(low), high=float(high))
    if key in _RATIOS:
        counted = counted_pairs(groups, whole) if key == "impact_ratio" else True
        return _lowest(np.where(counted, ratio_pairs(rows, confidence), np.nan), groups)
    slices = Slices.of(rows)
    if key in HARM_RATIOS:
        harms = slices.harms(rows.policy.favorable)[key]
        lowest = _lowest(np.exp(pair_bounds(harms, groups.judged, confidence, log=True)), groups)
        low, high = (1 / bound if bound else np.inf for bound in (lowest.high, lowest.low))
        return lowest._replace(low=low, high=high, pair=lowest.pair[::-1])
    families = {
        "dem_disp": [slices.overall],
        "disp_eq_opp": [slices.positives],
        "disp_eq_odds": [slices.positives, slices.negatives],
    }.get(key) or [decided_positive(rows)]
    level = jointly(confidence, len(families))
    gaps = [_lowest(1 + pair_bounds(counts, groups.judged, level), groups) for counts in families]
    low, high = np.fmin([gap[:2] for gap in gaps], 1).mean(0)  # An undefined gap may be none.
    return min(gaps, key=lambda gap: np.fmin(gap.high, 1))._replace(low=low, high=high)


def _lowest(bounds: np.ndarray, groups: Groups) -> Contradiction:
    """Pick the pair with the lowest upper bound, from bounds [(low, high), one, other]."""
    one, other = np.unravel_index(np.nan_to_num(bounds[1], nan=np.inf).argmin(), bounds[1].shape)
    low, high = map(float, np.maximum(bounds[:, one, other], 0))
    return Contradiction(low, high, tuple(groups.columns), (groups.names[one], groups.names[other]))
