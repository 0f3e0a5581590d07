"""The folder in which `alternatives` leaves its document and its certificate."""

import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from fairops.errors import InputError
from fairops.io.ownership import role_of
from fairops.io.writing import check_folder, copy_whole, json_text
from fairops.tracking import schema

_NAMES = (schema.REPORT, schema.CERTIFICATE)


def checked(out: str | Path | None, inputs: Iterable[object], force: bool) -> Path:
    return check_folder(out or "fairops-alternatives", _NAMES, inputs=inputs, force=force)


def write(folder: Path, page: str, certificate: Mapping[str, Any], force: bool) -> None:
    """Replace both files, or neither."""
    try:
        with tempfile.TemporaryDirectory() as staging:
            for name, text in zip(_NAMES, (page, json_text(certificate)), strict=True):
                Path(staging, name).write_bytes(text.encode())
            copy_whole(Path(staging), folder, force=force)
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror}. The search is kept: repeat the command "
            "with another --out."
        ) from None


def clear(folder: Path) -> None:
    """Remove an earlier search's files, which would pass for those of an unfinished one."""
    if role_of(folder / schema.CERTIFICATE):
        for path in (folder / name for name in _NAMES):
            if role_of(path):
                path.unlink()
