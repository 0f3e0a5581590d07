"""Files with people's rows, which stay on this machine unless the store is on it too."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mlflow.entities import Run
from platformdirs import user_data_path

from fairops.errors import warn
from fairops.model.fitted import FittedModel
from fairops.tracking import models, notices, schema
from fairops.tracking.connection import local_path
from fairops.tracking.store import Store


def is_local(store: Store, artifacts: str) -> bool:
    """Whether the store and this place for artifacts are both on this machine.

    The folder that a database server names may be a shared one, so it does not count.
    """
    return store.is_local and bool(local_path(artifacts))


def keeps_rows(store: Store, run: Run) -> bool:
    return not (store.shares_rows or is_local(store, run.info.artifact_uri))


def holds_rows(model: FittedModel) -> bool:
    """Whether a model gives people away. Without a summary, any user's own classifier may."""
    return bool(model.summary.personal if model.summary else model.pickles)


def folder_of(run: Run) -> Path:
    """Return the folder of the run's kept files. It is no cache: only training remakes them."""
    root = os.environ.get("FAIROPS_ROWS") or user_data_path("fairops", appauthor=False) / "rows"
    return Path(root).expanduser().absolute() / run.info.run_id


def sizes_of(run: Run) -> dict[str, int]:
    """Return the size of each file that the run's machine kept, by name."""
    return dict(json.loads(run.data.tags.get(schema.KEPT, "{}")))


def is_here(run: Run) -> bool:
    """Whether this machine has all of the run's kept files, at their full size."""
    files = {folder_of(run) / name: size for name, size in sizes_of(run).items()}
    return all(os.path.isfile(file) and file.stat().st_size == files[file] for file in files)


def names_of(run: Run) -> set[str]:
    """Return the names at the top of the folder that the run's machine kept."""
    return {name.partition("/")[0] for name in sizes_of(run)}


@contextmanager
def filling(run: Run) -> Iterator[Path]:
    """Give the run's folder, emptied. Only this user can read it and what is written to it."""
    discard(run)
    folder = folder_of(run)
    folder.parent.mkdir(0o700, parents=True, exist_ok=True)
    folder.mkdir(0o700)
    yield folder
    for path in folder.rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)


def share(store: Store, runs: Iterable[Run]) -> None:
    """Upload what these runs kept, if the user has asked for that. The copy here stays."""
    lacking = []
    for run in (run for run in runs if store.shares_rows and sizes_of(run)):
        if not is_here(run):
            lacking.append(run.info.run_name)
            continue
        run_id = run.info.run_id
        store.upload(run_id, folder_of(run))
        files = json.loads(run.data.tags[schema.FILES]) | sizes_of(run)
        tags = {schema.FILES: json.dumps(files, sort_keys=True), schema.KEPT: "{}"}
        if models.FOLDER in names_of(run):
            tags[schema.MODEL_URI] = models.model_uri(run_id)
        store.log(run_id, tags=tags)
    if lacking:
        warn(notices.rows_not_shared(lacking))


def model_uri(run: Run, folder: str = models.FOLDER) -> str:
    """Return the URI of one of the run's models, or its path on the machine that kept it."""
    if folder in names_of(run):
        return str(folder_of(run) / folder)
    return models.model_uri(run.info.run_id, folder)


def discard(run: Run) -> None:
    shutil.rmtree(folder_of(run), ignore_errors=True)
