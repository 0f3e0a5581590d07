"""Giving a user's table back with columns of ours added."""

import pandas as pd

from fairops.errors import warn
from fairops.io import notices
from fairops.io.table import Table
from fairops.values import match_key


def make_room(names: list[str], added: tuple[str, ...]) -> dict[str, str]:
    """Find new names for the user's own columns that are named as the added ones."""
    taken, renames = set(map(match_key, names)), {}
    for name in names:
        if match_key(name) in added:
            free = name
            while match_key(free) in taken:
                free = f"input_{free}"
            renames[name] = free
            taken.add(match_key(free))
            warn(notices.column_renamed(name, free))
    return renames


def labelled_as(given: pd.DataFrame, read: Table, longer: pd.DataFrame) -> pd.DataFrame:
    """Give back a DataFrame's index, and the names that reading it tidied, such as 0 for "0"."""
    names = zip(read.cells.columns, given.columns, longer.columns, strict=False)
    own = {tidied: name for tidied, name, kept in names if tidied == kept}
    return longer.rename(columns=own).set_axis(given.index)
