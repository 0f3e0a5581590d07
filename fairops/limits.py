"""The largest inputs that are accepted. docs/reference/limits.md states them."""

from pathlib import Path

from .errors import InputError

MAX_BYTES = 2**30
"""Bytes in a table that is read whole, once it is unpacked."""
MAX_LINE = 2**24
"""Characters in one line of a text file."""
MAX_COLUMNS = 2_000
"""Columns in a table."""
MAX_CATEGORIES = 100_000
"""Categories in one input column."""
MAX_GROUPS = 200
"""Intersections of the protected columns."""
MAX_PARTS = 400
"""Periods or sites of an audit."""
MAX_UNBUCKETED = 20
"""Distinct numbers in a protected column that has no bucket edges."""


def check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{path} is over {MAX_BYTES / 2**20:,.0f} MiB once unpacked, which is the limit. "
            "Use a sample of its rows, or fewer columns."
        )
