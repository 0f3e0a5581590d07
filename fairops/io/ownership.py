"""Telling a file that fairops wrote, and that no one has changed since, from any other.

Its digest is kept in an extended attribute, so that a CSV stays a plain CSV and no home folder is
needed. Where the system has no such attributes, the digest goes to the user's cache.
"""

import hashlib
import os
from contextlib import suppress
from io import BufferedReader
from pathlib import Path
from typing import Literal

from fairops.io.cache import private_folder

Role = Literal["file", "part"]
"""A part belongs to a report's folder, and goes when the next report has no use for it."""
_ATTRIBUTE = "user.fairops.written"


def mark(draft: Path, path: Path, role: Role = "file") -> None:
    """Record the draft as our output, before it takes the place of `path`."""
    with draft.open("rb") as file:
        line = f"{_digest(file, path)} {role}\n".encode()
    try:
        os.setxattr(draft, _ATTRIBUTE, line)
    except (AttributeError, OSError):
        # Appended, so that two commands at once both count. With no record, --force is asked for.
        if record := _record(path):
            with suppress(OSError), record.open("ab") as file:
                file.write(line)


def role_of(path: Path) -> str | None:
    """Return the role in which we wrote the file, or None if it is not our unchanged output."""
    if not path.is_file():
        return None
    with suppress(OSError), path.open("rb") as file:
        lines = b""
        with suppress(AttributeError, OSError):
            lines = os.getxattr(file.fileno(), _ATTRIBUTE)
        if not lines and (record := _record(path)):
            lines = record.read_bytes()
        if lines:
            roles = dict(line.partition(b" ")[::2] for line in lines.splitlines())
            return roles.get(_digest(file, path).encode(), b"").decode() or None
    return None


def _digest(file: BufferedReader, path: Path) -> str:
    """The name counts too: a file that the user has renamed is one that they mean to keep."""
    named = hashlib.sha256(os.fsencode(path.resolve().name) + b"\0")
    return hashlib.file_digest(file, lambda: named).hexdigest()


def _record(path: Path) -> Path | None:
    folder = private_folder("written")
    return folder and folder / hashlib.sha256(os.fsencode(path.resolve())).hexdigest()
