"""A benchmark's models in one table, and the one rule for the best of them.

`benchmark`, `analyze` and `promote` all follow it. It reads no person's row, so it chooses alike on
any machine.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import pandas as pd

from fairops.features.benchmark import notices
from fairops.metrics import (
    CEILING,
    FOUR_FIFTHS,
    GAP,
    RATIO,
    Predictions,
    is_pooled,
    metric_named,
    utility_of,
)
from fairops.model.policy import Policy
from fairops.notices import Notice
from fairops.render.descriptions import FLAGS
from fairops.render.metric_layout import shown_keys
from fairops.stats.contradictions import ratio_ceiling
from fairops.stats.counted import Counted, independent_counts
from fairops.tracking import schema
from fairops.tracking.reading import StoredModel, policy_of

NEARLY, USEFUL = 0.95, 0.5


def method_and_flags(model: StoredModel) -> dict[str, Any]:
    flags = {flag: model.flag(f"fairops.{flag}") for flag in FLAGS}
    return flags | {"method": model.tags[schema.METHOD]}


@dataclass(frozen=True, eq=False)
class Leaderboard:
    table: pd.DataFrame
    """One row a model: each metric's `<key>`, with `<key>_std` for a mean or `<key>_chance` for an
    estimate; then the flags and the method."""
    policy: Policy

    @classmethod
    def of(cls, models: Mapping[str, Mapping], policy: Policy, columns: Sequence[str]) -> Self:
        """Build it from each model's metrics, flags and method, given the protected columns."""
        of_counts = () if policy.is_amount else (GAP, RATIO)
        keys = [
            name
            for key in (*shown_keys(columns, policy), *of_counts)
            for name in (key, f"{key}_chance" if is_pooled(key) else f"{key}_std")
        ]
        rows, index = list(models.values()), pd.Index(list(models), name="model")
        figures = pd.DataFrame(rows, index, keys + [CEILING] * bool(of_counts), dtype=float)
        flags = pd.DataFrame(rows, index, list(FLAGS), dtype=bool)
        return cls(figures.join(flags).assign(method=[row["method"] for row in rows]), policy)

    @classmethod
    def stored(cls, models: Mapping[str, StoredModel], config: dict[str, Any]) -> Self:
        """Build it from a stored benchmark's finished models and its configuration."""
        rows = {name: model.metrics | method_and_flags(model) for name, model in models.items()}
        return cls.of(rows, policy_of(config), config["groups"])

    @cached_property
    def contenders(self) -> pd.Series:
        """Which models may be called best: none that collapsed, or that selects another share than
        was asked for while others keep to it, since approving more can look fairer."""
        standing = ~self.table["collapsed"]
        on_share = standing & ~self.table["off_share"]
        return on_share if on_share.any() else standing

    def ranking(self, by: str | None = None, unaware: bool = False) -> list[str]:
        """List the contenders, best first, by the rule for the policy or else `by` one metric.

        `unaware` rules out those that read a protected column. A tie goes to the earlier row.
        """
        board = replace(self, table=self.table[~self.table["reads_groups"]]) if unaware else self
        among = board.table[board.contenders]
        if by:
            among = among[among[by].notna()]
            merits = {by: metric_named(by).merit(among[by])}
            if self.policy.select:  # Models with the same scores differ in their cuts.
                merits["at its cut"] = among["balanced_accuracy"]
        elif self.policy.is_amount:
            # The FU-score sees only the order, in which amounts can be right and still far off.
            merits = {"useful": among["r2"] > 0, "fair": among["fu_ks"], "close": among["r2"]}
        elif self.policy.cuts_at_half:
            merits = {key: among[key] for key in ("fu_dem_disp", "accuracy")}
        else:
            merits = _fair_and_useful(among, self._gains()[among.index], self.policy)
        # Rounded, so that the order in which folds were added up breaks no tie.
        table = pd.DataFrame(merits, dtype=float).round(12)
        return list(table.sort_values(list(merits), ascending=False, kind="stable").index)

    def best(self, unaware: bool = False) -> str | None:
        """Name the recommended model, unless every model has collapsed."""
        return next(iter(self.ranking(unaware=unaware)), None)

    def best_value(self, key: str) -> float:
        """Return a metric's best value among the contenders, or NaN if it has no better end."""
        values = self.table.loc[self.contenders, key]
        is_higher_better = key != GAP and metric_named(key).higher_is_better
        if is_higher_better is None:
            return math.nan
        return values.max() if is_higher_better else values.min()

    def in_order(self) -> Self:
        """Put the best models first. At the papers' cut of 0.5, keep the suite's order."""
        if self.policy.cuts_at_half:
            return self
        others = self.table.sort_values("collapsed", kind="stable").index
        return replace(self, table=self.table.loc[list(dict.fromkeys([*self.ranking(), *others]))])

    def share_doubts(self) -> Iterator[Notice]:
        """Point out the models that select another share than the rest, or are of no use."""
        standing, policy = self.table[~self.table["collapsed"]], self.policy
        if policy.is_amount and len(useless := standing.index[standing["r2"] <= 0]):
            yield notices.no_better_than_mean(list(useless))
        if not policy.needs_fit:
            return
        rates = standing["selection_rate"]
        if policy.cost and rates.max() - rates.min() > min(rates.max(), 1 - rates.min()) / 3:
            yield notices.different_shares(rates.to_dict(), policy.has_direction)
        if not policy.select:
            return
        # One that finds no positive has equal TPRs, and loses little accuracy if they are rare.
        useless = standing["balanced_accuracy"] <= 0.5 + standing["balanced_accuracy_std"]
        if useless.any():
            yield notices.no_better_than_lottery(list(standing.index[useless]))
        tied, missed = standing["off_share"], rates.map(policy.misses).astype(bool)
        for are_tied, rows in {True: tied, False: missed & ~tied}.items():
            if rows.any():
                yield notices.share_not_kept(policy.select, rates[rows].to_dict(), are_tied)

    def _gains(self) -> pd.Series:
        """Return each model's gain over having no model. A lottery is fair, and gains nothing."""
        if not self.policy.cost:
            return self.table["balanced_accuracy"] - 0.5
        costs = self.table["cost"]
        constant = costs[self.table["method"] == "constant"]
        return (constant.min() if len(constant) else costs.max()) - costs


