"""The sums that an audit's means give away, and what can be worked out from them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from fairops.features.audit.comparing import Scope
from fairops.features.audit.parts import Parts
from fairops.metrics import Groups
from fairops.metrics.outcomes import Outcomes

# Amounts that add up but for rounding leave less than this share of their variance.
_ADDS_UP = 1e-5
Formula = dict[str, float]
"""The factors by which some amounts add up to 0 in every row, as a total and its parts do."""


class Cell(NamedTuple):
    """The sum of one amount over one group, in the whole or in a part."""

    amount: str
    part: str | None
    key: frozenset[tuple[str, str]]
    """The group's value in each protected column."""

    @property
    def columns(self) -> frozenset[str]:
        return frozenset(column for column, _ in self.key)


def _keys(groups: Groups) -> list[frozenset[tuple[str, str]]]:
    return [frozenset(zip(groups.columns, key, strict=True)) for key in groups.keys.to_numpy()]


def cells_of(scope: Scope) -> list[Cell]:
    return [Cell(scope.rows.name, scope.part, key) for key in _keys(scope.rows.groups)]


def formulas(outcomes: Sequence[Outcomes]) -> list[Formula]:
    """Find each amount that follows from the earlier ones."""
    table = np.full((max(own.places.max() for own in outcomes) + 1, len(outcomes)), np.nan)
    for place, rows in enumerate(outcomes):
        table[rows.places, place] = rows.values
    table = table[~np.isnan(table).any(1)]
    found, free = list[Formula](), list[int]()
    for place in range(len(outcomes) if len(table) > len(outcomes) > 1 else 0):
        own, earlier = table[:, place], table[:, free]
        shares, least = np.linalg.lstsq(earlier, own)[0], _ADDS_UP * own.var()
        if not free or np.mean((own - earlier @ shares) ** 2) > least:
            free.append(place)
            continue
        used = np.flatnonzero(((earlier * shares) ** 2).mean(0) > least)
        found.append(
            {outcomes[free[at]].name: shares[at] for at in used} | {outcomes[place].name: -1}
        )
    return found


def relations(cells: Collection[Cell], adding_up: Sequence[Formula]) -> Iterator[list[Cell]]:
    """Yield each set of cells in which any one's sum follows from the others'."""
    found: dict[tuple[object, ...], list[Cell]] = defaultdict(list)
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
    return (own for own in found.values() if len(own) > 1)


def _people(rows: Outcomes, parts: np.ndarray, count: int) -> np.ndarray:
    """Count each group's people in each part, with the parts running fastest."""
    if rows.groups.probable:
        return np.transpose([rows.take(parts == part).people for part in range(count)]).ravel()
    codes = rows.groups.codes.astype(np.intp) * count + parts
    return replace(rows, groups=Groups.numbered(codes, len(rows.groups) * count)).people


@dataclass(frozen=True)
class Equations:
    """What the cells say about the finest sums: of one amount, part and intersection."""

    cells: list[Cell]
    matrix: sparse.csr_array
    """A row for each of the `cells`, and then one for each formula and finest group."""
    is_tiny: np.ndarray
    """Marks the finest sums that hold too few people."""

    @classmethod
    def of(
        cls,
        outcomes: Sequence[Outcomes],
        parts: Parts | None,
        adding_up: Sequence[Formula],
        fewest: int,
    ) -> Self:
        names: list[str | None] = [*parts.names] if parts else [None]
        terms: dict[Cell, list[int]] = defaultdict(list)
        finest, is_tiny = dict[Cell, int](), []
        for rows in (own.take(own.values != 0) for own in outcomes):
            keys = _keys(rows.groups)
            within = parts.codes[rows.places] if parts else np.zeros(len(rows), np.intp)
            people = _people(rows, within, len(names))
            for at in np.flatnonzero(people).tolist():
                own = Cell(rows.name, names[at % len(names)], keys[at // len(names)])
                wider = [own.key, *(frozenset([pair]) for pair in sorted(own.key))]
                for cell in dict.fromkeys(
                    Cell(rows.name, p, k) for p in (own.part, None) for k in wider
                ):
                    terms[cell].append(len(finest))
                finest[own] = len(finest)
                is_tiny.append(people[at] < fewest)
        lines = [dict.fromkeys(own, 1.0) for own in terms.values()]
        for part, key in dict.fromkeys(own[1:] for own in finest):
            for formula in adding_up:
                each = {Cell(name, part, key): factor for name, factor in formula.items()}
                lines.append({finest[cell]: each[cell] for cell in each if cell in finest})
        places = [place for line in lines for place in line]
        factors = [factor for line in lines for factor in line.values()]
        starts = np.cumsum([0, *map(len, lines)])
        matrix = sparse.csr_array((factors, places, starts), (len(lines), len(finest)))
        return cls(list(terms), matrix, np.array(is_tiny, bool))

    def telling(self, shown: Collection[Cell]) -> list[Cell]:
        """Return the shown cells from which some tiny sum mainly follows, or none if none does.

        A sum follows just if no change to the finest sums that keeps the equations true moves it.
        A random such change moves all the others.
        """
        from scipy.sparse.linalg import lsmr

        if not self.is_tiny.any():
            return []
        known = [at for at, cell in enumerate(self.cells) if cell in shown]
        matrix = self.matrix[[*known, *range(len(self.cells), self.matrix.shape[0])]]
        scale = np.maximum((matrix * matrix).sum(1), 1e-12) ** -0.5
        columns = (matrix * scale[:, None]).T.tocsr()

        def mix(target: np.ndarray) -> np.ndarray:
            return lsmr(columns, target, atol=1e-13, btol=1e-13, conlim=0, maxiter=5000)[0]

        change = np.random.default_rng(0).normal(size=len(self.is_tiny))
        fixed = self.is_tiny & (abs(change - columns @ mix(change)) < 1e-6)
        if not (known and fixed.any()):
            return []
        weights = abs(scale * mix(np.eye(1, len(fixed), int(fixed.argmax()))[0]))[: len(known)]
        return [self.cells[known[at]] for at in np.flatnonzero(weights > weights.max() / 3)]
