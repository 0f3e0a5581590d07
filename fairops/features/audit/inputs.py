"""The table that an audit is given, and which of its columns is what."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from fairops.data.missing import spikes
from fairops.data.names import bisg_columns
from fairops.data.rows import Roles, Rows
from fairops.data.tables import as_frame, as_series, check_paired, each_column, side_by_side
from fairops.errors import InputError
from fairops.features.audit import notices
from fairops.features.audit.parts import Parts, read_parts, split_by
from fairops.io.table import Table
from fairops.options import AuditOptions, Layout, RowOptions
from fairops.values import match_key, tidy, widened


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
    amounts: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For each amount, the columns that it adds up."""
    controls: tuple[str, ...] = ()
    costs: tuple[float | str, ...] = ()
    """The costs of the two errors, if either is a column."""
    unscanned: tuple[str, ...] = ()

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

    def with_options(self, options: AuditOptions) -> Self:
        """Find the columns that are named as amounts, controls or costs, or are not scanned."""
        find = self.table.find
        summed = [self._summed(text) for text in options.amount]
        amounts = {" + ".join(columns): columns for columns in summed}
        controls = tuple(dict.fromkeys(map(find, options.control)))
        costs = (find(side) if isinstance(side, str) else side for side in options.cost or ())
        for name in {name for columns in summed for name in columns} & set(self.roles.groups):
            raise InputError(f"'{name}' cannot be both an --amount and a --group.")
        for name in controls:
            if name in (self.prediction, *amounts) or (name,) == self.roles.groups:
                raise InputError(
                    f"--control {name} would leave nothing to compare, since that is "
                    f"{'the --group' if name in self.roles.groups else 'what is audited'}. Name "
                    "what else people differ in, such as their job or their income."
                )
        return replace(
            self,
            amounts=amounts,
            controls=controls,
            costs=tuple(costs) if options.cost_columns else (),
            unscanned=tuple(name for text in options.drop for name in self.table.find_all(text)),
        )

    def _summed(self, text: str) -> tuple[str, ...]:
        """Read `basic+bonus` as two columns, unless a column has that very name."""
        is_column = match_key(text) in map(match_key, self.table.cells.columns)
        return tuple(map(self.table.find, [text] if is_column else text.split("+")))

    @property
    def scanned(self) -> list[str]:
        """The columns that have no role but that of a control, a cost or the parts."""
        amounts = (name for columns in self.amounts.values() for name in columns)
        used = {*self.columns.values(), *self.roles.groups, *amounts, *self.unscanned}
        used |= bisg_columns(self.table)
        used |= {*self.table.copies, str(self.table.unnamed)}
        return [name for name in self.table.cells.columns if name not in used]

    def parts(self, rows: Rows, options: AuditOptions) -> Parts | None:
        if self.by is None:
            return None
        return read_parts(rows.table.cells[self.by], self.period, options.missing_in(self.by))

    @classmethod
    def from_arrays(
        cls,
        groups: Any,
        chances: Mapping[str, Any],
        arrays: Mapping[str, Any],
        several: Mapping[str, Any],
        period: str | None,
        layout: Layout,
    ) -> tuple[Self, dict[str, list[str]]]:
        """Make a table of the groups and the other `arrays`, which go by their arguments' names.

        Each of `several` may hold several columns, whose names in the table are returned too.
        So does each trait's `chances`.
        """
        if groups is None and not chances:
            raise InputError("An audit needs `groups`: the protected group of each row.")
        protected = pd.DataFrame() if groups is None else as_frame(groups, "group")
        several = {**several, **{f"probabilities[{n!r}]": own for n, own in chances.items()}}
        each = {
            name: cells
            for key, own in several.items()
            for name, cells in each_column(key, own).items()
        }
        check_paired(**arrays, **each_column("groups", groups), **each)
        given = {key: as_series(cells, key) for key, cells in arrays.items() if cells is not None}
        frames = {key: as_frame(cells, key) for key, cells in several.items()}
        given |= {f"{key} {name}": own[name] for key, own in frames.items() for name in own}
        table, names = side_by_side(protected, given)
        held = {key: [names[f"{key} {name}"] for name in own] for key, own in frames.items()}
        roles = Roles(tuple(protected), *map(names.get, ("labels", "sample_weight", "count", "id")))
        probable = {str(name): tuple(held[f"probabilities[{name!r}]"]) for name in chances}
        roles = replace(roles, probable=probable).checked()
        prediction, score, by = map(names.get, ("predictions", "scores", "by"))
        table = replace(table, decimal=layout.decimal)
        return cls(table, roles, prediction, score, by, period, is_whole=False), held

    @property
    def label(self) -> str | None:
        return self.roles.label

    @property
    def columns(self) -> dict[str, str]:
        """The columns' names by their role, but for the protected ones and `by`."""
        named = {"label": self.label, "prediction": self.prediction, "score": self.score}
        return {role: name for role, name in named.items() if name} | self.roles.of_rows

    def read_scores(self, options: AuditOptions) -> pd.Series | None:
        return None if self.score is None else read_numbers(self.table, self.score, options)


def read_numbers(table: Table, name: str, options: AuditOptions) -> pd.Series:
    """Read a column as doubles, with NaN for an empty cell."""
    cells = table.cells.copy(deep=False)
    cells[name] = widened(cells[name])
    return replace(table, cells=cells).numbers.read(name, options.missing_in(name))


def odd_codes(name: str, numbers: np.ndarray) -> list[str]:
    """Return a notice of codes such as −9 or 99999. It names no other value, which is someone's."""
    distinct, rows = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    codes = [tidy(code) for code in distinct[spikes(distinct, rows)]]
    return [notices.code_among_amounts(name, codes)] if codes else []
