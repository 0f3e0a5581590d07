"""The search of one half of the rows, from tables of sums over each pair of columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairops.features.audit.scan.conditions import FEWEST, Binned, Condition
from fairops.metrics import divide
from fairops.metrics.outcomes import Outcomes
from fairops.stats.segments import Means, excess, stands_out

MAX_SCANNED_GROUPS = 10
"""Groups of one protected column that a scan sets against the reference: the largest ones."""
_BEST, _KEPT_A_COLUMN, _LOOKED_AT = 5, 10, 100
# What a second condition must add to z², since among so many one always adds a little.
_PRICE = 4
_SAME = 0.6
# Rows × pairs of columns. Past it, only the columns that look worst alone are paired with all.
_MOST_WORK = 60_000_000


class Candidate(NamedTuple):
    z: float
    conditions: tuple[Condition, ...]
    among: int | None
    """The label of the rows that it is about, or None for all the rows."""
    group: int
    way: int
    """1 if the group's mean is above the reference's there, and −1 if below."""

    @property
    def merit(self) -> float:
        return self.z**2 - _PRICE * (len(self.conditions) - 1)

    def holds(self, places: np.ndarray) -> np.ndarray:
        return np.logical_and.reduce([one.holds(places) for one in self.conditions])


@dataclass(frozen=True, eq=False)
class Search:
    rows: Outcomes
    labels: np.ndarray | None
    """Each of those rows' true outcome, if errors are to be searched too."""
    reference: int
    groups: Sequence[int]
    columns: Sequence[Binned]

    def candidates(self) -> list[Candidate]:
        """Return the best five segments that differ, for each kind of gap."""
        places = range(len(self.columns))
        alone = [list(self._best(at, None)) for at in places]
        order = sorted(places, key=lambda at: -max((one.z for one in alone[at]), default=0))
        found, work = [one for own in alone for one in own], 0
        for rank, at in enumerate(order):
            if work < _MOST_WORK:
                found += self._best(at, order[rank:])
                work += len(order[rank:]) * len(self.rows) * len(self._summed)
        found.sort(key=lambda one: -one.merit)
        kinds = dict.fromkeys(one.among for one in found)
        return [
            one for kind in kinds for one in self._distinct([c for c in found if c.among == kind])
        ]

    @cached_property
    def _values(self) -> np.ndarray:
        """The values, with the extreme amounts drawn in, or one of those would make a segment."""
        values = self.rows.values
        if self.rows.is_rate:
            return values
        return values.clip(*np.quantile(values, [0.005, 0.995]))

    @cached_property
    def _summed(self) -> list[np.ndarray | None]:
        """What is summed in each cell. For plain rates, the cell itself holds the value."""
        weights = self.rows.weights
        if weights is None:
            return [None] if self.rows.is_rate else [None, self._values]
        weights = weights / weights.mean()
        return [weights, weights * self._values, weights**2]

    @cached_property
    def _cells(self) -> tuple[np.ndarray, tuple[int, ...]]:
        """Each row's cell in a table [group, label, value]. The last group holds all the others."""
        ranks = np.full(len(self.rows.groups), len(self.groups) + 1)
        ranks[[self.reference, *self.groups]] = np.arange(len(self.groups) + 1)
        places = [ranks[self.rows.groups.codes], 0 if self.labels is None else self.labels]
        shape = len(self.groups) + 2, 1 + (self.labels is not None), 1 + (len(self._summed) == 1)
        places.append(self._values.astype(np.intp) if shape[2] == 2 else 0)
        return np.ravel_multi_index(places, shape), shape

    @cached_property
    def _codes(self) -> list[np.ndarray]:
        return [one.codes[self.rows.places] for one in self.columns]

    def _sums(self, cells: np.ndarray, bins: tuple[int, int]) -> np.ndarray:
        """Sum (weight, weighted value, squared weight) as [sum, group, label, bin, bin]."""
        shape = *bins, *self._cells[1]
        sums = [np.bincount(cells, own, np.prod(shape)).reshape(shape) for own in self._summed]
        if len(sums) == 1:
            sums = [sums[0].sum(-1, keepdims=True), sums[0][..., 1:]]
        table = np.array([*sums, sums[0]][:3], float)[..., :-1, :, 0]
        return table.transpose(0, 3, 4, 1, 2)

    def _best(self, first: int, seconds: Sequence[int] | None) -> Iterator[Candidate]:
        """Try one column's conditions alone, or with each condition of the `seconds`."""
        (cells, shape), column = self._cells, self.columns[first]
        size, bins = int(np.prod(shape)), column.members.shape[1]
        cells = cells + size * self._codes[first].astype(np.intp)
        whole = self._sums(cells, (1, bins)).swapaxes(-1, -2)
        tables, partners = [column.members @ whole], list[tuple[Condition, ...]]([()])
        if seconds is not None:
            tables, partners, joint = [], [], np.empty_like(cells)
            for at in seconds:
                other = self.columns[at]
                np.multiply(self._codes[at], np.intp(size * bins), out=joint)
                sums = self._sums(np.add(joint, cells, out=joint), (other.members.shape[1], bins))
                tables.append(column.members @ (other.members @ sums).swapaxes(-1, -2))
                partners += [(Condition(other, place),) for place in range(len(other.texts))]
        inside, total = np.concatenate(tables, -1), whole.sum(-2, keepdims=True)
        for among in (None, 0, 1) if self.labels is not None else (None,):
            own, every = (s.sum(2) if among is None else s[:, :, among] for s in (inside, total))
            for rank, group in enumerate(self.groups, 1):
                z, ways = self._z(own[:, [rank, 0]], every[:, [rank, 0]])
                for at in np.argsort(-z, axis=None, kind="stable")[:_KEPT_A_COLUMN]:
                    row, partner = divmod(int(at), len(partners))
                    if z.flat[at] > 0:
                        conditions = Condition(column, row), *partners[partner]
                        yield Candidate(z.flat[at], conditions, among, group, int(ways.flat[at]))

    def _z(self, inside: np.ndarray, total: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Judge segments from their sums, indexed [sum, (group, reference), ...]."""
        sides, enough = [], np.array(True)
        for weight, summed, squares in (inside, total - inside):
            worth = divide(weight**2, np.where(weight > 1e-9, squares, 0))
            level = divide(summed.sum(0) + self._mean, weight.sum(0) + 1)
            spread = level * (1 - level) if self.rows.is_rate else self._spread(level)
            sides.append(Means(divide(summed, weight), divide(spread, worth)))
            enough = enough & (worth >= FEWEST).all(0)
        ways = np.where(sides[0].gap > 0, 1, -1)
        everyone = Means(divide(total[1], total[0]), np.zeros(2))
        enough = enough & stands_out(sides[0], everyone, self.rows.is_rate, ways)
        return np.where(enough, excess(sides[0], sides[1], self.rows.is_rate, ways), -np.inf), ways

    @cached_property
    def _mean(self) -> float:
        return float(self._values.mean())

    @cached_property
    def _variance(self) -> float:
        return float(self._values.var())

    def _spread(self, level: np.ndarray) -> np.ndarray:
        """Guess the variance of amounts near a level: high ones vary more."""
        return self._variance * np.maximum(level / self._mean if self._mean > 0 else 1, 0.5) ** 2

    def _distinct(self, found: list[Candidate]) -> Iterator[Candidate]:
        places = self.rows.places[:: max(len(self.rows) // 50_000, 1)]
        chosen: list[tuple[int, np.ndarray]] = []
        for one in found[:_LOOKED_AT]:
            own = one.holds(places)
            rivals = (rows for group, rows in chosen if group == one.group)
            if all((own & rows).sum() <= _SAME * (own | rows).sum() for rows in rivals):
                chosen.append((one.group, own))
                yield one
            if len(chosen) == _BEST:
                return