def _fair_and_useful(among: pd.DataFrame, gain: pd.Series, policy: Policy) -> dict[str, pd.Series]:
    """Return the merits to sort by. Each keeps the best of the one before, so one is left."""
    # Four fifths is a convention for ratios, which need a favorable class.
    fairness, enough = (among[RATIO], FOUR_FIFTHS) if policy.has_direction else (1 - among[GAP], 1)
    fairness = fairness.fillna(0)
    useful = gain >= min(USEFUL * gain.max(), gain.max())
    fair = useful & (fairness >= min(enough, NEARLY * fairness[useful].max()))
    # As in a gate, a small group or an intersection counts where it is surely under four fifths.
    if (unchallenged := fair & ~(among[CEILING] < FOUR_FIFTHS)).any():
        fair = unchallenged
    near = fair & (gain >= min(NEARLY * gain[fair].max(), gain[fair].max()))
    steps = {"near": near, "fair": fair, "useful": useful, "fairness": fairness}
    # Where no group can be judged, reading the groups has nothing to show for itself.
    return steps | {"blind": ~among["reads_groups"], "gain": gain}


def usefulness_metric(policy: Policy) -> str:
    """Name the metric that judges the decisions as they are made, which no ranking metric does."""
    is_plain = policy.cost or policy.cuts_at_half or policy.is_amount
    return utility_of(policy) if is_plain else "balanced_accuracy"


def hidden_disparity(
    folds: Sequence[Predictions | Counted], metrics: Mapping[str, float]
) -> Notice | None:
    """Name a small group or an intersection that is surely under four fifths, if no column is."""
    if not metrics.get(CEILING, 1) < FOUR_FIFTHS <= metrics.get("impact_ratio", 0):
        return None
    found = ratio_ceiling(independent_counts(folds))
    assert found
    return notices.hidden_disparity(found.columns, found.pair, found.high)
