"""The CPU time of training, without the imports and compiling that only a first task pays for.

XLA works on threads of its own, so a thread's clock would miss most of it. The process's time is
counted instead, and split equally among the tasks that run at once.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class Clock:
    seconds: float = 0
    _read: float = 0


_running: dict[int, Clock] = {}
_lock = threading.Lock()


def _share_out() -> float:
    now = time.process_time()
    for clock in _running.values():
        clock.seconds += (now - clock._read) / len(_running)
        clock._read = now
    return now


def _switch(clock: Clock | None) -> Clock | None:
    """Charge this thread's share to another clock from now on, and return the one before."""
    with _lock:
        now, before = _share_out(), _running.pop(threading.get_ident(), None)
        if clock:
            clock._read = now
            _running[threading.get_ident()] = clock
    return before


@contextmanager
def cpu_clock() -> Iterator[Clock]:
    """Count this block's CPU time, which a clock that is running around it then does not."""
    outer = _switch(clock := Clock())
    try:
        yield clock
    finally:
        _switch(outer)


uncounted = cpu_clock
"""Keep a block's time off the clock around it, and off those of other threads."""
