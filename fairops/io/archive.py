"""The one table in a zip archive."""

import re
import zipfile
from pathlib import Path

from fairops.errors import InputError, listing
from fairops.limits import check_size

# Folders, what macOS adds, and the descriptions that come with published data.
_NO_TABLE = re.compile(
    r"/$|(^|/)(\.|__MACOSX/|read_?me|licen[cs]e|index$)|\.(names|md|pdf|docx?|html?)$", re.I
)


def only_table(archive: zipfile.ZipFile, path: Path) -> str | None:
    """Its name in the archive; None for a workbook, which is a zip archive itself."""
    names = archive.namelist()
    if "[Content_Types].xml" in names or "mimetype" in names:
        return None
    tables = [name for name in names if not _NO_TABLE.search(name)]
    if len(tables) != 1:
        raise InputError(
            f"{path} should hold one table, but holds {listing(tables or names, 8) or 'nothing'}. "
            "Unpack it, and give the file that you want."
        )
    check_size(path, archive.getinfo(tables[0]).file_size)
    return tables[0]
