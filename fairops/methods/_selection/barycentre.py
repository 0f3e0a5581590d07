"""Moving each group's predictions onto the groups' Wasserstein barycentre (Chzhen et al., 2020)."""

from dataclasses import replace

import numpy as np

from fairops.metrics import Groups

_LEVELS = (np.arange(40) + 0.5) / 40
_FEWEST_ROWS = 10


def hosts_of(groups: Groups) -> np.ndarray:
    """Return the `stand_ins` of the intersections, which are what is moved even if they are judged
    column by column."""
    return replace(groups, comparison=replace(groups.comparison, separately=False)).stand_ins()


def shifts_to_barycentre(
    scores: np.ndarray, groups: Groups, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each group's quantiles, and how far each lies from the weighted mean of the groups'.

    Both are indexed [group, level]. A last row is of everyone, as is that of a tiny group.
    """
    order, totals = np.argsort(scores), groups.totals(weights)

    def quantiles(own: np.ndarray) -> np.ndarray:
        upto = own[order].cumsum()
        return scores[order[upto.searchsorted(_LEVELS * upto[-1])]]

    are_enough = enumerate([*(groups.totals() >= _FEWEST_ROWS), False])
    shares = (groups.share_in(group) if is_enough else 1 for group, is_enough in are_enough)
    knots = np.array([quantiles(weights * share) for share in shares])
    centre = totals @ knots[:-1] / totals.sum()
    # Equal scores cannot be parted, so they all go to the middle of where they belong.
    are_tied = knots[:, :, None] == knots[:, None]
    return knots, are_tied @ centre / are_tied.sum(2) - knots
