"""How a command that fails ends: its message and its exit status."""

import errno
import re
import sys
import traceback
from collections.abc import Iterator

from fairops.errors import InputError, RunError, UnmetError

GATES = ("audit", "export", "promote")
"""Scripts take their status 1 for a verdict, so every other failure of theirs gives 3."""
OUT_OF_MEMORY = (
    "There is not enough memory. Allow the command more, or use fewer rows, columns or --jobs."
)
_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)
# How the loader, the threads and the libraries in C say it without a MemoryError.
NO_MEMORY = re.compile(
    r"failed to map segment|cannot map zero-fill|[Cc]annot allocate memory|bad_alloc"
    r"|[Oo]ut of memory|can't start new thread|Failed to launch worker thread"
    r"|[mM]alloc of size|OOM when allocating"
)


def broken_status(command: str) -> int:
    return 3 if command in GATES else 1


def _with_causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(50):  # A chain can be a ring.
        if error:
            yield error
            error = error.__cause__ or error.__context__


def _lacked_memory(error: BaseException) -> bool:
    quotes_the_user = isinstance(error, ValueError | KeyError | RunError)
    return isinstance(error, MemoryError) or (
        not quotes_the_user and bool(NO_MEMORY.search(str(error)))
    )


def report(error: BaseException, command: str) -> int:
    """Print why the command failed, and return its exit status."""
    status, causes = broken_status(command), list(_with_causes(error))
    if any(map(_lacked_memory, causes)):
        for cause in causes:
            cause.__traceback__ = None  # Its frames hold the memory that printing needs.
        message = OUT_OF_MEMORY
    elif isinstance(error, InputError):
        disk = any(isinstance(one, OSError) and one.errno in _DISK_FAULTS for one in causes)
        message, status = str(error), 3 if disk and command in GATES else 2
    elif isinstance(error, RunError):
        message, status = str(error), 1 if isinstance(error, UnmetError) else status
    elif isinstance(error, OSError):  # such as a full disk under the output or the temporary folder
        message = f"{error.strerror or error}{f' ({error.filename})' if error.filename else ''}."
    else:
        traceback.print_exception(error)
        return status
    print(f"Error: {message}", file=sys.stderr)
    return status
