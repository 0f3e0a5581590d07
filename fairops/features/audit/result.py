"""What an audit found."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from fairops.data.cutoff import Cutoff
from fairops.features.audit import finding_words as audit_findings
from fairops.features.audit import words as audit_words
from fairops.features.audit.cuts import Ties
from fairops.features.audit.disparities import Disparity
from fairops.features.audit.gates import Verdict
from fairops.features.audit.periods import Period, Reversal
from fairops.metrics import METRICS, metric_named
from fairops.metrics.requirements import Requirement
from fairops.model.policy import Policy
from fairops.render.html import write_html
from fairops.render.notebook import short_table
from fairops.render.text import p_text
from fairops.stats.rates import Interval

RATES = {"selection_rate": "Selected", "tpr": "TPR", "fpr": "FPR", "auc": "AUC"}
FEWEST_IN_BAND = 10
"""A band of scores with fewer of a group's rows is neither drawn nor logged."""


def _attribute_records(attributes: tuple[pd.DataFrame, ...]) -> list[dict[str, Any]]:
    records = []
    for table in attributes:
        keys, judged = table.index.to_frame(index=False), table["judged"].to_numpy()
        reference = keys[table["is_reference"].to_numpy()].to_dict("records")
        rows = table.drop(columns=["is_reference", "lower_ratio"]).to_dict("records")
        groups = zip(keys.to_dict("records"), rows, strict=True)
        lowest = float(table["lower_ratio"][judged].min()) if judged.sum() > 1 else math.nan
        records.append(
            {
                "columns": list(keys.columns),
                "reference": reference[0] if reference else None,
                "impact_ratio": lowest,
                "groups": [{"group": key, **row} for key, row in groups],
            }
        )
    return records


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
    requirements: tuple[Verdict, ...]
    warnings: tuple[str, ...]
    label: str | None
    """None if the true outcomes were not given."""
    favorable: str | None
    """The label that a selected row gets; None if no one said which is good for a person."""
    policy: Policy
    notes: tuple[str, ...]
    """How groups are compared and rows count, where that is not the default."""
    attributes: tuple[pd.DataFrame, ...]
    """The groups' impact ratios, for each protected column and then for their intersections."""
    unknown: dict[str, int]
    """For each protected column, the rows that have no group."""
    columns: dict[str, str]
    """The names of the label, prediction, score, weight, count and id, as far as there are any."""
    dropped: int
    """Rows that were left out for having no group."""
    above_median: bool
    min_group: int
    disparities: tuple[Disparity, ...]
    """The significant ones."""
    cuts: pd.DataFrame
    calibration: pd.DataFrame
    """Both are empty without scores, and this one without labels too."""
    negative: str = ""
    references: Mapping[str, str] = field(default_factory=dict)
    """The reference groups that were given, by protected column."""
    cutoff: Cutoff | None = None
    """Which scores were selected, under --cutoff or --above-median."""
    ties: Ties | None = None
    is_inferred: bool = False
    """Whether the favorable label is the one that the cutoff's scores were seen to go with."""
    scores_run_backward: bool = False
    """Whether they are low for the positive class. The metrics allow for that."""
    by: str | None = None
    periods: tuple[Period, ...] = ()
    periods_are_ordered: bool = False
    reversals: tuple[Reversal, ...] = ()
    run_id: str | None = None
    """Of the MLflow run, if it was logged."""

    @property
    def protected(self) -> list[str]:
        return list(map(str, self.groups.index.names))

    @property
    def decision(self) -> str:
        """The policy, and what it means to be selected, in words."""
        return audit_words.decision(self)

    @property
    def rate_name(self) -> str:
        """The heading of the share that gets the counted decision."""
        return audit_words.rate_name(self)

    @property
    def unmet(self) -> list[Requirement]:
        return [verdict.need for verdict in self.requirements if not verdict.met]

    @property
    def passed(self) -> bool:
        return not self.unmet

    @property
    def four_fifths(self) -> bool | None:
        """Whether `impact_ratio` is at least four fifths; None where it is undefined."""
        ratio = self.metrics["impact_ratio"]
        return None if math.isnan(ratio) else not audit_words.is_under(ratio)

    @property
    def shown_metrics(self) -> list[str]:
        """Those that need scores, costs or a favorable class are left out without them."""
        alone = [f"impact_ratio[{name}]" for name in self.groups.index.names]
        keys = [key for key in [*METRICS, *alone * (len(alone) > 1)] if key in self.intervals]
        return [
            key
            for key in keys
            if (key != "cost" or self.policy.cost)
            and (self.policy.has_direction or not metric_named(key).needs_direction)
        ]

    @property
    def shown_rates(self) -> dict[str, str]:
        shown = {"tpr": self.label, "fpr": self.label, "auc": "auc" in self.intervals}
        names = RATES | {"selection_rate": self.rate_name}
        return {key: name for key, name in names.items() if shown.get(key, True)}

    def named_groups(self) -> list[tuple[str, dict[str, Any]]]:
        return [(" × ".join(row["group"].values()), row) for row in self._group_records()]

    def named_marginals(self) -> list[tuple[str, dict[str, Any]]]:
        rows = zip(self.marginals.index, self.marginals.to_dict("records"), strict=True)
        return [(f"{column}: {value}", row) for (column, value), row in rows]

    def findings(self) -> list[str]:
        """In plain sentences, the gravest first."""
        return [" ".join(parts).strip() for parts in audit_findings.findings(self)]

    def impact_records(self) -> list[dict[str, Any]]:
        """`attributes` as JSON has them."""
        return _attribute_records(self.attributes)

    def verdicts(self) -> list[str]:
        """A line for each requirement."""
        return list(map(audit_words.verdict, self.requirements))

    def _period_records(self) -> list[dict[str, Any]]:
        return [
            {
                "period": period.name,
                "rows": period.rows,
                "metrics": period.metrics,
                "intervals": {key: list(bounds) for key, bounds in period.intervals.items()},
                "attributes": _attribute_records(period.attributes),
                "disparities": [one._asdict() for one in period.disparities],
                "judged": any(period.judged.values()),
            }
            for period in self.periods
        ]

    def _group_records(self) -> list[dict[str, Any]]:
        keys = self.groups.index.to_frame(index=False).to_dict("records")
        rows = self.groups.to_dict("records")
        return [{"group": key, **row} for key, row in zip(keys, rows, strict=True)]

    def to_dict(self) -> dict[str, Any]:
        """What `fairops audit --json` prints, with NaN for null."""
        marginals = zip(self.marginals.index, self.marginals.to_dict("records"), strict=True)
        policy = f"cutoff {self.cutoff}" if self.cutoff else str(self.policy)
        return {
            "rows": self.rows,
            "positive": self.positive,
            "favorable": self.favorable,
            "policy": None if self.threshold is None else policy,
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
                {"requirement": str(verdict.need), "met": verdict.met, "text": text}
                | ({"unmet_in": list(verdict.unmet_in)} if self.by else {})
                for verdict, text in zip(self.requirements, self.verdicts(), strict=True)
            ],
            "passed": self.passed,
            "warnings": list(self.warnings),
            "columns": self.columns,
            "disparities": [one._asdict() for one in self.disparities],
            "cuts": self.cuts.to_dict("records"),
            "calibration": self.calibration.to_dict("records"),
            **({"ties": self.ties._asdict()} if self.ties else {}),
            **({"by": self.by, "periods": self._period_records()} if self.by else {}),
            **({"run_id": self.run_id} if self.run_id else {}),
        }

    def __repr__(self) -> str:
        gap = "impact_ratio" if self.policy.has_direction else "dem_disp"
        keys = [gap, "selection_rate", *["accuracy"] * bool(self.label)]
        values = ", ".join(f"{key}={self.metrics[key]:.3f}" for key in keys)
        return f"Audit(rows={self.rows}, groups={len(self.groups)}, {values})"

    def _repr_html_(self) -> str:
        alone = {table.index.name: table for table in self.attributes if table.index.nlevels == 1}
        shown = ["rows", "selection_rate", "impact_ratio", "impact_ratio_low", "impact_ratio_high"]
        shown = shown if self.policy.has_direction else shown[:2]
        table = pd.concat(alone, names=["column", "group"])[[*shown, "judged"]]
        notes = [self.decision, *self.findings(), *self.verdicts(), *self.warnings]
        return short_table(f"Audit of {self.rows:,} rows", table, notes)


def write_page(
    audit: Audit, path: str | Path, subject: str = "predictions", *, force: bool = False
) -> Path:
    """An audit as one HTML page."""
    from fairops.features.audit.plots import audit_plots

    return write_html(
        path,
        "audit/page.html.j2",
        force=force,
        audit=audit,
        outcome=audit_words.outcome(audit),
        subject=subject,
        plots=audit_plots(audit),
        findings=audit_findings.findings(audit),
        p_text=p_text,
    )
