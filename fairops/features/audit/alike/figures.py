"""What an audit finds among people who are alike."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from fairops.features.audit.comparing import Compared, Gap
from fairops.stats.rates import UNDEFINED, Interval

Scale = Literal["amount", "logarithm", "log-odds"]
_TENTHS = 1000
_SLIGHT, _SMALL = 0.0015, 0.005


class Breakdown(NamedTuple):
    """The whole gap as the sum of the controls' steps, any remainder, and what is left."""

    whole: float
    steps: dict[str, float]
    """The largest first."""
    remainder: float
    left: float

    @property
    def explained(self) -> float:
        return sum(self.steps.values())

    def rounded(self) -> "Breakdown":
        """Round to tenths of a point so that it still adds up. The two gaps round as they do
        everywhere else, and the steps that are nearest to rounding the other way give."""
        whole, left = (round(round(100 * own, 1) * 10) for own in (self.whole, self.left))
        remainder = round(_TENTHS * self.remainder)
        exact = _TENTHS * np.array(list(self.steps.values()))
        steps = exact.round()
        while lacking := np.sign(whole - left - remainder - steps.sum()):
            steps[(lacking * (exact - steps)).argmax()] += lacking
        named = dict(zip(self.steps, (steps / _TENTHS).tolist(), strict=True))
        return Breakdown(whole / _TENTHS, named, remainder / _TENTHS, left / _TENTHS)


@dataclass(frozen=True, eq=False)
class Adjusted:
    """One group against its reference at equal controls. Figures are NaN if no one is alike."""

    outcome: str
    columns: tuple[str, ...]
    part: str | None
    group: str
    reference: str
    scale: Scale
    side: int
    """1 if a high amount is good, −1 if a low one is, and 0 for a decision."""
    judged: bool
    rows: tuple[int, int]
    """The group's rows in the fit, and the reference's."""
    unmatched: tuple[int, int]
    """Those of them that have no counterpart in the other group."""
    of_recipients: bool
    """Whether the fit has only the people who get any."""
    raw_gap: float
    """The gap in the mean or the rate, before any control."""
    coefficient: float = np.nan
    standard_error: float = np.nan
    coefficient_bounds: Interval = UNDEFINED
    gap: Gap = field(default_factory=Gap)
    explained: dict[str, float] = field(default_factory=dict)
    """Each control's coefficient × difference in means, on the scale of `coefficient`."""
    explained_gap: dict[str, float] = field(default_factory=dict)
    """The same in the units of the gap."""
    withheld: bool = False
    leaves_out_few: bool = False
    """Whether so few people lack a control that the fit's means must not be derived."""
    is_estimated: bool = False
    leaves_out: bool = False
    """Whether any row of the two groups lacks a control."""

    @property
    def scope(self) -> str:
        return " × ".join(self.columns)

    @property
    def accounted(self) -> float:
        return sum(self.explained_gap.values())

    @property
    def remainder(self) -> float:
        """What the fit's own scale, and the rows that it leaves out, move the raw gap by."""
        return self.raw_gap - self.accounted - self.gap.value

    @property
    def breakdown(self) -> Breakdown | None:
        """Split the whole gap for a reader, if it is known.

        A remainder that is too small to matter is shared among the controls by their sizes. So is
        a logit's, which the controls do explain, though no straight line says which of them.
        """
        sizes, rest = sum(map(abs, self.explained_gap.values())), self.remainder
        if not (self.explained_gap and np.isfinite(rest)):
            return None
        is_theirs = self.scale == "log-odds" and not (self.leaves_out or self.is_estimated)
        is_shared = is_theirs or abs(rest) < np.clip(sizes / 10, _SLIGHT, _SMALL)
        steps = {
            name: own
            + is_shared * rest * (abs(own) / sizes if sizes else 1 / len(self.explained_gap))
            for name, own in sorted(self.explained_gap.items(), key=lambda step: -abs(step[1]))
        }
        return Breakdown(self.raw_gap, steps, 0.0 if is_shared else rest, self.gap.value)

    def shown(self) -> Self:
        """Return it without what would show a few people's amounts."""
        blank = replace(self, coefficient=np.nan, standard_error=np.nan, explained={})
        if self.withheld:
            return replace(blank, raw_gap=np.nan, gap=Gap(), explained_gap={})
        if not (self.leaves_out_few and self.explained_gap):
            return self
        # The remainder is all due to those few, so it goes into the largest step.
        steps = dict(self.explained_gap)
        steps[max(steps, key=lambda name: abs(steps[name]))] += self.remainder
        return replace(blank, explained_gap=steps)

    @property
    def compared(self) -> Compared:
        names = "adjusted_gap", self.outcome, self.columns, self.group, self.reference
        return Compared(*names, self.gap, self.judged, self.side, self.part, self.withheld)

    def to_dict(self) -> dict[str, Any]:
        with np.errstate(over="ignore"):
            odds = np.exp([self.coefficient, *self.coefficient_bounds]).tolist()
        ratios = zip(("odds_ratio", "odds_ratio_low", "odds_ratio_high"), odds, strict=True)
        return {
            "outcome": self.outcome,
            "column": self.scope,
            "group": self.group,
            "reference": self.reference,
            "scale": self.scale,
            "coefficient": self.coefficient,
            "standard_error": self.standard_error,
            "gap": self.gap.value,
            "low": self.gap.low,
            "high": self.gap.high,
            "beyond_chance": self.gap.is_sure,
            **(dict(ratios) if self.scale == "log-odds" else {}),
            "raw_gap": self.raw_gap,
            "explained": self.explained,
            "explained_gap": self.explained_gap,
            "rows": self.rows[0],
            "no_counterpart": self.unmatched[0],
            "reference_rows": self.rows[1],
            "reference_no_counterpart": self.unmatched[1],
            "judged": self.judged,
        }


@dataclass(frozen=True)
class Alike:
    """Every adjusted gap of an audit, in the whole and in its parts."""

    gaps: tuple[Adjusted, ...]
    controls: dict[str, str]
    """Each control's name, and whether it was read as a "number" or a "category"."""
    left_out: dict[str, int]
    """For each group, the rows that lack a control."""
    others: dict[str, list[Compared]] = field(default_factory=dict)
    """The gaps of estimated groups under each other assumption."""

    def within(self, part: str | None) -> list[Adjusted]:
        return [one for one in self.gaps if one.part == part]

    def shown(self) -> Self:
        return replace(self, gaps=tuple(one.shown() for one in self.gaps))

    def to_dict(self) -> dict[str, Any]:
        adjusted = [one.to_dict() for one in self.within(None)]
        return {"adjusted": adjusted, "controls": self.controls, "left_out": self.left_out}
