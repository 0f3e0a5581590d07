"""Which figures would show what one person, or a handful, is paid.

Hiding a tiny group's own figures is not enough. Means and counts give sums, and a sum less all its
other parts gives the hidden one. So further means are withheld, the least wanted first, until no
such subtraction works: the complementary suppression of official statistics (Cox, 1980).
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from enum import IntEnum

from fairops.features.audit.amounts.reading import Amounts
from fairops.features.audit.amounts.sums import Cell, Equations, cells_of, formulas, relations
from fairops.features.audit.comparing import Scope


class Withheld(IntEnum):
    """How much of a group's figures is kept from pages, spreadsheets and logs."""

    NOTHING = 0
    MEAN = 1
    AMOUNTS = 2
    """Few of the group get any, so only the share who do is shown."""
    ALL = 3


def withheld(
    published: Sequence[Scope], scopes: Sequence[Scope], read: Amounts, fewest: int
) -> list[list[Withheld]]:
    """Say what to withhold of each published group, so that any figure mixes `fewest` people.

    `scopes` also hold the rows that lack a protected column, whose sum two tables would differ by.
    """
    states, paid, sizes = dict[Cell, Withheld](), dict[Cell, int](), dict[Cell, int]()
    for scope in scopes:
        rows = scope.rows
        getting = rows.take(rows.values != 0).people
        for cell, people, count in zip(cells_of(scope), rows.people, getting, strict=True):
            few = Withheld.AMOUNTS if 0 < count < fewest else Withheld.NOTHING
            states[cell], sizes[cell] = Withheld.ALL if 0 < people < fewest else few, int(people)
            if count:  # A sum of nothing is known, and hides no other.
                paid[cell] = int(count)
    adding_up, cells = formulas(read.outcomes), list(map(cells_of, published))
    hidden = {cell for cell in paid if states[cell]}
    for cell in paid:
        # A total that lacks a few of its part's people would give theirs.
        others = (cell._replace(amount=n) for own in adding_up if cell.amount in own for n in own)
        if any(0 < sizes.get(other, 0) - sizes[cell] < fewest for other in others):
            hidden.add(cell)
    shown = {cell for own in cells for cell in own}
    references = {own[s.reference] for s, own in zip(published, cells, strict=True) if not s.part}

    def worth(cell: Cell) -> tuple[bool, ...]:
        return cell in shown, cell.part is None, len(cell.key) == 1, cell in references

    _complement(hidden, list(relations(paid, adding_up)), paid, worth, fewest)
    # That leaves the subtractions of several steps, which are rare.
    equations = Equations.of(read.outcomes, read.parts, adding_up, fewest)
    while telling := equations.telling(shown - hidden):
        hidden.add(min(telling, key=lambda cell: (worth(cell), paid.get(cell, 0))))
    states |= {cell: max(states[cell], Withheld.MEAN) for cell in hidden}
    return [[states[cell] for cell in own] for own in cells]


def _complement(
    hidden: set[Cell],
    sums: list[list[Cell]],
    paid: dict[Cell, int],
    worth: Callable[[Cell], tuple[bool, ...]],
    fewest: int,
) -> None:
    """Hide more cells, until each sum hides none, or several with enough people between them."""
    sums_of: dict[Cell, list[int]] = defaultdict(list)
    for place, own in enumerate(sums):
        for cell in own:
            sums_of[cell].append(place)
    waiting = sorted({place for cell in hidden for place in sums_of[cell]})
    touched = set(waiting)

    def cost(cell: Cell) -> tuple[object, ...]:
        """Among cells of equal worth, the best starts no new chain of subtractions."""
        return worth(cell), sum(other not in touched for other in sums_of[cell]), paid[cell]

    while waiting:
        own = sums[waiting.pop(0)]
        unknown = [cell for cell in own if cell in hidden]
        shown = [cell for cell in own if cell not in hidden]
        if shown and (len(unknown) < 2 or sum(paid[cell] for cell in unknown) < fewest):
            hidden.add(chosen := min(shown, key=cost))
            touched.update(sums_of[chosen])
            waiting += sums_of[chosen]
