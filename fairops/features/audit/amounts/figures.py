"""What an audit finds for one amount, by group."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from fairops.features.audit.amounts.privacy import Withheld
from fairops.features.audit.comparing import Compared, Gap
from fairops.metrics import divide
from fairops.metrics.gaps import GAP_METRICS

PERCENTILES = (10, 25, 75, 90)
RAW_GAPS = ("mean_gap", "median_gap")
_UNMEASURED = partial(np.full, 4, np.nan)


class Averages(NamedTuple):
    mean: float = np.nan
    median: float = np.nan
    mean_gap: Gap = Gap()
    median_gap: Gap = Gap()

    def shown(self, own: Withheld, reference: Withheld) -> "Averages":
        """Blank what is withheld. A gap and either of its two figures would give the other."""
        return Averages(
            np.nan if own else self.mean,
            np.nan if own > Withheld.MEAN else self.median,
            Gap() if own or reference else self.mean_gap,
            Gap() if max(own, reference) > Withheld.MEAN else self.median_gap,
        )

    def record(self) -> dict[str, float]:
        gaps = self.mean_gap.record("mean_gap") | self.median_gap.record("median_gap")
        return {"mean": self.mean, "median": self.median} | gaps


@dataclass(frozen=True, eq=False)
class GroupAmounts:
    key: dict[str, str]
    rows: int
    judged: bool
    is_estimated: bool
    withheld: Withheld
    everyone: Averages
    quarters: np.ndarray = field(default_factory=_UNMEASURED)
    """Its share of each quarter of all the amounts, from the lowest."""
    percentiles: np.ndarray = field(default_factory=_UNMEASURED)
    """Its amounts at `PERCENTILES`, or NaN where too few people lie beyond one."""
    receiving: float = np.nan
    """The share of it whose amount is not 0."""
    receiving_gap: Gap = field(default_factory=Gap)
    recipients: Averages = field(default_factory=Averages)

    @property
    def name(self) -> str:
        return " × ".join(self.key.values())

    def record(self) -> dict[str, Any]:
        return {
            "group": self.key,
            "rows": self.rows,
            **self.everyone.record(),
            "quarters": self.quarters.tolist(),
            "receiving": self.receiving,
            **self.receiving_gap.record("receiving_gap"),
            "recipients": self.recipients.record(),
            "judged": self.judged,
            "withheld": bool(self.withheld),
        }


@dataclass(frozen=True, eq=False)
class AmountTable:
    """One amount by some protected columns, in the whole or in one part."""

    amount: str
    columns: tuple[str, ...]
    part: str | None
    side: int
    groups: tuple[GroupAmounts, ...]
    """Those that have rows, and the reference even if it has none."""
    reference_name: str
    has_zeros: bool = False
    """Whether anyone in the whole gets none of this amount."""

    @property
    def scope(self) -> str:
        return " × ".join(self.columns)

    @property
    def reference(self) -> GroupAmounts:
        return next(one for one in self.groups if one.name == self.reference_name)

    @property
    def others(self) -> list[GroupAmounts]:
        return [one for one in self.groups if one.name != self.reference_name]

    def shown(self) -> Self:
        """Return the table without what would show a few people's amounts."""
        of_reference = self.reference.withheld
        if not any(one.withheld for one in self.groups):
            return self
        # Shares that add up to less than 1 would place the hidden people in their quarters.
        total = np.sum([one.quarters * (one.withheld <= Withheld.MEAN) for one in self.groups], 0)

        def blanked(one: GroupAmounts) -> GroupAmounts:
            known = np.nan if one.withheld > Withheld.MEAN else 1
            is_counted = max(one.withheld, of_reference) < Withheld.ALL
            return replace(
                one,
                everyone=one.everyone.shown(one.withheld, of_reference),
                recipients=one.recipients.shown(one.withheld, of_reference),
                quarters=known * divide(one.quarters, total),
                percentiles=known * one.percentiles,
                receiving=one.receiving if one.withheld < Withheld.ALL else np.nan,
                receiving_gap=one.receiving_gap if is_counted else Gap(),
            )

        return replace(self, groups=tuple(map(blanked, self.groups)))

    def gaps(self) -> Iterator[Compared]:
        reference = self.reference
        for one in self.others:
            shown = one.everyone.shown(one.withheld, reference.withheld)
            for key in RAW_GAPS:
                pick: Any = GAP_METRICS[key].function
                names = key, self.amount, self.columns, one.name, reference.name
                judged, is_hidden = one.judged and reference.judged, not pick(shown).is_defined
                yield Compared(*names, pick(one.everyone), judged, self.side, self.part, is_hidden)

    def to_dict(self) -> dict[str, Any]:
        return {
            "amount": self.amount,
            "columns": list(self.columns),
            "reference": self.reference.key,
            "groups": [one.record() for one in self.groups if one.rows],
        }
