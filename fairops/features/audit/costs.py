"""Costs of errors that differ by row, as the loss from a missed fraud does."""

from typing import NamedTuple, Self

import numpy as np

from fairops.data.missing import refuse_empty
from fairops.data.rows import Rows
from fairops.errors import InputError
from fairops.options import AuditOptions
from fairops.values import cell_at


class RowCosts(NamedTuple):
    values: np.ndarray
    """What a wrong decision costs in each row: a false positive's cost, or a false negative's."""
    means: tuple[float, float]

    @classmethod
    def read(cls, rows: Rows, sides: tuple[float | str, ...], options: AuditOptions) -> Self:
        """Read two costs, each a number or a column. A row needs only that of its own label."""
        labels, values, means = np.asarray(rows.labels), np.empty(len(rows)), []
        for label, side in enumerate(sides):
            own = labels == label
            values[own] = _column(rows, side, own, options) if isinstance(side, str) else side
            weights = None if rows.weights is None else rows.weights[own]
            means.append(float(np.average(values[own], weights=weights)) if own.any() else 1.0)
            if not means[-1]:
                raise InputError(
                    f"Every cost in '{side}' is 0 where {rows.target.label} = "
                    f"{rows.target.classes[label]}, so that error would be free. --cost takes the "
                    "false positive's cost first, and then the false negative's."
                )
        return cls(values, (means[0], means[1]))

    def weighing(self, rows: Rows) -> np.ndarray:
        """Return the weights under which the mean costs add up as the rows' own do."""
        shares = self.values / np.array(self.means)[np.asarray(rows.labels)]
        return shares if rows.weights is None else shares * rows.weights


def _column(rows: Rows, name: str, own: np.ndarray, options: AuditOptions) -> np.ndarray:
    cells = rows.table.cells[name][own]
    costs = rows.table.numbers.read(name, options.missing_in(name)).to_numpy()[own]
    refuse_empty(cells, np.isnan(costs), "Give those rows a cost, which may be 0.")
    if (costs < 0).any():
        raise InputError(
            f"A cost cannot be negative, but in '{name}' {cell_at(cells, int(costs.argmin()))}."
        )
    return costs
