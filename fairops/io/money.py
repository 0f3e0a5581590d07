"""Amounts of money in a table, whose currency is a sign or a word."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fairops.errors import InputError
from fairops.model.number_reader import NumberReader
from fairops.values import cell_at

_CODES = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SGD|HKD|BRL|MXN|ZAR|SEK|NOK|DKK|PLN|CZK|HUF"
_WORDS = rf"{_CODES}|kr\.?|zł|Kč"
# A word needs its space, since EUR0042 is somebody's id.
_NAME = re.compile(rf"^\s*(?:(?:{_WORDS})\s|(?:R|US)\$)\s*(?=[-−(]?\d)|(?<=\d)\s+(?:{_WORDS})\s*$")
_CURRENCY = rf"(?:R|US)?\$|[€£¥₹]|\b(?:{_WORDS})"
_FIRST_ROWS = 200  # Only a column that has a currency among these is searched.


def without_currency_name(cell: Any) -> Any:
    return _NAME.sub("", cell) if isinstance(cell, str) else cell


@dataclass(frozen=True, eq=False)
class MoneyReader(NumberReader):
    """Reads USD 12 too. It refuses two currencies, and a guess that gives money three decimals."""

    knows_money: bool = True

    def _parse(
        self, columns: Sequence[pd.Series], missing: Collection[str]
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        are_money = [self.knows_money and _has_currency(values) for values in columns]
        bare = [
            values.map(without_currency_name) if is_money else values
            for values, is_money in zip(columns, are_money, strict=True)
        ]
        read = super()._parse(bare, missing)
        for values, is_money, (numbers, unread) in zip(columns, are_money, read, strict=True):
            if is_money:
                amounts = values[np.isfinite(numbers)].drop_duplicates().astype("str")
                self._check(amounts[amounts.str.contains(_CURRENCY)])
            yield numbers, unread

    def _check(self, amounts: pd.Series) -> None:
        name = str(amounts.name)
        currencies = amounts.str.extract(f"({_CURRENCY})", expand=False).to_numpy()
        if (is_other := currencies != currencies[:1]).any():
            raise InputError(
                f"Column '{name}' mixes currencies: {cell_at(amounts, 0)}, and "
                f"{cell_at(amounts, int(is_other.argmax()))}. Give its amounts in one."
            )
        if name in self.marks.guessed and name not in self.marks.settled:
            mark, doubt = self.marks.guessed[name]
            if amounts.str.contains(rf"\d[{mark}]\d{{3}}").any():
                raise InputError(f"{doubt} {self.way_out}")


def _has_currency(values: pd.Series) -> bool:
    first = np.asarray(values.array[:_FIRST_ROWS])
    return bool(re.search(_CURRENCY, "\n".join(map(str, first))))
