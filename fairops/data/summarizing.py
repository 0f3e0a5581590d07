"""Giving a model that is to be stored its classes and a summary of its training rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fairops.data.background import FEWEST_PEOPLE, Cells, made_up, no_ones
from fairops.data.problem import Problem
from fairops.model.columns import Column, group_places, select
from fairops.model.encoder import outlier_limits
from fairops.model.fitted import FittedModel
from fairops.model.summary import Sizes, Summary
from fairops.values import as_categories, places_among

_SAMPLED, _SEGMENTED, _SEGMENT_COLUMNS = 20_000, 5000, 100
_RARE = "(other)"
MOSTLY = 0.8


def for_storing(
    model: FittedModel, problem: Problem, classes: tuple[str, str], rows: np.ndarray | None = None
) -> FittedModel:
    """Add the classes, and a summary of the `rows` (by default all) that the model learned."""
    key = "summary", rows if rows is None else hash(rows.tobytes())
    if key not in problem.memo:
        problem.memo[key] = _Training(problem if rows is None else problem.take(rows, problem.seed))
    return replace(model, classes=classes, summary=problem.memo[key].summary_for(model))


def bins_of(column: Column, cells: pd.Series, background: Sequence[Any]) -> np.ndarray:
    """Return each cell's place among the distinct values of the background, or −1 for a gap."""
    known = sorted(set(background) - {None})
    if column.kind == "number":
        numbers = column.numbers(cells)
        return np.where(np.isnan(numbers), -1, np.searchsorted(known, numbers))
    own = as_categories(cells, column.missing)
    places = np.array(places_among(known, list(own.categories)), dtype=int)
    return np.append(np.where(places < 0, len(known), places), -1)[own.codes]


@dataclass(frozen=True, eq=False)
class _Training:
    problem: Problem
    by_columns: dict[tuple[str, ...], Summary] = field(default_factory=dict)

    @cached_property
    def columns(self) -> dict[str, Column]:
        both = sorted([*self.problem.inputs, *self.problem.protected], key=lambda c: c.kind)
        return {column.name: column for column in both}

    @cached_property
    def ids(self) -> np.ndarray:
        ids = self.problem.ids
        return np.arange(len(self.problem)) if ids is None else pd.factorize(ids)[0]

    @cached_property
    def people(self) -> np.ndarray:
        """One row of each person, in random order."""
        order = np.random.default_rng(0).permutation(len(self.problem))
        return order[~pd.Index(self.ids[order]).duplicated()]

    @cached_property
    def cells(self) -> dict[str, Cells]:
        columns = list(self.columns.values())
        pairs = zip(columns, select(self.problem.table, columns), strict=True)
        return {
            column.name: Cells(column.numbers(values))
            if column.kind == "number"
            else self._categories(column, values)
            for column, values in pairs
        }

    def _categories(self, column: Column, values: pd.Series) -> Cells:
        cells, least = as_categories(values, column.missing), self.problem.min_category_rows
        counts = np.bincount(
            cells.codes[self.people].astype(int) + 1, None, len(cells.categories) + 1
        )[1:]
        order = np.argsort(-counts, kind="stable")
        common = order[counts[order] >= max(FEWEST_PEOPLE, least)]
        places = np.append(np.full(len(counts), len(common), dtype=float), np.nan)
        places[common] = np.arange(len(common))
        # Only a model that pools rare categories has a use for one that stands for them all.
        pools = least > 1 and column.name not in (own.name for own in self.problem.protected)
        return Cells(places[cells.codes], [*cells.categories[common], *[_RARE] * pools])

    @cached_property
    def rows(self) -> dict[str, np.ndarray]:
        people = self.people[:_SAMPLED]
        weights = np.bincount(self.ids, self.problem.unit_weights)[self.ids[people]]
        rows = made_up(list(self.cells.values()), people, weights, np.random.default_rng(0))
        return dict(zip(self.cells, rows.T, strict=True))

    @cached_property
    def sizes(self) -> dict[str, Sizes]:
        numeric = {name: cells.values for name, cells in self.cells.items() if cells.names is None}
        found = {name: _sizes(own[self.people[:_SAMPLED]], own) for name, own in numeric.items()}
        return {name: sizes for name, sizes in found.items() if sizes}

    def summary_for(self, model: FittedModel) -> Summary:
        if (names := tuple(column.name for column in model.columns)) not in self.by_columns:
            background = self._background(names) if names else {}
            sizes = {name: self.sizes[name] for name in names if name in self.sizes}
            protected = [c.name for c in self.problem.protected if c.name in names]
            empty_in = self._empty_in(background)
            self.by_columns[names] = Summary(background, sizes, empty_in, [], protected)
        summary = replace(self.by_columns[names], personal=list(self._personal(model)))
        return _of_known_groups(summary, model)

    def _background(self, names: Sequence[str]) -> dict[str, list[Any]]:
        cells, rows = [self.cells[n] for n in names], [self.rows[n] for n in names]
        kept = no_ones(np.column_stack(rows), cells, self.ids, np.random.default_rng(0))
        return dict(zip(names, map(_spelled, kept.T, cells), strict=True))

    def _empty_in(self, background: dict[str, list[Any]]) -> dict[str, tuple[str, list[int]]]:
        """Find where gaps are to be expected, as in a spouse's income among single people."""
        people, found, best = self.people[:_SEGMENTED], {}, dict[str, int]()
        gaps = {name: np.isnan(self.cells[name].values[people]) for name in background}
        if not (gaps := {name: own for name, own in gaps.items() if own.sum() >= FEWEST_PEOPLE}):
            return {}
        empty = np.column_stack(list(gaps.values())).astype(np.float32)
        coarsest = sorted(background, key=lambda name: len(set(background[name])))
        columns = [self.columns[name] for name in coarsest[:_SEGMENT_COLUMNS]]
        for column, cells in zip(columns, select(self.problem.table, columns), strict=True):
            bins = bins_of(column, cells.iloc[people], background[column.name]) + 1
            members = sparse.csr_array((np.ones(len(bins), np.float32), (bins, range(len(bins)))))
            # A gap explains no other, since a failed join empties several columns at once.
            counts, sizes = (members @ empty)[1:], np.bincount(bins)[1:, None]
            mostly = (counts >= MOSTLY * sizes) & (counts >= FEWEST_PEOPLE)
            for name, told, own in zip(gaps, (counts * mostly).sum(0), mostly.T, strict=True):
                if told > best.get(name, 0):
                    best[name], found[name] = told, (column.name, np.flatnonzero(own).tolist())
        return found

    def _personal(self, model: FittedModel) -> Iterator[str]:
        first = model.encoder.encode(self.problem.table[:1]) if model.pickles else None
        if first and any(own.keeps_rows(len(self.problem), first) for own in model.pickles):
            yield "a classifier that keeps training rows"
        for coding in model.encoder.categories:
            if 2 * len(coding.levels) >= len(self.people):
                (cells,) = select(self.problem.table, [coding.column])
                owners = pd.Series(self.ids).groupby(coding.encode(cells)).nunique()
                if 2 * (owners == 1).sum() >= len(self.people):
                    yield f"categories of '{coding.column.name}' that name single people"


