"""Columns of plain numbers, which Arrow reads some twenty times as quickly as the full rules do.

This is not in `model/`, since a saved model may not need Arrow.
"""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairops.io.money import MoneyReader
from fairops.model.numbers import NOT_A_NUMBER
from fairops.values import without_codes

_FEWEST_ROWS = 500  # The full rules read shorter columns together, which wide tables need.
_PLAIN = r"^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$"  # Not 02139, which may be a code.
_EITHER_MARK = r"^-?([1-9]\d{0,2}\.\d{3}|\d+)([eE]|$)"


class PlainFirstReader(MoneyReader):
    """Gives what `MoneyReader` gives, and leaves to it any column that is in the least doubt."""

    def _parse(
        self, columns: Sequence[pd.Series], missing: Collection[str]
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        plain = [self.plain(values, missing) for values in columns]
        others = [values for values, own in zip(columns, plain, strict=True) if own is None]
        by_the_rules = super()._parse(others, missing)
        for own in plain:
            yield next(by_the_rules) if own is None else (own, np.zeros(len(own), bool))

    def plain(self, values: pd.Series, missing: Collection[str]) -> np.ndarray | None:
        """Read a column whose cells are all empty or like -12.5e3, if the point is decimal.

        Any other gives None.
        """
        if len(values) < _FEWEST_ROWS or not isinstance(values.dtype, pd.StringDtype):
            return None
        name, texts = str(values.name), pa.array(values)
        if (mark := self.decimal or self.marks.settled.get(name)) == ",":
            return None
        if missing or not _all_match(texts, _PLAIN):
            is_blank = pc.is_in(texts, pa.array(("", *NOT_A_NUMBER, *missing), texts.type))
            if not _all_match(texts := pc.if_else(is_blank, None, texts), _PLAIN):
                return None
        numbers = np.array(pc.cast(texts, pa.float64()))
        if np.isinf(numbers).any():
            return None
        if not mark:
            if not _all_match(texts, _EITHER_MARK):
                self.marks.settled[name] = "."
            elif pc.any(pc.match_substring(texts, ".")).as_py():
                return None
        return without_codes(numbers, missing)


def _all_match(texts: pa.Array, pattern: str) -> bool:
    """Whether every filled cell matches. The first few mostly show that some do not."""
    found = (pc.match_substring_regex(part, pattern) for part in (texts[:_FEWEST_ROWS], texts))
    return all(pc.all(matches, min_count=0).as_py() for matches in found)
