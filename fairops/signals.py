"""SIGTERM and SIGHUP as Ctrl-C: work is wound up, and no draft or RUNNING run is left."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Terminated(SystemExit):
    """Ends the process with the shell's status for the signal: 143 for SIGTERM."""


def _terminate(number: int, _: object) -> None:
    # `timeout` and `uv run` send it twice, and the second must not cut the tidying short.
    if not isinstance(sys.exception(), Terminated):
        raise Terminated(128 + number)


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """Raise `Terminated` on those signals, unless the caller or nohup has set a handler."""
    in_main = threading.current_thread() is threading.main_thread()
    known = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
    taken = [number for number in known if in_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, _terminate)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
