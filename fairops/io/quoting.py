"""Whether a message about a file may quote its cells. One with names in it may not."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_PRIVATE = ContextVar("private", default=False)


@contextmanager
def private_cells() -> Iterator[None]:
    """Keep cells out of the errors that reading and writing raise in this block."""
    token = _PRIVATE.set(True)
    try:
        yield
    finally:
        _PRIVATE.reset(token)


def quoting(text: str, otherwise: str = "") -> str:
    """Return the part of a message that quotes cells, unless they are private."""
    return otherwise if _PRIVATE.get() else text
