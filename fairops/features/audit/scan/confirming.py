"""Testing the segments that a search found, on the half of the rows that it has not seen."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import stdtr

from fairops.features.audit.comparing import Gap
from fairops.features.audit.scan.conditions import FEWEST
from fairops.features.audit.scan.searching import Candidate
from fairops.metrics import Groups
from fairops.metrics.outcomes import Outcomes
from fairops.stats.amounts import least_ratio, mean_spread, ratio_bounds
from fairops.stats.effective import effective_rate
from fairops.stats.rates import pair_limits
from fairops.stats.segments import Means, excess, stands_out

_CLEARLY = 1.645
"""The z-value by which a pocket's gap must also exceed everyone's."""


@dataclass(frozen=True, eq=False)
class Trial:
    """One candidate on unseen rows."""

    candidate: Candidate
    rows: Outcomes
    """The unseen rows of the label that it is about, in every group."""
    reference: int
    fewest: int
    """The people of each group whose amounts a pocket's mean must mix."""

    @cached_property
    def inside(self) -> np.ndarray:
        return self.candidate.holds(self.rows.places)

    @cached_property
    def cells(self) -> Outcomes:
        """The rows in four groups: the group and the reference inside, and then both outside."""
        codes = self.rows.groups.codes
        is_reference = codes == self.reference
        cells = Groups.numbered((is_reference + 2 * ~self.inside).astype(np.int32), 4)
        return replace(self.rows, groups=cells).take(is_reference | (codes == self.candidate.group))

    @cached_property
    def overall(self) -> np.ndarray:
        """The means of the group and of the reference, inside and outside together."""
        return self.rows.means[[self.candidate.group, self.reference]]

    @cached_property
    def _counts(self) -> np.ndarray:
        return effective_rate(self.cells, self.cells.values.astype(np.int8))

    @cached_property
    def z(self) -> float:
        cells = self.cells
        paid = cells.people if cells.is_rate else cells.take(cells.values != 0).people
        is_private = not cells.is_rate and ((paid > 0) & (paid < self.fewest)).any()
        if cells.people.min() < FEWEST / 2 or is_private:
            return -np.inf
        if cells.is_rate:  # One more row of each kind, or a rate of 0 or 1 would look certain.
            rows = self._counts.sum(1) + 2
            rates = (self._counts[:, 1] + 1) / rows
            variances = rates * (1 - rates) / (rows - 2)
        else:
            variances = mean_spread(cells).error ** 2
        inside, outside = (Means(cells.means[at], variances[at]) for at in (np.s_[:2], np.s_[2:]))
        everyone, way = Means(self.overall, np.zeros(2)), self.candidate.way
        is_clear = excess(inside, everyone, cells.is_rate, way) > _CLEARLY
        if not (is_clear and stands_out(inside, everyone, cells.is_rate, way)):
            return -np.inf
        return float(excess(inside, outside, cells.is_rate, way))

    @property
    def p_value(self) -> float:
        """Two-sided, though the search fixed the direction: that leaves room for skewed rows."""
        return min(2 * float(stdtr(max(self.cells.people.min() - 1, 1), -self.z)), 1)

    def without(self, other: "Trial") -> "Trial":
        """Return the trial on the rows outside another's segment."""
        return replace(self, rows=self.rows.take(~other.candidate.holds(self.rows.places)))

    def gap(self, worse: int, better: int, confidence: float) -> Gap:
        """Measure the gap inside between two of the `cells`, as a difference or as a share."""
        cells, tail = self.cells, (1 - confidence) / 2
        own, other = cells.means[[worse, better]]
        if cells.is_rate:
            limits = pair_limits(self._counts[[better, worse]], tail, log=False)
            bounds = np.array([-limits[1, 0], limits[0, 1]])
        elif other > 0:
            reach = mean_spread(cells).reach(tail).T
            ratios = ratio_bounds(own, reach[worse], other, reach[better])
            bounds = cells.side * (1 - np.maximum(ratios, least_ratio(cells)))
        else:
            return Gap()
        return Gap.of(cells.gap(own, other), [bounds, bounds])
