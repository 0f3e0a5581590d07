"""Tests on two models' differences fold by fold, indexed [..., fold]."""

import numpy as np
from scipy.special import fdtrc, stdtr

from fairops.metrics import defined_mean
from fairops.stats.estimates import Estimate, sample_variance
from fairops.stats.p_values import Significance, denoise, ratio


def five_by_two_t(differences: np.ndarray) -> Significance:
    """Dietterich's (1998) t test. Its numerator is fold 0 alone, so it can oppose the mean."""
    t = ratio(differences[..., 0], _deviation_within_repeats(differences))
    return Significance(t, 2 * stdtr(5, -np.abs(t)))


def five_by_two_f(differences: np.ndarray) -> Significance:
    """Alpaydin's (1999) combined F test."""
    size = np.sqrt(np.mean(differences**2, axis=-1))
    f = ratio(size, _deviation_within_repeats(differences)) ** 2
    return Significance(f, fdtrc(10, 5, f))


def mean_over_folds(differences: np.ndarray, test_to_train: float = 0.0) -> Estimate:
    """Estimate the mean difference over the defined folds, with Student's standard error.

    That is over-confident on resamples; `test_to_train` corrects it (Nadeau and Bengio, 2003).
    """
    folds = np.isfinite(differences).sum(-1)
    variance = sample_variance(differences) * (1 / np.maximum(folds, 1) + test_to_train)
    return Estimate(defined_mean(differences), np.sqrt(variance), folds - 1)


def pseudo_values(whole: np.ndarray, without_each: np.ndarray) -> np.ndarray:
    """Tukey's jackknife: each fold's part in a pooled value, such that their mean is that value."""
    folds = without_each.shape[-1]
    return whole[..., None] - (folds - 1) * (without_each - without_each.mean(-1, keepdims=True))


def _deviation_within_repeats(differences: np.ndarray) -> np.ndarray:
    """Pool the deviations between halves (fold 2 × repeat + half); NaN unless all ten exist."""
    halves = differences.reshape(*differences.shape[:-1], 5, 2)
    deviation = denoise(np.sqrt(halves.var(-1, ddof=1).mean(-1)))
    # Near-constant models can tie within every repeat yet vary between them: that is no certainty.
    return np.where((deviation == 0) & (denoise(np.ptp(differences, -1)) > 0), np.nan, deviation)
