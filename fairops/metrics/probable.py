"""Groups that are known only as each row's probabilities, as when race is estimated from names.

Counting a row in its likeliest group, or by its probabilities, mixes the groups and hides a gap.
Regressing on the probabilities unmixes them. That gives each row a share in each group, which can
be negative, and which is right if names and places bear on an outcome only through the group.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd

from fairops.metrics.groups import Comparison, Groups

LEAST_CLARITY = 0.1
"""Below it, unmixing would magnify every flaw of the probabilities more than tenfold."""
_FEWEST_CLEAR_ROWS, _FEWEST_TO_LEAD = 30, 100
WEIGHTED_ESTIMATE, WITHIN_PLACES = "weighted", "within_places"


@dataclass(frozen=True, eq=False)
class Unmixing:
    """What one table's probabilities say about how its groups are mixed. It holds no rows."""

    names: tuple[str, ...]
    mixing: np.ndarray
    """The mean probabilities of each group's members, indexed [group, probability]."""
    inverse: np.ndarray
    """What turns a row's probabilities into its shares."""
    clarity: np.ndarray
    """How many people of known group each member is worth, from 0 to 1."""

    @classmethod
    def fit(cls, chances: pd.DataFrame, weights: np.ndarray | None = None) -> Self:
        given = chances.to_numpy(dtype=float)
        moments = (given if weights is None else given * weights[:, None]).T @ given
        sizes = moments.sum(1)
        # Scaled, or a tiny group would be lost in the rounding of a large one.
        scale = np.outer(*[np.where(sizes > 0, sizes, 1) ** -0.5] * 2)
        inverse = np.linalg.pinv(moments * scale, 1e-10, hermitian=True) * scale * sizes
        clarity = 1 / np.diag(np.linalg.inv(moments * scale + 1e-12 * np.eye(len(sizes))))
        mixing = moments / np.where(sizes > 0, sizes, 1)[:, None]
        return cls(tuple(chances.columns), mixing, inverse, clarity.round(9))

    def to_json(self) -> dict[str, Any]:
        return {name: np.asarray(value).tolist() for name, value in vars(self).items()}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        return cls(
            tuple(data["names"]), *(np.array(data[k]) for k in ("mixing", "inverse", "clarity"))
        )


def shares_within(
    chances: np.ndarray, places: np.ndarray, weights: np.ndarray
) -> np.ndarray | None:
    """Unmix by comparing only neighbours, or return None if too few rows share a place.

    The weighted estimate misses just the gap between people with equal probabilities. This takes
    that gap from a regression with an intercept for each place, so it is right however places bear
    on the outcome, if names do only through the group.
    """
    sums = np.column_stack([np.bincount(places, weights * own) for own in chances.T])
    apart = chances - (sums[places] / sums.sum(1)[places, None])
    sizes, moments = sums.sum(0), (chances * weights[:, None]).T @ chances
    spread, missed = (apart * weights[:, None]).T @ apart, np.diag(sizes) - moments
    inverse = np.linalg.pinv(spread, 1e-10, hermitian=True)
    is_known = np.allclose(spread @ inverse @ missed, missed, atol=1e-6 * sizes.sum())
    if not is_known or spread.trace() < _FEWEST_CLEAR_ROWS * weights.mean():
        return None
    return chances + apart @ inverse @ missed


