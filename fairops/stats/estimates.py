"""A difference with its standard error: what a t test and a confidence interval are made from."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from fairops.metrics import defined_mean, divide
from fairops.stats.p_values import Significance, denoise, ratio

CONFIDENCE = 0.95


class Estimate(NamedTuple):
    difference: np.ndarray
    error: np.ndarray
    freedom: np.ndarray | float = np.inf
    """The degrees of freedom of Student's t; infinite for the normal distribution."""

    @classmethod
    def over_rows(
        cls, difference: np.ndarray, variance: np.ndarray, freedom: np.ndarray | float = np.inf
    ) -> "Estimate":
        """Make an estimate, undefined where a difference shows no variance, as among few rows."""
        error = denoise(np.sqrt(np.maximum(variance, 0)))
        unknown = (error == 0) & (denoise(difference) != 0)
        return cls(difference, np.where(unknown, np.nan, error), freedom)

    def test(self) -> Significance:
        t = ratio(self.difference, self.error)
        return Significance(t, 2 * stdtr(self.freedom, -np.abs(t)))

    def margin(self, sides: int = 2) -> np.ndarray:
        """Half the width of the interval, or with one side the distance to a one-sided bound."""
        return stdtrit(self.freedom, 1 - (1 - CONFIDENCE) / sides) * denoise(self.error)


def wider(first: Estimate, second: Estimate) -> Estimate:
    """Of two estimates of one difference, the one with the wider interval; else the first."""
    other = second.margin() > first.margin()
    error = np.where(other, second.error, first.error)
    return Estimate(first.difference, error, np.where(other, second.freedom, first.freedom))


def z_test(difference: np.ndarray, variance: np.ndarray) -> Significance:
    return Estimate.over_rows(difference, variance).test()


def sample_variance(values: np.ndarray) -> np.ndarray:
    """Take the sample variance of the defined values along the last axis."""
    squares = np.nansum((values - defined_mean(values)[..., None]) ** 2, axis=-1)
    return divide(squares, np.maximum(np.isfinite(values).sum(-1) - 1, 0))
