"""What would change if an alternative replaced the incumbent: for whom, and by which inputs."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairops.features.alternatives.margins import Pair, judged_pairs, pair_ratios
from fairops.features.explain import Gap, score_gaps, shared_out
from fairops.metrics import Predictions, divide
from fairops.metrics.counts import rate
from fairops.metrics.roc import auc_between
from fairops.model.fitted import FittedModel

_MOST_ROWS = 20_000


class Change(NamedTuple):
    column: str | None
    """The group's protected column, or None for the change among everyone."""
    group: str
    judged: bool
    rows: int
    before: float
    """The share selected by the incumbent. It is weighted; the counts are not."""
    after: float
    gained: int
    lost: int
    gained_rightly: int
    """How many of those who gained the favorable decision had the favorable outcome."""
    lost_wrongly: int
    """How many of those who lost it had the favorable outcome."""


def changes(incumbent: Predictions, other: Predictions) -> list[Change]:
    """Count the changed decisions among everyone, in each group and in each intersection."""
    favorable, weights = incumbent.policy.favorable, incumbent.row_weights
    before, after, good = (
        values == favorable for values in (incumbent.decisions, other.decisions, incumbent.labels)
    )
    gained, lost = after & ~before, before & ~after

    def among(shares: np.ndarray, column: str | None, name: str, judged: bool) -> Change:
        own = shares * weights
        old, new = (float(rate(own @ one, own.sum())) for one in (before, after))
        kinds = np.ones(len(own), bool), gained, lost, gained & good, lost & good
        rows, *counts = (max(round(shares @ one), 0) for one in kinds)
        return Change(column, name, judged, rows, old, new, *counts)

    found = [among(np.ones(len(before)), None, "everyone", True)]
    crossed = {" × ".join(incumbent.groups.columns): incumbent.groups}
    for column, groups in (incumbent.groups.by_column | crossed).items():
        for code in np.flatnonzero(groups.sizes * groups.are_clear):
            name, judged = groups.names[code], bool(groups.judged[code])
            found.append(among(groups.per_row(np.eye(len(groups))[code]), column, name, judged))
    return found


def widest_pairs(rows: Predictions) -> list[Pair]:
    """Find, for each protected column, the two judged groups that make its impact ratio."""
    pairs = [pair for pair in judged_pairs(rows.groups) if pair.group != pair.versus]
    ratios = np.nan_to_num(pair_ratios(rows.confusion, pairs), nan=np.inf)
    widest: dict[str, Pair] = {}
    for place in np.argsort(ratios, kind="stable"):
        widest.setdefault(pairs[place].column, pairs[place])
    return list(widest.values())


def score_tells_group(rows: Predictions, pairs: list[Pair]) -> dict[str, float]:
    """Find, by protected column, the AUC with which the score alone tells a pair's groups apart."""
    found = {}
    for column, group, versus in pairs:
        own = rows.groups.by_column[column]
        sides = (own.per_row(np.eye(len(own))[k]) * rows.row_weights for k in (group, versus))
        area = float(auc_between(np.asarray(rows.scores), *sides))
        found[column] = max(area, 1 - area)
    return found


def gaps_between(
    pairs: list[Pair], model: FittedModel, table: pd.DataFrame, rows: Predictions, seed: int
) -> dict[str, Gap]:
    """Share out the model's gap between each pair among its inputs, by protected column."""
    names = {column: groups.names for column, groups in rows.groups.by_column.items()}
    reference = {column: names[column][versus] for column, _, versus in pairs}
    comparison = replace(rows.groups.comparison, reference=reference)
    rows = replace(rows, groups=replace(rows.groups, comparison=comparison))
    rows, scores, contributions, _ = shared_out(model, table, rows, seed, _MOST_ROWS)
    wanted = {(column, names[column][group]) for column, group, _ in pairs}
    gaps = score_gaps(rows, scores, contributions)
    return {gap.column: gap for gap in gaps if (gap.column, gap.group) in wanted}


def offsets(gap: Gap, favorable: int) -> dict[str, float]:
    """Find the inputs that help the group that is behind, as shares of all that harms it."""
    against = {name: -part if favorable else part for name, part in gap.contributions.items()}
    total = sum(part for part in against.values() if part > 0)
    return {name: -part / total for name, part in against.items() if part < 0 < total}


def wrongly_selected_share(rows: Predictions) -> float:
    """Return the share of bad outcomes among the selected, such as a lender's default rate."""
    return float(divide(rows.confusion.wrongly_selected, rows.value("selection_rate")))
