"""How many independent rows some weighted or repeated ones are worth (Rao and Scott, 1992).

Methods made for plain counts then hold for these rows too.
"""

from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from fairops.metrics import HARM_RATIOS, Confusion, Groups, Predictions, divide
from fairops.metrics.outcomes import Outcomes

# A group's own design effect counts beside the common one as its variance does beside this: that
# of ten rows with even odds.
_PRIOR = 2.5
# Most of an audit's intervals start from the same counts, which take several passes over the rows.
_KNOWN = WeakKeyDictionary[Predictions, dict[int | None, np.ndarray]]()


def effective_rate(
    rows: Predictions | Outcomes, outcomes: np.ndarray, among: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """Count outcomes of 0 and 1 as [group, outcome], among some of the rows or all.

    Each group keeps its own rate, in as many independent rows as would give that rate's variance.
    """
    is_all = isinstance(among, slice) and among == slice(None)  # The groups then keep their caches.
    groups, outcomes = rows.groups if is_all else rows.groups.take(among), outcomes[among]
    if groups.probable and len(outcomes):
        ids = None if rows.ids is None else rows.ids[among]
        return _of_probable(groups, outcomes, rows.row_weights[among], ids)
    if rows.are_independent or not len(outcomes):
        return groups.totals(by=outcomes)
    clusters, places = groups.clustered(None if rows.ids is None else rows.ids[among])
    weights = rows.row_weights[among]
    sizes, hits = np.bincount(places, weights), np.bincount(places, weights * outcomes)
    totals, squares = clusters.totals(sizes), clusters.totals(sizes**2)
    rates = np.nan_to_num(divide(clusters.totals(hits), totals)).clip(0, 1)
    # The variance as it is, and as it would be if each id's rows always agreed.
    seen = clusters.totals((hits - rates[clusters.codes] * sizes) ** 2)
    usual = rates * (1 - rates) * squares
    common = seen.sum() / usual.sum() if usual.sum() > 1e-12 * squares.sum() else 1.0
    prior = _PRIOR * divide(squares, clusters.totals())
    effect = np.maximum((seen + prior * common) / (usual + prior), 1e-12)
    worth = np.fmin(totals**2 / (effect * squares), groups.totals())
    return worth[:, None] * np.column_stack([1 - rates, rates])


def _of_probable(
    groups: Groups, outcomes: np.ndarray, weights: np.ndarray, ids: np.ndarray | None
) -> np.ndarray:
    """Do as `effective_rate` from each row's part in the error of each group's rate."""
    sizes = _weighted_shares(groups, weights)
    totals = sizes.sum(1)
    rates = np.nan_to_num(divide(sizes @ outcomes.astype(float), totals)).clip(0, 1)
    covariances = _covariances(sizes, outcomes, rates, ids)
    sizes = _by_id(sizes, ids)
    squares = np.einsum("gr,gr->g", sizes, sizes)
    seen, rows = np.diag(covariances), np.nan_to_num(divide(totals.clip(0) ** 2, squares))
    prior = _PRIOR * divide(squares, rows)
    effect = (seen + prior) / (rates * (1 - rates) * squares + prior)
    worth = np.nan_to_num(rows / (effect * _widening(groups, covariances))) * groups.are_clear
    return worth[:, None] * np.column_stack([1 - rates, rates])


def _weighted_shares(groups: Groups, weights: np.ndarray) -> np.ndarray:
    """Return how much of each row's weight lies in each group, indexed [group, row]."""
    shares = np.empty((len(groups), len(weights)))
    for group, own in enumerate(shares):
        np.multiply(groups.share_in(group), weights, out=own)
    return shares


def _by_id(terms: np.ndarray, ids: np.ndarray | None) -> np.ndarray:
    if ids is None:
        return terms
    places = np.unique(ids, return_inverse=True)[1]
    return np.array([np.bincount(places, own) for own in terms])


def _covariances(
    shares: np.ndarray, values: np.ndarray, means: np.ndarray, ids: np.ndarray | None
) -> np.ndarray:
    """Return those of the groups' totals of the values around their means."""
    errors = values - means[:, None]
    errors *= shares
    errors = _by_id(errors, ids)
    return errors @ errors.T


def _widening(groups: Groups, covariances: np.ndarray) -> np.ndarray:
    """What unmixing adds to one group it takes from another, so their errors widen each other's
    gap. Return the factor by which each variance allows for that."""
    seen = np.diag(covariances)
    opposed = np.nan_to_num(divide(-covariances, np.sqrt(np.outer(seen, seen))))
    return 1 + (opposed * (groups.are_clear & groups.judged)).max(1, initial=0)


def widening_of_means(rows: Outcomes) -> np.ndarray:
    """Return that factor for the groups' means, which is 1 for known groups."""
    groups = rows.groups
    if not groups.probable:
        return np.ones(len(groups))
    shares, means = _weighted_shares(groups, rows.row_weights), np.nan_to_num(rows.means)
    return _widening(groups, _covariances(shares, rows.values, means, rows.ids))


def as_one_group(rows: Predictions) -> Predictions:
    groups = rows.groups
    return replace(rows, groups=Groups(0 * groups.codes, groups.keys[:1], groups.comparison))


def _decision_counts(rows: Predictions, label: int | None = None) -> np.ndarray:
    """Give the `effective_rate` of the decisions, among the rows of one label or all."""
    if label not in (known := _KNOWN.setdefault(rows, {})):
        among = slice(None) if label is None else rows.labels == label
        known[label] = effective_rate(rows, rows.decisions, among)
    return known[label].copy()


class Slices(NamedTuple):
    """Effective counts of one model's decisions, each indexed [group, decision]."""

    overall: np.ndarray
    positives: np.ndarray
    negatives: np.ndarray

    @classmethod
    def of(cls, given: Predictions | Confusion) -> "Slices":
        if isinstance(given, Confusion) or given.are_independent:
            return cls(given.counts.sum(1), given.counts[:, 1], given.counts[:, 0])
        return cls(*(_decision_counts(given, label) for label in (None, 1, 0)))

    def harms(self, favorable: int) -> dict[str, np.ndarray]:
        """Return the counts behind each of `HARM_RATIOS`, indexed [group, (spared, harmed)]."""
        adverse = self.overall[:, :: -1 if favorable else 1]
        return dict(
            zip(HARM_RATIOS, (adverse, self.negatives, self.positives[:, ::-1]), strict=True)
        )


def selection_counts(rows: Predictions | Confusion) -> np.ndarray:
    """Effective counts, indexed [group, (not selected, selected)]."""
    if isinstance(rows, Confusion) or rows.are_independent:
        overall = rows.counts.sum(1)
    else:
        overall = _decision_counts(rows)
    return overall[:, :: 1 if rows.policy.favorable else -1]


def variance_of_sum(terms: np.ndarray, ids: np.ndarray | None) -> float:
    """Estimate the variance of a sum of centred terms, one a row. An id is one observation."""
    sums = terms if ids is None else np.bincount(np.unique(ids, return_inverse=True)[1], terms)
    return float(sums @ sums * divide(np.array(len(sums)), np.array(len(sums) - 1)))
