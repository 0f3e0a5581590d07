"""The 2020 census's counts of people by name and by place. conf/census/ says where they are from.

A row of a user's table is matched to a row of each of these, or gets one of the two codes below.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fairops.config import CONF

RACES = ("white", "black", "hispanic", "asian", "native", "multiple")
SEXES = ("female", "male")
EMPTY, UNLISTED = -1, -2
"""The codes of a cell that says nothing, and of one that the census does not list."""
_OTHERS = "ALL OTHER NAMES"


@dataclass(frozen=True, eq=False)
class Counts:
    """How many people of each group have each name, or live in each place."""

    keys: pa.Array
    people: np.ndarray
    """A row for each key, and a column for each group."""
    others: np.ndarray
    """The people of each group whose name is too rare to be listed, where that is known."""

    @cached_property
    def listed(self) -> np.ndarray:
        return self.people.sum(axis=0)

    @property
    def everyone(self) -> np.ndarray:
        return self.listed + self.others

    @cached_property
    def rows(self) -> dict[str, int]:
        return {key: row for row, key in enumerate(self.keys.to_pylist())}

    def find(self, keys: pa.Array) -> np.ndarray:
        """Return the row of each key, or UNLISTED."""
        rows = pc.index_in(keys, value_set=self.keys).fill_null(UNLISTED)
        return rows.to_numpy(zero_copy_only=False, writable=True)

    @cached_property
    def shares(self) -> np.ndarray:
        """P(key | group) as counted, which a code indexes: the last two rows are ones."""
        return _with_codes(self.people / self.everyone)

    @cached_property
    def smoothed(self) -> np.ndarray:
        """P(key | group, listed), laid out like `shares`, but with no zeros.

        The Bureau adds noise to small counts, so a zero rules no one out. Each name or place gets
        one more person, who is divided among the groups as the nation is.
        """
        people = self.people + self.listed / self.listed.sum()
        return _with_codes(people / people.sum(axis=0))


def _with_codes(shares: np.ndarray) -> np.ndarray:
    return np.vstack([shares, np.ones((2, shares.shape[1]))])


@cache
def _read(name: str) -> pa.Table:
    return pq.ParquetFile(CONF / "census" / f"{name}.parquet").read(use_threads=False)


def _figures(table: pa.Table, columns: Sequence[str]) -> np.ndarray:
    return np.column_stack([table[column].to_numpy() for column in columns]).astype(float)


def _of_names(table: pa.Table, hundredths: np.ndarray) -> Counts:
    people = hundredths / 10_000 * _figures(table, ["count"])
    named = pc.not_equal(table["name"], _OTHERS).to_numpy()
    keys = table["name"].filter(named).combine_chunks()
    return Counts(keys, people[named], people[~named].sum(axis=0))


@cache
def names(kind: str) -> Counts:
    """Return the races of "surnames" or of "first_names"."""
    return _of_names(table := _read(kind), _figures(table, RACES))


@cache
def sexes() -> Counts:
    """Return the sexes of first names, in the order of their races."""
    female = _figures(table := _read("first_names"), ["female"])
    return _of_names(table, np.hstack([female, 10_000 - female]))


@cache
def places(kind: str) -> Counts:
    """Return the races of the adults in "zip_areas" or in "tracts", whose keys are numbers."""
    table = _read(kind)
    return Counts(
        table["place"].combine_chunks(), _figures(table, RACES) / 10, np.zeros(len(RACES))
    )
