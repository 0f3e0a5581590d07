"""Files that are fetched on first use and checked against their SHA-256."""

import logging
import os
from pathlib import Path

import pooch
from platformdirs import user_cache_path

from fairops.data.definition import Download
from fairops.data.upgrades import earlier_place
from fairops.errors import InputError
from fairops.passwords import without_password

_RETRIES = 2


def folder_of(download: Download) -> Path:
    root = os.environ.get("FAIROPS_DATA") or user_cache_path("fairops", appauthor=False)
    return Path(root).expanduser().absolute() / download.folder


def fetch(download: Download, name: str) -> Path:
    path, digest = folder_of(download) / name, download.sha256[name].lower()
    earlier = earlier_place(download, name)
    if not path.exists() and earlier.is_file() and pooch.file_hash(str(earlier)) == digest:
        return earlier
    if path.is_file():
        # Pooch would overwrite it, but the user may have put it there.
        if pooch.file_hash(str(path)) != digest:
            raise InputError(
                f"{path} is not the expected file: its SHA-256 should be {digest}. "
                "Replace it, or remove it to have it downloaded."
            )
        return path
    url = f"{download.url.rstrip('/')}/"
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        registry = {name: f"sha256:{digest}"}
        pooch.Pooch(folder_of(download), url, registry, retry_if_failed=_RETRIES).fetch(name)
    except (OSError, ValueError) as error:
        cause = "it arrived with another checksum" if "SHA256" in str(error) else _cause(error)
        shown = without_password(url)
        raise InputError(
            f"Cannot download {name}: {cause}. Get {' and '.join(download.sha256)} from {shown} "
            f"and put them in {folder_of(download)}, or in $FAIROPS_DATA/{download.folder}."
        ) from None
    # It was a temporary file, which only its owner may read, though the folder may be a team's.
    os.umask(umask := os.umask(0o077))
    path.chmod(0o666 & ~umask)
    return path


def _cause(error: Exception) -> str:
    response = getattr(error, "response", None)
    if response is not None:
        return f"the server answered {response.status_code}"
    return getattr(error, "strerror", None) or "the server cannot be reached"
