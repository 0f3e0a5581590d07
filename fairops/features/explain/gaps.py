"""The gap in mean score between a group and its reference, split among the model's inputs."""

import math
from collections.abc import Iterator
from functools import partial
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairops.data.background import BACKGROUND_ROWS
from fairops.metrics import Predictions
from fairops.model.contributions import MOST_ORDERS, Explainer, sample_rows
from fairops.model.fitted import FittedModel
from fairops.stats.effective import variance_of_sum
from fairops.stats.estimates import CONFIDENCE

_SCORINGS = 2_000_000  # of mixed rows, for a model whose contributions are estimated
_NODE_VISITS, _FEWEST_ROWS = 2_000_000_000, 2000  # A default random forest has a million nodes.


class Gap(NamedTuple):
    column: str
    group: str
    reference: str
    rows: int
    judged: bool
    selection_rate: float
    reference_rate: float
    """For a model of amounts, these two are the mean predictions."""
    gap: float
    """The group's mean score less the reference's."""
    margin: float
    """Half of the gap's 95% interval."""
    contributions: dict[str, float]
    """Each input's part of the gap. Those that widen it most come first."""
    gap_weighted: float | None = None
    """For probable groups, the gap under the weighted estimate."""
    rate_margin: float = math.nan
    """Half of the 95% interval of the difference between the two selection rates."""
    top_share_margin: float = math.nan
    """The same for the first input's share of the gap, if there is a gap."""

    @property
    def is_clear(self) -> bool:
        """Whether the gap is beyond chance. If not, its shares mean nothing."""
        return abs(self.gap) > max(self.margin, 1e-9)

    def largest_parts(self) -> list[tuple[str | None, float]]:
        """Return the eight largest contributions, and then under None the sum of the rest."""
        kept = sorted(self.contributions, key=lambda name: -abs(self.contributions[name]))[:8]
        parts = [(name, value) for name, value in self.contributions.items() if name in kept]
        rest = [value for name, value in self.contributions.items() if name not in kept]
        return [*parts, (None, sum(rest))] if rest else [*parts]


class Shared(NamedTuple):
    """Rows' scores, shared out among the inputs."""

    rows: Predictions
    """The rows that were explained: all, or a sample if that would take too long."""
    scores: pd.Series
    """It is named by its scale."""
    contributions: pd.DataFrame
    are_exact: bool


def shared_out(
    model: FittedModel,
    inputs: pd.DataFrame,
    rows: Predictions,
    seed: int,
    most: int,
    background: pd.DataFrame | None = None,
) -> Shared:
    """Share out how far up to `most` rows' scores are from their mean, or the background's."""
    own = sample_rows(inputs, BACKGROUND_ROWS, seed, rows.weights)
    explainer = Explainer(model, own if background is None else background, seed)
    if explainer.trees:
        most = min(most, max(_NODE_VISITS // len(explainer.trees.feature), _FEWEST_ROWS))
    if len(inputs) > most:
        chosen = np.sort(np.random.default_rng(seed).permutation(len(inputs))[:most])
        inputs, rows = inputs.iloc[chosen], rows.take(chosen)
    orders = _SCORINGS // (2 * len(inputs) * (len(explainer.inputs) + 1))
    values, are_exact = explainer.contributions(inputs, int(np.clip(orders, 1, MOST_ORDERS)))
    if background is None:  # From the mean of all the rows, which a reader can check.
        values -= rows.mean(values.T)
    scores = pd.Series(explainer.scores(inputs), inputs.index, name=explainer.scale)
    return Shared(rows, scores, pd.DataFrame(values, inputs.index, explainer.inputs), are_exact)


def outcomes(rows: Predictions) -> tuple[np.ndarray, int]:
    """Return each group's selection rate or mean predicted amount, and the reference group."""
    if not rows.policy.is_amount:
        return rows.confusion.selection_rates, int(rows.confusion.reference[0])
    means = rows.group_means(rows.decisions)
    merits = np.nan_to_num(means if rows.policy.favorable else -means, nan=-np.inf)
    return means, int(rows.groups.reference_by(merits)[0])


def score_gaps(rows: Predictions, scores: pd.Series, contributions: pd.DataFrame) -> Iterator[Gap]:
    """Yield each group's gap to its reference, column by column, the least selected first."""
    for column, own in rows.by_column.items():
        groups, (rates, reference) = own.groups, outcomes(own)
        is_turned = own.policy.is_amount and not own.policy.favorable
        # With the scores as a row, since a constant model has no inputs.
        both = own.group_means(np.vstack([scores, contributions.T]))
        means, parts = both[0], both[1:]
        mixed = own.weighted.group_means(scores.to_numpy()).tolist()
        for place in np.lexsort([-rates if is_turned else rates, ~groups.judged]):
            if place != reference and groups.sizes[place] and groups.are_clear[place]:
                gap, shares = means[place] - means[reference], parts[:, place] - parts[:, reference]
                order = np.argsort(-shares * (np.sign(gap) or 1), kind="stable")
                margin = partial(_margin, own, place, reference)
                # To first order, a share moves as its part does, less that share of the score.
                of_share = math.nan
                if gap and len(order):
                    top = contributions.iloc[:, order[0]] - shares[order[0]] / gap * scores
                    of_share = margin(top.to_numpy() / gap)
                yield Gap(
                    column=column,
                    group=groups.names[place],
                    reference=groups.names[reference],
                    rows=int(groups.sizes[place]),
                    judged=bool(groups.judged[place]),
                    selection_rate=float(rates[place]),
                    reference_rate=float(rates[reference]),
                    gap=float(gap),
                    margin=margin(scores.to_numpy()),
                    contributions=dict(
                        zip(contributions.columns[order], shares[order].tolist(), strict=True)
                    ),
                    gap_weighted=mixed[place] - mixed[reference] if groups.probable else None,
                    rate_margin=margin(own.decisions.astype(float)),
                    top_share_margin=of_share,
                )


def _margin(rows: Predictions, place: int, reference: int, scores: np.ndarray) -> float:
    """Return half the gap's 95% interval, which holds jointly for the column's groups."""
    groups, weights, means = rows.groups, rows.row_weights, rows.group_means(scores)
    totals, each = groups.totals(weights), np.eye(len(groups))
    first, second = (
        groups.per_row(each[own]) * weights * (scores - means[own]) / totals[own]
        for own in (place, reference)
    )
    terms = first - second
    pairs = max(math.comb(int(rows.groups.judged.sum()), 2), 1)
    reach = NormalDist().inv_cdf(1 - (1 - CONFIDENCE) / (2 * pairs))
    return float(reach * variance_of_sum(terms, rows.ids) ** 0.5)
