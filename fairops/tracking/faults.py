"""What can go wrong with a store, and the message that each fault gets."""

import errno
import logging
import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager

import mlflow
from mlflow.entities import Run
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from fairops.errors import InputError, RunError
from fairops.passwords import without_password
from fairops.tracking import schema
from fairops.tracking.connection import cause_of, local_path, sqlite_path

STORE_FAULTS = (MlflowException, SQLAlchemyError, OSError)
# Unsetting it would not do: beside an old ./mlruns, MLflow's default is that folder.
WAY_OUT = "Correct MLFLOW_TRACKING_URI; sqlite:///mlflow.db names a store in this folder."
# SQLite gives the last for a quota or a limit on a file's size.
_FULL = (*map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)), "disk is full", "disk I/O")
_SEARCHES = ("search", "alternatives")

# MLflow logs a traceback of each database error that it also raises, and that we report.
logging.getLogger("mlflow.store.db.utils").addFilter(lambda record: not record.exc_info)


class ArtifactStoreError(OSError):
    """S3 and its like raise errors of their own, or lack their client library."""


@contextmanager
def reaching_artifacts() -> Iterator[None]:
    try:
        yield
    except (*STORE_FAULTS, InputError):
        raise
    except Exception as error:
        raise ArtifactStoreError(f"its artifacts are out of reach: {error}") from error


@contextmanager
def allowing(*codes: str) -> Iterator[None]:
    """Go on after the block if MLflow refuses with one of these error codes."""
    try:
        yield
    except MlflowException as error:
        if error.error_code not in codes:
            raise


class DamagedArtifact(InputError):
    def __init__(self, run: Run, name: str, fault: str) -> None:
        self.reason = f"its file {name} {fault}"
        folder = local_path(run.info.artifact_uri)
        moved = (
            f" Its files were in {folder}: if they are elsewhere now, link to them from there."
            if folder and not folder.exists()
            else ""
        )
        command = "search" if run.data.tags.get(schema.KIND) in _SEARCHES else "benchmark"
        super().__init__(
            f"Run {run.info.run_id} ({run.info.run_name}) is incomplete: {self.reason}.{moved} "
            f"Repeat the {command}'s command to make it again."
        )


@contextmanager
def reporting(*faults: type[Exception]) -> Iterator[None]:
    """Report a store that fails in the middle of the work."""
    try:
        yield
    except faults as error:
        way_out = "Finished work is kept; the same command continues."
        raise RunError(f"The store failed: {cause_of(error)}\n{way_out}") from error


def unusable(uri: str, error: Exception) -> InputError:
    folder = local_path(uri)
    if folder and any(folder.glob("*/meta.yaml")) and isinstance(error, MlflowException):
        target = "sqlite:///mlflow.db"
        move = shlex.join(
            ["mlflow", "migrate-filestore", "--source", str(folder), "--target", target]
        )
        return InputError(
            f"{folder} is a store in MLflow's old file format, which MLflow refuses. Set "
            f"MLFLOW_TRACKING_URI={target}. To bring the old runs along, first run: {move}"
        )
    where, cause = without_password(uri), cause_of(error).rstrip(".")
    if any(words in cause for words in _FULL):
        place = path.parent if (path := sqlite_path(uri)) else where
        return InputError(
            f"The disk that holds {place} is full, or lets no file grow: {cause}. Make room there, "
            "and repeat the command."
        )
    if "out-of-date database schema" in cause:  # MLflow says so of a newer one too.
        upgrade = shlex.join(["mlflow", "db", "upgrade", where])
        way_out = (
            "Under `mlflow run`, the project's environment needs the MLflow that starts it: use "
            "--env-manager local, or pin that version in the project's requirements.txt."
            if "MLFLOW_RUN_ID" in os.environ
            else f"If it was newer, upgrade MLflow. If older, make a backup and run: {upgrade}"
        )
        return InputError(
            f"Another version of MLflow than this one, {mlflow.__version__}, made the store at "
            f"{where}. {way_out}"
        )
    return InputError(f"Cannot use the MLflow store at {where}: {cause}. {WAY_OUT}")
