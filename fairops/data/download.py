"""Files that are fetched on first use and checked against their SHA-256."""

import logging
import os
from pathlib import Path

import pooch

from fairops.data.definition import Download
from fairops.errors import InputError
from fairops.passwords import without_password


def folder_of(download: Download) -> Path:
    root = os.environ.get("FAIROPS_DATA") or pooch.os_cache("fairops")
    return Path(root).expanduser().absolute() / download.folder


def fetch(download: Download, name: str) -> Path:
    path, digest = folder_of(download) / name, download.sha256[name].lower()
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
        pooch.retrieve(url + name, f"sha256:{digest}", name, path.parent)
    except (OSError, ValueError) as error:
        cause = "it arrived with another checksum" if "SHA256" in str(error) else _cause(error)
        shown = without_password(url)
        raise InputError(
            f"Cannot download {name}: {cause}. Get {' and '.join(download.sha256)} from {shown} "
            f"and put them in {path.parent}, or in $FAIROPS_DATA/{download.folder}."
        ) from None
    return path


def _cause(error: Exception) -> str:
    response = getattr(error, "response", None)
    if response is not None:
        return f"the server answered {response.status_code}"
    return getattr(error, "strerror", None) or "the server cannot be reached"
