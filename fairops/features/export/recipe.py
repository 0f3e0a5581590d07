"""The whole path from raw columns to the decision, which each format is written from.

All its thresholds are on raw numbers, and all its ranges have the form low < x <= high.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

import numpy as np

from fairops.features.export.doubles import Steps
from fairops.model.fitted import GroupShifts

TIE = 1e-12
"""Sums in another order round otherwise, so there a total this close to the cut ties with it."""


@dataclass(frozen=True, eq=False)
class Number:
    """A column of numbers, with all that counts as a gap in it."""

    name: str
    blanks: tuple[str, ...]
    """The texts that mean a gap."""
    codes: tuple[float, ...]
    """The numbers that mean a gap."""
    far: tuple[tuple[float, float], ...]
    """The ranges of fillers such as 999999999, which hold for either sign."""

    def is_gap(self, numbers: np.ndarray) -> np.ndarray:
        found = np.isnan(numbers) | np.isin(numbers, self.codes)
        for low, high in self.far:
            found |= (low < abs(numbers)) & (abs(numbers) <= high)
        return found


@dataclass(frozen=True, eq=False)
class Buckets:
    """A number that is turned into a code by its range."""

    number: Number
    steps: Steps
    gap: int

    @property
    def name(self) -> str:
        return self.number.name


@dataclass(frozen=True, eq=False)
class Categories:
    """A text that is turned into a code, whatever its case, its spacing and a final ".0"."""

    name: str
    listed: dict[str, int]
    """The texts that the model knows."""
    retyped: dict[str, int]
    """What a typed column makes of those, such as 2139 of 02139, or 1 of true."""
    padded: dict[str, int]
    """The digits that may also follow zeros, unless that spells one of the texts above."""
    gap: int
    other: int


Coded: TypeAlias = Buckets | Categories


@dataclass(frozen=True, eq=False)
class Lookup:
    """A value, or a row of values, for each code."""

    source: Coded
    values: np.ndarray


@dataclass(frozen=True, eq=False)
class Slope:
    """A number that is rounded down, clipped, rounded to float32, scaled and weighted."""

    source: Number
    floor: bool
    limits: tuple[float, float] | None
    single: bool
    center: float
    spread: float
    weights: np.ndarray
    gap: np.ndarray
    """What a gap gives in place of the weighted number."""


@dataclass(frozen=True, eq=False)
class Split:
    on: Number | Lookup
    upper: float
    """The largest value that goes left. It is infinite where only gaps are split off."""
    gap_left: bool
    left: "Node"
    right: "Node"


Node: TypeAlias = Split | float


def splits_of(node: Node) -> Iterator[Split]:
    pending = [node]
    while pending:
        if isinstance(node := pending.pop(), Split):
            yield node
            pending += node.right, node.left


@dataclass(frozen=True, eq=False)
class Forest:
    """A base, to which the trees are added in their order."""

    base: float
    trees: list[Node]

    @cached_property
    def inputs(self) -> list[Number | Lookup]:
        return list(dict.fromkeys(split.on for tree in self.trees for split in splits_of(tree)))


@dataclass(frozen=True, eq=False)
class Layers:
    """A network whose first layer is a sum of one term for each input. It may be the only one."""

    inputs: list[Slope | Lookup]
    biases: list[np.ndarray]
    kernels: list[np.ndarray] = field(default_factory=list)
    """The kernels of the layers after the first."""
    activations: list[str] = field(default_factory=lambda: ["linear"])

    @property
    def is_linear(self) -> bool:
        return self.activations == ["linear"]


@dataclass(frozen=True, eq=False)
class Member:
    """One model of a mixture, or the only one."""

    margin: Forest | Layers
    is_log_odds: bool = True
    """Whether its margin is the log-odds of its score, or else the score itself."""
    weight: float = 1.0
    votes_above: float | None = None
    """If set, it gives 1 for a margin above this and else 0, in place of its score."""


@dataclass(frozen=True, eq=False)
class Cuts:
    """The totals above which the prediction is 1."""

    common: float
    readers: tuple[Coded, ...] = ()
    """The protected columns. A code is a place in the column's `names`; the next is unknown."""
    names: tuple[list[str], ...] = ()
    of_groups: dict[tuple[int, ...], float] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Recipe:
    columns: dict[str, bool]
    """Each raw column, and whether it holds numbers."""
    members: list[Member]
    cuts: Cuts
    keeps_order: bool
    """Whether adding up in the given order repeats the model's sums to the last bit."""
    tolerance: float
    """How far the model's own rounding may take its scores from an export's."""
    meanings: tuple[str, ...]
    """The predictions 0 and 1 in words, such as "1 (yes, adverse)". An amount has none."""
    shifts: GroupShifts | None = None
    """What moves an amount. Its rows are in the order of the groups of `cuts`."""
    floor: float | None = None

    @property
    def is_amount(self) -> bool:
        return not self.meanings

    def outputs_text(self, score: str, prediction: str) -> str:
        if self.is_amount:
            return f"{prediction} is the amount, and {score} is that before any shift or floor"
        return f"{score} runs from 0 to 1, and {prediction} is {' or '.join(self.meanings[::-1])}"

    @property
    def is_mixed(self) -> bool:
        """Whether the total is the members' weighted sum, or else the only member's margin."""
        first, *others = self.members
        return bool(others) or first.weight != 1 or first.votes_above is not None

    @property
    def is_log_odds(self) -> bool:
        """Whether the total is the log-odds of the score, or else the score itself."""
        return not self.is_mixed and self.members[0].is_log_odds

    @cached_property
    def sources(self) -> list[Number | Coded]:
        """The readings of raw columns that can change a score or a decision."""
        used = (one for member in self.members for one in member.margin.inputs)
        places = {name: place for place, name in enumerate(self.columns)}
        found = dict.fromkeys([*map(source_of, used), *self.cuts.readers])
        return sorted(found, key=lambda source: places[source.name])


def ramps(shifts: GroupShifts) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the knots, the shifts, and the slopes between the knots, each with a row a group."""
    knots, values = np.array(shifts.knots), np.array(shifts.shifts)
    return knots, values, np.diff(values) / np.where(np.diff(knots) > 0, np.diff(knots), np.inf)


def source_of(used: Number | Coded | Lookup | Slope) -> Number | Coded:
    return used.source if isinstance(used, Lookup | Slope) else used
