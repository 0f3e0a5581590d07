"""Hidden files in which output grows. Each is locked, so one that a kill left behind is known."""

import os
import re
import secrets
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fairops.io.ownership import Role, mark

if sys.platform != "win32":
    import fcntl

_DRAFT = re.compile(
    r"(?is)\..*\.(csv|tsv|gz|parquet|xlsx|html?|md|json|onnx|sql|report)\.[0-9a-f]{8}\.part"
)
_ACCESS_LIST = "system.posix_acl_access"


@contextmanager
def locked(path: Path, wait: bool = True) -> Iterator[bool]:
    """Hold a file or a folder against other commands, and say whether that succeeded."""
    if sys.platform == "win32":  # which itself keeps an open file from being deleted
        yield path.is_file()
        return
    held, handle = False, None
    try:
        with suppress(OSError):  # It is held or gone, or the file system has no locks.
            handle = os.open(path, os.O_RDONLY if path.is_dir() else os.O_WRONLY)
            fcntl.flock(handle, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            held = True
        yield held
    finally:
        if handle is not None:
            os.close(handle)


@contextmanager
def draft_beside(path: Path, folder: bool = False) -> Iterator[Path]:
    """Make an empty file, or a folder, that no one can read who cannot read `path`."""
    _clear_abandoned(path.parent)
    while True:
        draft = path.with_name(f".{path.name[-50:]}.{secrets.token_hex(4)}.part")
        try:
            if folder:
                draft.mkdir(0o700)
            else:
                draft.touch(0o600 if path.exists() else 0o666, exist_ok=False)
            with locked(draft):
                if draft.exists():  # or another command cleared it just before the lock
                    yield draft
                    return
        finally:
            _remove(draft)


def _clear_abandoned(folder: Path) -> None:
    for draft in folder.glob(".*.part"):
        if _DRAFT.fullmatch(draft.name) and (draft.is_file() or draft.is_dir()):
            with locked(draft, wait=False) as abandoned:
                if abandoned:
                    _remove(draft)


def _remove(draft: Path) -> None:
    with suppress(OSError):  # There is none, or the disk is read-only.
        shutil.rmtree(draft) if draft.is_dir() else draft.unlink()


def prepare(draft: Path, path: Path, role: Role = "file") -> None:
    """Mark a finished draft as ours, and give it the permissions of the file that it replaces."""
    old = path.stat() if path.is_file() else None
    mode = stat.S_IMODE((old or draft.stat()).st_mode)
    if old and sys.platform != "win32":
        with suppress(OSError):  # Only root may give a file away.
            os.chown(draft, old.st_uid, -1)
        try:
            os.chown(draft, -1, old.st_gid)
        except OSError:  # Our own group must not gain what the other was allowed.
            mode &= ~0o070
        with suppress(AttributeError, OSError):  # With an access list, the mode is only its mask.
            os.setxattr(draft, _ACCESS_LIST, os.getxattr(path, _ACCESS_LIST))
            draft.chmod(0o600)
    mark(draft, path, role)
    if old:
        with suppress(PermissionError):  # FAT has no modes.
            draft.chmod(mode)
