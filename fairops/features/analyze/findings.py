"""Everything that the analysis finds on one dataset."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from fairops.data.protected import unjudged_groups
from fairops.features.analyze import notices
from fairops.features.analyze.comparisons import compare, compare_subgroups, deciding_tests
from fairops.features.analyze.equal_fairness import read_at, reading_table
from fairops.features.analyze.fold_results import FoldResults
from fairops.features.analyze.levels import Level, checked_levels, round_levels
from fairops.features.analyze.policies import efficiency_table, policy_table
from fairops.features.analyze.published import beside_published
from fairops.features.analyze.ranks import friedman_table, rank_table
from fairops.features.analyze.recommendation import recommend
from fairops.features.analyze.significance import TESTS
from fairops.features.analyze.sweeps import featured, sweeps_of
from fairops.features.analyze.tables import (
    fold_table,
    group_table,
    impact_table,
    leaderboard_with_chance,
)
from fairops.features.analyze.verdicts import judge, judged, verdict_table
from fairops.tracking.reading import LeftOut


class Findings:
    """The tables, verdicts and recommendation for the models of one dataset."""

    def __init__(
        self,
        results: FoldResults,
        test: str | None = None,
        share: float = 0.2,
        tolerance: float | None = None,
        levels: Sequence[Level] = (),
    ) -> None:
        self.results, self.tolerance, self.sweeps = results, tolerance, sweeps_of(results)
        levels = checked_levels(levels, results) if self.sweeps else []
        if self.sweeps and not levels:
            levels = round_levels(results, self.sweeps)
        self.board = leaderboard_with_chance(results)
        # On a busy machine, BLAS threads wait for each other far longer than these products take.
        with threadpool_limits(1, "blas"):
            self.recommendation = recommend(results)
            self.verdicts = judge(results, test, tolerance)
            winners = [*self.recommendation.compared, *(one.best for one in self.verdicts)]
            self.featured = featured(results, self.sweeps, winners)
            self.comparisons = self._of_featured(compare(results))
            self.subgroup_comparisons = self._of_featured(compare_subgroups(results))
        general = None if test and TESTS[test].metric else test
        self.sweep_tests = deciding_tests(results.protocol, general)
        self.readings = [read_at(results, self.sweeps, level, self.sweep_tests) for level in levels]
        self.groups = group_table(results)
        self.impact_ratios = impact_table(results)
        self.policies = policy_table(results, share)
        self.efficiency = efficiency_table(results)
        self.published = beside_published(results, self.board)

    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            "leaderboard": self.board.reset_index(),
            "recommendation": self._flagged(self.recommendation.table(), "model", "baseline"),
            "at_equal_fairness": reading_table(self.readings),
            "folds": fold_table(self.results),
            "verdicts": self._flagged(verdict_table(self.verdicts), "best", "other"),
            "comparisons": self.comparisons,
            "subgroup_comparisons": self.subgroup_comparisons,
            "groups": self._flagged(self.groups, "model"),
            "impact_ratios": self._flagged(self.impact_ratios, "model"),
            "policies": self.policies,
            "efficiency": self.efficiency,
            "published": self._flagged(self.published.table, "model"),
        }

    def _of_featured(self, pairs: pd.DataFrame) -> pd.DataFrame:
        """Drop pairs after Holm's adjustment, since these rows chose which models are featured."""
        if len(self.featured) == len(self.results.names):
            return pairs
        return pairs[pairs[["a", "b"]].isin(self.featured).all(axis=1)].reset_index(drop=True)

    def _flagged(self, table: pd.DataFrame, *names: str) -> pd.DataFrame:
        """Add whether a model that a row names is optimistic, since tables travel alone."""
        optimistic = list(self.board.index[self.board["optimistic"]])
        return table.assign(optimistic=table[list(names)].isin(optimistic).any(axis=1))

    def warnings(self) -> list[str]:
        """Say what limits these findings."""
        results, groups = self.results, self.results.folds[0].groups
        found = results.warnings
        by_label = np.stack([fold.counts[0].sum(-1) for fold in results.folds], -1)
        for name, counts in zip(groups.names, by_label, strict=True):
            for label in (1, 0):
                if lacking := int((counts[label] == 0).sum()):
                    found.append(notices.group_lacks_a_class(name, label, lacking, len(counts[0])))
        if not results.has_rows:
            can_test = not TESTS[results.protocol.default_test].needs_rows
            found.append(notices.rows_are_elsewhere(can_test))
        found += results.leaderboard.share_doubts()
        found += unjudged_groups(groups)
        trained = self.board.index[self.board["method"] != "constant"]
        if len(trained) == 1:
            found.append(notices.only_one_model(trained[0]))
        return found


def all_tables(findings: list[Findings], left_out: list[LeftOut]) -> dict[str, pd.DataFrame]:
    """Return every table of the analysis by name, with the datasets one below another."""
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
