"""Whether one score means different risks in two groups."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from fairops.metrics import Predictions, divide
from fairops.metrics.views import Views
from fairops.stats.effective import effective_rate
from fairops.stats.rates import jointly

_SAMPLE, _MOST_BANDS = 20_000, 256
# Curves that cross differ in each half, and not on average.
ALL, LOW, HIGH = "all", "low", "high"


class Meaning(NamedTuple):
    """At equal scores, `group` has the positive outcome more often than `versus`."""

    column: str
    group: str
    versus: str
    scores: str
    """Where that is so: among "all" scores, or in the "low" or the "high" half."""
    rate: float
    versus_rate: float
    low: float
    high: float
    """`low` and `high` bound the difference of the rates."""


def score_bands(scores: np.ndarray) -> tuple[np.ndarray, int]:
    """Cut the scores into bands so narrow that a group's higher scores within one hardly matter."""
    sample = np.sort(scores[:: max(len(scores) // _SAMPLE, 1)])
    count = min(int(len(scores) ** 0.5), _MOST_BANDS)
    edges = np.unique(sample[len(sample) * np.arange(1, count) // count])
    return edges.searchsorted(scores), len(edges) + 1


def meanings(views: Views, confidence: float) -> Iterator[Meaning]:
    """Yield for each protected column the pair of judged groups that differs most surely, if any
    does. Rates are compared within bands, as by Cochran (1954) and Mantel and Haenszel (1959)."""
    everyone = np.asarray(views.everyone.scores)
    shared = score_bands(everyone)
    for column, rows in views.alone.items():
        # Among equal scores, what a place says of risk would pass for a group's.
        if rows.groups.judged.sum() > 1 and not rows.groups.probable:
            bands = (
                shared
                if len(rows.labels) == len(everyone)
                else score_bands(np.asarray(rows.scores))
            )
            yield from _surest(column, rows, *bands, jointly(confidence, len(views.alone)))


def _surest(
    column: str, rows: Predictions, bands: np.ndarray, count: int, confidence: float
) -> Iterator[Meaning]:
    groups, judged = rows.groups, np.flatnonzero(rows.groups.judged)
    table = groups.totals(rows.weights, 2 * bands + rows.labels, 2 * count).reshape(-1, count, 2)
    sizes, hits = table.sum(2), table[..., 1]
    worth = sizes
    if not rows.are_independent:
        scale = divide(effective_rate(rows, rows.labels).sum(1), sizes.sum(1))
        worth = sizes * scale[:, None]
    is_low = sizes.sum(0).cumsum() - sizes.sum(0) / 2 < sizes.sum() / 2
    zones = np.array([np.ones(count), is_low, ~is_low])
    one, other = (judged[own] for own in np.triu_indices(len(judged), 1))
    both, people = sizes[one] + sizes[other], worth[one] + worth[other]
    weights = np.nan_to_num(divide(sizes[one] * sizes[other], both))
    pooled = divide(hits[one] + hits[other], both)
    spread = (
        pooled
        * (1 - pooled)
        * divide(people**2, worth[one] * worth[other] * np.maximum(people - 1, 1))
    )
    totals = weights @ zones.T
    rates = [
        divide(np.nan_to_num(weights * divide(hits[at], sizes[at])) @ zones.T, totals)
        for at in (one, other)
    ]
    errors = divide(np.sqrt(np.nan_to_num(weights**2 * spread) @ zones.T), totals)
    # Half a row allows for counts being whole, which matters where the outcome is rare.
    half = divide(np.array(0.5), np.nan_to_num(divide(worth[one] * worth[other], people)) @ zones.T)
    reach = -ndtri((1 - confidence) / (2 * errors.size)) * errors + half
    gaps = abs(rates[0] - rates[1])
    sureness = np.nan_to_num(divide(gaps, reach))
    if sureness.max() <= 1:
        return
    pair, zone = np.unravel_index(sureness.argmax(), sureness.shape)
    ways = np.sign(rates[0] - rates[1])[pair]
    zone = 0 if sureness[pair, 0] > 1 and ways[1] == ways[2] else zone
    (rate, first), (versus_rate, second) = sorted(
        [(rates[0][pair, zone], one[pair]), (rates[1][pair, zone], other[pair])], reverse=True
    )
    bounds = gaps[pair, zone] - reach[pair, zone], min(gaps[pair, zone] + reach[pair, zone], 1)
    names = column, groups.names[first], groups.names[second], (ALL, LOW, HIGH)[zone]
    yield Meaning(*names, *map(float, (rate, versus_rate, *bounds)))
