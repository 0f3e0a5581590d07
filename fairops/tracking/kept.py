"""Files with people's rows, which stay on this machine unless the store is on it too."""

import json
import os
import shutil
from pathlib import Path

from mlflow.entities import Run
from platformdirs import user_data_path

from fairops.tracking import schema
from fairops.tracking.connection import local_path, sqlite_path
from fairops.tracking.store import Store


def is_local(store: Store, run: Run) -> bool:
    """Whether the store and the run's files are both on this machine.

    The folder that a database server names may be a shared one, so it does not count.
    """
    return bool(
        (sqlite_path(store.uri) or local_path(store.uri)) and local_path(run.info.artifact_uri)
    )


def folder_of(run: Run) -> Path:
    """Where the run's kept files are. It is no cache: only training makes them again."""
    root = os.environ.get("FAIROPS_ROWS") or user_data_path("fairops", appauthor=False) / "rows"
    return Path(root).expanduser().absolute() / run.info.run_id


def sizes_of(run: Run) -> dict[str, int]:
    """The size of each file that the run's machine kept, by name."""
    return dict(json.loads(run.data.tags.get(schema.KEPT, "{}")))


def is_here(run: Run) -> bool:
    """Whether this machine has all of the run's kept files, at their full size."""
    files = {folder_of(run) / name: size for name, size in sizes_of(run).items()}
    return all(os.path.isfile(file) and file.stat().st_size == files[file] for file in files)


def new_file(run: Run, name: str) -> Path:
    """An empty file for the run that only this user can read."""
    folder = folder_of(run)
    folder.parent.mkdir(0o700, parents=True, exist_ok=True)
    folder.mkdir(0o700, exist_ok=True)
    (folder / name).touch(0o600)
    return folder / name


def discard(run: Run) -> None:
    shutil.rmtree(folder_of(run), ignore_errors=True)
