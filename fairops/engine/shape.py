"""The sizes of a stack's data, and where a fold's own features lie within them."""

from dataclasses import dataclass, field

import numpy as np

from fairops.data.problem import Problem


@dataclass(frozen=True)
class Shape:
    numbers: int
    """The numeric inputs, and then the padded indicators of their gaps."""
    widths: tuple[int, ...]
    """The padded number of categories in each categorical column."""
    groups: int
    columns: tuple[tuple[int, ...], ...] = ()
    """Where each protected column counts alone: for each of them, each group's value in it."""
    unused: tuple[int, ...] = field(default=(), compare=False, repr=False)
    """The indicators of gaps that this fold lacks. Compiled code is the same whichever they are."""

    @classmethod
    def of(cls, problem: Problem) -> "Shape":
        widths = tuple(problem.capacity[c.name] for c in problem.inputs if c.is_categorical)
        groups = problem.groups
        alone = groups.memberships.values() if groups.are_separate else ()
        columns = tuple(tuple(members.argmax(1).tolist()) for members in alone)
        numbers = [column.name for column in problem.inputs if not column.is_categorical]
        gapped = [place for place, name in enumerate(numbers) if name in problem.capacity]
        learned = problem.encoder.fills if gapped else {}
        unused = tuple(len(numbers) + k for k, place in enumerate(gapped) if place not in learned)
        return cls(len(numbers) + len(gapped), widths, len(groups), columns, unused)

    @property
    def own_numbers(self) -> np.ndarray:
        """Where this fold's numbers and indicators of gaps lie among the padded ones."""
        return np.delete(np.arange(self.numbers), self.unused)

    @property
    def categories(self) -> int:
        return sum(self.widths)

    @property
    def features(self) -> int:
        return self.numbers + self.categories

    @property
    def starts(self) -> np.ndarray:
        """Where each column's block begins among the categories."""
        return np.cumsum([0, *self.widths])[:-1]

    def positions(self, own_widths: tuple[int, ...]) -> np.ndarray:
        """Where a fold's own features lie among the padded ones."""
        starts = self.numbers + self.starts
        blocks = [start + np.arange(width) for start, width in zip(starts, own_widths, strict=True)]
        return np.concatenate([self.own_numbers, *blocks])
