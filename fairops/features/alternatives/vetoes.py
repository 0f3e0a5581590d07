"""Small and combined groups whose rows speak against a candidate's claims.

They are too small, or too many, to prove a claim for each. So the rule is that of an audit's gate:
they fail a candidate where their whole interval is on the wrong side.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from fairops.features.alternatives.claims import RATIO, Claim, Terms, ratio_to_beat
from fairops.metrics import Groups, Predictions, divide
from fairops.stats.contradictions import contradiction
from fairops.stats.impact import counted_pairs, ratio_pairs

_HIGHEST_LEVEL = 0.95  # A stricter certificate must not need more evidence against it.


def vetoes(
    own: Predictions, incumbent: Predictions, claims: list[Claim], terms: Terms
) -> list[Claim]:
    """Return the failing claims, if any, to add to a candidate's `claims` on the same rows."""
    if not can_veto(own.groups):
        return []
    level, found = veto_level(terms), []
    bar = ratio_to_beat(claims)
    for rows, before in zip(_tables(own), _tables(incumbent), strict=True):
        found += _less_fair(rows, before, bar, level)
    for need in terms.requirements:
        is_met = all(claim.margin > 0 for claim in claims if claim.about == str(need))
        if is_met and (against := contradiction(need, own, level)):
            found.append(veto(str(need), against.high, need.bound, against.columns, against.pair))
    return found


def can_veto(groups: Groups) -> bool:
    """Whether these groups have any pair that the claims themselves leave untested."""
    is_crossed = len(groups.columns) > 1 and not groups.are_separate
    return is_crossed or not all(own.judged.all() for own in groups.by_column.values())


def veto_level(terms: Terms) -> float:
    return min(terms.confidence, _HIGHEST_LEVEL)


def _tables(rows: Predictions) -> Iterator[Predictions]:
    yield from rows.by_column.values()
    if len(rows.groups.columns) > 1 and not rows.groups.are_separate:
        yield rows


def _less_fair(rows: Predictions, before: Predictions, bar: float, level: float) -> list[Claim]:
    """Veto by the untested pair that gains nothing, and is most surely under the ratio to beat.

    Intersections lie further apart than their columns, so theirs is the incumbent's lowest there.
    """
    groups, former = rows.groups, _ratios(before)
    counted = counted_pairs(groups)
    large = counted & groups.judged & groups.judged[:, None]
    untested = counted if len(groups.columns) > 1 else counted & ~large
    target = float(np.fmin.reduce(former[large], initial=bar)) if len(groups.columns) > 1 else bar
    high, gains = ratio_pairs(rows, level)[1], _ratios(rows) > former
    shortfalls = np.where(untested & ~gains & (high < target), target - high, 0)
    if not shortfalls.any():
        return []
    pair = np.unravel_index(shortfalls.argmax(), shortfalls.shape)
    names = [groups.names[group] for group in pair]
    return [veto(RATIO, float(high[pair]), target, groups.columns, names)]


def _ratios(rows: Predictions) -> np.ndarray:
    rates = rows.confusion.selection_rates
    return divide(rates[:, None], rates)


def veto(
    about: str, high: float, target: float, columns: Sequence[str], pair: Sequence[str]
) -> Claim:
    margin = high - target
    group, versus = pair or (None, None)
    return Claim("veto", about, high, target, margin, margin, " × ".join(columns), group, versus)
