"""Which of an audit's figures are the ones that a pay gap report asks for."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from fairops.features.audit.amounts.figures import AmountTable
from fairops.features.audit.spreadsheet import WHOLE
from fairops.features.audit.words import reports
from fairops.features.audit.words.reports import BASIC, BONUS, HOURLY, TOTAL, VARIABLE

if TYPE_CHECKING:
    from fairops.features.audit.amounts.result import AmountAudit

_SEX, _MEN = re.compile("sex|gender", re.I), ("m", "male", "males", "man", "men")
_HOURLY, _BONUS = re.compile("hour", re.I), re.compile("bonus", re.I)
_VARIABLE = re.compile("bonus|variable|commission|incentive|overtime|allowance", re.I)
_PAY = re.compile("pay(?!ment)|salar|wage|earning|basic|base|remuneration|compensation", re.I)
_COLUMNS = ["Item", "Amount", "Category", "Group", "Figure", "Value", "Note"]


@dataclass(frozen=True)
class Filing:
    tables: dict[str, AmountTable]
    """The whole's table by sex for each kind of pay that was audited."""
    men: str = ""

    @classmethod
    def of(cls, audit: "AmountAudit") -> Self:
        """Find the column of sex. If no group is called men, a named reference stands for them."""
        for column in audit.protected if audit.favorable == "high" else ():
            tables = [one for one in audit.whole() if one.columns == (column,)]
            men = [one.name for one in tables[0].groups if one.name.casefold() in _MEN]
            is_sex = bool(_SEX.search(column))
            if is_sex and not men and column in audit.comparison.reference:
                men = [tables[0].reference_name]
            if men and (is_sex or len(men[0]) > 1):
                return cls(_kinds(tables), men[0])
        return cls({})

    def marked(self, figures: pd.DataFrame) -> pd.DataFrame:
        """Add a column that names the items that each figure is."""
        asked = pd.Series("", figures.index)
        for item, _, rows in self._items(figures):
            asked[rows.index[~self._is_turned(rows)]] += f"; {item}"
        return figures.assign(**{"Asked for by": asked.str.removeprefix("; ")})

    def sheet(self, figures: pd.DataFrame) -> pd.DataFrame | None:
        """Return just the figures to file, and for one that is lacking how to get it."""
        found: list[dict[Any, Any]] = []
        for item, kind, rows in self._items(figures):
            if kind not in self.tables or rows.empty:
                has_pay = kind in self.tables and item.startswith(reports.BY_CATEGORY)
                note = reports.NO_CATEGORIES if has_pay else reports.NOT_AUDITED[kind]
                found.append({"Item": item, "Note": note})
                continue
            flag = shlex.quote(f"{self.tables[kind].scope}={self.men}")
            for row, is_turned in zip(rows.to_dict("records"), self._is_turned(rows), strict=True):
                note = reports.TIES * row["Figure"].startswith(reports.QUARTER)
                note = row["Note"] if np.isnan(row["Value"]) else note
                own = {
                    "Item": item,
                    "Amount": row["Outcome"],
                    "Category": row["Part"],
                    "Note": note,
                }
                turned = {"Value": np.nan, "Note": reports.NEEDS_MEN.format(flag)}
                found.append(row | own | turned if is_turned else row | own)
        return pd.DataFrame(found, columns=_COLUMNS) if found else None

    def _is_turned(self, rows: pd.DataFrame) -> np.ndarray:
        """Mark the gaps that are not a share of men's pay."""
        return (rows["Figure"].str.contains(" gap") & (rows["Reference"] != self.men)).to_numpy()

    def _items(self, figures: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
        for item, kind, figure in reports.ITEMS if self.tables else ():
            if not (table := self.tables.get(kind)):
                yield item, kind, figures[:0]
                continue
            start = figure if table.has_zeros else figure.replace(reports.AMONG, "")
            is_it = (figures["Outcome"] == table.amount) & (figures["By"] == table.scope)
            is_it &= (figures["Part"] != WHOLE) == item.startswith(reports.BY_CATEGORY)
            rows = figures[is_it]
            is_figure = rows["Figure"].str.startswith(start)
            yield (
                item,
                kind,
                rows[is_figure if figure == reports.QUARTER else rows["Figure"] == start],
            )


def _kinds(tables: Sequence[AmountTable]) -> dict[str, AmountTable]:
    """Tell the kinds of pay by their names, by who gets none, and by which add up to which."""

    def terms(table: AmountTable | None) -> set[str]:
        return set(table.amount.split(" + ")) if table else set()

    def is_variable(table: AmountTable) -> bool:
        if all(map(_VARIABLE.search, terms(table))):
            return True
        return table.has_zeros and not _PAY.search(table.amount)

    def widest(own: Sequence[AmountTable]) -> AmountTable | None:
        return max(own, key=lambda one: len(terms(one)), default=None)

    hourly = [one for one in tables if _HOURLY.search(one.amount) and not is_variable(one)]
    extras = [one for one in tables if is_variable(one)]
    pay = [one for one in tables if one not in hourly + extras and _PAY.search(one.amount)]
    total, variable = widest(pay), widest(extras)
    parts = [one for one in pay if terms(one) < terms(total) and not _VARIABLE.search(one.amount)]
    basic = widest(parts)
    if variable and total and not terms(variable) < terms(total):  # It may lack the variable pay.
        named = [one for one in pay if re.search("total|gross", one.amount, re.I)]
        fixed = [one for one in pay if one not in named and not _VARIABLE.search(one.amount)]
        total, basic = widest(named), widest(fixed)
    elif variable and any(map(_VARIABLE.search, terms(total) - terms(variable))):
        variable = None  # It is only some of the variable pay.
    bonus = widest([one for one in extras if all(map(_BONUS.search, terms(one)))]) or widest(extras)
    found = {TOTAL: total, BASIC: basic, VARIABLE: variable, HOURLY: widest(hourly), BONUS: bonus}
    if not (pay or hourly or any(_VARIABLE.search(one.amount) for one in extras)):
        return {}
    return {kind: one for kind, one in found.items() if one}
