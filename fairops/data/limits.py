"""The largest inputs that are accepted. docs/data.md states them."""

MAX_BYTES = 2**30
"""A table that is read whole, once unpacked."""
MAX_COLUMNS = 2_000
MAX_CATEGORIES = 100_000
"""In one input column."""
MAX_GROUPS = 200
"""Intersections of the protected columns."""
MAX_UNBUCKETED = 20
"""Distinct numbers in a protected column that has no bucket edges."""
