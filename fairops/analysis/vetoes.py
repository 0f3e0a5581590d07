"""Small and combined groups whose rows speak against a claim on the impact ratio.

They are too few, or too many, to prove a claim for each, so the rule is that of an audit's gate:
they count against a candidate where their whole interval is on the wrong side.
"""

from collections.abc import Iterator

import numpy as np

from fairops.analysis.claims import RATIO, Claim, Terms
from fairops.metrics import Groups, Predictions, divide, split_key
from fairops.stats.impact import counted_pairs, ratio_pairs

_HIGHEST_LEVEL = 0.95  # A stricter certificate must not need more evidence against it.


def contradictions(
    own: Predictions, incumbent: Predictions, claims: list[Claim], terms: Terms
) -> list[Claim]:
    """The failing claims, if any, that go with a candidate's `claims` on the same rows."""
    bar = next(claim.target for claim in claims if claim.kind == "ratio")
    needs = [need for need in terms.requirements if split_key(need.metric)[0] == RATIO]
    found: list[Claim] = []
    for column, rows, before in _views(own, incumbent):
        groups = rows.groups
        large = counted_pairs(groups) & groups.judged & groups.judged[:, None]
        untested = counted_pairs(groups) & ~(large & (len(groups.columns) == 1))
        if not untested.any():
            continue
        high = ratio_pairs(rows, min(terms.confidence, _HIGHEST_LEVEL))[1]
        # A gap that the incumbent has too does not make the candidate the less fair one.
        former = _ratios(before)
        targets = {RATIO: np.fmin(former, np.fmin.reduce(former[large], initial=bar))}
        for need in needs:
            if split_key(need.metric)[1] in (None, column):
                targets[str(need)] = np.full_like(high, need.bound)
        for about, target in targets.items():
            bounds = np.where(untested & (high < target), high - target, 0)
            if bounds.any():
                pair = one, other = np.unravel_index(bounds.argmin(), bounds.shape)
                value, wanted = float(_ratios(rows)[pair]), float(target[pair])
                figures = value, wanted, value - wanted, float(bounds[pair])
                names = column, groups.names[one], groups.names[other]
                found.append(Claim("contradiction", about, *figures, *names))
    return found


def can_contradict(groups: Groups) -> bool:
    """Whether these groups have any pair that the claims themselves leave untested."""
    is_crossed = len(groups.columns) > 1 and not groups.are_separate
    return is_crossed or not all(own.judged.all() for own in groups.by_column.values())


def _views(
    own: Predictions, incumbent: Predictions
) -> Iterator[tuple[str, Predictions, Predictions]]:
    yield from ((name, rows, incumbent.by_column[name]) for name, rows in own.by_column.items())
    if len(own.groups.columns) > 1 and not own.groups.are_separate:
        yield " × ".join(own.groups.columns), own, incumbent


def _ratios(rows: Predictions) -> np.ndarray:
    rates = rows.confusion.selection_rates
    return divide(rates[:, None], rates)
