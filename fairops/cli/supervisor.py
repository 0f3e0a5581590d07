"""Under a limit on memory, the command runs in a child process, and this one reports its end.

When the limit hits in C, no Python runs any more: Arrow crashes, and OpenBLAS hangs or exits with
status 1, which would pass for a gate's verdict.
"""

import os
import re
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fairops.cli.failures import NO_MEMORY, OUT_OF_MEMORY, broken_status

_LAST_WORDS = re.compile(rf"<jemalloc>|^OpenBLAS|^libgomp|^terminate called|{NO_MEMORY.pattern}")
_PR_SET_PDEATHSIG = 1
_BLAS_BUFFER = 2**27
_STUCK_SECONDS = 2


def _limit() -> int | None:
    if sys.platform != "linux":
        return None
    import resource

    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return min((limit for limit in limits if limit != resource.RLIM_INFINITY), default=None)


@contextmanager
def supervised(command: str) -> Iterator[None]:
    """Run the block, which ends with SystemExit. The supervising process never enters it."""
    if command == "ui" or not (limit := _limit()):  # `ui` becomes another program.
        yield
        return
    ending, noise = os.memfd_create("status"), os.memfd_create("stderr")
    if child := os.fork():
        _end_if_stuck(child, limit)
        os._exit(_outcome(child, command, ending, noise))
    _become_child(noise)
    try:
        yield
    except SystemExit as end:
        os.write(ending, str(end.code or 0).encode())
        raise


def _become_child(noise: int) -> None:
    import ctypes

    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    # Python still writes to the real standard error. What C writes there waits for the end.
    sys.stderr = sys.__stderr__ = os.fdopen(os.dup(2), "w", 1, sys.stderr.encoding)  # type: ignore[misc]
    os.dup2(noise, 2)
    last = -1.0

    def interrupt(*_: object) -> None:
        nonlocal last
        before, last = last, time.monotonic()
        if last - before > 0.5:  # Ctrl-C comes twice: from the terminal and from the supervisor.
            raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, interrupt)


def _end_if_stuck(child: int, limit: int) -> None:
    """SciPy's OpenBLAS asks for its buffer for ever: all system calls, and no page touched."""
    state, since = None, (0, 0)

    def look(*_: object) -> None:
        nonlocal state, since
        with suppress(OSError), open(f"/proc/{child}/stat") as file:
            fields = file.read().rpartition(")")[2].split()
            faults, user, system, size = (int(fields[place]) for place in (7, 11, 12, 20))
            if state != (faults, size) or limit - size > _BLAS_BUFFER:
                state, since = (faults, size), (user, system)
            elif system - since[1] > user - since[0] + _STUCK_SECONDS * os.sysconf("SC_CLK_TCK"):
                os.kill(child, signal.SIGABRT)

    signal.signal(signal.SIGALRM, look)
    signal.setitimer(signal.ITIMER_REAL, 0.5, 0.5)


def _outcome(child: int, command: str, ending: int, noise: int) -> int:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: os.kill(child, number))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    reported = os.pread(ending, 8, 0)
    lines = os.pread(noise, os.fstat(noise).st_size, 0).decode(errors="replace").splitlines(True)
    others = [line for line in lines if not _LAST_WORDS.search(line)]
    # OpenBLAS interrupts the process if it cannot start its threads.
    if reported.isdigit() and not (reported == b"130" and len(others) < len(lines)):
        status = int(reported)
    elif status < 0 and -status not in (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS):
        status = 128 - status
    else:
        others, status = [f"Error: {OUT_OF_MEMORY}\n"], broken_status(command)
    with suppress(OSError):
        os.write(2, "".join(others).encode())
    return status
