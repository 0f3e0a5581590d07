"""What the bundled datasets are, without downloading anything."""

from typing import Any

from fairops.config import locate, parse, shipped
from fairops.data.definition import Definition
from fairops.data.download import folder_of
from fairops.yaml_files import read_yaml


def catalogue() -> list[dict[str, Any]]:
    return [_entry(name) for name in shipped("datasets")]


def _entry(name: str) -> dict[str, Any]:
    path = locate("dataset", name)
    definition = parse(Definition, read_yaml(path, as_text=True), str(path))
    download = definition.download
    return {
        "name": name,
        "description": definition.description,
        "rows": definition.rows,
        "label": definition.label,
        "protected": list(definition.group),
        "protected_inputs": definition.protected_inputs,
        "own_split": bool(definition.test_data or definition.test_split),
        "needs_download": download is not None
        and not all((folder_of(download) / file).is_file() for file in download.sha256),
        "definition": str(path),
    }
