"""The columns that an audit is given, from a file or from arrays."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from fairops.data.rows import one_row_each
from fairops.io.table import Table


@dataclass(frozen=True)
class Inputs:
    """Unchecked columns that share one index of row numbers."""

    labels: pd.Series | None
    predictions: pd.Series | None
    scores: pd.Series | None
    groups: Table
    file: Table | None = None
    """All its columns, if the inputs came from one."""
    weights: Table | None = None
    """With that one column, as `by` and `counts` have theirs."""
    ids: pd.Series | None = None
    by: Table | None = None
    period: str | None = None
    counts: Table | None = None

    @property
    def columns(self) -> dict[str, str]:
        """Their names, by role."""
        named = {"label": self.labels, "prediction": self.predictions, "score": self.scores}
        for role, table in {"weight": self.weights, "count": self.counts}.items():
            named[role] = table and table.cells.iloc[:, 0]
        named["id"] = self.ids
        return {role: str(cells.name) for role, cells in named.items() if cells is not None}

    @property
    def table(self) -> Table:
        """The file, or else the given columns side by side."""
        if self.file:
            return self.file
        given = pd.concat([getattr(own, "cells", own) for own in self._given.values()], axis=1)
        return Table(given.loc[:, ~given.columns.duplicated()])

    def repeated(self, counts: np.ndarray) -> "Inputs":
        """Return the inputs with a row for each person."""
        changes: dict[str, Any] = {
            name: one_row_each(own, counts) if isinstance(own, Table) else own.repeat(counts)
            for name, own in self._given.items()
        }
        return replace(self, **changes)

    @property
    def _given(self) -> dict[str, Table | pd.Series]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: own for name, own in values.items() if isinstance(own, Table | pd.Series)}
