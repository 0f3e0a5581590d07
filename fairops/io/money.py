"""Amounts of money that read as numbers, but probably as the wrong ones."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairops.errors import InputError
from fairops.model.number_reader import NumberReader
from fairops.values import cell_at

_CURRENCY = "[$€£¥₹]"
_FIRST_ROWS = 200  # Only a column that has a currency among these is searched.


@dataclass(frozen=True, eq=False)
class MoneyReader(NumberReader):
    """Refuses a column in two currencies, and a guess that gives money three decimals."""

    checks_money: bool = True

    def _parse(
        self, columns: Sequence[pd.Series], missing: Collection[str]
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        read = super()._parse(columns, missing)
        for values, (numbers, unread) in zip(columns, read, strict=True):
            first = "\n".join(map(str, np.asarray(values.array[:_FIRST_ROWS])))
            if self.checks_money and re.search(_CURRENCY, first):
                amounts = values[np.isfinite(numbers)].drop_duplicates().astype("str")
                self._check(amounts[amounts.str.contains(_CURRENCY)])
            yield numbers, unread

    def _check(self, amounts: pd.Series) -> None:
        name = str(amounts.name)
        currencies = amounts.str.extract(f"({_CURRENCY})", expand=False).to_numpy()
        if (is_other := currencies != currencies[:1]).any():
            raise InputError(
                f"Column '{name}' mixes currencies: {cell_at(amounts, 0)}, and "
                f"{cell_at(amounts, int(is_other.argmax()))}. Convert its amounts to one."
            )
        if name in self.marks.guessed and name not in self.marks.settled:
            mark, doubt = self.marks.guessed[name]
            if amounts.str.contains(rf"\d[{mark}]\d{{3}}").any():
                raise InputError(f"{doubt} {self.way_out}")
