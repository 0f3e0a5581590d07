"""How an audit makes decisions of scores."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairops.data.cutoff import Cutoff
from fairops.errors import InputError
from fairops.features.audit import notices
from fairops.metrics.outcomes import median
from fairops.metrics.views import Views
from fairops.model.policy import Policy
from fairops.values import cell_at


class Ties(NamedTuple):
    """The rows whose score is the median, which are not selected."""

    rows: int
    impact_ratios: dict[str, float]
    """What each protected column's ratio would be if they were."""


def median_cutoff(scores: np.ndarray, weights: np.ndarray | None, favorable: int) -> Cutoff:
    """Return the cutoff that selects the scores on the good side of their median, and not at it."""
    scored = ~np.isnan(scores)
    middle = median(scores[scored], None if weights is None else weights[scored])
    return Cutoff(">" if favorable else "<", middle)


def ties_at(middle: float, views: Views) -> Ties | None:
    """Return what selecting the rows at the median would change, if there are several."""
    rows = views.everyone
    if (count := np.count_nonzero(tied := rows.scores == middle)) < 2:
        return None
    decisions = np.where(tied, rows.policy.favorable, rows.decisions)
    alone = replace(views, everyone=replace(rows, decisions=decisions)).alone
    return Ties(int(count), {name: float(own.value("impact_ratio")) for name, own in alone.items()})


def under_cutoff(policy: Policy, cutoff: Cutoff, scores: np.ndarray) -> Policy:
    """A threshold on chances says how rare a decision should be, and so what is collapse."""
    if not ((scores >= 0) & (scores <= 1)).all():
        return policy
    backward = cutoff.runs_backward(policy.favorable)
    return replace(policy, threshold=1 - cutoff.value if backward else cutoff.value)


def fitted(
    policy: Policy, scores: np.ndarray, labels: np.ndarray | None, weights: np.ndarray | None
) -> Policy:
    """Find the cut from the favorable side, so that no coding of the label can move it."""
    good = np.zeros(len(scores), np.int8) if labels is None else labels == policy.favorable
    if policy.favorable or not policy.needs_fit:
        return policy.fit(scores, good, weights)
    costs = policy.cost and (policy.cost[1], policy.cost[0])
    mirrored = replace(policy, favorable=1, cost=costs).fit(-scores, good, weights)
    threshold = -mirrored.threshold
    if (scores == threshold).any():  # It lies between neighbouring floats.
        threshold = float(np.nextafter(threshold, -np.inf))
    return replace(policy, threshold=threshold, reached=mirrored.reached)


def check_probabilities(scores: pd.Series) -> None:
    if (outside := ~scores.between(0, 1).to_numpy()).any():
        raise InputError(
            f"The scores in '{scores.name}' are not probabilities "
            f"({cell_at(scores, int(outside.argmax()))}). Say which get the favorable decision, "
            "as in --cutoff '>=660', or give --threshold, --select or --above-median."
        )


def cut_warnings(cut: Policy | None) -> list[str]:
    if cut and cut.cost:
        return [notices.cut_chosen_here()]
    if cut and cut.select and round(reached := cut.reached or 0, 3) != round(cut.select, 3):
        return [notices.share_not_reached(cut.select, reached)]
    return []
