"""The folder in which `alternatives` leaves its document and its certificate."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fairops.errors import InputError
from fairops.io.ownership import role_of
from fairops.io.writing import copy_whole, json_text
from fairops.tracking import schema

FOLDER, FILES = "fairops-alternatives", (schema.REPORT, schema.CERTIFICATE)


def write(folder: Path, page: str, certificate: Mapping[str, Any], force: bool) -> None:
    """Replace both files, or neither."""
    try:
        with tempfile.TemporaryDirectory() as staging:
            for name, text in zip(FILES, (page, json_text(certificate)), strict=True):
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
        for path in (folder / name for name in FILES):
            if role_of(path):
                path.unlink()
