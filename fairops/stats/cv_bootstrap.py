"""`cv-bootstrap-t`: our own test for repeated cross-validation. Simulation backs it, no theorem."""

import numpy as np

from fairops.metrics import divide
from fairops.stats.estimates import Estimate, sample_variance
from fairops.stats.p_values import denoise


def cv_bootstrap(difference: np.ndarray, drawn: np.ndarray, by_repeat: np.ndarray) -> Estimate:
    """From a difference over all the folds, and the same under each draw of the rows' weights and
    in each repetition, both along the last axis.

    The draws give what other test rows would change, and the repetitions what refitting would.
    Their variance is not divided by their number, as they all train on the same rows.
    """
    of_repeats = denoise(np.sqrt(sample_variance(by_repeat))) ** 2
    variance = sample_variance(drawn) + of_repeats
    # Satterthwaite's approximation, with the variance over the draws taken as known.
    freedom = divide((np.isfinite(by_repeat).sum(-1) - 1) * variance**2, of_repeats**2)
    return Estimate.over_rows(difference, variance, np.where(of_repeats == 0, np.inf, freedom))
