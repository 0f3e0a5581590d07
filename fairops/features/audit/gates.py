"""Whether an audit meets its requirements: in the whole, in each pair of groups, and in parts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairops.features.audit.periods import Piece
from fairops.metrics import HARM_RATIOS, divide, metric_named, split_key
from fairops.metrics.requirements import Requirement
from fairops.metrics.views import Views
from fairops.stats.contradictions import Contradiction, bounds_pairs, contradiction, is_past
from fairops.stats.effective import Slices
from fairops.stats.intervals import audit_intervals
from fairops.stats.rates import Interval


class SmallGroup(NamedTuple):
    column: str
    group: str
    rows: int
    ratio: float


@dataclass(frozen=True)
class Verdict:
    """Whether an audit meets one requirement, and what stands against it."""

    need: Requirement
    value: float
    collapsed: bool
    """Whether it fails because nearly everyone gets the same decision."""
    against: Contradiction | None
    """What fails it in the whole, though its value is within the bound or undefined."""
    unmet_in: dict[str, Contradiction]
    """The parts that fail it, by name."""
    unchecked: list[str]
    """The parts that are too small to measure it in."""
    small_under: list[SmallGroup]
    """The groups that are too small to be judged, and whose ratio is under the bound."""
    where: str = ""
    """Which of several amounts or boundaries its value is that of."""
    undefined: tuple[str, ...] = ()
    """The judged groups that have no such gap, as when no one is like them."""
    withheld: bool = False
    """Whether showing its value would show what a few people get."""
    estimate: str = ""
    """Which estimate of probable groups it comes from, if not the linear one."""
    spared: tuple[SmallGroup, ...] = ()
    """The judged groups whose rate of 0 leaves a ratio of harms undefined."""

    @property
    def met(self) -> bool:
        failed = self.collapsed or self.against or self.unmet_in
        return self.need.is_met({self.need.metric: self.value}) and not failed


@dataclass(frozen=True)
class Gate:
    """The whole is judged on its value. A pair of groups or a part fails only beyond chance."""

    whole: Views
    metrics: Mapping[str, float]
    intervals: Mapping[str, Interval]
    collapsed: bool
    pieces: Sequence[Piece]
    confidence: float
    draws: int
    seed: int
    pockets: Sequence[Piece] = ()
    """The segments that a scan confirmed, each with the rows that did not find it."""

    def verdicts(self, needs: Sequence[Requirement]) -> Iterator[Verdict]:
        shares = [need.is_met(self.metrics) for need in needs if need.metric == "selection_rate"]
        collapsed = self.collapsed and not (shares and all(shares))
        for need in needs:
            pieces = [*self.pieces, *(self.pockets if bounds_pairs(need) else ())]
            found = ((piece, self._against_part(need, piece)) for piece in pieces)
            unmet_in = {piece.name: against for piece, against in found if against}
            small = [piece.name for piece in self.pieces if not piece.can_measure(need.metric)]
            spared = tuple(self._spared(need))
            yield Verdict(
                need,
                self.metrics[need.metric],
                collapsed and not metric_named(need.metric).needs_scores,
                self._against_whole(need) if spared or need.is_met(self.metrics) else None,
                unmet_in,
                [name for name in small if name not in unmet_in],
                list(self._small_under(need)),
                spared=spared,
            )

    def _spared(self, need: Requirement) -> Iterator[SmallGroup]:
        base, named = split_key(need.metric)
        if base not in HARM_RATIOS or not np.isnan(self.metrics[need.metric]):
            return
        for column in [named] if named else self.whole.alone:
            own = self.whole.alone[column]
            groups, counts = own.groups, Slices.of(own).harms(own.policy.favorable)[base]
            for at in np.flatnonzero(groups.judged & (counts[:, 0] > 0) & (counts[:, 1] <= 0)):
                yield SmallGroup(column, groups.names[at], int(groups.sizes[at]), 0.0)

    def _small_under(self, need: Requirement) -> Iterator[SmallGroup]:
        base, named = split_key(need.metric)
        if base not in ("impact_ratio", "selection_ratio") or need.side < 0:
            return
        for column in [named] if named else self.whole.alone:
            own = self.whole.alone[column]
            groups, ratios = own.groups, own.confusion.lower_ratios
            if base == "selection_ratio":
                rates = own.confusion.selection_rates
                ratios = divide(rates, np.fmax.reduce(groups.in_gaps(rates)))
            for at in np.flatnonzero(~groups.judged):
                if is_past(need, ratio := float(ratios[at]), ratio):
                    yield SmallGroup(column, groups.names[at], int(groups.sizes[at]), ratio)

    def _against_whole(self, need: Requirement) -> Contradiction | None:
        found = contradiction(need, self.whole, self.confidence)
        is_undefined = np.isnan(self.metrics[need.metric])
        if found or is_undefined or not bounds_pairs(need) or split_key(need.metric)[1]:
            return found
        # These come from a bootstrap, and can be a little narrower than the pairs' own.
        alone = {name: self.intervals[f"{need.metric}[{name}]"] for name in self.whole.alone}
        past = (Contradiction(*own, (name,)) for name, own in alone.items() if is_past(need, *own))
        return next(past, None)

    def _against_part(self, need: Requirement, piece: Piece) -> Contradiction | None:
        if bounds_pairs(need):
            return contradiction(need, piece.rows, piece.level, self.whole)
        value = piece.rows.value(need.metric)
        if not (piece.can_measure(need.metric) and is_past(need, value, value)):
            return None
        bounds = audit_intervals(piece.rows, self.draws, piece.level, self.seed)[0][need.metric]
        return Contradiction(*bounds) if is_past(need, *bounds) else None
