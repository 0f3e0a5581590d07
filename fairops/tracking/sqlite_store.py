"""A store in a SQLite file: making one, and keeping its artifacts with it when its folder moves."""

import os
import shlex
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import mlflow
import sqlalchemy

from fairops.errors import InputError, warn
from fairops.tracking import notices
from fairops.tracking.connection import local_path, new_sqlite_file

_ARTIFACTS = "mlruns"
# MLflow keeps absolute paths in these, and has no call that changes them.
_LOCATIONS = {
    "experiments": ("artifact_location",),
    "runs": ("artifact_uri",),
    "logged_models": ("artifact_location",),
    "model_versions": ("source", "storage_location"),
}


def create(path: Path) -> None:
    with new_sqlite_file(path) as draft:
        engines = set()

        def hurry(connection: sqlalchemy.Connection) -> None:
            # A crash throws the draft away, so its hundreds of changes need not wait for the disk.
            if connection.engine.url == sqlalchemy.make_url(draft):
                engines.add(connection.engine)
                connection.connection.cursor().execute("pragma synchronous=off")

        sqlalchemy.event.listen(sqlalchemy.Engine, "engine_connect", hurry)
        try:
            mlflow.MlflowClient(draft, draft)
        finally:
            sqlalchemy.event.remove(sqlalchemy.Engine, "engine_connect", hurry)
            for engine in engines:
                engine.dispose()


def follow_folder(path: Path) -> None:
    """Point a store whose folder was copied or moved at the artifacts that came with it."""
    with closing(sqlite3.connect(path, timeout=60)) as database:
        experiments = _folders(database, "experiments")
        for old in {own.parent if own.parent.name == _ARTIFACTS else own for own in experiments}:
            if _is_same(old, path.with_name(_ARTIFACTS)):
                continue
            if new := _new_place(old, database, path):
                _point(database, old, new)
                warn(notices.store_moved(old, new))


def _is_same(folder: Path, other: Path) -> bool:
    return folder.resolve() == other.resolve()


def _folders(database: sqlite3.Connection, table: str) -> list[Path]:
    places = database.execute(f"select {_LOCATIONS[table][0]} from {table}")
    return [folder for (place,) in places if place and (folder := local_path(place))]


def _new_place(old: Path, database: sqlite3.Connection, path: Path) -> Path | None:
    """Find where the folder `old` went; None if the store was set up with its files elsewhere."""
    runs = [run.relative_to(old) for run in _folders(database, "runs") if run.is_relative_to(old)]

    def held_by(place: Path) -> set[Path]:
        return (
            {run for run in runs if os.path.exists(place / run)} if os.path.isdir(place) else set()
        )

    # Runs' ids are unique, so a folder near the store that holds some of them came with it.
    near = (base.joinpath(*old.parts[-depth:]) for base in path.parents for depth in (1, 2, 3))
    new = next(filter(held_by, near), None)
    if new is None or _is_same(new, old):
        if old.name != _ARTIFACTS or (old.parent.exists() and not _is_copy(database, old.parent)):
            return None
        new = path.with_name(_ARTIFACTS)
    if held_by(old) - held_by(new):
        raise InputError(
            f"The store {path} is a copy, but files of its runs are only in {old}, where new ones "
            f"would go too. Copy those as well: {shlex.join(['cp', '-Rn', f'{old}/.', str(new)])}"
        )
    if runs and not (old.parent.exists() or new.exists()):
        raise InputError(
            f"The store {path} was moved without the files of its runs, which were in {old}. Put "
            f"that folder beside it, or go on without them: {shlex.join(['mkdir', str(new)])}"
        )
    return new


def _is_copy(database: sqlite3.Connection, folder: Path) -> bool:
    """Whether `folder` has a store that was made in the same millisecond."""
    made = "select min(creation_time) from experiments"
    for original in folder.glob("*.db"):
        with (
            suppress(sqlite3.Error),
            closing(sqlite3.connect(f"{original.as_uri()}?mode=ro", uri=True)) as other,
        ):
            if other.execute(made).fetchone() == database.execute(made).fetchone():
                return True
    return False


def _point(database: sqlite3.Connection, old: Path, new: Path) -> None:
    def moved(place: str | None) -> str | None:
        if not (place and (folder := local_path(place)) and folder.is_relative_to(old)):
            return place
        folder = new / folder.relative_to(old)
        return folder.as_uri() if place.startswith("file:") else str(folder)

    database.create_function("moved", 1, moved)
    with database:
        for table, columns in _LOCATIONS.items():
            for column in columns:
                database.execute(f"update {table} set {column} = moved({column})")
