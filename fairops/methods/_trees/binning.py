"""Columns as the bins that scikit-learn's histogram boosting would give them."""

from weakref import WeakKeyDictionary

import numpy as np

from fairops.model.encoder import Encoded
from fairops.model.leaf_masks import count_below
from fairops.model.predictors import ranked

GAP_BIN, _CONTINUOUS = 255, 150

Bins = tuple[list[np.ndarray], np.ndarray]
"""Each column's thresholds, and the rows' bins."""

# Fits with other labels or weights rank the categories anew, but share the bins of the numbers.
_OF_NUMBERS: WeakKeyDictionary[Encoded, dict[tuple[int, bool], Bins]] = WeakKeyDictionary()


def fit_bins(rows: Encoded, ranks: list[np.ndarray], seed: int, coarse: bool) -> Bins:
    """Bin `ranked` rows. With `coarse`, a continuous number gets a quarter of the bins."""
    known = _OF_NUMBERS.setdefault(rows, {})
    if (seed, coarse) not in known:
        known[seed, coarse] = _fit(rows.numbers, seed, coarse)
    thresholds, bins = known[seed, coarse]
    of_ranks, rank_bins = _fit(ranked(rows, ranks)[:, len(thresholds) :], seed, False)
    return thresholds + of_ranks, np.vstack([bins.T, rank_bins.T]).T.copy("F")


def _fit(columns: np.ndarray, seed: int, coarse: bool) -> Bins:
    from sklearn.ensemble._hist_gradient_boosting.binning import _BinMapper

    # As the estimator draws it, for the sample that bins a large table.
    drawn = np.random.RandomState(seed).randint(np.iinfo(np.uint32).max, dtype="u8")
    mapper = _BinMapper(n_bins=GAP_BIN + 1, random_state=drawn)
    thresholds = [
        np.append(own[:-1:4], own[-1]) if coarse and len(own) > _CONTINUOUS else own
        for own in (mapper.fit(columns).bin_thresholds_ if columns.size else ())
    ]
    return thresholds, to_bins(columns, thresholds)


def to_bins(columns: np.ndarray, thresholds: list[np.ndarray]) -> np.ndarray:
    bins = np.empty(columns.shape, np.uint8, "F")
    for place, own in enumerate(thresholds):
        bins[:, place] = count_below(own, columns[:, place])
    bins[np.isnan(columns)] = GAP_BIN
    return bins