@dataclass(frozen=True)
class ProbableGroups(Groups):
    """Every known group has all the probable ones, in one run of the `keys`.

    `codes` holds each row's likeliest group. That stratifies splits, and is for nothing else.
    """

    unmixings: Mapping[str, Unmixing] = field(default_factory=dict)
    chances: Mapping[str, np.ndarray] = field(default_factory=dict)
    """For each probable column, the rows' probabilities, indexed [row, value]."""
    is_weighted: bool = False
    """Whether rows count by their probabilities, and not by their unmixed shares."""
    hosts: np.ndarray | None = None
    """For each group, the one in which it is counted, if any differs."""
    places: np.ndarray | None = None
    """Codes for where the rows live, if the probabilities were made from that."""
    is_part: bool = False
    """Whether the rows have their own mix of the groups, which only their shares can count."""

    @classmethod
    def beside(
        cls,
        known: pd.DataFrame,
        chances: Mapping[str, pd.DataFrame],
        unmixings: Mapping[str, Unmixing],
        comparison: Comparison | None = None,
    ) -> Self:
        """Cross the known protected columns, of which there may be none, with probable ones."""
        given = {name: own.to_numpy(dtype=float) for name, own in chances.items()}
        plain = Groups.of(known) if known.shape[1] else None
        codes = np.int32(0) if plain is None else plain.codes
        for own in given.values():
            codes = codes * own.shape[1] + own.argmax(1).astype(np.int32)
        firsts = [()] if plain is None else plain.keys.itertuples(index=False, name=None)
        combined = product(firsts, *(own.names for own in unmixings.values()))
        keys = pd.DataFrame([(*first, *rest) for first, *rest in combined], dtype=str)
        keys.columns = [*known.columns, *given]
        comparison = comparison or Comparison()
        return cls(np.asarray(codes), keys, comparison, unmixings=unmixings, chances=given)

    @property
    def probable(self) -> list[str]:
        return list(self.unmixings)

    @property
    def weighted(self) -> Self:
        return replace(self, is_weighted=True)

    def refitted(self, weights: np.ndarray | None = None) -> Self:
        unmixings = {
            name: Unmixing.fit(pd.DataFrame(self.chances[name], columns=own.names), weights)
            for name, own in self.unmixings.items()
        }
        return replace(self, unmixings=unmixings, is_part=False)

    def other_estimates(self, weights: np.ndarray | None = None) -> dict[str, Groups]:
        found: dict[str, Groups] = {WEIGHTED_ESTIMATE: self.weighted}
        within = None if self.places is None else self.within(self.places, weights)
        return found | ({WITHIN_PLACES: within} if within else {})

    def within(self, places: np.ndarray, weights: np.ndarray | None = None) -> Self | None:
        """The groups under `shares_within`, if those can be had."""
        weights = np.ones(len(self.codes)) if weights is None else weights
        each = {name: shares_within(own, places, weights) for name, own in self.chances.items()}
        shares = {name: own for name, own in each.items() if own is not None}
        if len(shares) < len(each):
            return None
        return replace(self.weighted, chances=shares, is_part=False)

    def as_part(self, weights: np.ndarray | None = None) -> Self:
        """Keep the whole's unmixing for rows that have their own mix of the groups. A group that is
        rarer among them is harder to tell."""
        weights, unmixings = np.ones(len(self.codes)) if weights is None else weights, {}
        for name, own in self.unmixings.items():
            shares = (self.chances[name] @ own.inverse).round(13)
            clarity = (weights @ shares) / np.maximum(weights @ shares**2, 1e-300)
            clarity = np.where(own.clarity < LEAST_CLARITY, own.clarity, clarity.clip(0, 1))
            unmixings[name] = replace(own, clarity=clarity.round(9))
        return replace(self, unmixings=unmixings, is_part=True)

    def without_vague(self) -> Self:
        """Count each group that is too vague to be fitted as the largest one of its run."""
        runs = ((self.sizes + 1) * self.are_clear).reshape(-1, self._width)
        largest = np.repeat(runs.argmax(1) + self._width * np.arange(len(runs)), self._width)
        is_kept = self.judged | (self.clarity > 1 - 1e-6)
        return self.merged(np.where(is_kept, np.arange(len(self)), largest))

    @cached_property
    def _width(self) -> int:
        return math.prod(len(own.names) for own in self.unmixings.values())

    @cached_property
    def _shares(self) -> np.ndarray:
        """Each row's share in each group of its run. They add up to 1."""
        each = [
            given if self.is_weighted else (self.unmixings[name].inverse.T @ given.T).T
            for name, given in self.chances.items()
        ]
        shares = reduce(lambda a, b: np.hstack([own[:, None] * b for own in a.T]), each)
        return np.asfortranarray(shares.round(13))  # So that a certain row counts exactly once.

    def parts(self) -> Iterator[tuple[Groups, np.ndarray]]:
        """Yield groups in which each row has one place, with the share of it that lies there."""
        starts = self.codes - self.codes % self._width
        for place, shares in enumerate(self._shares.T):
            codes = starts + place if self.hosts is None else self.hosts[starts + place]
            yield Groups(codes, self.keys), shares

    def take(self, rows: np.ndarray | slice) -> Self:
        chances = {name: given[rows] for name, given in self.chances.items()}
        places = None if self.places is None else self.places[rows]
        return replace(self, codes=self.codes[rows], chances=chances, places=places)

    def joined(self, others: Sequence[Any]) -> Self:
        every = [self, *others]
        chances = {name: np.vstack([own.chances[name] for own in every]) for name in self.chances}
        codes = np.concatenate([own.codes for own in every])
        return replace(self, codes=codes, chances=chances, places=None)

    def merged(self, hosts: np.ndarray) -> Self:
        return replace(self, hosts=hosts)

    def totals(
        self, values: np.ndarray | None = None, by: np.ndarray | None = None, levels: int = 2
    ) -> np.ndarray:
        if by is None and self.hosts is None and len(self) == self._width:  # One product does it.
            return self._shares.sum(0) if values is None else values @ self._shares
        values = np.ones(1) if values is None else values
        return np.sum([own.totals(values * shares, by, levels) for own, shares in self.parts()], 0)

    def totals_by_draw(
        self, values: np.ndarray, weights: np.ndarray, among: np.ndarray | bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        # The last row of ones gives the weights alone, and one product serves a whole run.
        both = np.vstack([values, np.ones(values.shape[1])])
        shares = (self.per_row(one) * among for one in np.eye(len(self), dtype=bool))
        terms = np.stack([(both * own).astype(np.float32) for own in shares], 1)
        sums = (terms.reshape(-1, len(weights)) @ weights).reshape(len(both), len(self), -1)
        return sums[:-1].swapaxes(1, 2), sums[-1].T

    def per_row(self, values: np.ndarray, by: np.ndarray | None = None) -> np.ndarray:
        return np.sum([own.per_row(values, by) * shares for own, shares in self.parts()], 0)

    def share_in(self, group: int) -> np.ndarray:
        if self.hosts is not None:
            return self.per_row(np.arange(len(self)) == group)
        run, place = divmod(group, self._width)
        shares = self._shares[:, place]
        return shares if len(self) == self._width else shares * (self.codes // self._width == run)

    def head_counts(self) -> np.ndarray:
        counted = replace(self, is_weighted=not self.is_part)
        return counted.totals().clip(0).round().astype(np.int64)

    @cached_property
    def clarity(self) -> np.ndarray:
        each = reduce(np.kron, [own.clarity for own in self.unmixings.values()])
        return np.resize(each, len(self))

    @property
    def are_clear(self) -> np.ndarray:
        each = reduce(np.kron, [own.clarity >= LEAST_CLARITY for own in self.unmixings.values()])
        return np.resize(each, len(self)).astype(bool)

    @cached_property
    def clear_subgroups(self) -> np.ndarray:
        flat = {
            (column, name)
            for column, own in self.unmixings.items()
            for name, clarity in zip(own.names, own.clarity, strict=True)
            if clarity < LEAST_CLARITY
        }
        return np.array([flat.isdisjoint(key.items()) for key, _ in self.subgroups])

    def are_enough(self, sizes: np.ndarray) -> np.ndarray:
        least = min(self.comparison.least_rows(int(sizes.sum())), _FEWEST_CLEAR_ROWS)
        return (
            super().are_enough(sizes) & self.are_clear & ((sizes * self.clarity).round() >= least)
        )

    @cached_property
    def may_lead(self) -> np.ndarray:
        """A small estimated group often leads by chance, and would blur every gap to it."""
        usual = super().may_lead
        steady = usual & ((self.clarity == 1) | (self.sizes * self.clarity >= _FEWEST_TO_LEAD))
        return steady if steady.any() else usual

    def mixed(self, counts: np.ndarray) -> np.ndarray:
        if self.is_weighted:
            return counts
        mixing = reduce(np.kron, [own.mixing for own in self.unmixings.values()])
        runs = np.kron(np.eye(len(self) // self._width), mixing)
        return np.einsum("...gld,gh->...hld", counts, runs)

    @cached_property
    def by_column(self) -> dict[str, Groups]:
        if len(self.columns) == 1:
            return {self.columns[0]: self}
        return {
            name: self._alone(name, own) if name in self.unmixings else own
            for name, own in self._apart().items()
        }

    def _alone(self, name: str, plain: Groups) -> "ProbableGroups":
        given = {name: self.chances[name]} if self.chances else {}
        own: dict[str, Any] = {"unmixings": {name: self.unmixings[name]}, "chances": given}
        kept = {key: vars(self)[key] for key in ("is_weighted", "places", "is_part")}
        return ProbableGroups(**vars(plain), **own, **kept)


def grouped(
    known: pd.DataFrame,
    chances: Mapping[str, pd.DataFrame],
    weights: np.ndarray | None = None,
    comparison: Comparison | None = None,
) -> Groups:
    """Group rows by their known protected columns, and by any that are probabilities."""
    if not chances:
        return Groups.of(known, comparison)
    unmixings = {name: Unmixing.fit(own, weights) for name, own in chances.items()}
    return ProbableGroups.beside(known, chances, unmixings, comparison)


def unmixings_to_json(groups: Groups) -> dict[str, Any]:
    """Return what a stored configuration or count needs to read these groups again."""
    own = groups.unmixings if isinstance(groups, ProbableGroups) else {}
    return {"probable": {name: one.to_json() for name, one in own.items()}} if own else {}


def unmixings_from_json(data: Mapping[str, Any]) -> dict[str, Unmixing]:
    return {name: Unmixing.from_json(own) for name, own in data.get("probable", {}).items()}
