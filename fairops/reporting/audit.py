"""What an audit found, and the words for it."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from fairops.analysis.requirements import Requirement
from fairops.errors import listing
from fairops.metrics import METRICS
from fairops.model.policy import Policy
from fairops.reporting.html import write_html
from fairops.reporting.notebook import short_table
from fairops.stats.rates import Interval

RATES = {"selection_rate": "Selected", "tpr": "TPR", "fpr": "FPR", "auc": "AUC"}
FOUR_FIFTHS = Requirement("selection_ratio", ">=", 0.8)
GAPS = {
    "dem_disp": "selection rates",
    "disp_eq_opp": "true positive rates",
    "disp_eq_odds": "true or false positive rates",
}


def _adverse_gap(selection_rates: pd.Series) -> str:
    """Where nearly all are selected, the four-fifths rule passes almost any gap."""
    adverse = 1 - selection_rates
    if not adverse.max() >= max(2 * adverse.min(), 0.01):
        return ""
    return (
        f" But {adverse.max():.1%} of '{adverse.idxmax()}' get the other decision, against "
        f"{adverse.min():.1%} of '{adverse.idxmin()}'."
    )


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
    label: str
    favorable: str
    """The label that a selected row gets."""
    policy: Policy
    notes: tuple[str, ...]
    """How groups are compared and rows count, where that is not the default."""
    attributes: tuple[pd.DataFrame, ...]
    """The groups' impact ratios, for each protected column and then for their intersections."""
    unknown: dict[str, int]
    """For each protected column, the rows that have no group."""

    @property
    def decision(self) -> str:
        """The policy, and what it means to be selected, in words."""
        text = f"With the positive class '{self.positive}', "
        text += f"selected means {self.label} = {self.favorable}."
        if self.threshold is not None:
            chosen = f" (from the policy {self.policy})" * self.policy.needs_fit
            text += f" A score above {self.threshold:g} is positive{chosen}."
        elif self.policy.cost:
            text += " A false positive costs {:g}, and a false negative {:g}.".format(
                *self.policy.cost
            )
        return " ".join([text, *self.notes])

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
        """Without scores, those that need them are left out; and without costs, `cost`."""
        alone = [f"impact_ratio[{name}]" for name in self.groups.index.names]
        keys = [*METRICS, *(alone if len(alone) > 1 else ())]
        return [
            key for key in keys if key in self.intervals and (key != "cost" or self.policy.cost)
        ]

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
        alone = [table for table in self.attributes if table.index.nlevels == 1]
        return [*found, *map(self._four_fifths_finding, alone)]

    def _four_fifths_finding(self, groups: pd.DataFrame) -> str:
        key = f"impact_ratio[{groups.index.name}]"
        scope = f" for '{groups.index.name}'" * (len(self.attributes) > 1)
        judged = groups[groups["judged"]]
        if math.isnan(self.metrics[key]):
            cause = "fewer than two groups are large enough to judge (--min-group)"
            cause = cause if len(judged) < 2 else "no one in the reference group is selected"
            return f"The four-fifths ratio is undefined{scope}: {cause}."
        ratios = judged.loc[~judged["is_reference"], "impact_ratio"]
        (low, high), bound = self.intervals[key], FOUR_FIFTHS.bound
        met = replace(FOUR_FIFTHS, metric=key).is_met(self.metrics)
        doubt = f", though its interval spans {bound}" if low < bound < high else ""
        small = listing(f"'{name}'" for name in groups.index[~groups["judged"]])
        hidden = _adverse_gap(judged["selection_rate"]) if met else ""
        return (
            f"The four-fifths rule is {'met' if met else 'not met'}{scope}{doubt}: "
            f"'{ratios.idxmin()}' is selected at {ratios.min():.3f} times the rate of "
            f"'{groups['is_reference'].idxmax()}'.{hidden}"
        ) + f" Too small to judge: {small}." * bool(small)

    def impact_records(self) -> list[dict[str, Any]]:
        """`attributes` as JSON has them."""
        records = []
        for table in self.attributes:
            keys, judged = table.index.to_frame(index=False), table["judged"].to_numpy()
            reference = keys[table["is_reference"].to_numpy()].to_dict("records")
            rows = table.drop(columns="is_reference").to_dict("records")
            groups = zip(keys.to_dict("records"), rows, strict=True)
            lowest = float(table["impact_ratio"][judged].min()) if judged.sum() > 1 else math.nan
            records.append(
                {
                    "columns": list(keys.columns),
                    "reference": reference[0] if reference else None,
                    "impact_ratio": lowest,
                    "groups": [{"group": key, **row} for key, row in groups],
                }
            )
        return records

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
            "favorable": self.favorable,
            "policy": None if self.threshold is None else str(self.policy),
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
            "attributes": self.impact_records(),
            "unknown": self.unknown,
            "findings": self.findings(),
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

    def _repr_html_(self) -> str:
        alone = {table.index.name: table for table in self.attributes if table.index.nlevels == 1}
        shown = ["rows", "selection_rate", "impact_ratio", "impact_ratio_low", "impact_ratio_high"]
        table = pd.concat(alone, names=["column", "group"])[[*shown, "judged"]]
        notes = [self.decision, *self.findings(), *self.verdicts(), *self.warnings]
        return short_table(f"Audit of {self.rows:,} rows", table, notes)


def write_page(audit: Audit, path: str | Path, subject: str = "predictions") -> Path:
    """An audit as one HTML page."""
    return write_html(path, "audit.html.j2", audit=audit, subject=subject)
