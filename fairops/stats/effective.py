"""How many independent rows some weighted or repeated ones are worth (Rao and Scott, 1992).

Methods made for plain counts then hold for these rows too.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fairops.metrics import Confusion, Predictions, divide

# A group's own design effect counts beside the common one as its variance does beside this: that
# of ten rows with even odds.
_PRIOR = 2.5


def effective_counts(
    outcomes: np.ndarray,
    codes: np.ndarray,
    groups: int,
    weights: np.ndarray,
    ids: np.ndarray | None,
) -> np.ndarray:
    """[group, outcome]: each group's own rate, among as many rows as give its variance."""
    clusters, places = np.arange(len(codes)) * groups + codes, np.arange(len(codes))
    if ids is not None:
        clusters, places = np.unique(ids.astype(np.int64) * groups + codes, return_inverse=True)

    def by_group(values: np.ndarray) -> np.ndarray:
        return np.bincount(clusters % groups, values, groups)

    sizes, hits = np.bincount(places, weights), np.bincount(places, weights * outcomes)
    totals, squares = by_group(sizes), by_group(sizes**2)
    rates = np.nan_to_num(divide(by_group(hits), totals)).clip(0, 1)
    # The variance as it is, and as it would be if each id's rows always agreed.
    seen = by_group((hits - rates[clusters % groups] * sizes) ** 2)
    usual = rates * (1 - rates) * squares
    common = seen.sum() / usual.sum() if usual.sum() > 1e-12 * squares.sum() else 1.0
    prior = _PRIOR * divide(squares, by_group(np.ones(len(sizes))))
    effect = np.maximum((seen + prior * common) / (usual + prior), 1e-12)
    rows = np.fmin(totals**2 / (effect * squares), np.bincount(codes, minlength=groups))
    return rows[:, None] * np.column_stack([1 - rates, rates])


def effective_rate(rows: Predictions, outcomes: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The same as [group, outcome], among some of the rows."""
    codes, groups = rows.groups.codes[among], len(rows.groups)
    if rows.are_independent or not len(codes):
        return np.bincount(2 * codes + outcomes[among], minlength=2 * groups).reshape(-1, 2)
    ids = None if rows.ids is None else rows.ids[among]
    return effective_counts(outcomes[among], codes, groups, rows.row_weights[among], ids)


def as_one_group(rows: Predictions) -> Predictions:
    groups = rows.groups
    merged = replace(groups, codes=0 * groups.codes, keys=groups.keys[:1], shared_sizes=None)
    return replace(rows, groups=merged)


class Slices(NamedTuple):
    """Effective counts of one model's decisions, each indexed [group, decision]."""

    overall: np.ndarray
    positives: np.ndarray
    negatives: np.ndarray

    @classmethod
    def of(cls, given: Predictions | Confusion) -> "Slices":
        if isinstance(given, Confusion) or given.are_independent:
            return cls(given.counts.sum(1), given.counts[:, 1], given.counts[:, 0])
        parts = given.labels >= 0, given.labels == 1, given.labels == 0
        return cls(*(effective_rate(given, given.decisions, among) for among in parts))


def selection_counts(rows: Predictions | Confusion) -> np.ndarray:
    """Effective counts, indexed [group, (not selected, selected)]."""
    return Slices.of(rows).overall[:, :: 1 if rows.policy.favorable else -1]


def variance_of_sum(terms: np.ndarray, ids: np.ndarray | None) -> float:
    """Of terms that sum to about 0, one a row; each id's are one observation."""
    sums = terms if ids is None else np.bincount(np.unique(ids, return_inverse=True)[1], terms)
    return float(sums @ sums * divide(np.array(len(sums)), np.array(len(sums) - 1)))
