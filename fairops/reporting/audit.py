"""What an audit found, and the words for it."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from fairops.analysis.requirements import Requirement
from fairops.reporting.html import write_html
from fairops.stats.intervals import Interval

RATES = {"selection_rate": "Selected", "tpr": "TPR", "fpr": "FPR", "auc": "AUC"}
FOUR_FIFTHS = Requirement("selection_ratio", ">=", 0.8)
GAPS = {
    "dem_disp": "selection rates",
    "disp_eq_opp": "true positive rates",
    "disp_eq_odds": "true or false positive rates",
}


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    rows: int
    positive: str
    threshold: float | None
    """None if the decisions were given."""
    collapsed: bool
    metrics: dict[str, float]
    """NaN where undefined."""
    intervals: dict[str, Interval]
    confidence: float
    draws: int
    chance: dict[str, float]
    """What a model with no real gap would score with groups of these sizes."""
    groups: pd.DataFrame
    """Rates and their bounds, indexed by the protected columns' intersections."""
    marginals: pd.DataFrame
    """The same for each protected column alone, if there are several; indexed (column, value)."""
    requirements: tuple[Requirement, ...]
    warnings: tuple[str, ...]

    @property
    def unmet(self) -> list[Requirement]:
        return [need for need in self.requirements if not need.is_met(self.metrics)]

    @property
    def passed(self) -> bool:
        return not self.unmet

    @property
    def four_fifths(self) -> bool | None:
        """Whether the lowest selection rate is at least four fifths of the highest."""
        undefined = math.isnan(self.metrics["selection_ratio"])
        return None if undefined else FOUR_FIFTHS.is_met(self.metrics)

    @property
    def shown_metrics(self) -> list[str]:
        """Without scores, the AUCs are left out."""
        return [key for key in self.metrics if key in self.intervals]

    @property
    def shown_rates(self) -> dict[str, str]:
        return {key: name for key, name in RATES.items() if key != "auc" or key in self.intervals}

    def named_groups(self) -> list[tuple[str, dict[str, Any]]]:
        return [(" × ".join(row["group"].values()), row) for row in self._group_records()]

    def named_marginals(self) -> list[tuple[str, dict[str, Any]]]:
        rows = zip(self.marginals.index, self.marginals.to_dict("records"), strict=True)
        return [(f"{column}: {value}", row) for (column, value), row in rows]

    def findings(self) -> list[str]:
        found = []
        for key, rates in GAPS.items():
            if math.isnan(self.metrics[key]):
                found.append(f"{key} is undefined: fewer than two groups have the rates it needs.")
            elif self.intervals[key][1] < 1:
                found.append(f"The groups' {rates} differ by more than chance explains.")
            elif key == "disp_eq_odds" and self.intervals["disp_eq_opp"][1] < 1:
                found.append("These rows do not settle whether false positive rates differ too.")
            else:
                found.append(f"These rows do not settle whether the groups' {rates} differ.")
        if self.four_fifths is None:
            return [*found, "The four-fifths ratio is undefined."]
        selected = {name: row["selection_rate"] for name, row in self.named_groups()}
        lowest, *_, highest = sorted(selected, key=selected.__getitem__)
        low, high = self.intervals["selection_ratio"]
        doubt = ", though its interval spans 0.8" if low < FOUR_FIFTHS.bound < high else ""
        return [
            *found,
            f"The four-fifths rule is {'met' if self.four_fifths else 'not met'}{doubt}: "
            f"'{lowest}' is selected at {self.metrics['selection_ratio']:.3f} times the rate "
            f"of '{highest}'.",
        ]

    def verdicts(self) -> list[str]:
        """A line for each requirement."""
        lines = []
        for need in self.requirements:
            value = self.metrics[need.metric]
            verdict = "Met" if need.is_met(self.metrics) else "Not met"
            lines.append(
                f"{verdict}: {need} (it is {'undefined' if math.isnan(value) else f'{value:.6g}'})."
            )
        return lines

    def _group_records(self) -> list[dict[str, Any]]:
        keys = self.groups.index.to_frame(index=False).to_dict("records")
        rows = self.groups.to_dict("records")
        return [{"group": key, **row} for key, row in zip(keys, rows, strict=True)]

    def to_dict(self) -> dict[str, Any]:
        """What `fairops audit --json` prints, with NaN for null."""
        marginals = zip(self.marginals.index, self.marginals.to_dict("records"), strict=True)
        return {
            "rows": self.rows,
            "positive": self.positive,
            "threshold": self.threshold,
            "collapsed": self.collapsed,
            "metrics": self.metrics,
            "intervals": {key: list(bounds) for key, bounds in self.intervals.items()},
            "confidence": self.confidence,
            "draws": self.draws,
            "chance": self.chance,
            "four_fifths": self.four_fifths,
            "groups": self._group_records(),
            "marginals": [{"group": {column: value}, **row} for (column, value), row in marginals],
            "requirements": [
                {"requirement": str(need), "met": need.is_met(self.metrics)}
                for need in self.requirements
            ],
            "passed": self.passed,
            "warnings": list(self.warnings),
        }

    def __repr__(self) -> str:
        values = ", ".join(f"{key}={self.metrics[key]:.3f}" for key in ("accuracy", *GAPS))
        return f"Audit(rows={self.rows}, groups={len(self.groups)}, {values})"


def write_page(audit: Audit, path: str | Path, subject: str = "predictions") -> Path:
    """An audit as one HTML page."""
    return write_html(path, "audit.html.j2", audit=audit, subject=subject)
