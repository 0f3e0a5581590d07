"""The fixed sequence of tests on the reserved rows, and what its outcome means.

Each test is at the full level, and the first failure ends them. That holds the error over the
whole sequence (Angelopoulos et al., 2021; Laufer-Goldshtein et al., 2023).
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from fairops.features.alternatives.claims import (
    Claim,
    claims_of,
    hold_on_average,
    lowest_pair,
    side_by_side,
)
from fairops.features.alternatives.margins import Pair, judged_pairs
from fairops.features.alternatives.ranking import Ranking, Tried, all_vetoes, growth_to_pass
from fairops.metrics import Groups, Predictions

_ROOM = 1.3  # A group's rows vary about their expected number.


class Tested(NamedTuple):
    tried: Tried
    rows: Predictions
    claims: list[Claim]

    @property
    def passed(self) -> bool:
        return all(claim.holds for claim in self.claims)


@dataclass(frozen=True, eq=False)
class Verdict:
    ranking: Ranking
    incumbent: Predictions
    """The incumbent's predictions on the reserved rows."""
    tested: list[Tested]
    """The candidates in the order of their tests, ending with the first that failed."""
    growth_needed: float | None
    """How many times as many rows it would take to tell, if these are too few."""
    bar: Pair | None
    """The groups whose ratio under the incumbent had to be beaten."""
    traits: Mapping[str, Groups]
    """The reserved rows' groups by each input that looks like another protected trait."""

    @classmethod
    def of(
        cls,
        ranking: Ranking,
        validated: Predictions,
        incumbent: Predictions,
        order: Sequence[tuple[Tried, Predictions]],
        growth_to_judge: float = 0,
        traits: Mapping[str, Groups] | None = None,
    ) -> "Verdict":
        """Test the candidates in `order`, given the incumbent's `validated` and reserved rows.

        It takes `growth_to_judge` times as many rows for two groups to be large enough to judge.
        """
        tested: list[Tested] = []
        traits = traits or {}
        if order:
            rows = side_by_side(incumbent, [own for _, own in order])
            found = claims_of(rows, validated.confusion, ranking.terms)
            for (tried, own), claims in zip(order, found, strict=True):
                against = all_vetoes(own, incumbent, traits, claims, ranking.terms)
                tested.append(Tested(tried, own, claims + against))
                if not tested[-1].passed:
                    break
        growth = None if tested and tested[0].passed else ranking.growth_needed()
        if tested and not tested[0].passed:
            # A candidate that was good enough on average, but for chance, is no sign of none.
            growth = growth or growth_to_pass(tested[0].claims, ranking.terms)
        pairs = judged_pairs(incumbent.groups)
        if growth or not pairs:
            growth = max(growth or _ROOM, _ROOM * growth_to_judge)
        bar = lowest_pair(pairs, validated.confusion) if pairs else None
        return cls(ranking, incumbent, tested, growth, bar, traits)

    @property
    def chosen(self) -> Tested | None:
        """The certified candidate, which is the last that passed."""
        return next((one for one in reversed(self.tested) if one.passed), None)

    @property
    def shown(self) -> Tested | None:
        """The candidate to set beside the incumbent: the chosen one, or else the likeliest."""
        return self.chosen or next(iter(self.tested), None)

    @property
    def is_near_miss(self) -> bool:
        """Whether the first test failed with every claim met on average."""
        claims = self.tested[0].claims if self.tested and not self.chosen else []
        return bool(claims) and hold_on_average(claims)

    @property
    def outcome(self) -> Literal["certified", "too few rows", "none found"]:
        return (
            "certified" if self.chosen else "too few rows" if self.growth_needed else "none found"
        )

    def rows_needed(self, rows: int) -> int | None:
        """Estimate the size that a table of so many `rows` would need, roughly rounded up."""
        if not self.growth_needed or math.isinf(self.growth_needed):
            return None
        needed = rows * self.growth_needed
        unit = 10 ** max(int(math.log10(needed)) - (self.growth_needed < 5), 0)
        return math.ceil(needed / unit) * unit
