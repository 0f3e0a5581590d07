"""The columns that `bisg` adds, and their place beside the table's own."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from fairops.errors import warn
from fairops.features.bisg import notices
from fairops.features.bisg.census import RACES, SEXES
from fairops.features.bisg.estimates import Estimate, Evidence
from fairops.io.appending import make_room
from fairops.io.table import Table
from fairops.values import match_key

USED, NOTHING = "bisg_used", "nothing"
_OURS = (*(f"p_{group}" for group in (*RACES, *SEXES)), USED)


class Trait(NamedTuple):
    """Race or sex: its groups, what is known of each row, and the formula."""

    groups: Sequence[str]
    evidence: Evidence
    estimate: Estimate


class Room(NamedTuple):
    """The table's columns that give way to ours: an earlier run's go, the user's are renamed."""

    stale: list[str]
    renames: dict[str, str]

    @classmethod
    def among(cls, headers: list[str]) -> "Room":
        # All our names are cleared, also those of sex, so that a later run can take them for ours.
        if USED not in map(match_key, headers):
            return cls([], make_room(headers, _OURS))
        stale = [header for header in headers if match_key(header) in _OURS]
        warn(notices.estimates_replaced(stale))
        return cls(stale, {})


class Used(NamedTuple):
    """For each row, the columns that matched."""

    texts: list[str]
    codes: np.ndarray

    @classmethod
    def of(cls, rows_by_header: Mapping[str, np.ndarray]) -> "Used":
        headers, matches = list(rows_by_header), enumerate(rows_by_header.values())
        codes = np.bitwise_or.reduce([(rows >= 0).astype(np.uint8) << bit for bit, rows in matches])
        texts = [
            "+".join(header for bit, header in enumerate(headers) if code >> bit & 1) or NOTHING
            for code in range(2 ** len(headers))
        ]
        return cls(texts, codes)

    def counts(self) -> dict[str, int]:
        """Count the rows of each text that occurs, the commonest first."""
        rows = np.bincount(self.codes)
        order = np.argsort(-rows, kind="stable")
        return {self.texts[code]: int(rows[code]) for code in order if rows[code]}


@dataclass(eq=False)
class Appender:
    """Adds the columns to one table's chunks, and sums the probabilities as it goes."""

    traits: Sequence[Trait]
    used: Used
    room: Room
    people: dict[str, float] = field(default_factory=dict)

    def appended(self, chunks: Iterable[Table], as_text: bool) -> Iterator[pd.DataFrame]:
        """Yield each chunk with our columns. Numbers `as_text` are far quicker to write as CSV."""
        end = 0
        for table in chunks:
            rows = slice(end, end := end + len(table.cells))
            added = {}
            for groups, evidence, estimate in self.traits:
                columns = estimate.probabilities(evidence.take(rows)).T.copy()
                for group, column in zip(groups, columns, strict=True):
                    self.people[group] = self.people.get(group, 0.0) + float(column.sum())
                    added[f"p_{group}"] = _texts(pa.array(column)) if as_text else column
            added[USED] = _texts(pa.array(self.used.texts).take(self.used.codes[rows]))
            own = table.cells.drop(columns=self.room.stale).rename(columns=self.room.renames)
            yield pd.concat([own, pd.DataFrame(added, own.index, copy=False)], axis=1)


def _texts(values: pa.Array) -> pd.api.extensions.ExtensionArray:
    return pd.array(values.cast(pa.large_string()), dtype="str")
