"""Reading the columns of `--probabilities`."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from fairops.data import notices
from fairops.errors import InputError, listing, warn
from fairops.io.table import Table
from fairops.limits import MAX_GROUPS
from fairops.metrics import Groups
from fairops.metrics.probable import LEAST_CLARITY
from fairops.values import cell_at, codes_in, match_key, row_at, widened

_SLACK = 0.03  # Six probabilities that are rounded to two decimals can be so far off.


def group_names(columns: Sequence[str]) -> list[str]:
    """Name the groups by their columns, less a prefix of whole words that those share."""
    ends = [mark.end() for mark in re.finditer(r"[\W_]", columns[0])]
    start = max((end for end in ends if len({c[:end] for c in columns}) == 1), default=0)
    names = [column[start:] for column in columns]
    return names if all(names) else list(columns)


def read_probabilities(
    table: Table, name: str, columns: Sequence[str], missing: Collection[str], drops_empty: bool
) -> pd.DataFrame:
    """Return a column for each group, sorted by name, that add up to 1 in each row.

    A row with none is NaN if it is to be dropped, and is otherwise refused.
    """
    read = [widened(table.numbers.read(own, codes_in(own, missing))) for own in columns]
    given = np.column_stack(read).astype(float)
    dropped = np.isnan(given).all(1) & drops_empty
    for cells, values in zip(read, given.T, strict=True):
        if (empty := np.isnan(values) & ~dropped).any():
            raise InputError(
                f"The probability '{cells.name}' is empty in {row_at(cells, int(empty.argmax()))}. "
                "Fill it in, or leave out the rows that have none with --missing-groups drop."
            )
        if (negative := values < 0).any():
            cell = cell_at(table.cells[cells.name], int(negative.argmax()))
            raise InputError(f"A probability cannot be negative, but in '{cells.name}' {cell}.")
    if dropped.all():
        raise InputError(f"No row has probabilities of {name}.")
    sums = given.sum(1)
    if (off := abs(sums - 1) > _SLACK).any():
        first = int(off.argmax())
        way_out = "List the columns of all its groups, and no others."
        if abs(np.nanmedian(sums) - 100) < 100 * _SLACK:
            way_out = "Divide percentages by 100."
        raise InputError(
            f"The probabilities of {name} should add up to 1, but {listing(columns)} make "
            f"{sums[first]:.3g} in {row_at(table.cells, first)}. {way_out}"
        )
    if dropped.any():
        warn(notices.dropped_ungrouped(int(dropped.sum()), len(dropped), name))
    frame = pd.DataFrame(given / sums[:, None], columns=group_names(columns))
    return frame[sorted(frame.columns, key=match_key)]


def check_probable(groups: Groups) -> None:
    """Refuse probabilities that make too many groups, or tell no two of them apart."""
    if groups.probable and len(groups) > MAX_GROUPS:
        raise InputError(
            f"{' × '.join(groups.columns)} makes {len(groups):,} groups; the limit is "
            f"{MAX_GROUPS}. Use fewer protected columns."
        )
    for name in groups.probable:
        if groups.by_column[name].are_clear.sum() < 2:
            raise InputError(
                f"The probabilities of {name} differ too little from row to row to tell two groups "
                f"apart: a member of one is worth under {LEAST_CLARITY:g} of a person whose group "
                "is known. Estimate them from more, such as both names and a place."
            )


def probable_notices(groups: Groups) -> list[str]:
    """Say what the figures of probable groups assume, and which of them cannot be judged."""
    found: list[str] = []
    for name in groups.probable:
        own = groups.by_column[name]
        found.append(notices.groups_are_estimated(name))
        if flat := [n for n, clear in zip(own.names, own.are_clear, strict=True) if not clear]:
            found.append(notices.flat_probabilities(name, flat))
    return found
