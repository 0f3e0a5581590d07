"""Leaderboards, comparisons and verdicts: tables in, tables out."""

from functools import partial

from fairops._lazy import submodule

__getattr__ = partial(submodule, __name__)
