"""For each fairness definition: the best model, and which others differ significantly from it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairops.analysis.leaderboard import contenders
from fairops.analysis.results import Results
from fairops.analysis.significance import ALPHA, TESTS
from fairops.metrics import FU_SCORES, METRICS, defined_mean, utility_of
from fairops.model.policy import Policy
from fairops.stats.p_values import holm

JUDGED = (*FU_SCORES, "auc_min")
BETTER, WORSE, NOT_SIGNIFICANT, NO_VERDICT = "better", "worse", "not significant", "no verdict"


@dataclass(frozen=True)
class Verdict:
    metric: str
    tests: tuple[str, ...]
    """All of these must find a difference."""
    beside: str | None
    """A test that is shown as a second opinion."""
    best: str | None
    """None if every model has collapsed or the metric is undefined."""
    rivals: pd.DataFrame
    """Indexed by the other models, closest first: difference (the best's lead), p_value,
    p_adjusted, p_beside (also adjusted) and outcome."""

    def with_outcome(self, *outcomes: str) -> list[str]:
        return list(self.rivals.index[self.rivals["outcome"].isin(outcomes)])


def judged(policy: Policy) -> tuple[str, ...]:
    """FU-scores rest on accuracy, which is the wrong aim where errors differ in cost."""
    if not policy.needs_fit:
        return JUDGED
    return utility_of(policy), "impact_ratio", *(("auc_min",) if policy.cost else JUDGED)


def judge(results: Results, comparisons: pd.DataFrame, test: str | None = None) -> list[Verdict]:
    """A `test` that fits one metric alone adds a verdict on it; the rest keep the default."""
    default, metrics = results.protocol.default_test, judged(results.policy)
    if test and (metric := TESTS[test].metric):
        plan = {metric: test} | dict.fromkeys(metrics, default)
    else:
        plan = dict.fromkeys(metrics, test or default)
    return [_verdict(results, comparisons, metric, name) for metric, name in plan.items()]


def _verdict(results: Results, comparisons: pd.DataFrame, metric: str, test: str) -> Verdict:
    tests: tuple[str, ...] = (test,)
    if results.protocol.has_one_test_set:
        # A difference must hold over both the test rows and the training seeds.
        tests = (results.protocol.default_test if test == "paired-t" else test, "paired-t")
    beside = TESTS[test].beside
    means = pd.Series(defined_mean(results.paired[metric]), results.models.index)
    candidates = means[contenders(results.models)].dropna()
    if candidates.empty:
        columns = ["difference", "p_value", "p_adjusted", "p_beside", "outcome"]
        return Verdict(metric, tests, beside, None, pd.DataFrame(columns=columns))
    best = str(METRICS[metric].merit(candidates).idxmax())

    evidence = [_against(comparisons, best, metric, name) for name in tests]
    rivals = evidence[0][["difference"]].assign(
        p_value=np.max([table["p_value"] for table in evidence], axis=0)
    )
    rivals["p_adjusted"] = holm(rivals["p_value"].to_numpy())
    rivals["p_beside"] = (
        holm(_against(comparisons, best, metric, beside)["p_value"].to_numpy())
        if beside
        else np.nan
    )
    conflict = np.any([table["conflict"] for table in evidence], axis=0)
    rivals["outcome"] = np.select(
        [
            conflict | rivals["p_value"].isna(),
            (rivals["p_adjusted"] >= ALPHA) | (rivals["difference"] == 0),
            rivals["difference"] > 0,
        ],
        [NO_VERDICT, NOT_SIGNIFICANT, BETTER],
        WORSE,
    )
    return Verdict(metric, tests, beside, best, rivals.sort_values("difference", kind="stable"))


def _against(comparisons: pd.DataFrame, best: str, metric: str, test: str) -> pd.DataFrame:
    """One test of `best` against each other model, with differences in its favour."""
    rows = comparisons[(comparisons["metric"] == metric) & (comparisons["test"] == test)]
    rows = rows[(rows["a"] == best) | (rows["b"] == best)]
    first, lead = rows["a"] == best, METRICS[metric].merit(rows["difference"])
    return rows.assign(
        other=rows["b"].where(first, rows["a"]),
        difference=lead.where(first, 0 - lead),
    ).set_index("other")


def verdict_table(verdicts: list[Verdict]) -> pd.DataFrame:
    """One row for each metric and rival of its best model."""
    columns = ["difference", "p_value", "p_adjusted", "p_beside", "outcome"]
    return pd.DataFrame(
        [
            (verdict.metric, " and ".join(verdict.tests), verdict.best, *row)
            for verdict in verdicts
            for row in verdict.rivals[columns].itertuples(name=None)
        ],
        columns=["metric", "test", "best", "other", *columns],
    )
