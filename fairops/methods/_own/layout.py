"""Where each column that a user counts or names lies among those that a classifier is given."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal, Self

import pandas as pd

from fairops.data.problem import Problem
from fairops.errors import InputError, listing, unknown

Kind = Literal["number", "gap", "category"]


@dataclass(frozen=True)
class Layout:
    names: tuple[str, ...]
    """The columns as the user counts them. Some may not be given."""
    given: tuple[tuple[str, Kind], ...]
    """For each given column, which of `names` it comes from, and what it holds."""
    is_one_hot: bool = False
    can_count: bool = True
    """False after a step that rearranges columns which had moved already."""

    @classmethod
    def of(cls, problem: Problem, columns: list[str] | None, keeps_gaps: bool) -> Self:
        """The layout of what `features` gives."""
        kinds: dict[str, Kind] = {
            column.name: "category" if column.is_categorical else "number"
            for column in problem.inputs
        }
        names = tuple(dict.fromkeys([*problem.input_names, *kinds]))
        if columns is not None:
            return cls(names, tuple((name, kinds[name]) for name in columns))
        numbers, categories = problem.encoder.numbers, problem.encoder.categories
        given: list[tuple[str, Kind]] = [(c.column.name, "number") for c in numbers]
        given += [(c.column.name, "gap") for c in numbers if c.learns_gaps and not keeps_gaps]
        given += [(c.column.name, "category") for c in categories for _ in range(c.width)]
        return cls(names, tuple(given), is_one_hot=True)

    def after(self, output: Any) -> "Layout":
        """The layout of what a pipeline's steps make of these columns."""
        is_named = isinstance(output, pd.DataFrame)
        names = tuple(map(str, output.columns if is_named else range(output.shape[1])))
        categories = set(map(str, output.select_dtypes("category"))) if is_named else set()
        given: tuple[tuple[str, Kind], ...] = tuple(
            (name, "category" if name in categories else "number") for name in names
        )
        return Layout(names, given, can_count=self.can_count and not self.has_moved)

    def among(self, names: list[str], own: list[str]) -> "Layout":
        """The same columns under the names `own`, counted among `names`."""
        kinds = (kind for _, kind in self.given)
        return Layout(tuple(names), tuple(zip(own, kinds, strict=True)))

    @property
    def has_moved(self) -> bool:
        return tuple(name for name, _ in self.given) != self.names

    def counted(self) -> tuple[str, ...]:
        """Return the names for a setting that goes by position, if positions still hold."""
        if not self.can_count:
            raise InputError(
                "it goes by position, but an earlier step rearranges the columns, which were "
                "already one-hot encoded or left out. Use `inputs: raw` with all the inputs, or "
                "have that step keep the columns' names and name them."
            )
        return self.names

    def name(self, column: Any) -> str:
        """The name of a column that is given by name or by position."""
        if not isinstance(column, Integral):
            if column not in self.names:
                raise unknown("column", column, self.names)
            return str(column)
        if not 0 <= int(column) < len(self.counted()):
            raise InputError(
                f"there is no column {column}. Count from 0 among: {listing(self.names)}."
            )
        return self.names[int(column)]

    def places(self, names: Any) -> list[int]:
        """Find the positions of the given columns that come from these names, in their order."""
        return [k for name in names for k, (own, _) in enumerate(self.given) if own == name]
