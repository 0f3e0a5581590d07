"""What a scan finds."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fairops.features.audit.comparing import Compared, Gap

AMOUNT = "amount"


@dataclass(frozen=True, eq=False)
class Segment:
    """A pocket in which `group` fares worse against `versus` than it does elsewhere.

    Its figures come from the half of the rows that did not find it.
    """

    conditions: tuple[tuple[str, str], ...]
    """Each condition's column and text."""
    kind: str
    """That of a `Disparity`, or "amount"."""
    outcome: str
    column: str
    group: str
    versus: str
    side: int
    rate: float
    versus_rate: float
    gap: Gap
    rates_elsewhere: tuple[float, float]
    """The two rates outside the pocket."""
    gap_elsewhere: float
    gap_overall: float
    """The gap in that whole half, inside the pocket and outside."""
    p_value: float
    """After Holm's adjustment for every segment that was tested."""
    all_rows: int
    """Its rows in both halves."""
    group_rows: int
    """Those of them that are in `group`."""
    places: np.ndarray = field(repr=False)
    """The positions of its rows in the half that confirmed it."""

    @property
    def where(self) -> str:
        return " and ".join(text for _, text in self.conditions)

    @property
    def name(self) -> str:
        return f"the pocket where {self.where}"

    def to_dict(self) -> dict[str, Any]:
        plain = ("kind", "outcome", "column", "group", "versus", "rate", "versus_rate")
        return {
            "conditions": [{"column": column, "text": text} for column, text in self.conditions],
            **{key: getattr(self, key) for key in plain},
            "rows": len(self.places),
            "all_rows": self.all_rows,
            "gap": self.gap.value,
            "low": self.gap.low,
            "high": self.gap.high,
            "gap_elsewhere": self.gap_elsewhere,
            "gap_overall": self.gap_overall,
            "p_value": self.p_value,
        }


@dataclass(frozen=True)
class Scan:
    segments: tuple[Segment, ...]
    columns: tuple[str, ...]
    """Those that gave conditions."""
    tested: int

    def gaps(self) -> Iterator[Compared]:
        """Yield the pockets' gaps in an amount, which can fail a gate as a part's can."""
        for one in self.segments:
            if one.kind == AMOUNT:
                names = "mean_gap", one.outcome, (one.column,), one.group, one.versus
                yield Compared(*names, one.gap, True, one.side, one.name)

    def to_dict(self) -> dict[str, Any]:
        return {"segments": [one.to_dict() for one in self.segments], "scanned": self.columns}
