"""What earlier releases stored about datasets: definitions, the key `adverse`, and downloads."""

import os
from pathlib import Path
from typing import ClassVar

from platformdirs import user_cache_path

from fairops.data.classes import favorable_class
from fairops.data.dataset import Dataset
from fairops.data.definition import Definition, Download
from fairops.errors import InputError, listing


class EarlierDefinition(Definition):
    """A definition as releases up to d8d9b3c read it, for the results that they stored."""

    is_checked: ClassVar[bool] = False

    def missing_in(self, column: object) -> tuple[str, ...]:
        return self.missing


def favorable_of_adverse(definition: Definition, dataset: Dataset) -> str:
    """Return the favorable class of a YAML that names the other one, under `adverse`."""
    classes, label, members = dataset.classes, dataset.target.label, dataset.members
    try:
        good = 1 - favorable_class(definition.adverse, classes, label, members)
    except InputError:
        shown = listing(f"'{name}'" for name in classes)
        raise InputError(
            f"adverse: '{definition.adverse}' is not a value of '{label}': {shown}."
        ) from None
    favorable = definition.favorable
    if favorable is not None and favorable_class(favorable, classes, label, members) != good:
        raise InputError("`favorable` and `adverse` name the same class. Keep only `favorable`.")
    return classes[good]


def earlier_place(download: Download, name: str) -> Path:
    """Return where releases up to d8d9b3c, which doubled some folders' names, put a download."""
    root = Path(os.environ.get("FAIROPS_DATA") or user_cache_path("fairops")).expanduser()
    return (root.absolute() / download.folder / name).parent / name
