"""The folders of the user's cache whose contents fairops relies on."""

import os
import stat
from pathlib import Path

from platformdirs import user_cache_path

_OPEN_OR_STICKY = stat.S_IWOTH | stat.S_ISVTX


def private_folder(*names: str) -> Path | None:
    """Make a folder in the cache that only this user can enter; None if there can be none."""
    try:
        folder = Path(
            os.environ.get("FAIROPS_CACHE") or user_cache_path("fairops", appauthor=False)
        )
        folder = folder.expanduser().absolute()
        folder.mkdir(parents=True, exist_ok=True)
        if os.name == "posix" and folder.stat().st_mode & _OPEN_OR_STICKY == stat.S_IWOTH:
            return None  # Anyone could put a folder of their own in the place of ours.
        for name in names:
            (folder := folder / name).mkdir(0o700, exist_ok=True)
            if os.name == "posix" and not _made_private(folder):
                return None
    except (OSError, RuntimeError):  # There is no home folder, or it is read-only.
        return None
    return folder if os.access(folder, os.W_OK) else None


def _made_private(folder: Path) -> bool:
    found = folder.lstat()
    if found.st_uid != os.geteuid() or not stat.S_ISDIR(found.st_mode):
        return False
    if found.st_mode & 0o077:
        folder.chmod(0o700)
    return True
