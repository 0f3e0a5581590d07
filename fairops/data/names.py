"""The columns of names and places that probabilities were made from. No model reads them."""

import re
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from fairops.data import notices
from fairops.errors import warn
from fairops.io.table import Table
from fairops.values import match_key, tidy

_USED, _MARK = "bisg_used", "'"  # The mark keeps a spreadsheet from running a cell.
_WRITTEN = re.compile("p_(white|black|hispanic|asian|native|multiple|female|male)")
_NAME_OR_PLACE = re.compile(
    r"((last|first|family|given|middle|full|sur|fore)[\W_]?)?name|zip[\W_]?(code|5)?"
    r"|post(al)?[\W_]?code|(census[\W_]?)?tract"
)
_SAMPLE, _FEWEST_VALUES, _TELLING = 20_000, 50, 0.25


def bisg_columns(table: Table, chances: Collection[str] = ()) -> set[str]:
    """Find the names and places behind a table's probabilities, and all that `bisg` wrote.

    `bisg` lists what it read in a column. That may have been removed, a header renamed, or the
    columns of `chances` made by another tool, so the usual headers count too.
    """
    headers = {match_key(header): header for header in table.cells.columns}
    written = {header for key, header in headers.items() if _WRITTEN.fullmatch(key)}
    if not (chances or _USED in headers or len(written) > 2):
        return set()
    used = table.cells[headers[_USED]].unique() if _USED in headers else ()
    lists = [f"+{match_key(tidy(cell).removeprefix(_MARK))}+" for cell in used]
    return written | {
        header
        for key, header in headers.items()
        if key == _USED or _NAME_OR_PLACE.fullmatch(key) or any(f"+{key}+" in own for own in lists)
    }


def no_inputs(table: Table, chances: Collection[str] = ()) -> set[str]:
    """Add to `bisg_columns` the `chances`, and any names or places that only their cells show."""
    found = bisg_columns(table, chances) | {*chances}
    if not (chances := chances or [name for name in found if _WRITTEN.fullmatch(match_key(name))]):
        return found
    sample = table.cells.iloc[:: max(len(table.cells) // _SAMPLE, 1)]
    given = sample[sorted(chances)].apply(pd.to_numeric, errors="coerce").fillna(0)
    others = (name for name in sample.columns if name not in found)
    if told := [name for name in others if _tells(sample[name], given.to_numpy(dtype=float))]:
        warn(notices.left_out_as_names(told))
    return found | {*told}


def _tells(cells: pd.Series, chances: np.ndarray) -> bool:
    """Whether a column has many values, and rows that share one have much the same chances."""
    codes = pd.factorize(cells, use_na_sentinel=False)[0]
    order = np.argsort(codes, kind="stable")
    alike = codes[order[1:]] == codes[order[:-1]]
    first, second = order[1:][alike], order[:-1][alike]
    if len(np.unique(codes[first])) < _FEWEST_VALUES:
        return False
    apart = np.square(chances[first] - chances[second]).sum(1).mean()
    return bool(apart < 2 * (1 - _TELLING) * chances[first].var(0).sum())


def bisg_places(table: Table, chances: Collection[str] = ()) -> np.ndarray | None:
    """Give a code to each ZIP area or tract that `bisg` read, if the table still has them."""
    read = bisg_columns(table, chances)
    for header in (name for name in table.cells.columns if name in read):
        if _WRITTEN.fullmatch(match_key(header)):
            continue
        column = table.cells[header]
        if not _digits(column.iloc[:: max(len(column) // 1000, 1)]).notna().any():
            continue  # Names are many, and each would be tidied in vain.
        codes, cells = pd.factorize(column, use_na_sentinel=False)
        digits = _digits(cells)
        if digits.notna().to_numpy()[codes].mean() > 0.5:
            # Nine digits, or nearly, are a ZIP+4. A tract has ten or eleven.
            digits = digits.mask(digits.str.len().between(7, 9), digits.str[:-4])
            return pd.factorize(digits.str.lstrip("0"), use_na_sentinel=False)[0][codes]
    return None


def _digits(cells: Iterable[object]) -> pd.Series:
    return pd.Series(list(map(tidy, cells)), dtype="str").str.extract(r"^\W*(\d+)", expand=False)
