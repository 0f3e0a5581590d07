"""Made-up rows that are spread as a table's are, and of which none is a person's.

The people are split into clusters of similar ones. A made-up row takes each cell from another
member of one cluster, which keeps the columns' dependence. Then each column's cells give way, in
their order, to its percentiles, which match its spread and are no one's own values.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

BACKGROUND_ROWS = 100
FEWEST_PEOPLE = 5
"""How many people must be behind any value that is stored with a model."""
_CLUSTERED, _CLUSTER, _LEVELS, _SWAPS = 2000, 20, 10, 20


@dataclass(frozen=True, eq=False)
class Cells:
    """One column of all the rows, as numbers or as places among `names`. NaN is a gap."""

    values: np.ndarray
    names: list[str] | None = None
    """The categories, commonest first. One at a place beyond them stays out of the background."""


def made_up(
    columns: Sequence[Cells], people: np.ndarray, weights: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Make up rows, indexed [row, column]. `people` has a row of each person, in random order."""
    clustered, shares = people[:_CLUSTERED], weights[:_CLUSTERED]
    features = np.hstack([_features(cells, clustered) for cells in columns])
    clusters = _clusters(features, np.arange(len(clustered)), random)
    totals = np.array([shares[members].sum() for members in clusters])
    donors = np.array(
        [
            random.choice(clustered[clusters[k]], len(columns), p=shares[clusters[k]] / totals[k])
            for k in random.permutation(_evenly(totals, BACKGROUND_ROWS))
        ]
    )
    rows = np.empty(donors.shape)
    for place, cells in enumerate(columns):
        order = np.argsort(cells.values[donors[:, place]], kind="stable")
        rows[order, place] = _percentiles(cells, people, weights)
    return rows


def no_ones(
    rows: np.ndarray, columns: Sequence[Cells], ids: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Swap cells of the rows that chance has made equal to a few people's, or else drop them."""
    alike = np.arange(len(ids))
    for cells, own in zip(columns, rows.T, strict=True):
        values = cells.values[alike]
        alike = alike[np.isin(values, own) | (np.isnan(values) & np.isnan(own).any())]
    real = _keys(np.column_stack([cells.values[alike] for cells in columns]))
    owners = pd.Series(ids[alike]).groupby(real).nunique()

    def people() -> np.ndarray:
        return owners.reindex(_keys(rows), fill_value=0).to_numpy()

    rows = rows.copy()
    for _ in range(_SWAPS if len(owners) else 0):
        for row in np.flatnonzero(np.isin(people(), range(1, FEWEST_PEOPLE))):
            other, column = random.integers(rows.shape)
            rows[[row, other], column] = rows[[other, row], column]
    return rows[people() != 1]


def _keys(rows: np.ndarray) -> np.ndarray:
    """Hash each row."""
    cells = pd.util.hash_array(np.nan_to_num(rows, nan=np.inf).ravel() + 0.0).reshape(rows.shape)
    return cells @ (pd.util.hash_array(np.arange(rows.shape[1])) | np.uint64(1))


def _evenly(weights: np.ndarray, count: int) -> np.ndarray:
    """Return `count` rising positions, each about as often as its share of the weight asks."""
    return np.searchsorted(weights.cumsum(), (np.arange(count) + 0.5) / count * weights.sum())


def _features(cells: Cells, rows: np.ndarray) -> np.ndarray:
    """Encode a column for the clustering, so that each input has about the same variance."""
    values = cells.values[rows]
    gaps = np.isnan(values)
    if cells.names is None:
        known = np.sort(values[~gaps])
        ranks = (known.searchsorted(values) + known.searchsorted(values, "right")) / (
            2 * len(known) or 1
        )
        own = np.where(gaps, 0.5, ranks)[:, None] * 3**0.5
    else:
        own = values[:, None] == np.arange(min(len(cells.names), _LEVELS))
    return np.column_stack([own, *[gaps] * bool(gaps.any())]).astype(np.float32)


def _clusters(
    features: np.ndarray, members: np.ndarray, random: np.random.Generator
) -> list[np.ndarray]:
    """Split the members again and again across the direction in which they differ most."""
    if len(members) < 2 * _CLUSTER:
        return [members]
    centred = features[members] - features[members].mean(0)
    along = random.normal(size=len(members)).astype(np.float32)
    for _ in range(8):
        along = centred @ (along @ centred)
        along /= max(abs(along).max(), 1e-30)
    if not along.any():
        return [members]
    split = int(np.clip((along < 0).sum(), _CLUSTER, len(members) - _CLUSTER))
    halves = np.split(members[np.argsort(along, kind="stable")], [split])
    return [cluster for half in halves for cluster in _clusters(features, half, random)]


def _percentiles(cells: Cells, people: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return one value for each hundredth of the weight, rising, with the gaps last."""
    values, found = cells.values[people], np.full(BACKGROUND_ROWS, np.nan)
    filled = ~np.isnan(values)
    count = round(BACKGROUND_ROWS * weights[filled].sum() / weights.sum())
    if cells.names is not None:
        filled &= values < len(cells.names)
    if count and filled.sum() >= FEWEST_PEOPLE:
        order = np.argsort(values[filled], kind="stable")
        values, weights = values[filled][order], weights[filled][order]
        found[:count] = (
            np.sort(_stand_ins(values, weights, count, cells.values))
            if cells.names is None
            else values[_evenly(weights, count)]
        )
    return found


def _stand_ins(values: np.ndarray, weights: np.ndarray, count: int, real: np.ndarray) -> np.ndarray:
    """Return for each slice of the sorted values one that many people share, or else its mean."""
    ends = np.searchsorted(weights.cumsum(), np.arange(count + 1) / count * weights.sum(), "right")
    widths = np.maximum(np.diff(ends), FEWEST_PEOPLE)
    starts = np.clip((ends[:-1] + ends[1:] - widths) // 2, 0, len(values) - widths)
    slices = [slice(start, start + width) for start, width in zip(starts, widths, strict=True)]
    means = np.array([values[own] @ weights[own] / weights[own].sum() for own in slices])
    distinct, counts = np.unique(values, return_counts=True)
    # The mean of 1 to 5 is someone's 3.
    means += np.isin(means, real) * np.maximum(np.ptp(values) / 9973, abs(means) * 1e-12)
    if not len(shared := distinct[counts >= FEWEST_PEOPLE]):
        return means
    nearest = shared[abs(shared - means[:, None]).argmin(1)]
    return np.where(
        (values[starts] <= nearest) & (nearest <= values[starts + widths - 1]), nearest, means
    )
