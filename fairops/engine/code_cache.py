"""The folder in which fairops's own processes keep compiled code between runs."""

import hashlib
import os
import platform
import time
import zlib
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from fairops.io.cache import private_folder
from fairops.io.drafts import locked

_KEPT_SECONDS = 30 * 86_400
_SEALING_SECONDS = 60
_SUFFIXES = (".pb", ".loop")
_LAYOUT = 2


def _target(flags: str) -> str:
    """Hash what machine code depends on. A cluster's unlike nodes may share one home folder."""
    import numpy as np  # Not at the top, where `fairops --help` would wait for it.

    instructions = np.show_config(mode="dicts")["SIMD Extensions"]
    parts = platform.node(), instructions, metadata.version("tensorflow"), flags, _LAYOUT
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@cache
def folder(flags: str) -> Path | None:
    """Return a private folder for code compiled with these XLA flags, or None."""
    if not (own := private_folder("compiled", _target(flags))):
        return None
    for path in own.parent.glob("*/*"):
        with suppress(OSError):  # Another process got there first.
            if path.suffix in _SUFFIXES and time.time() - path.stat().st_mtime > _KEPT_SECONDS:
                path.unlink()
    return own


def _checksum(content: bytes) -> bytes:
    return b"%08x" % zlib.crc32(content)


def _own_bytes(path: Path) -> bytes:
    """Read a file. Another user's, which the folder may have let in once, counts as unreadable."""
    if path.lstat().st_uid != path.parent.stat().st_uid:
        raise PermissionError
    return path.read_bytes()


def load(path: Path) -> bytes | None:
    """Return what `keep` stored, or None if it is gone, damaged or not the user's."""
    with suppress(OSError):
        stored = _own_bytes(path)
        if stored[8:] and stored[:8] == _checksum(stored[8:]):
            return stored[8:]
    return None


def keep(path: Path, content: bytes) -> None:
    with suppress(OSError):  # On a full disk, it is compiled again the next time.
        draft = path.with_name(f"{os.getpid()}.loop")
        draft.write_bytes(_checksum(content) + content)
        draft.replace(path)


def seal_machine_code(folder: Path) -> None:
    """Note the checksum of each new file of TensorFlow's, which runs them unchecked."""
    with locked(folder):
        for path in folder.glob("*.pb"):
            with suppress(OSError):
                if not (seal := path.with_suffix(".crc")).exists():
                    seal.write_bytes(_checksum(_own_bytes(path)))


def drop_damaged_machine_code(folder: Path) -> None:
    with locked(folder):
        for path in folder.glob("*.pb"):
            if not _is_sound(path):
                with suppress(OSError):
                    path.unlink()
        for seal in folder.glob("*.crc"):
            with suppress(OSError):
                if not seal.with_suffix(".pb").exists():
                    seal.unlink()


def _is_sound(path: Path) -> bool:
    try:
        content, seal = _own_bytes(path), path.with_suffix(".crc")
        if seal.exists():
            return _own_bytes(seal) == _checksum(content)
        return time.time() - path.stat().st_mtime < _SEALING_SECONDS  # Its maker is still at work.
    except OSError:
        return False


@cache
def source_digest() -> str:
    """Identify this copy of fairops by its source, since any edit may change a result."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix):
        if path.stem.isidentifier():  # and no editor's copy
            digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()
