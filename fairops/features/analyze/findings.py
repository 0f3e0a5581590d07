"""Everything that the analysis finds on one dataset."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from fairops.data.protected import unjudged_groups
from fairops.features.analyze.comparisons import compare, compare_subgroups
from fairops.features.analyze.policies import efficiency_table, policy_table
from fairops.features.analyze.published import Published, beside_published
from fairops.features.analyze.ranks import friedman_table, rank_table
from fairops.features.analyze.recommendation import Recommendation, recommend
from fairops.features.analyze.results import Results
from fairops.features.analyze.significance import SHARE_ROWS, TESTS
from fairops.features.analyze.tables import (
    fold_table,
    group_table,
    impact_table,
    leaderboard_with_chance,
)
from fairops.features.analyze.verdicts import Verdict, judge, judged, verdict_table
from fairops.features.benchmark import share_warnings
from fairops.tracking.reading import LeftOut


@dataclass(frozen=True)
class Findings:
    results: Results
    board: pd.DataFrame
    recommendation: Recommendation
    verdicts: list[Verdict]
    tolerance: float | None
    comparisons: pd.DataFrame
    subgroup_comparisons: pd.DataFrame
    groups: pd.DataFrame
    impact_ratios: pd.DataFrame
    policies: pd.DataFrame
    efficiency: pd.DataFrame
    published: Published

    @classmethod
    def of(
        cls,
        results: Results,
        test: str | None = None,
        share: float = 0.2,
        tolerance: float | None = None,
    ) -> "Findings":
        board = leaderboard_with_chance(results)
        # On a busy machine, BLAS threads wait for each other far longer than these products take.
        with threadpool_limits(1, "blas"):
            comparisons, by_subgroup = compare(results), compare_subgroups(results)
        return cls(
            results=results,
            board=board,
            recommendation=recommend(results),
            verdicts=judge(results, test, tolerance),
            tolerance=tolerance,
            comparisons=comparisons,
            subgroup_comparisons=by_subgroup,
            groups=group_table(results),
            impact_ratios=impact_table(results),
            policies=policy_table(results, share),
            efficiency=efficiency_table(results),
            published=beside_published(results, board),
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        verdicts = verdict_table(self.verdicts)
        return {
            "leaderboard": self.board.reset_index(),
            "recommendation": self._flagged(self.recommendation.table(), "model", "baseline"),
            "folds": fold_table(self.results),
            "verdicts": self._flagged(verdicts, "best", "other"),
            "comparisons": self.comparisons,
            "subgroup_comparisons": self.subgroup_comparisons,
            "groups": self._flagged(self.groups, "model"),
            "impact_ratios": self._flagged(self.impact_ratios, "model"),
            "policies": self.policies,
            "efficiency": self.efficiency,
            "published": self._flagged(self.published.table, "model"),
        }

    def _flagged(self, table: pd.DataFrame, *names: str) -> pd.DataFrame:
        """With whether a model that a row names is optimistic, since tables travel alone."""
        optimistic = list(self.board.index[self.board["optimistic"]])
        return table.assign(optimistic=table[list(names)].isin(optimistic).any(axis=1))

    def warnings(self) -> list[str]:
        """What limits these findings."""
        folds = self.results.folds
        by_label = np.stack([fold.counts[0].sum(-1) for fold in folds], -1)
        warnings = self.results.warnings + [
            f"Group '{name}' has no {kind} rows in {lacking} of {len(folds)} test sets, "
            f"so its {rate} and AUC are undefined there and left out."
            for name, counts in zip(folds[0].groups.names, by_label, strict=True)
            for label, kind, rate in ((1, "positive", "TPR"), (0, "negative", "FPR"))
            if (lacking := int((counts[label] == 0).sum()))
        ]
        if not self.results.has_rows:
            warnings.append(_missing_rows(self.results))
        warnings += share_warnings(self.board, self.results.policy)
        warnings += unjudged_groups(folds[0].groups)
        trained = self.board.index[self.board["method"] != "constant"]
        if len(trained) == 1:
            warnings.append(f"{trained[0]} is the only model besides the constant predictor.")
        return warnings


def _missing_rows(results: Results) -> str:
    if TESTS[results.protocol.default_test].needs_rows:
        tests = "no difference can be tested, as all the folds share one test set"
    else:
        tests = "differences are tested over the folds alone"
    return (
        "Each person's predictions are not on this machine. The models' figures are the same, but "
        f"{tests}. The tests over rows, the threshold policies and fair efficiency are missing. "
        f"{SHARE_ROWS} to add them."
    )


def all_tables(findings: list[Findings], left_out: list[LeftOut]) -> dict[str, pd.DataFrame]:
    """By name, with the datasets one below another."""
    by_name: dict[str, dict[str, pd.DataFrame]] = {}
    for one in findings:
        for name, table in one.tables().items():
            by_name.setdefault(name, {})[one.results.dataset] = table
    tables = {name: _stack(parts) for name, parts in by_name.items()}
    metrics = [key for one in findings for key in judged(one.results.policy)]
    ranks = rank_table({one.results.dataset: one.board for one in findings}, metrics)
    return tables | {
        "ranks": ranks,
        "friedman": friedman_table(ranks),
        "left_out": pd.DataFrame(left_out, columns=LeftOut._fields),
    }


def _stack(by_dataset: dict[str, pd.DataFrame]) -> pd.DataFrame:
    # An empty table has no types, and would turn the others' numbers into objects.
    filled = {name: table for name, table in by_dataset.items() if len(table)} or by_dataset
    return pd.concat(filled, names=["dataset"]).reset_index("dataset").reset_index(drop=True)
