"""Which candidates are tested on the reserved rows, and in what order: by validation alone."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile
from typing import Any

import numpy as np

from fairops.features.alternatives.claims import (
    RATIO,
    Claim,
    Terms,
    claims_of,
    hold_on_average,
    side_by_side,
)
from fairops.features.alternatives.margins import growth_for, log_chance
from fairops.features.alternatives.traits import trait_vetoes
from fairops.features.alternatives.vetoes import vetoes
from fairops.metrics import Groups, Predictions, metric_named

POWER = 0.8
"""A test with a lower chance of passing is too weak to show that there is no alternative."""
_DRAWS, _MOST_CLAIMS, _HOPELESS = 200, 40, 0.01


@dataclass(frozen=True)
class Tried:
    """The incumbent or a candidate, as cross-validation found it."""

    number: int
    name: str
    family: str
    settings: dict[str, Any] = field(default_factory=dict)
    without: tuple[str, ...] = ()
    """The inputs that it leaves out."""
    metrics: dict[str, float] = field(default_factory=dict)
    claims: tuple[Claim, ...] = ()
    excluded: str | None = None
    """Why it cannot be the alternative, whatever its figures."""
    seconds: float = field(default=0, compare=False)

    @property
    def is_promising(self) -> bool:
        """Whether it meets every claim on average."""
        return hold_on_average(self.claims)

    @property
    def is_vetoed(self) -> bool:
        return any(claim.kind == "veto" for claim in self.claims)

    @property
    def is_ruled_out(self) -> bool:
        """Whether it misses a claim by more than twice what chance explains."""
        return any(c.margin + 2 * (c.margin - c.bound) < 0 for c in self.claims)


def all_vetoes(
    own: Predictions,
    incumbent: Predictions,
    traits: Mapping[str, Groups],
    claims: list[Claim],
    terms: Terms,
) -> list[Claim]:
    of_traits = trait_vetoes(own, incumbent, traits, claims, terms)
    return [*vetoes(own, incumbent, claims, terms), *of_traits]


def judged(
    tried: Tried,
    own: Predictions,
    incumbent: Predictions,
    traits: Mapping[str, Groups],
    terms: Terms,
) -> Tried:
    """Give a candidate its figures and claims, from its own and the incumbent's validation."""
    own = replace(incumbent, scores=own.scores, decisions=own.decisions)
    (claims,) = claims_of(side_by_side(incumbent, [own]), incumbent.confusion, terms, _DRAWS)
    against = all_vetoes(own, incumbent, traits, claims, terms)
    # Among many pairs of groups, only the nearest bear on the chance of passing.
    utility, *others = claims
    others.sort(key=lambda claim: np.nan_to_num(claim.bound, nan=-np.inf))
    metrics, share = own.measure(), float(incumbent.value("selection_rate"))
    excluded = None
    if metrics["collapsed"] or math.isnan(metrics[RATIO] + metrics[terms.metric]):
        excluded = "It gives nearly everyone the same decision, or cannot be measured."
    elif replace(own.policy, select=share).misses(metrics["selection_rate"]):
        excluded = f"It selects {metrics['selection_rate']:.1%}, and the incumbent {share:.1%}."
    kept = (utility, *others[:_MOST_CLAIMS], *against)
    return replace(tried, metrics=metrics, claims=kept, excluded=excluded)


@dataclass(frozen=True)
class Ranking:
    candidates: Sequence[Tried]
    terms: Terms
    growth: float
    """The number of reserved rows, divided by that of validated ones."""

    def _log_chance(self, claims: Sequence[Claim]) -> float:
        return log_chance(*_arrays(claims), self.terms.confidence, self.growth)

    def chance(self, claims: Sequence[Claim]) -> float:
        """Estimate the chance of passing these claims on the reserved rows."""
        return math.exp(self._log_chance(claims))

    def utility(self, tried: Tried) -> float:
        return metric_named(self.terms.metric).merit(tried.metrics[self.terms.metric])

    @property
    def eligible(self) -> list[Tried]:
        return [one for one in self.candidates if one.claims and not one.excluded]

    @cached_property
    def front(self) -> list[Tried]:
        """The candidates that no other beats on both counts, by rising impact ratio. Those that
        miss a requirement on average, or are vetoed, take part only if all do."""
        able = self.eligible
        musts = ("requirement", "veto")
        meeting = [one for one in able if all(c.margin > 0 for c in one.claims if c.kind in musts)]
        front: list[Tried] = []
        for one in sorted(meeting or able, key=lambda t: (-t.metrics[RATIO], -self.utility(t))):
            if not front or self.utility(one) > self.utility(front[0]):
                front.insert(0, one)
        return front

    @cached_property
    def order(self) -> list[Tried]:
        """The candidates to test: the likeliest to pass, then fairer ones while there is hope."""
        if not self.front:
            return []
        first = max(self.front, key=lambda one: self._log_chance(one.claims))
        later = self.front[self.front.index(first) + 1 :]
        return [first, *takewhile(lambda one: self.chance(one.claims) >= _HOPELESS, later)]

    def growth_needed(self) -> float | None:
        """Find how many times the reserved rows it would take to tell, or None if they suffice.

        They are too few where a promising candidate has less than `POWER` of passing. They are
        also where one that lost no utility would, unless validation rules every candidate out.
        """
        possible = [one for one in self.front if not one.is_ruled_out]
        if not possible:
            return None
        tolerance = self.terms.tolerance
        doubts = [one.claims[0].margin - one.claims[0].bound for one in possible]
        doubt = float(np.median(np.nan_to_num(doubts, nan=1)))
        lossless = possible[0].claims[0]._replace(margin=tolerance, bound=tolerance - doubt)
        promising = [one.claims for one in self.front if one.is_promising]
        is_unlikely = promising and max(map(self.chance, promising)) < POWER
        if not (is_unlikely or self.chance([lossless]) < POWER):
            return None
        # The best of many is partly lucky, so none is trusted to be more useful than the incumbent.
        hopes = [[_at_most(first, tolerance), *others] for first, *others in promising]
        growths = [growth_for(*_arrays(c), self.terms.confidence, POWER) for c in hopes]
        least = growth_for(*_arrays([lossless]), self.terms.confidence, POWER)
        return min(filter(math.isfinite, growths), default=least) / self.growth


def growth_to_pass(claims: Sequence[Claim], terms: Terms) -> float | None:
    """Find how many times the rows it would take to show claims that all hold on average."""
    if not hold_on_average(claims):
        return None
    return growth_for(*_arrays(claims), terms.confidence, POWER)


def _arrays(claims: Sequence[Claim]) -> tuple[np.ndarray, np.ndarray]:
    return np.array([c.margin for c in claims]), np.array([c.bound for c in claims])


def _at_most(claim: Claim, margin: float) -> Claim:
    excess = max(claim.margin - margin, 0)
    return claim._replace(margin=claim.margin - excess, bound=claim.bound - excess)
