"""A group's gap from its reference, in an amount or among people who are alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from fairops.features.audit.parts import Parts
from fairops.metrics import Comparison, divide
from fairops.metrics.outcomes import Outcomes
from fairops.stats.bends import Bends
from fairops.stats.impact import tails_against
from fairops.stats.rates import Interval, around, jointly

_ROUNDING = 1e-9


class Levels(NamedTuple):
    """The confidence of the intervals that are shown, and the higher one that a finding needs.

    An audit asks several questions of the same rows, and a fair table should pass them all.
    """

    shown: float
    strict: float

    @classmethod
    def of(cls, confidence: float, questions: int) -> Self:
        return cls(confidence, jointly(confidence, questions))

    def in_parts(self, parts: int) -> "Levels":
        """The parts together get half as much room for a false finding as the whole has."""
        return Levels(jointly(self.shown, parts), jointly(self.strict, 2 * parts))


class Gap(NamedTuple):
    """A gap that is above 0 if it is against the group, with its bounds at both `Levels`."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan
    strict_low: float = np.nan
    strict_high: float = np.nan

    @classmethod
    def of(cls, value: float | np.ndarray, bounds: Sequence[np.ndarray] | np.ndarray) -> Self:
        """Take a pair of bounds for each level, in either order."""
        shown, strict = (around(value, np.array([pair.min(), pair.max()])) for pair in bounds)
        return cls(float(value) + 0.0, *shown, *strict)

    @property
    def is_defined(self) -> bool:
        return not np.isnan(self.value)

    @property
    def is_sure(self) -> bool:
        """Whether chance does not explain it, whichever way it runs."""
        return self.strict_low > _ROUNDING or self.strict_high < -_ROUNDING

    @property
    def is_borderline(self) -> bool:
        """Whether it would be beyond chance if it were the only gap that was looked at."""
        return not self.is_sure and (self.low > _ROUNDING or self.high < -_ROUNDING)

    @property
    def gravity(self) -> tuple[bool, bool, float]:
        return self.is_defined, self.is_sure, abs(self.value) if self.is_defined else 0

    def signed(self, side: int) -> "Gap":
        """Return it as it is, or for a `side` of −1 with its sign turned."""
        return Gap.of(side * self.value, side * np.reshape(self[1:], (2, 2)))

    def record(self, key: str) -> dict[str, float]:
        return {key: self.value, f"{key}_low": self.low, f"{key}_high": self.high}


NO_GAP = Gap(0.0, 0.0, 0.0, 0.0, 0.0)


@dataclass(frozen=True, eq=False)
class Scope:
    """The rows of one table of results: by some protected columns, in the whole or in a part."""

    rows: Outcomes
    reference: int
    levels: Levels
    part: str | None = None

    @property
    def tails(self) -> np.ndarray:
        """How often one bound of each group's gap may miss, indexed [group, level]."""
        each = [tails_against(self.rows.groups, self.reference, level) for level in self.levels]
        return np.stack(each, 1)

    @property
    def others(self) -> list[int]:
        """The groups that have rows and can be told from the others, but for the reference."""
        filled = np.flatnonzero(self.rows.groups.sizes * self.rows.groups.are_clear)
        return [int(at) for at in filled if at != self.reference]

    def other_estimates(self) -> dict[str, "Scope"]:
        """Estimated groups against the same reference, under each other assumption."""
        return {name: replace(self, rows=own) for name, own in self.rows.other_estimates().items()}


def scopes(
    rows: Outcomes, drops_missing: bool, parts: Parts | None, min_group: str | None, levels: Levels
) -> Iterator[Scope]:
    """Yield the whole by each protected column and their intersections, and each part by each."""
    crossed = not rows.groups.are_separate
    wholes = [Scope(own, own.reference, levels) for own in rows.tables(drops_missing, crossed)]
    yield from wholes
    if parts is None:
        return
    own_parts = parts._replace(codes=parts.codes[rows.places])
    bends = Bends.of(rows)
    for name, members, least in own_parts.members(rows.groups.comparison, min_group):
        groups = replace(bends.in_part(members), comparison=Comparison({}, str(least)))
        part = replace(rows.take(members), groups=groups)
        for own, whole in zip(part.tables(drops_missing, False), wholes, strict=False):
            # Keeping the whole's reference gives every part's gaps the same sign.
            judged = own.groups.judged
            kept = judged[whole.reference] or judged.sum() < 2
            if len(own):
                reference = whole.reference if kept else own.reference
                yield Scope(own, reference, levels.in_parts(len(parts.names)), name)


class Compared(NamedTuple):
    """One group's gap under one metric, as metrics and gates read it."""

    metric: str
    outcome: str
    columns: tuple[str, ...]
    group: str
    reference: str
    gap: Gap
    judged: bool
    side: int
    """1 if a high amount is good, −1 if a low one is, and 0 for a gap in chances."""
    part: str | None = None
    withheld: bool = False

    @property
    def reversed(self) -> Interval:
        """The bounds of the reference's gap from the group."""
        bounds = np.array([self.gap.high, self.gap.low])
        if not self.side:
            return -bounds[0], -bounds[1]
        low, high = self.side * (1 - divide(np.ones(2), np.maximum(1 - self.side * bounds, 1e-12)))
        return low, high
