"""The table that an audit is given, and which of its columns is what."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from fairops.data.rows import Roles
from fairops.data.tables import as_frame, as_series, check_paired, each_column, side_by_side
from fairops.errors import InputError
from fairops.features.audit.parts import split_by
from fairops.io.table import Table
from fairops.options import AuditOptions, Layout, RowOptions
from fairops.values import widened


@dataclass(frozen=True)
class Inputs:
    """An unchecked table, with the names of the columns that an audit reads."""

    table: Table
    roles: Roles
    prediction: str | None
    score: str | None
    by: str | None
    period: str | None
    is_whole: bool
    """Whether the user gave a table, whose other columns may show that one is misread."""

    @classmethod
    def from_table(
        cls, table: Table, named: Mapping[str, Any], by: Any, period: str | None, rows: RowOptions
    ) -> Self:
        """Find the columns that are `named` as the label, prediction, score and group."""
        roles = Roles.find(
            table, rows, () if named["group"] is None else named["group"], named["label"]
        )
        if roles.label in roles.groups:
            raise InputError("An audit needs at least one --group, and the label cannot be one.")
        by, period = (None, None) if by is None else split_by(table, by, period)
        if by in roles.groups:
            raise InputError(
                f"--by {by} would leave one group in each part. Choose another column."
            )
        prediction, score = (
            None if named[role] is None else table.find(named[role])
            for role in ("prediction", "score")
        )
        return cls(table, roles, prediction, score, by, period, is_whole=True)

    @classmethod
    def from_arrays(
        cls, groups: Any, arrays: Mapping[str, Any], period: str | None, layout: Layout
    ) -> Self:
        """Make a table of the groups and the other `arrays`, which go by their arguments' names."""
        if groups is None:
            raise InputError("An audit needs `groups`: the protected group of each row.")
        protected = as_frame(groups, "group")
        check_paired(**arrays, **each_column("groups", groups))
        given = {key: as_series(cells, key) for key, cells in arrays.items() if cells is not None}
        table, names = side_by_side(protected, given)
        roles = Roles(tuple(protected), *map(names.get, ("labels", "sample_weight", "count", "id")))
        prediction, score, by = map(names.get, ("predictions", "scores", "by"))
        table = replace(table, decimal=layout.decimal)
        return cls(table, roles, prediction, score, by, period, is_whole=False)

    @property
    def label(self) -> str | None:
        return self.roles.label

    @property
    def columns(self) -> dict[str, str]:
        """The columns' names by their role, but for the protected ones and `by`."""
        named = {"label": self.label, "prediction": self.prediction, "score": self.score}
        return {role: name for role, name in named.items() if name} | self.roles.of_rows

    def read_scores(self, options: AuditOptions) -> pd.Series | None:
        if self.score is None:
            return None
        cells = self.table.cells.copy(deep=False)
        cells[self.score] = widened(cells[self.score])
        numbers = replace(self.table, cells=cells).numbers
        return numbers.read(self.score, options.missing_in(self.score))
