"""The metrics of amounts and of adjusted gaps, and whether they meet an audit's requirements."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from fairops.errors import InputError, unknown
from fairops.features.audit.comparing import Compared
from fairops.features.audit.gates import Verdict
from fairops.metrics import split_key
from fairops.metrics.gaps import GAP_METRICS
from fairops.metrics.requirements import Requirement
from fairops.stats.contradictions import Contradiction, is_past
from fairops.stats.rates import UNDEFINED, Interval
from fairops.values import match_key


def is_gap(need: Requirement) -> bool:
    return split_key(need.metric)[0] in GAP_METRICS


def _under(key: str, gaps: Iterable[Compared]) -> list[Compared]:
    """Pick the gaps of a key such as mean_gap, mean_gap[sex] or mean_gap[bonus]."""
    base, name = split_key(key)
    return [
        one
        for one in gaps
        if one.metric == base and (name in (None, one.outcome) or one.columns == (name,))
    ]


def _counting(key: str, gaps: Iterable[Compared], part: str | None) -> list[Compared]:
    """Pick those that make the metric's value: of judged groups, by each column alone."""
    own = (one for one in _under(key, gaps) if one.part == part and len(one.columns) == 1)
    return [one for one in own if one.judged and one.gap.is_defined]


def gap_keys(metrics: Iterable[str], names: Sequence[str]) -> list[str]:
    """List the metrics, and then each for each of the protected columns and amounts."""
    return [*(keys := list(metrics)), *(f"{key}[{name}]" for name in names for key in keys)]


def worst_gaps(
    keys: Iterable[str], gaps: Sequence[Compared], part: str | None = None, shown: bool = False
) -> dict[str, float]:
    """Return each metric's value. With `shown`, it is NaN if the gap behind it is withheld."""
    found = {}
    for key in keys:
        worst = max(_counting(key, gaps, part), key=lambda one: one.gap.value, default=None)
        found[key] = np.nan if worst is None or (shown and worst.withheld) else worst.gap.value
    return found


def worst_bounds(key: str, gaps: Sequence[Compared]) -> Interval:
    """Bound a metric. The highest of several tables' lower bounds needs the stricter level."""
    if not (own := _counting(key, gaps, None)):
        return UNDEFINED
    is_one_table = len({(one.outcome, one.columns) for one in own}) == 1
    lows = [one.gap.low if is_one_table else one.gap.strict_low for one in own]
    return float(np.fmax.reduce(lows)), float(np.max([one.gap.high for one in own]))


def checked(need: Requirement, names: Collection[str]) -> Requirement:
    """Spell the column or the amount that a requirement names as the table does."""
    base, name = split_key(need.metric)
    if abs(need.bound) > 1:
        raise InputError(
            f"In '{need}', the gap is a fraction. For {need.bound:g}%, give {need.bound / 100:g}."
        )
    if name is None:
        return need
    for own in names:
        if match_key(own) == match_key(name):
            return replace(need, metric=f"{base}[{own}]")
    raise unknown("protected column or amount", name, names)


def verdict(need: Requirement, gaps: Sequence[Compared], parts: Sequence[str] = ()) -> Verdict:
    """Judge the whole on its value. Any other group, a part or a pocket fails beyond chance."""
    own, key = _under(need.metric, gaps), need.metric
    value = worst_gaps([key], own)[key]
    are_several = len({one.outcome for one in own}) > 1
    against: dict[str | None, Contradiction] = {}
    for one in sorted(own, key=lambda one: one.gap.gravity):  # The gravest is the last to be set.
        if found := _contradiction(need, one):
            against[one.part] = found._replace(outcome=one.outcome * are_several)
    whole, measured = (
        against.pop(None, None),
        {one.part for one in own if one.judged and one.gap.is_defined},
    )
    worst = max(_counting(key, own, None), key=lambda one: one.gap.value, default=None)
    large = (one for one in own if one.judged and one.part is None and len(one.columns) == 1)
    undefined = [one for one in large if not one.gap.is_defined]
    return Verdict(
        need,
        value,
        collapsed=False,
        against=whole if need.is_met({key: value}) else None,
        unmet_in={str(part): found for part, found in reversed(against.items())},
        unchecked=[part for part in parts if part not in measured and part not in against],
        small_under=[],
        where=f"in {worst.outcome}" if worst and are_several else "",
        undefined=tuple(f"'{one.group}' in {one.outcome}" for one in undefined),
        withheld=bool(worst and worst.withheld),
    )


def _contradiction(need: Requirement, one: Compared) -> Contradiction | None:
    """A bound from above holds for the reference too, which may be the one that is behind."""
    ways = {(one.group, one.reference): (one.gap.low, one.gap.high)}
    if need.side < 0 <= need.bound:
        ways[one.reference, one.group] = one.reversed
    for pair, bounds in ways.items():
        if is_past(need, *bounds):
            return Contradiction(*(UNDEFINED if one.withheld else bounds), one.columns, pair)
    return None
