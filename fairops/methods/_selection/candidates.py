"""Choosing among decision rules by what they should score on new rows.

All functions take counts indexed [candidate, group, label, prediction].
"""

from dataclasses import replace

import numpy as np

from fairops.metrics import FU_SCORES, Confusion
from fairops.metrics.definitions import accuracy, fu_score

_DRAWS = 16


def utility(candidates: Confusion) -> np.ndarray:
    """Accuracy, with each label weighted by what the policy makes an error on it cost."""
    costs = np.array(candidates.policy.error_costs)[:, None]
    return accuracy(replace(candidates, counts=candidates.counts * costs))


def expected_fu_score(candidates: Confusion, metric: str) -> np.ndarray:
    """Average the FU-score of `utility` over the noise of these rows and of as many new ones.

    A gap that is zero on the rows at hand will not be zero on others, least of all between small
    groups; the plain value would reward fitting that noise.
    """
    counts = candidates.counts
    noise = np.random.default_rng(0).standard_normal((_DRAWS, *counts.shape[1:]))
    spread, total = np.sqrt(2 * counts), np.zeros(len(counts))
    for draw in (*noise, *-noise):
        redrawn = replace(candidates, counts=np.maximum(counts + draw * spread, counts / 10))
        total += fu_score(utility(redrawn), redrawn.value(FU_SCORES[metric]))
    return total / (2 * _DRAWS)


def beats_constant(candidates: Confusion, margin: float) -> np.ndarray:
    """Whether `utility` passes the best constant's by `margin` and one standard error."""
    overall, costs = candidates.overall, candidates.policy.error_costs
    at_stake = overall[0].sum(1) * costs
    rarer = int(at_stake.argmin())
    won, lost = (overall[:, label, rarer] * costs[label] for label in (rarer, 1 - rarer))
    error = np.sqrt(won * costs[rarer] + lost * costs[1 - rarer])
    return won - lost - error >= margin * at_stake.sum()


def beats_lottery(candidates: Confusion) -> np.ndarray:
    """Whether it finds more positives than the same share drawn at random, by two errors."""
    overall = candidates.overall
    share, positives = overall[..., 1].sum(1) / overall[0].sum(), overall[0, 1].sum()
    return overall[:, 1, 1] > positives * share + 2 * np.sqrt(positives * share * (1 - share))


def best_candidate(values: np.ndarray, candidates: Confusion, margin: float | None) -> int:
    """The best of the candidates that beat a constant; failing that, of those not collapsed.

    `margin` is None for a ranking metric, which owes nothing to accuracy. Under a policy that
    selects a share no constant competes, and what counts instead is to reach that share, and
    to beat a lottery.
    """
    usable, correct, policy = ~candidates.collapsed, utility(candidates), candidates.policy
    # With no defined gap, as with a single group, there is only accuracy to go by.
    values = correct if np.isnan(values).all() else np.nan_to_num(values, nan=-np.inf)
    preferred = usable
    if policy.select:
        preferred = usable & ~np.array([*map(policy.misses, candidates.value("selection_rate"))])
        skilled = preferred & beats_lottery(candidates)
        preferred = skilled if skilled.any() else preferred
    elif margin is not None:
        preferred = usable & beats_constant(candidates, margin)
    for allowed in (preferred, usable):
        if allowed.any():
            return int(np.flatnonzero(allowed)[values[allowed].argmax()])
    return int((values if margin is None else correct).argmax())
