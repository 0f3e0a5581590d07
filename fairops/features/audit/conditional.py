"""Each group's standing within the parts of --by, summed over the parts."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fairops.features.audit.periods import Piece
from fairops.metrics import divide
from fairops.metrics.views import Views


class Conditional(NamedTuple):
    column: str
    group: str
    reference: str
    disparity: float
    """The group's share of the adverse decisions less its share of the favorable ones."""
    conditional_disparity: float
    """The mean of that over the parts, by their sizes (Wachter et al., 2021)."""
    odds_ratio: float
    """The group's odds of the favorable decision over the reference's."""
    conditional_odds_ratio: float
    """The same within the parts (Mantel and Haenszel, 1959)."""


def conditional_disparities(whole: Views, pieces: Sequence[Piece]) -> Iterator[Conditional]:
    way = 1 if whole.everyone.policy.favorable else -1
    for column, rows in whole.alone.items():
        # Indexed [part, group, (adverse, favorable)].
        counts = np.stack([piece.rows.alone[column].counts.sum(1)[:, ::way] for piece in pieces])
        reference, names = int(rows.confusion.reference[0]), rows.groups.names
        clear = np.stack([piece.rows.alone[column].groups.are_clear for piece in pieces])
        raw = _figures(rows.counts.sum(1)[None, :, ::way], rows.groups.are_clear[None], reference)
        within = _figures(counts, clear, reference)
        for at in np.flatnonzero(rows.groups.are_clear):
            figures = raw[0][at], within[0][at], raw[1][at], within[1][at]
            yield Conditional(column, names[at], names[reference], *map(float, figures))


def _figures(
    counts: np.ndarray, clear: np.ndarray, reference: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each group's disparity and odds ratio. A part with one decision has no disparity.

    A group counts only in the parts in which it is `clear`.
    """
    shares, sizes = divide(counts, counts.sum(1, keepdims=True)), counts.sum((1, 2))
    gaps = np.nan_to_num(shares[..., 0] - shares[..., 1]) * clear
    disparities, counts = divide(sizes @ gaps, sizes.sum()), counts.clip(0) * clear[..., None]
    other = counts[:, [reference]]
    crossed = np.nansum(
        divide(counts * other[..., ::-1], (counts + other).sum(2, keepdims=True)), 0
    )
    return disparities, divide(crossed[:, 1], crossed[:, 0])
