"""For each fairness definition: the best model, and which others differ significantly from it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairops.features.analyze.comparisons import contrast, deciding_tests
from fairops.features.analyze.fold_results import FoldResults
from fairops.features.analyze.significance import ALPHA, TESTS
from fairops.metrics import FU_SCORES, METRICS, utility_of
from fairops.model.policy import Policy

JUDGED = (*FU_SCORES, "auc_min")
BETTER, WORSE, NOT_SIGNIFICANT, NO_VERDICT = "better", "worse", "not significant", "no verdict"
"""Outcomes speak of the best model."""
BEHIND, AHEAD = "significantly worse", "significantly better"
COMPARABLE, UNDECIDED = "comparable", "undecided"
"""Findings speak of its rival."""
_COLUMNS = ["difference", "p_value", "p_adjusted", "p_beside", "outcome"]
_COLUMNS += ["ci_low", "ci_high", "bound", "finding"]


@dataclass(frozen=True)
class Verdict:
    metric: str
    tests: tuple[str, ...]
    """All of these must find a difference."""
    beside: str | None
    """A test that is shown as a second opinion."""
    best: str | None
    """The best model, unless every model has collapsed or the metric is undefined."""
    rivals: pd.DataFrame
    """Indexed by the other models, closest first: the `contrast` whose difference is the best's
    lead, with p_beside (also adjusted), outcome and finding."""

    def with_outcome(self, *outcomes: str) -> list[str]:
        return list(self.rivals.index[self.rivals["outcome"].isin(outcomes)])

    def with_finding(self, finding: str) -> list[str]:
        return list(self.rivals.index[self.rivals["finding"] == finding])


def judged(policy: Policy) -> tuple[str, ...]:
    """Name the metrics that get a verdict. FU-scores mislead where errors differ in cost."""
    if policy.is_amount:
        return "fu_ks", "rmse", "error_parity"
    if not policy.needs_fit:
        return JUDGED
    fairness = "impact_ratio" if policy.has_direction else "dem_disp"
    return utility_of(policy), fairness, *(("auc_min",) if policy.cost else JUDGED)


def judge(
    results: FoldResults, test: str | None = None, tolerance: float | None = None
) -> list[Verdict]:
    """A `test` that fits one metric alone adds a verdict on it; the rest keep the default."""
    default, metrics = results.protocol.default_test, judged(results.policy)
    if test and (metric := TESTS[test].metric):
        plan = {metric: test} | dict.fromkeys(metrics, default)
    else:
        plan = dict.fromkeys(metrics, test or default)
    return [_verdict(results, metric, name, tolerance) for metric, name in plan.items()]


def tolerance_in(metric: str, tolerance: float | None) -> float | None:
    """A tolerance in a label's units, such as 20, says nothing of a metric that ends at 1."""
    return tolerance if tolerance and tolerance < np.ptp(METRICS[metric].bounds) else None


def _verdict(results: FoldResults, metric: str, test: str, tolerance: float | None) -> Verdict:
    tests, beside = deciding_tests(results.protocol, test), TESTS[test].beside
    sign = METRICS[metric].merit(1)
    merits = sign * results.mean(metric)[results.leaderboard.contenders].dropna()
    if merits.empty:
        return Verdict(metric, tests, beside, None, pd.DataFrame(columns=_COLUMNS))
    best = str(merits.idxmax())

    rivals = contrast(results, best, metric, tests, sign)
    rivals["p_beside"] = (
        contrast(results, best, metric, (beside,))["p_adjusted"] if beside else np.nan
    )
    outcome = rivals["outcome"] = np.select(
        [
            rivals["conflict"] | rivals["p_value"].isna(),
            (rivals["p_adjusted"] >= ALPHA) | (rivals["difference"] == 0),
            rivals["difference"] > 0,
        ],
        [NO_VERDICT, NOT_SIGNIFICANT, BETTER],
        WORSE,
    )
    # A loss that is real but under the tolerance is one that the user has said does not matter.
    within = rivals["bound"] < (tolerance_in(metric, tolerance) or np.nan)
    rivals["finding"] = np.select(
        [outcome == WORSE, within, outcome == BETTER], [AHEAD, COMPARABLE, BEHIND], UNDECIDED
    )
    rivals = rivals[_COLUMNS].sort_values("difference", kind="stable")
    return Verdict(metric, tests, beside, best, rivals)


def verdict_table(verdicts: list[Verdict]) -> pd.DataFrame:
    """One row for each metric and rival of its best model."""
    return pd.DataFrame(
        [
            (verdict.metric, " and ".join(verdict.tests), verdict.best, *row)
            for verdict in verdicts
            for row in verdict.rivals.itertuples(name=None)
        ],
        columns=["metric", "test", "best", "other", *_COLUMNS],
    )
