"""A model of fairops in a folder or a local SQLite store, opened without importing MLflow.

That import takes twice as long as all the rest of scoring a small file. Whatever is unusual or
wrong is left to `models.py`, which also has the messages.
"""

import os
import re
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path

from fairops.errors import InputError
from fairops.model import storage
from fairops.model.fitted import FittedModel

DATA = Path("data", "fairops")
"""Where a model's own files lie in its MLflow folder."""

_VERSION = "select storage_location from model_versions where current_stage != 'Deleted_Internal'"
_QUERIES = {
    r"models:/(?P<name>\w[\w .+-]*)/(?P<version>[1-9][0-9]*)": (
        f"{_VERSION} and name = :name and version = :version"
    ),
    r"models:/(?P<name>\w[\w .+-]*)@(?P<alias>[\w-]+)": (
        f"{_VERSION} and (name, version) in (select name, version from registered_model_aliases "
        "where name = :name and alias = :alias)"
    ),
    r"runs:/(?P<run>\w+)/(?P<path>[\w/]+)": (
        "select artifact_uri || '/' || :path from runs where run_uuid = :run"
    ),
}
_REDIRECTS = ("MLFLOW_REGISTRY_URI", "MLFLOW_WORKSPACE", "MLFLOW_ENABLE_WORKSPACES")


def nearby_model(uri: str) -> FittedModel | None:
    """Return the model if it lies on this machine, names its classes and holds no pickle."""
    with suppress(sqlite3.Error, OSError, InputError):
        if folder := local if (local := Path(uri).expanduser()).is_dir() else _in_store(uri):
            model = storage.load(folder / DATA, refusal="It was opened without a check of trust.")
            return model if model.classes and not model.pickles else None
    return None


def _store() -> Path | None:
    """Return the SQLite file that MLflow would use, if that is plain."""
    # A program that has imported MLflow may have given it another store.
    if "mlflow" in sys.modules or any(map(os.getenv, _REDIRECTS)):
        return None
    if uri := os.getenv("MLFLOW_TRACKING_URI"):
        found = re.fullmatch(r"sqlite:///([^%?]+)", uri)
        return Path(found[1]).absolute() if found else None
    return None if any(Path("mlruns").glob("*/meta.yaml")) else Path("mlflow.db").absolute()


def _in_store(uri: str) -> Path | None:
    for pattern, query in _QUERIES.items():
        if (parts := re.fullmatch(pattern, uri)) and (store := _store()):
            with closing(sqlite3.connect(f"{store.as_uri()}?mode=ro", uri=True)) as database:
                found = [Path(str(one)) for (one,) in database.execute(query, parts.groupdict())]
            # A store that was moved or copied still names its old folder.
            if len(found) == 1 and found[0].is_relative_to(store.with_name("mlruns")):
                return found[0]
    return None
