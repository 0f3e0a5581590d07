"""Encoded rows in the form in which a user's own classifier reads them."""

from collections.abc import Collection
from functools import partial
from urllib.parse import quote

import numpy as np
import pandas as pd

from .encoder import Encoded

GAPS = "gaps"
"""A gap is NaN where training had gaps to learn from, and the training median elsewhere."""
PLAIN_NAMES = "plain names"
"""LightGBM and XGBoost refuse a name with a bracket, a comma or the like."""
PLAIN_CATEGORIES = "plain categories"
"""XGBoost mixes up categories that are not spelled in ASCII."""

plain = partial(quote, safe="")
"""Spells a text in plain ASCII, one to one. Its pickle needs only the standard library."""


def features(
    rows: Encoded, columns: list[str] | None, form: Collection[str] | None = None
) -> np.ndarray | pd.DataFrame:
    """Return one-hot rows, or a table of these columns, with the changes that `form` lists."""
    form = form or ()
    if columns is None:
        return rows.dense(keep_gaps=GAPS in form)
    assert rows.source
    encoder, table = rows.source
    named = encoder.named(table, rows.codes)[columns]
    if GAPS in form:
        named = named.fillna({c.column.name: c.fill for c in encoder.numbers if not c.learns_gaps})
    for name in named.select_dtypes("category") if PLAIN_CATEGORIES in form else ():
        named[name] = named[name].cat.rename_categories(plain)
    return named.rename(columns=plain) if PLAIN_NAMES in form else named
