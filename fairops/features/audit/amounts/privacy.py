"""Which figures would show what one person, or a handful, is paid.

Hiding a tiny group's own figures is not enough. Means and counts give sums, and a sum less all its
other parts gives the hidden one. So further means are withheld, the smallest groups' first, until
no such subtraction works: the complementary suppression of official statistics (Cox, 1980).
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fairops.features.audit.comparing import Scope
from fairops.metrics.outcomes import Outcomes

# Amounts that add up but for rounding leave less than this share of their variance.
_ADDS_UP = 1e-5


class Withheld(IntEnum):
    """How much of a group's figures is kept from pages, spreadsheets and logs."""

    NOTHING = 0
    MEAN = 1
    AMOUNTS = 2
    """Few of the group get any, so only the share who do is shown."""
    ALL = 3


class _Cell(NamedTuple):
    amount: str
    part: str | None
    key: frozenset[tuple[str, str]]
    """The group's value in each protected column."""

    @property
    def columns(self) -> frozenset[str]:
        return frozenset(column for column, _ in self.key)


def withheld(
    published: Sequence[Scope], scopes: Sequence[Scope], outcomes: Sequence[Outcomes], fewest: int
) -> list[list[Withheld]]:
    """Say what to withhold of each published group, so that any figure mixes `fewest` people.

    `scopes` also hold the rows that lack a protected column, whose sum two tables would differ by.
    """
    states: dict[_Cell, Withheld] = {}
    paid: dict[_Cell, int] = {}
    sizes: dict[_Cell, int] = {}
    for scope in scopes:
        rows = scope.rows
        getting = rows.take(rows.values != 0).people
        for cell, people, count in zip(_cells(scope), rows.people, getting, strict=True):
            few = Withheld.AMOUNTS if 0 < count < fewest else Withheld.NOTHING
            states[cell], sizes[cell] = Withheld.ALL if 0 < people < fewest else few, int(people)
            if count:  # A sum of nothing is known, and hides no other.
                paid[cell] = int(count)
    adding_up, cells = _adding_up(outcomes), [list(_cells(scope)) for scope in published]
    for cell in paid:
        # A total that lacks a few of its part's people would give theirs.
        others = (cell._replace(amount=n) for own in adding_up if cell.amount in own for n in own)
        if any(0 < sizes.get(other, 0) - sizes[cell] < fewest for other in others):
            states[cell] = max(states[cell], Withheld.MEAN)
    if hidden := {cell for cell in paid if states[cell]}:
        sums, shown = list(_sums(list(paid), adding_up)), {cell for own in cells for cell in own}
        for cell in _complement(hidden, sums, paid, shown, fewest):
            states[cell] = Withheld.MEAN
    return [[states[cell] for cell in own] for own in cells]


def _cells(scope: Scope) -> Iterator[_Cell]:
    for key in scope.rows.groups.keys.to_dict("records"):
        yield _Cell(scope.rows.name, scope.part, frozenset(key.items()))


def _adding_up(outcomes: Sequence[Outcomes]) -> list[set[str]]:
    """Find the sets of amounts of which each follows from the others, as a total and its parts."""
    table = np.full((max(own.places.max() for own in outcomes) + 1, len(outcomes)), np.nan)
    for place, own in enumerate(outcomes):
        table[own.places, place] = own.values
    table = table[~np.isnan(table).any(1)]
    table = table[:: max(len(table) // 20_000, 1)]
    found, free = list[set[str]](), list[int]()
    for place in range(len(outcomes) if len(table) > len(outcomes) else 0):
        own, earlier = table[:, place], table[:, free]
        shares = np.linalg.lstsq(earlier, own)[0]
        if not free or np.mean((own - earlier @ shares) ** 2) > _ADDS_UP * own.var():
            free.append(place)
            continue
        used = np.array(free)[((earlier * shares) ** 2).mean(0) > _ADDS_UP * own.var()]
        found.append({outcomes[at].name for at in (place, *used)})
    return found


def _sums(cells: list[_Cell], adding_up: list[set[str]]) -> Iterator[list[_Cell]]:
    """Yield each set of cells in which any one's sum follows from the others'."""
    found: dict[tuple[object, ...], list[_Cell]] = defaultdict(list)
    columns = sorted({column for cell in cells for column in cell.columns})
    for cell in cells:
        found["over the parts", cell.amount, cell.key].append(cell)
        for pair in sorted(cell.key) if cell.part is None else ():
            found["over the intersections", cell.amount, pair].append(cell)
        for both in combinations(columns, 2):
            if len(cell.key) == 1 and cell.columns <= set(both):
                found["everyone, by two columns", cell.amount, cell.part, both].append(cell)
        for place, names in enumerate(adding_up):
            if cell.amount in names:
                found["over the amounts", place, cell.part, cell.key].append(cell)
    for (kind, *_), own in found.items():
        # Without intersections or parts, such a set holds one cell and is no sum.
        if len(own) > 1 or kind == "over the amounts":
            yield own


def _complement(
    hidden: set[_Cell],
    sums: list[list[_Cell]],
    paid: dict[_Cell, int],
    published: set[_Cell],
    fewest: int,
) -> set[_Cell]:
    """Pick more cells, until each sum hides none, or several with enough people between them."""
    tiny, hidden = hidden, set(hidden)
    sums_of: dict[_Cell, list[int]] = defaultdict(list)
    for place, own in enumerate(sums):
        for cell in own:
            sums_of[cell].append(place)
    waiting = sorted({place for cell in hidden for place in sums_of[cell]})
    touched = set(waiting)
    while waiting:
        own = sums[place := waiting.pop(0)]
        unknown = [cell for cell in own if cell in hidden]
        shown = [cell for cell in own if cell not in hidden]
        if not shown or (len(unknown) > 1 and sum(paid[cell] for cell in unknown) >= fewest):
            continue
        # The whole's figures matter most. Then the best cell is one that starts no new chain.
        chosen = min(
            shown,
            key=lambda cell: (
                cell in published,
                cell.part is None,
                len(cell.key) == 1,
                sum(other not in touched for other in sums_of[cell]),
                paid[cell],
            ),
        )
        hidden.add(chosen)
        touched.update(sums_of[chosen])
        waiting += [other for other in sums_of[chosen] if other != place or paid[chosen] < fewest]
    return hidden - tiny
