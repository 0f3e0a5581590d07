"""What an audit found."""

import math
from dataclasses import dataclass
from typing import Any

import pandas as pd

from fairops.data.cutoff import Cutoff
from fairops.errors import shortened
from fairops.features.audit.cuts import Ties
from fairops.features.audit.disparities import Disparity
from fairops.features.audit.figures import attribute_record, group_records
from fairops.features.audit.gates import Verdict
from fairops.features.audit.periods import Period
from fairops.features.audit.words import terms
from fairops.features.audit.words.findings import findings, verdict_text
from fairops.metrics import METRICS, Comparison, metric_named
from fairops.metrics.requirements import Requirement
from fairops.model.policy import Policy
from fairops.options import AuditOptions
from fairops.render.html import render
from fairops.render.result import PageResult, short_table
from fairops.stats.rates import Interval


@dataclass(frozen=True, eq=False, repr=False)
class Audit(PageResult):
    """How each group fares under some decisions, and how sure that is."""

    subject: str
    """What the page's title calls the rows, such as their file's name."""
    rows: int
    columns: dict[str, str]
    """The names of the label, prediction, score, weight, count and id, as far as there are any."""
    classes: tuple[str, str]
    """The negative and the positive class."""
    policy: Policy
    cut: Policy | Cutoff | None
    """What made the decisions from the scores, or None if the decisions were given."""
    comparison: Comparison
    options: AuditOptions
    scores_run_backward: bool
    """Whether the scores are low for the positive class. The metrics allow for that."""
    unknown: dict[str, int]
    """For each protected column, how many rows have no group."""
    collapsed: bool
    """Whether nearly every row gets the same decision."""
    metrics: dict[str, float]
    """Each metric's value, or NaN where it is undefined."""
    intervals: dict[str, Interval]
    chance: dict[str, float]
    """What a model with no real gap would score with groups of these sizes."""
    groups: pd.DataFrame
    """Rates and their bounds, indexed by the protected columns' intersections."""
    marginals: pd.DataFrame
    """Rates and their bounds by each of several protected columns, indexed (column, value)."""
    attributes: tuple[pd.DataFrame, ...]
    """The groups' impact ratios, for each protected column and then for their intersections."""
    disparities: tuple[Disparity, ...]
    """The gaps between two groups that chance does not explain."""
    cuts: pd.DataFrame
    """The lowest impact ratio at other cuts of the scores; empty without scores."""
    calibration: pd.DataFrame
    """Each group's share of positives by band of scores; empty without scores and labels."""
    warnings: tuple[str, ...]
    ties: Ties | None = None
    by: str | None = None
    """The column whose sites or dates split the rows into `periods`."""
    periods: tuple[Period, ...] = ()
    periods_are_ordered: bool = False
    requirements: tuple[Verdict, ...] = ()
    run_id: str | None = None
    """The id of the MLflow run, if the audit was logged."""

    @property
    def protected(self) -> list[str]:
        return list(map(str, self.groups.index.names))

    @property
    def label(self) -> str | None:
        """The column of true outcomes, if they were given."""
        return self.columns.get("label")

    @property
    def positive(self) -> str:
        return self.classes[1]

    @property
    def favorable(self) -> str | None:
        """The label that a selected row gets, or None if no one said which is good for a person."""
        return self.classes[self.policy.favorable] if self.policy.has_direction else None

    @property
    def cutoff(self) -> Cutoff | None:
        """Which scores were selected, under --cutoff or --above-median."""
        return self.cut if isinstance(self.cut, Cutoff) else None

    @property
    def threshold(self) -> float | None:
        """Where the scores were cut, or None if the decisions were given."""
        if isinstance(self.cut, Cutoff):
            return self.cut.value
        return self.cut.threshold if self.cut else None

    @property
    def confidence(self) -> float:
        return self.options.confidence

    @property
    def min_group(self) -> int:
        """The fewest rows that a group needs to be judged."""
        return self.comparison.least_rows(self.rows)

    @property
    def decision(self) -> str:
        """How the rows were decided, and what it means to be selected, in words."""
        return terms.decision(self)

    @property
    def rate_name(self) -> str:
        """The heading of the share that gets the counted decision."""
        return "Selected" if self.policy.has_direction else shortened(terms.outcome(self), 20)

    @property
    def unmet(self) -> list[Requirement]:
        return [verdict.need for verdict in self.requirements if not verdict.met]

    @property
    def passed(self) -> bool:
        """Whether every condition of `require` is met."""
        return not self.unmet

    @property
    def four_fifths(self) -> bool | None:
        """Whether `impact_ratio` is at least four fifths; None where it is undefined."""
        ratio = self.metrics["impact_ratio"]
        return None if math.isnan(ratio) else not terms.is_under(ratio)

    @property
    def shown_metrics(self) -> list[str]:
        """The metrics in the tables: none that needs absent scores, costs or a favorable class."""
        alone = [f"impact_ratio[{name}]" for name in self.protected]
        keys = [key for key in [*METRICS, *alone * (len(alone) > 1)] if key in self.intervals]
        return [
            key
            for key in keys
            if (key != "cost" or self.policy.cost)
            and (self.policy.has_direction or not metric_named(key).needs_direction)
        ]

    @property
    def shown_rates(self) -> dict[str, str]:
        """The headings of the rates in the table of groups, by key."""
        errors = {"tpr": "TPR", "fpr": "FPR"} if self.label else {}
        ranking = {"auc": "AUC"} if "auc" in self.intervals else {}
        return {"selection_rate": self.rate_name} | errors | ranking

    def named_groups(self) -> list[tuple[str, dict[str, Any]]]:
        return [(" × ".join(row["group"].values()), row) for row in group_records(self.groups)]

    def named_marginals(self) -> list[tuple[str, dict[str, Any]]]:
        rows = self.marginals.to_dict("index").items()
        return [(f"{column}: {value}", row) for (column, value), row in rows]

    def findings(self) -> list[str]:
        """Return what was found in plain sentences, the gravest first."""
        return [" ".join(parts).strip() for parts in findings(self)]

    def impact_records(self) -> list[dict[str, Any]]:
        """Return `attributes` as JSON has them."""
        return list(map(attribute_record, self.attributes))

    def verdicts(self) -> list[str]:
        """Return a line for each requirement, which says whether it is met and why."""
        return list(map(verdict_text, self.requirements))

    def to_dict(self) -> dict[str, Any]:
        """Return what `fairops audit --json` prints.

        It has `rows`, `columns`, `positive`, `favorable`, `policy`, `threshold`, `collapsed`,
        `metrics`, `intervals`, `confidence`, `draws`, `chance`, `four_fifths` (whether
        `impact_ratio`, which takes each column alone, is at least 0.8), `unknown` (each
        column's rows with no group), `findings`, `passed`, `warnings` and `report` (the page of
        --html); `ties` at the median; `run_id` with --log; and these lists:

        - `groups`, `marginals`: group, rows, positives, fn_fp_ratio, and selection_rate, tpr, fpr
          and auc, each with _low and _high.
        - `attributes`: columns, reference, impact_ratio, and groups with rows, selected,
          selection_rate, impact_ratio (_low, _high), p_value, shortfall, judged and any weight.
        - `disparities`, the significant ones: kind (selection, wrongly_refused, wrongly_selected;
          with no favorable class positive, false_negative, false_positive), columns, group, versus,
          rate, versus_rate, and low and high, which bound selection's ratio or else the difference.
        - `cuts`: column, threshold, selection_rate, the lowest impact_ratio and its group.
        - `calibration`: column, group, band (a tenth of the scores), rows, score, positive_rate,
          low, high.
        - `periods`, with `by`: period, rows, metrics, intervals, attributes, disparities, judged.
        - `requirements`: requirement, met, text, and the parts that it is unmet_in.
        """
        marginals = self.marginals.to_dict("index").items()
        policy = f"cutoff {self.cutoff}" if self.cutoff else str(self.policy)
        periods = [period.to_dict() for period in self.periods]
        fields = {
            "rows": self.rows,
            "positive": self.positive,
            "favorable": self.favorable,
            "policy": None if self.threshold is None else policy,
            "threshold": self.threshold,
            "collapsed": self.collapsed,
            "metrics": self.metrics,
            "intervals": self.intervals,
            "confidence": self.confidence,
            "draws": self.options.draws,
            "chance": self.chance,
            "four_fifths": self.four_fifths,
            "groups": group_records(self.groups),
            "marginals": [{"group": {column: value}, **row} for (column, value), row in marginals],
            "attributes": self.impact_records(),
            "unknown": self.unknown,
            "findings": self.findings(),
            "requirements": [
                {"requirement": str(one.need), "met": one.met, "text": verdict_text(one)}
                | ({"unmet_in": list(one.unmet_in)} if self.by else {})
                for one in self.requirements
            ],
            "passed": self.passed,
            "warnings": self.warnings,
            "columns": self.columns,
            "disparities": [one._asdict() for one in self.disparities],
            "cuts": self.cuts.to_dict("records"),
            "calibration": self.calibration.to_dict("records"),
            **({"ties": self.ties._asdict()} if self.ties else {}),
            **({"by": self.by, "periods": periods} if self.by else {}),
            **({"run_id": self.run_id} if self.run_id else {}),
            "report": None,
        }
        return self._as_json(fields)

    def _page(self) -> str:
        from fairops.features.audit.plots import audit_plots

        shown = {"plots": audit_plots(self), "findings": findings(self)}
        return render("audit/page.html.j2", audit=self, outcome=terms.outcome(self), **shown)

    def __repr__(self) -> str:
        gap = "impact_ratio" if self.policy.has_direction else "dem_disp"
        keys = [gap, "selection_rate", *["accuracy"] * bool(self.label)]
        values = ", ".join(f"{key}={self.metrics[key]:.3f}" for key in keys)
        return f"Audit(rows={self.rows}, groups={len(self.groups)}, {values})"

    def _repr_html_(self) -> str:
        alone = dict(zip(self.protected, self.attributes, strict=False))
        shown = ["rows", "selection_rate", "impact_ratio", "impact_ratio_low", "impact_ratio_high"]
        shown = shown if self.policy.has_direction else shown[:2]
        table = pd.concat(alone, names=["column", "group"])[[*shown, "judged"]]
        notes = [self.decision, *self.findings(), *self.verdicts(), *self.warnings]
        return short_table(f"Audit of {self.rows:,} rows", table, notes)
