"""The rows of speed_table.py, in one module for each area.

A row is a function that returns two CPU times from one run: ours, and what it is compared with.

    @row("`audit`", "1,000 rows", RELEASE, target=0.5)
    def audit_small() -> Times:
        return beside_release("audit", "--data", ...)

measuring.py has the ways to time them. Every module here is imported whichever row is run, so a row
imports fairops and its peers inside its function.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from measuring import Times


@dataclass(frozen=True)
class Row:
    name: str
    job: str
    input: str
    against: str
    target: float | None
    """The largest ratio of our time to the other that is good enough."""
    measure: Callable[[], Times]


ROWS: list[Row] = []


def row(job: str, input: str, against: str, target: float | None = None, *, size: object = None):
    """Declare a row named `<module>.<function>`.

    Stacked on one function, each declaration has a `size`, which is passed and ends the name.
    """

    def declare(function: Callable[..., Times]) -> Callable[..., Times]:
        name = f"{function.__module__.removeprefix('rows.')}.{function.__name__}"
        # Stacked decorators run from the bottom up.
        first = next(
            (k for k, one in enumerate(ROWS) if one.name.startswith(f"{name}.")), len(ROWS)
        )
        own, measure = (
            (name, function) if size is None else (f"{name}.{size}", partial(function, size))
        )
        ROWS.insert(first, Row(own, job, input, against, target, measure))
        return function

    return declare