def _spelled(values: np.ndarray, cells: Cells) -> list[Any]:
    return [
        None if np.isnan(value) else value if cells.names is None else cells.names[int(value)]
        for value in values.tolist()
    ]


def _of_known_groups(summary: Summary, model: FittedModel) -> Summary:
    """Drop background rows of groups that a classifier which takes the groups never saw."""
    for own in model.pickles:
        if own.protected and own.groups:
            known = group_places(summary.rows(own.protected), own.protected, own.groups[1:]) >= 0
            rows = {n: np.array(c, object)[known].tolist() for n, c in summary.background.items()}
            # The bins of `empty_in` are places among the background's values.
            same = {n for n, c in rows.items() if set(c) == set(summary.background[n])}
            empty_in = {name: own for name, own in summary.empty_in.items() if own[0] in same}
            summary = replace(summary, background=rows, empty_in=empty_in)
    return summary


def _sizes(sampled: np.ndarray, every: np.ndarray) -> Sizes | None:
    sizes = np.sort(abs(sampled[abs(sampled) > 0]))
    if len(sizes) < 2 * FEWEST_PEOPLE:
        return None
    limits = outlier_limits(sizes) or (0, np.inf)  # Training itself may hold codes.
    small, usual, large = np.quantile(sizes[sizes <= limits[1]], [0.03, 0.5, 0.97])
    least, largest = sizes[FEWEST_PEOPLE - 1], sizes[-FEWEST_PEOPLE]
    # A segment may lie in a tail of the training rows, but not far beyond it.
    low, high = max(min(usual / 300, small), least / 10), min(max(usual * 300, large), largest * 10)
    # Rounded and then moved off the round figure, so that none is a person's number.
    low, high, largest = (float(f"{size:.2g}") * 1.0001 for size in (low, high, largest))
    return Sizes(low, high, largest, bool((every == 0).any()))
