"""The conditions that a segment is made of: a category, or a number above or below a quantile."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairops.data.inference import are_codes, packed
from fairops.errors import InputError, quietly, shortened
from fairops.io.table import Table
from fairops.metrics.outcomes import bands_of
from fairops.options import AuditOptions
from fairops.values import as_categories, match_key, tidy, widened

MAX_SCANNED_CATEGORIES = 100
"""Categories of one column that a scan tries: the most common ones."""
FEWEST = 20
"""The rows of each of two groups that a segment needs in the half that is searched."""
_QUANTILES = np.array([5, 10, 20, 25, 30, 40, 50, 60, 70, 75, 80, 90, 95]) / 100
_FEW_VALUES, _SAMPLE = 20, 20_000


class Binned(NamedTuple):
    """A column cut into bins, and the conditions that are unions of those."""

    column: str
    codes: np.ndarray
    """Each audited row's bin."""
    members: np.ndarray
    """Marks the bins of each condition, indexed [condition, bin]."""
    texts: list[str]


class Condition(NamedTuple):
    binned: Binned
    place: int

    @property
    def text(self) -> str:
        return self.binned.texts[self.place]

    def holds(self, rows: np.ndarray) -> np.ndarray:
        return self.binned.members[self.place][self.binned.codes[rows]]


def read_column(table: Table, name: str, options: AuditOptions) -> Binned | None:
    """Bin a column, unless it has no common values, as names and notes have none."""
    cells, missing = table.cells[name], options.missing_in(name)
    is_declared = match_key(name) in map(match_key, options.category)
    if not is_declared and (numbers := _numbers(table, name, missing)) is not None:
        return _of_numbers(name, numbers)
    sample = _sampled(cells)
    # Tidying a million distinct texts would take longer than the whole search.
    if not sample.value_counts().max() >= max(4 * FEWEST * len(sample) / len(cells), 5):
        return None
    values = as_categories(widened(cells), missing)
    return of_categories(name, values.codes, list(values.categories))


def _sampled(values: pd.Series) -> pd.Series:
    if len(values) <= _SAMPLE:
        return values
    return values.iloc[np.sort(np.random.default_rng(0).integers(len(values), size=_SAMPLE))]


def _numbers(table: Table, name: str, missing: Sequence[str]) -> np.ndarray | None:
    """Read a column that is mostly numbers. No one named it, so an odd cell counts as empty."""
    cells = table.cells[name]
    if cells.dtype.kind in "bmM" or isinstance(cells.dtype, pd.CategoricalDtype):
        return None
    with suppress(InputError), quietly():
        if cells.dtype.kind in "fiu":
            numbers = table.numbers.attempt(name, missing)[0]
            return np.where(np.isinf(numbers), np.nan, numbers)
        sample = _sampled(cells).iloc[:: 10 if len(cells) > _SAMPLE else 1]
        numbers, unread = table.numbers.attempt_texts(sample, missing)
        if unread.sum() * 20 >= np.isfinite(numbers).sum() or are_codes(packed(sample)):
            return None
        return table.numbers.attempt(name, missing)[0]
    return None


def of_categories(name: str, codes: np.ndarray, names: Sequence[str]) -> Binned | None:
    """Make a condition of each common category. A code of −1 is an empty cell."""
    counts = np.bincount(codes.astype(np.intp) + 1, minlength=len(names) + 1)
    common = np.sort(np.argsort(-counts, kind="stable")[:MAX_SCANNED_CATEGORIES])
    common = common[(counts[common] >= 4 * FEWEST) & (counts[common] < len(codes))]
    bins = np.full(len(counts), len(common), np.uint8)
    bins[common] = np.arange(len(common))
    texts = [f"{name} is {f'{shortened(names[at - 1], 60)!r}' if at else 'empty'}" for at in common]
    members = np.eye(len(common), len(common) + 1, dtype=bool)
    return Binned(name, np.roll(bins, -1)[codes], members, texts) if texts else None


def _of_numbers(name: str, numbers: np.ndarray) -> Binned | None:
    sample = _sampled(pd.Series(numbers)).dropna().to_numpy()
    distinct, empty = np.unique(sample), np.isnan(numbers)
    if not len(distinct):
        return None
    if is_few := len(distinct) <= _FEW_VALUES and (np.isin(numbers, distinct) | empty).all():
        edges = distinct[:-1]
    else:
        edges = np.quantile(sample, _QUANTILES, method="lower")
        # Three digits of the spread read well, and are no person's own value.
        digits = 2 - int(np.floor(np.log10(np.ptp(edges) or np.ptp(distinct) or 1)))
        edges = np.unique(edges.round(digits))
    codes = bands_of(numbers, edges)
    codes[empty] = len(edges) + 1
    bins, found = np.arange(len(edges) + 2), {}
    for at, value in enumerate(distinct if is_few else ()):
        found[f"{name} is {tidy(value)}"] = bins == at
    for at, edge in enumerate(edges):
        if not is_few or at:
            found[f"{name} is at most {tidy(edge)}"] = bins <= at
        if not is_few or at < len(edges) - 1:
            found[f"{name} is over {tidy(edge)}"] = (bins > at) & (bins < bins[-1])
    if empty.any():
        found[f"{name} is empty"] = bins == bins[-1]
    return Binned(name, codes, np.array(list(found.values())), list(found))
