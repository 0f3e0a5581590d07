"""Confusion counts, indexed [..., group, label, decision], and what follows from them."""

import numpy as np

from fairops.metrics import notices
from fairops.metrics.groups import Groups
from fairops.model.policy import DEFAULT_POLICY, Policy


def divide(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """A quotient that is NaN wherever the denominator is zero."""
    return numerator / np.where(denominator == 0, np.nan, denominator)


def defined_mean(values: np.ndarray) -> np.ndarray:
    """The mean along the last axis of the values that are defined."""
    return divide(np.nansum(values, axis=-1), np.isfinite(values).sum(-1))


def rate(hits: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A share from 0 to 1, though the counts of probable groups can be negative."""
    return divide(hits, rows).clip(0, 1)


def selection_rates(counts: np.ndarray, favorable: int = 1) -> np.ndarray:
    return rate(counts[..., favorable].sum(-1), counts.sum((-2, -1)))


def ppv(counts: np.ndarray) -> np.ndarray:
    return rate(counts[..., 1, 1], counts[..., 1].sum(-1))


def tpr(counts: np.ndarray) -> np.ndarray:
    return rate(counts[..., 1, 1], counts[..., 1, :].sum(-1))


def fpr(counts: np.ndarray) -> np.ndarray:
    return rate(counts[..., 0, 1], counts[..., 0, :].sum(-1))


def extremes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the least and the greatest defined value; NaN unless two groups have one."""
    enough = np.where(np.isfinite(values).sum(-1) >= 2, 1.0, np.nan)
    return np.fmin.reduce(values, -1) * enough, np.fmax.reduce(values, -1) * enough


def gap(values: np.ndarray) -> np.ndarray:
    least, greatest = extremes(values)
    return greatest - least


def is_collapsed(counts: np.ndarray, policy: Policy = DEFAULT_POLICY) -> np.ndarray:
    """Whether the rarer decision is under a tenth as frequent as the policy leads one to expect.

    That is the share asked for, or else the rarer label's, also with each weighted by its cost.
    """
    overall = counts.sum(-3)
    labels, rows = overall.sum(-1), overall.sum((-2, -1))
    if policy.select:
        expected = min(policy.select, 1 - policy.select) * rows
    else:
        at_stake = labels * policy.error_costs
        expected = np.minimum(labels.min(-1), at_stake.min(-1) * divide(rows, at_stake.sum(-1)))
    return 10 * overall.sum(-2).min(-1) < expected


def undefined_rates(labels: np.ndarray, groups: Groups) -> list[str]:
    """Warn of each group that lacks a class, and so has no TPR or FPR. Amounts have neither."""
    if labels.dtype.kind == "f":
        return []
    return [
        notices.undefined_rate(name, label)
        for name, counts in zip(groups.names, groups.weighted.totals(by=labels), strict=True)
        for label in (1, 0)
        if counts.any() and not counts[label]
    ]
