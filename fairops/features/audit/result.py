"""What an audit found."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairops.data.cutoff import Cutoff
from fairops.errors import shortened
from fairops.features.audit.answers.joining import Answered
from fairops.features.audit.conditional import Conditional
from fairops.features.audit.cuts import Ties
from fairops.features.audit.disparities import Disparity
from fairops.features.audit.figures import FEWEST_IN_BAND, attribute_record, group_records
from fairops.features.audit.judged import Judged
from fairops.features.audit.meanings import Meaning
from fairops.features.audit.periods import Period
from fairops.features.audit.ranges import Range, gap_ranges, ratio_ranges
from fairops.features.audit.words import terms
from fairops.features.audit.words.findings import findings
from fairops.metrics import METRICS, metric_named
from fairops.model.policy import Policy
from fairops.render.result import PageResult


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Judged, PageResult):
    """How each group fares under some decisions, and how sure that is."""

    classes: tuple[str, str]
    """The negative and the positive class."""
    policy: Policy
    cut: Policy | Cutoff | None
    """What made the decisions from the scores, or None if the decisions were given."""
    scores_run_backward: bool
    """Whether the scores are low for the positive class. The metrics allow for that."""
    collapsed: bool
    """Whether nearly every row gets the same decision."""
    chance: dict[str, float]
    """What a model with no real gap would score with groups of these sizes."""
    groups: pd.DataFrame
    """Rates and their bounds, indexed by the protected columns' intersections."""
    marginals: pd.DataFrame
    """Rates and their bounds by each of several protected columns, indexed (column, value)."""
    attributes: tuple[pd.DataFrame, ...]
    """The groups' impact ratios, for each protected column and then for their intersections."""
    rate_gaps: tuple[np.ndarray, ...]
    """For each of those, bounds on one group's rate less another's: [(low, high), one, other]."""
    disparities: tuple[Disparity, ...]
    """The gaps between two groups that chance does not explain."""
    cuts: pd.DataFrame
    """The lowest impact ratio at other cuts of the scores; empty without scores."""
    calibration: pd.DataFrame
    """Each group's share of positives by band of scores; empty without scores and labels."""
    ties: Ties | None = None
    periods: tuple[Period, ...] = ()
    periods_are_ordered: bool = False
    conditional: tuple[Conditional, ...] = ()
    """With `by`, each group's conditional demographic disparity."""
    meanings: tuple[Meaning, ...] = ()
    """The groups in which one score means different risks, beyond chance."""
    weighted: dict[str, float] = field(default_factory=dict)
    """With `probabilities`, the metrics by the weighted estimate."""
    tier: str | None = None
    """With `tiers`, the worst one that counts as favorable in these figures."""
    boundaries: tuple["Audit", ...] = ()
    """With `tiers`, the audit at each boundary. The other fields repeat the least fair one."""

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
    def decision(self) -> str:
        """How the rows were decided, and what it means to be selected, in words."""
        return terms.decision(self)

    @property
    def rate_name(self) -> str:
        """The heading of the share that gets the counted decision."""
        return "Selected" if self.policy.has_direction else shortened(terms.outcome(self), 20)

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

    @property
    def amount_names(self) -> list[str]:
        return []

    @property
    def ranges(self) -> list[Range]:
        adjusted = gap_ranges([one.compared for one in self.adjusted], self.other_gaps)
        return [
            *ratio_ranges(self.attributes, self.columns.get("prediction", "decision")),
            *adjusted,
        ]

    def named_groups(self) -> list[tuple[str, dict[str, Any]]]:
        return [(" × ".join(row["group"].values()), row) for row in group_records(self.groups)]

    def named_marginals(self) -> list[tuple[str, dict[str, Any]]]:
        rows = self.marginals.to_dict("index").items()
        return [(f"{column}: {value}", row) for (column, value), row in rows]

    @property
    def tier_text(self) -> str:
        """With `tiers`, those that count as favorable. Nothing is better than the best."""
        return f"{self.tier}{' or better' * (len(self.options.favorable or ()) > 1)}"

    @cached_property
    def answered(self) -> Answered:
        from fairops.features.audit.answers.decisions import answer

        return answer(self)

    def findings(self) -> list[str]:
        """Return what was found in plain sentences, the gravest first."""
        return [" ".join(parts).strip() for parts in findings(self)]

    def impact_records(self) -> list[dict[str, Any]]:
        """Return `attributes` as JSON has them."""
        return list(map(attribute_record, self.attributes))

    def part_metrics(self) -> dict[str, dict[str, float]]:
        """Return each part's metrics and number of rows, by its name."""
        return {one.name: one.metrics | {"rows": one.rows} for one in self.periods}

    def stored(self) -> dict[str, Any]:
        """Return the JSON that a log keeps. A band of one row would be that person's score."""
        fields = self.to_dict()
        bands = [own for own in fields["calibration"] if own["rows"] >= FEWEST_IN_BAND]
        return fields | {"calibration": bands}

    def to_dict(self) -> dict[str, Any]:
        """Return what `fairops audit --json` prints.

        It has `rows`, `columns`, `positive`, `favorable`, `policy`, `threshold`, `collapsed`,
        `metrics`, `intervals`, `confidence`, `draws`, `chance`, `four_fifths` (whether
        `impact_ratio`, which takes each column alone, is at least 0.8), `unknown` (each
        column's rows with no group), `findings`, `passed`, `warnings` and `report` (the page of
        --html); `ties` at the median; `run_id` with --log; `spreadsheet` with --out; and these
        lists:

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
        - `conditional_disparities`, with `by`: column, group, reference, and disparity and
          odds_ratio, each also as conditional_.
        - `score_meanings`: column, and the group whose rate of positives is above the versus_rate
          at equal scores (all, low or high ones), with low and high bounds of the difference.
        - `tiers`: tier, and that boundary's own keys. The object's own are those of its `tier`.
        - `adjusted`, with --control: outcome, column, group, reference, scale (amount, logarithm
          or log-odds), on which are coefficient, standard_error and each control's part under
          explained; gap (low, high, beyond_chance), raw_gap, explained_gap, any odds_ratio (_low,
          _high), rows and no_counterpart (each also as reference_), and judged. `controls` says
          how each was read, and `left_out` counts by group the rows that lack one.
        - `segments`, with --scan: conditions (column, text), kind (as above, or amount), outcome,
          column, group, versus, all_rows, and from the half that confirmed it rows, rate,
          versus_rate, gap (low, high), gap_elsewhere, gap_overall and p_value. `scanned` lists the
          columns.
        - `ranges`, with --probabilities: metric, outcome, column, group, reference, its linear,
          weighted and any within_places estimate, low and high for the first, and range_low and
          range_high for them all. The groups of `attributes` then have impact_ratio_weighted, any
          impact_ratio_within_places and impact_ratio_range_low and _high, and `metrics_weighted`
          has every metric. All else is by the linear estimate.
        - `requirements`: requirement, met, text, and the parts or pockets that it is unmet_in.
        """
        marginals = self.marginals.to_dict("index").items()
        policy = f"cutoff {self.cutoff}" if self.cutoff else str(self.policy)
        periods = [period.to_dict() | self._within(period.name) for period in self.periods]
        conditional = [one._asdict() for one in self.conditional]
        tiers = [{"tier": one.tier} | one._of_tier() for one in self.boundaries]
        fields = {
            **self._shared(),
            "positive": self.positive,
            "favorable": self.favorable,
            "policy": None if self.threshold is None else policy,
            "threshold": self.threshold,
            "collapsed": self.collapsed,
            "draws": self.options.draws,
            "chance": self.chance,
            "four_fifths": self.four_fifths,
            "groups": group_records(self.groups),
            "marginals": [{"group": {column: value}, **row} for (column, value), row in marginals],
            "attributes": self.impact_records(),
            "findings": self.findings(),
            "disparities": [one._asdict() for one in self.disparities],
            "cuts": self.cuts.to_dict("records"),
            "calibration": self.calibration.to_dict("records"),
            **({"metrics_weighted": self.weighted} if self.probable else {}),
            **({"ties": self.ties._asdict()} if self.ties else {}),
            "score_meanings": [one._asdict() for one in self.meanings],
            **({"periods": periods, "conditional_disparities": conditional} if self.by else {}),
            **({"tier": self.tier, "tiers": tiers} if tiers else {}),
        }
        return self._as_json(fields)

    def _of_tier(self) -> dict[str, Any]:
        keys = "favorable", "metrics", "intervals", "attributes", "disparities", "periods"
        kept = {*keys, "conditional_disparities", "adjusted", "segments", "ranges"}
        return {key: value for key, value in self.to_dict().items() if key in kept}

    def _sheet(self) -> pd.DataFrame:
        from fairops.features.audit.spreadsheet import decision_sheet

        return decision_sheet(self)

    def _page(self) -> str:
        from fairops.features.audit.pages import decision_page

        return decision_page(self)

    def __repr__(self) -> str:
        gap = "impact_ratio" if self.policy.has_direction else "dem_disp"
        keys = [gap, "selection_rate", *["accuracy"] * bool(self.label)]
        values = ", ".join(f"{key}={self.metrics[key]:.3f}" for key in keys)
        return f"Audit(rows={self.rows}, groups={len(self.groups)}, {values})"

    def _repr_html_(self) -> str:
        alone = dict(zip(self.protected, self.attributes, strict=False))
        shown = ["rows", "selection_rate", "impact_ratio", "impact_ratio_low", "impact_ratio_high"]
        shown += ["impact_ratio_weighted"] * bool(self.probable)
        shown = shown if self.policy.has_direction else shown[:2]
        table = pd.concat(alone, names=["column", "group"])[[*shown, "judged"]]
        return self._in_notebook(table)
