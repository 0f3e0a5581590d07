"""How one raw column is read. Nothing here is fitted to data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import pandas as pd

from ..errors import InputError, listing
from ..values import as_categories, as_numbers, match_key, places_among, tidy

MISSING = "(missing)"
_PROTECTED = re.compile(
    r"(?<![a-z])(sex|gender|male|female|rac(e|\d)|ethnic\w*|agep?|relig\w*|disab\w*|marital|"
    r"marri(ed|age)|pregnan\w*|nationality|native|foreign|citizen\w*|veteran)(?![a-z])"
)


@dataclass(frozen=True)
class Column:
    name: str
    kind: Literal["number", "category"]
    """What the raw cells hold. A number with `edges` reaches a model as a category."""
    scale: Literal["standard", "minmax", "none"] = "standard"
    edges: tuple[float | str, ...] = ()
    """Where buckets meet. The edge 40 is in the lower bucket, and ">=40" in the upper one."""
    floor: bool = False
    rename: tuple[tuple[str, str], ...] = ()
    """Pairs of a raw value and the category that it counts as."""
    rest: str | None = None
    """The category of every value that `rename` does not list."""
    missing: tuple[str, ...] = ()
    """Texts that mean an empty cell."""
    decimal_comma: bool = False
    """Whether training read decimal commas, which leaves the text 1.234 in doubt later."""

    @property
    def is_categorical(self) -> bool:
        return self.kind == "category" or bool(self.edges)

    @property
    def bucket_names(self) -> list[str]:
        """The names of the buckets between the edges, such as <=25, (25, 60) and >=60."""
        edges = [(tidy(edge).removeprefix(">="), isinstance(edge, str)) for edge in self.edges]
        between = [
            f"{'[' if opens else '('}{low}, {high}{')' if opens_next else ']'}"
            for (low, opens), (high, opens_next) in pairwise(edges)
        ]
        (first, opens_second), (last, opens_last) = edges[0], edges[-1]
        return [f"{'<' if opens_second else '<='}{first}", *between, f">{'=' * opens_last}{last}"]

    def numbers(self, values: pd.Series) -> np.ndarray:
        numbers = as_numbers(values, self.missing)
        return np.floor(numbers) if self.floor else numbers

    def categories(self, values: pd.Series) -> pd.Categorical:
        """Return the category of each cell. An empty cell is `MISSING`."""
        if self.edges:
            cells = pd.Categorical.from_codes(self.buckets(values), self.bucket_names)
            cells = cells.remove_unused_categories()
        else:
            cells = self._renamed(values)
        if not cells.isna().any():
            return cells
        if MISSING not in cells.categories:
            cells = cells.add_categories(MISSING)
        return cells.fillna(MISSING)

    def buckets(self, values: pd.Series) -> np.ndarray:
        """Return the place of each cell's bucket among `bucket_names`, or −1 for a gap."""
        numbers = self.numbers(values)
        bounds = []
        for edge in self.edges:
            at = float(edge.removeprefix(">=") if isinstance(edge, str) else edge)
            # As a float32, 0.2 lies just past the edge 0.2.
            if not at.is_integer() and not (narrow := float(np.float32(at))).is_integer():
                numbers = np.where(numbers == narrow, at, numbers)
            bounds.append(np.nextafter(at, -np.inf) if isinstance(edge, str) else at)
        return np.where(np.isnan(numbers), -1, np.searchsorted(bounds, numbers))

    def _renamed(self, values: pd.Series) -> pd.Categorical:
        cells = as_categories(values, self.missing)
        if not self.rename:
            return cells
        # A category's own name stays itself, so renaming twice changes nothing.
        names = {match_key(new): new for _, new in self.rename}
        names |= {match_key(old): new for old, new in self.rename}
        renamed = [names.get(match_key(old), self.rest or old) for old in cells.categories]
        distinct = pd.Categorical(pd.Index(renamed, dtype="str"))
        codes = np.append(distinct.codes, -1)[cells.codes]
        return pd.Categorical.from_codes(codes, distinct.categories)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Column":
        tuples: dict[str, Any] = {
            "edges": tuple(data["edges"]),
            "rename": tuple((old, new) for old, new in data["rename"]),
            "missing": tuple(data["missing"]),
        }
        return cls(**(data | tuples))


def looks_protected(name: str) -> bool:
    """Whether a column's name is that of a trait that laws commonly protect."""
    return bool(_PROTECTED.search(match_key(name)))


def select(table: pd.DataFrame, columns: Sequence[Column]) -> list[pd.Series]:
    """Return the cells of each column, whatever the order, spacing and case of the headers."""
    headers = cache(lambda: {match_key(header): header for header in table.columns})
    found = [
        column.name if column.name in table.columns else headers().get(match_key(column.name))
        for column in columns
    ]
    absent = [f"'{c.name}'" for c, header in zip(columns, found, strict=True) if header is None]
    if absent:
        raise InputError(
            f"The model needs the column{'s' * (len(absent) > 1)} {listing(absent)}, which the "
            f"table lacks. It has: {listing(table.columns)}."
        )
    return [table[header] for header in found]


def group_frame(table: pd.DataFrame, protected: Sequence[Column]) -> pd.DataFrame:
    """Return each row's group in each protected column, as ordered text categories."""
    cells = zip(protected, select(table, protected), strict=True)
    return pd.DataFrame({column.name: column.categories(values) for column, values in cells})


def group_places(
    table: pd.DataFrame, protected: Sequence[Column], groups: Sequence[Sequence[str]]
) -> np.ndarray:
    """Return each row's position among the groups of training, or −1."""
    # Each column narrows down which of the groups' beginnings a row shares.
    rows, known = np.zeros(len(table), np.intp), np.zeros(len(groups), np.intp)
    for place, values in enumerate(select(table, protected)):
        names, own = np.unique(np.array([g[place] for g in groups], object), return_inverse=True)
        cells = protected[place].categories(values)
        found = np.array(places_among(names.tolist(), cells.categories.tolist()), np.intp)
        known, beginnings = pd.factorize(known * (len(names) + 1) + own)
        rows = pd.Index(beginnings).get_indexer(rows * (len(names) + 1) + found[cells.codes])
    return rows
