"""A run's files: writing them, reading them, and telling when one is lost or cut short."""

import io
import json
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa
from mlflow.entities import Run

from fairops.model import storage
from fairops.model.fitted import FittedModel
from fairops.tracking import models, schema
from fairops.tracking.connection import sqlite_path
from fairops.tracking.store import DamagedArtifact, Store, local_folder

Artifact: TypeAlias = bytes | pd.DataFrame | FittedModel | dict[str, Any] | list[Any]

# What to expect of a run that does not list its files.
_USUAL = {
    "model": (schema.PREDICTIONS, schema.GROUP_RATES, schema.TRAIN_QUANTILES),
    "benchmark": (schema.CONFIG, schema.LEADERBOARD, schema.TRADE_OFF),
    "search": (schema.CONFIG, schema.TRIALS),
}
_USUAL_OF_MODEL = ("MLmodel", "conda.yaml", "python_env.yaml", "requirements.txt", "code")


def _write(artifact: Artifact, path: Path) -> None:
    if isinstance(artifact, bytes):
        path.write_bytes(artifact)
    elif isinstance(artifact, FittedModel):
        models.save_model(artifact, path)
    elif not isinstance(artifact, pd.DataFrame):
        path.write_text(json.dumps(artifact, indent=2), encoding="utf-8")
    elif path.suffix == ".parquet":
        artifact.to_parquet(path, index=False)
    else:
        artifact.to_json(path, orient="split", index=False, double_precision=15)


def _sizes(path: Path, root: Path) -> dict[str, int]:
    files = (file for file in (path, *path.rglob("*")) if file.is_file())
    return {file.relative_to(root).as_posix(): file.stat().st_size for file in files}


def log_artifacts(store: Store, run_id: str, artifacts: Mapping[str, Artifact]) -> None:
    """All of the run's files, as far as it has any yet."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, artifact in artifacts.items():
            _write(artifact, folder / name)
        store.upload(run_id, folder)
        tags = {schema.FILES: json.dumps(_sizes(folder, folder), sort_keys=True)}
    # As `log_table` tags them: the UI shows these as tables, and `load_table` reads them.
    tables = [
        {"path": name, "type": "table"}
        for name, artifact in artifacts.items()
        if isinstance(artifact, pd.DataFrame) and name.endswith(".json")
    ]
    store.log(
        run_id, tags=tags | ({"mlflow.loggedArtifacts": json.dumps(tables)} if tables else {})
    )


def read_artifact(store: Store, run: Run, name: str, columns: list[str] | None = None) -> Any:
    """A Parquet file as a table, or a JSON file's value."""
    return _parse(run, name, store.artifact(run, name), columns)


def _parse(run: Run, name: str, content: bytes, columns: list[str] | None = None) -> Any:
    try:
        if name.endswith(".parquet"):
            return pd.read_parquet(io.BytesIO(content), columns=columns)
        return json.loads(content)
    except (pa.ArrowException, OSError, ValueError):
        raise DamagedArtifact(run, name, "is cut short or damaged") from None


def check_artifacts(store: Store, run: Run) -> None:
    """Raise `DamagedArtifact` for the first file that is not as it was stored."""
    tags = run.data.tags
    usual = [*_USUAL.get(tags[schema.KIND], ())]
    usual += [f"{models.FOLDER}/{name}" for name in _USUAL_OF_MODEL if schema.MODEL_URI in tags]
    sizes = json.loads(tags[schema.FILES]) if schema.FILES in tags else dict.fromkeys(usual, 1)
    for top in dict.fromkeys(name.partition("/")[0] for name in sizes):
        with store.download(run, top) as path:
            for name in (name for name in sizes if name.partition("/")[0] == top):
                if not (file := path.parent / name).exists():
                    raise DamagedArtifact(run, name, "is missing")
                if file.is_file() and file.stat().st_size < sizes[name]:
                    raise DamagedArtifact(run, name, "is cut short")
            if path.suffix in (".parquet", ".json"):
                _parse(run, top, path.read_bytes())
            elif top == models.FOLDER:
                try:
                    storage.load(path / models.DATA)
                except storage.DamagedModel as error:
                    name = error.path.relative_to(path.parent).as_posix()
                    raise DamagedArtifact(run, name, error.fault) from None


def is_elsewhere(store: Store, run: Run) -> bool:
    """Whether its files may be whole, but on a colleague's machine or in a folder that moved."""
    folder, database = local_folder(run), sqlite_path(store.uri)
    if folder is None or folder.parents[1].exists():  # the experiment's folder
        return False
    return database is None or (database.parent / "mlruns" / Path(*folder.parts[-3:])).exists()
