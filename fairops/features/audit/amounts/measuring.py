"""Measuring one amount in one table of groups."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from fairops.features.audit.amounts.figures import PERCENTILES, AmountTable, Averages, GroupAmounts
from fairops.features.audit.amounts.privacy import Withheld
from fairops.features.audit.comparing import NO_GAP, Gap, Scope
from fairops.metrics.outcomes import Outcomes, quantiles
from fairops.stats.amounts import least_ratio, mean_spread, median_reach, median_worth, ratio_bounds
from fairops.stats.effective import effective_rate
from fairops.stats.impact import pair_bounds


def measure_gaps(scope: Scope, withheld: Sequence[Withheld]) -> AmountTable:
    """Measure only each group's mean and median, and their gaps."""
    rows, groups = scope.rows, scope.rows.groups
    averages, keys = _averages(scope, scope.tails), groups.keys.to_dict("records")
    found = [
        GroupAmounts(
            key=keys[at],
            rows=int(groups.sizes[at]),
            judged=bool(groups.judged[at]),
            is_estimated=bool(groups.probable),
            withheld=withheld[at],
            everyone=averages.get(at, Averages()),
        )
        for at in _listed(scope)
    ]
    names = rows.name, tuple(groups.columns), scope.part
    return AmountTable(*names, rows.side, tuple(found), groups.names[scope.reference])


def measure_amount(
    scope: Scope, withheld: Sequence[Withheld], has_zeros: bool, fewest: int
) -> AmountTable:
    """Measure all of each group. A percentile is given only if `fewest` people lie beyond it."""
    table, rows, gets = measure_gaps(scope, withheld), scope.rows, scope.rows.values != 0
    paid = None if gets.all() else _averages(replace(scope, rows=rows.take(gets)), scope.tails)
    shares, quarters = rows.mean_of(gets).clip(0, 1), rows.quarters()
    share_gaps = _receiving_gaps(scope, gets, shares) if has_zeros else {}
    no_gap = NO_GAP if rows.groups.sizes[scope.reference] else Gap()
    found = [
        replace(
            one,
            quarters=quarters[at],
            percentiles=_percentiles(rows, at, fewest),
            receiving=float(shares[at]),
            receiving_gap=share_gaps.get(at, no_gap),
            recipients=one.everyone if paid is None else paid.get(at, Averages()),
        )
        for at, one in zip(_listed(scope), table.groups, strict=True)
    ]
    return replace(table, groups=tuple(found), has_zeros=has_zeros)


def _listed(scope: Scope) -> list[int]:
    return sorted([*scope.others, scope.reference])


def _averages(scope: Scope, tails: np.ndarray) -> dict[int, Averages]:
    rows, reference = scope.rows, scope.reference
    if not len(rows):
        return {}
    means, medians = rows.means, rows.medians
    spread, least = mean_spread(rows), least_ratio(rows)
    # The reference's is asked for beside each group, and each takes a sort.
    reach_of_median = cache(partial(median_reach, rows, median_worth(rows)))

    def gap(figures: np.ndarray, at: int, reaches: list[np.ndarray]) -> Gap:
        """`reaches` has, for each level, those of the group and of the reference."""
        if not figures[reference] > 0:
            return Gap()
        ratios = [
            ratio_bounds(figures[at], own, figures[reference], other) for own, other in reaches
        ]
        bounds = rows.side * (1 - np.maximum(ratios, least))
        return Gap.of(rows.gap(figures[at], figures[reference]), bounds)

    own_gaps = (NO_GAP if figures[reference] > 0 else Gap() for figures in (means, medians))
    found = {reference: Averages(float(means[reference]), float(medians[reference]), *own_gaps)}
    for at in scope.others:
        pair = [at, reference]
        of_means = [spread.reach(tail).T[pair] for tail in tails[at]]
        of_medians = [np.array([reach_of_median(one, tail) for one in pair]) for tail in tails[at]]
        gaps = gap(means, at, of_means), gap(medians, at, of_medians)
        found[at] = Averages(float(means[at]), float(medians[at]), *gaps)
    return found


def _receiving_gaps(scope: Scope, gets: np.ndarray, shares: np.ndarray) -> dict[int, Gap]:
    """Return by how much each group's share of people who get any is worse than the reference's."""
    rows, reference = scope.rows, scope.reference
    counts = np.nan_to_num(effective_rate(rows, gets.astype(np.int8)))
    bounds = [
        pair_bounds(counts, rows.groups.judged, level)[:, reference] for level in scope.levels
    ]
    return {
        at: Gap.of(
            rows.side * (shares[reference] - shares[at]), rows.side * np.array(bounds)[..., at]
        )
        for at in scope.others
    }


def _percentiles(rows: Outcomes, group: int, fewest: int) -> np.ndarray:
    levels = np.array(PERCENTILES) / 100
    enough = rows.people[group] * np.minimum(levels, 1 - levels).round(2) >= fewest
    enough &= np.isfinite(rows.means[group])
    return np.where(enough, quantiles(*rows.of_group(group), levels) if enough.any() else 0, np.nan)
