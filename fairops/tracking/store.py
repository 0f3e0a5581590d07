"""An open MLflow store, and the few things that fairops does with runs."""

import getpass
import io
import json
import logging
import os
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

import mlflow
from mlflow.entities import Experiment, Metric, Param, Run, RunTag, ViewType
from mlflow.exceptions import MlflowException
from sqlalchemy.event import listen
from sqlalchemy.exc import SQLAlchemyError

from fairops.errors import InputError, RunError, unknown
from fairops.passwords import without_password
from fairops.tracking import schema
from fairops.tracking.connection import (
    cause_of,
    check_reachable,
    lock,
    new_sqlite_file,
    resolved,
    sqlite_path,
)

STORE_FAULTS = (MlflowException, SQLAlchemyError, OSError)
_WAY_OUT = "Correct MLFLOW_TRACKING_URI, or unset it to use mlflow.db in this folder."
_LONGEST_VALUE = 5000
_NOT_FOUND = ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE")
_SEARCHES = ("search", "alternatives")
_PROJECT_TAGS = ("mlflow.project.entryPoint", "mlflow.source.name")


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


class DamagedArtifact(InputError):
    def __init__(self, run: Run, name: str, fault: str) -> None:
        self.reason = f"its file {name} {fault}"
        folder = local_folder(run)
        moved = (
            f" MLflow stores absolute paths: if {folder} was moved, move it back or link to it."
            if folder and not folder.exists()
            else ""
        )
        command = "search" if run.data.tags.get(schema.KIND) in _SEARCHES else "benchmark"
        super().__init__(
            f"Run {run.info.run_id} ({run.info.run_name}) is incomplete: {self.reason}.{moved} "
            f"Repeat the {command}'s command to make it again."
        )


def local_folder(run: Run) -> Path | None:
    """Where the run's artifacts are, if that is on this machine."""
    location = urlparse(run.info.artifact_uri)
    if location.scheme not in ("", "file"):
        return None
    return Path(url2pathname(location.path) if location.scheme else run.info.artifact_uri)


def as_param(value: Any) -> str:
    return as_text(json.dumps(value) if isinstance(value, dict | list | tuple) else value)


def as_text(value: Any) -> str:
    return (str(value).lower() if isinstance(value, bool) else str(value))[:_LONGEST_VALUE]


def store_failed(error: BaseException) -> RunError:
    return RunError(
        f"The store failed: {cause_of(error)}\nFinished work is kept; the same command continues."
    )


def check_schema(run: Run) -> Run:
    version = run.data.tags.get(schema.SCHEMA, "0")
    if not version.isdigit() or int(version) > schema.VERSION:
        raise InputError(
            f"Run {run.info.run_id} has schema {version}, and this version of fairops reads "
            f"schemas up to {schema.VERSION}. Upgrade fairops."
        )
    return run


def tracking_uri() -> str:
    """MLflow's own choice of store, checked to be within reach."""
    uri = resolved(mlflow.get_tracking_uri())
    check_reachable(uri, "the MLflow store", _WAY_OUT)
    return uri


def registry_uri() -> str:
    return resolved(mlflow.get_registry_uri())


@dataclass(frozen=True)
class Store:
    uri: str = field(repr=False)
    client: mlflow.MlflowClient

    @classmethod
    def open(cls, create: bool = True) -> "Store":
        uri = tracking_uri()
        path = sqlite_path(uri)
        if path and not path.exists() and not create:
            raise InputError(
                f"There is no MLflow store at {path}. Run `fairops benchmark` in this folder "
                "first, or set MLFLOW_TRACKING_URI."
            )
        try:
            if create and not uri.startswith("http"):
                with lock(uri, "create"):
                    if path and not path.exists():
                        with new_sqlite_file(path) as draft:
                            _create_tables(draft)
                    mlflow.MlflowClient(uri, registry_uri())
            client = mlflow.MlflowClient(uri, registry_uri())
            client.search_experiments(max_results=1)
        except STORE_FAULTS as error:
            where, cause = without_password(uri), cause_of(error).rstrip(".")
            raise InputError(
                f"Cannot use the MLflow store at {where}: {cause}. {_WAY_OUT}"
            ) from None
        return cls(uri, client)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Report a store that fails in the middle of the work."""
        try:
            yield
        except STORE_FAULTS as error:
            raise store_failed(error) from error

    def search(
        self, filter: str, experiment_ids: Sequence[str] | None = None, deleted_too: bool = False
    ) -> list[Run]:
        """All the runs that match, newest first."""
        view = ViewType.ALL if deleted_too else ViewType.ACTIVE_ONLY
        if experiment_ids is None:
            experiment_ids = [e.experiment_id for e in _pages(self.client.search_experiments, view)]
        order = ["attributes.start_time DESC"]
        return _pages(self.client.search_runs, list(experiment_ids), filter, view, order_by=order)

    def children(self, parent: Run) -> list[Run]:
        filter = f"tags.`{schema.PARENT}` = '{parent.info.run_id}'"
        return [check_schema(run) for run in self.search(filter)]

    def get_run(self, run_id: str) -> Run:
        try:
            return check_schema(self.client.get_run(run_id))
        except MlflowException as error:
            if error.error_code not in _NOT_FOUND:
                raise
            where = without_password(self.uri)
            raise InputError(f"There is no run '{run_id}' in the store at {where}.") from None

    def upload(self, run_id: str, folder: str | Path) -> None:
        with reaching_artifacts():
            self.client.log_artifacts(run_id, str(folder))

    @contextmanager
    def download(self, run: Run, name: str) -> Iterator[Path]:
        """A file or folder at the top of the run's artifacts. The path is empty if it is gone."""
        if folder := local_folder(run):
            yield folder / name
            return
        with tempfile.TemporaryDirectory() as scratch:
            with reaching_artifacts():
                if name in [file.path for file in self.client.list_artifacts(run.info.run_id)]:
                    self.client.download_artifacts(run.info.run_id, name, scratch)
            yield Path(scratch) / name

    def artifact(self, run: Run, name: str) -> bytes:
        with self.download(run, name) as path:
            if not path.is_file():
                raise DamagedArtifact(run, name, "is missing")
            return path.read_bytes()

    def chosen_experiment(self) -> Experiment | None:
        """The experiment that is set, if one is. It is not created."""
        name, number = _experiment_setting()
        # `mlflow run` passes the default one as if it had been chosen.
        if not name and (not number or (number == "0" and "MLFLOW_RUN_ID" in os.environ)):
            return None
        if name and self.client.get_experiment_by_name(name) is None:
            names = [experiment.name for experiment in _pages(self.client.search_experiments)]
            raise unknown("MLflow experiment", name, names)
        return self.client.get_experiment(self.experiment_id())

    def experiment_id(self) -> str:
        """The experiment that is set, or MLflow's default one."""
        name, number = _experiment_setting()
        if name:
            with lock(self.uri, "create"):
                found = self.client.get_experiment_by_name(name)
                number = found.experiment_id if found else self.client.create_experiment(name)
        number = number or "0"
        try:
            if self.client.get_experiment(number).lifecycle_stage == "active":
                return number
        except MlflowException as error:
            if error.error_code not in _NOT_FOUND:
                raise
        raise InputError(
            f"The MLflow experiment '{name or number}' is deleted or does not exist. "
            "Name another in MLFLOW_EXPERIMENT_NAME."
        )

    def project_run(self) -> Run | None:
        """The run that `mlflow run` made for this process, unless fairops has used it already."""
        run_id = os.environ.get("MLFLOW_RUN_ID")
        run = self.get_run(run_id) if run_id else None
        return run if run and schema.KIND not in run.data.tags else None

    def start_run(
        self, kind: str, name: str, tags: Mapping[str, Any], parent: Run | None = None
    ) -> Run:
        own = {schema.KIND: kind, schema.SCHEMA: schema.VERSION, **tags}
        with suppress(OSError, KeyError):
            own["mlflow.user"] = getpass.getuser()
        if parent:
            own[schema.PARENT] = parent.info.run_id
        experiment = parent.info.experiment_id if parent else self.experiment_id()
        texts = {key: as_text(value) for key, value in own.items()}
        return self.client.create_run(experiment, tags=texts, run_name=name)

    def start_top_run(self, kind: str, name: str, tags: Mapping[str, Any]) -> Run:
        """The project's own run under `mlflow run`, and otherwise a new one."""
        run = self.project_run()
        if run is None:
            return self.start_run(kind, name, tags)
        self._close_unclaimed_duplicates(run)
        self.log(run.info.run_id, tags={schema.KIND: kind, schema.SCHEMA: schema.VERSION, **tags})
        self.client.update_run(run.info.run_id, "RUNNING", name)
        return self.client.get_run(run.info.run_id)

    def _close_unclaimed_duplicates(self, run: Run) -> None:
        """End earlier runs of this project command that were killed before fairops started."""
        if _PROJECT_TAGS[0] not in run.data.tags:
            return
        for other in self.search("attributes.status = 'RUNNING'", [run.info.experiment_id]):
            if (
                other.info.start_time < run.info.start_time
                and schema.KIND not in other.data.tags
                and other.data.params.items() <= run.data.params.items()
                and all(other.data.tags.get(t) == run.data.tags.get(t) for t in _PROJECT_TAGS)
            ):
                self.finish(other.info.run_id, "KILLED")

    def log(
        self,
        run_id: str,
        params: Mapping[str, Any] | None = None,
        metrics: Mapping[str, float] | None = None,
        tags: Mapping[str, Any] | None = None,
        series: Mapping[str, Sequence[tuple[int, float]]] | None = None,
    ) -> None:
        """Log in one batch. `series` are metrics with a value at each of several steps."""
        now = int(time.time() * 1000)
        points = {key: [(0, value)] for key, value in (metrics or {}).items()} | dict(series or {})
        self.client.log_batch(
            run_id,
            [Metric(key, v, now, step) for key, pairs in points.items() for step, v in pairs],
            [Param(key, as_text(value)) for key, value in (params or {}).items()],
            [RunTag(key, as_text(value)) for key, value in (tags or {}).items()],
        )

    def finish(self, run_id: str, status: str = "FINISHED") -> None:
        with redirect_stdout(io.StringIO()):  # where MLflow prints links to a server's runs
            self.client.set_terminated(run_id, status)

    def discard(self, run: Run) -> None:
        """Delete a run. On a server, a user who may edit but not delete leaves it ended."""
        if run.info.status == "RUNNING":
            self.finish(run.info.run_id, "KILLED")
        try:
            self.client.delete_run(run.info.run_id)
        except MlflowException as error:
            if error.error_code != "PERMISSION_DENIED":
                raise

    def page(self, experiment_id: str) -> str:
        """The path of the UI page that lists an experiment's runs."""
        return f"/#/experiments/{experiment_id}/runs?workflowType=machine_learning"

    def ui_hint(self, run: Run) -> str:
        page = self.page(run.info.experiment_id)
        if self.uri.startswith("http"):
            return f"See it at {without_password(self.uri)}{page}"
        return f"To see it in MLflow, run `fairops ui` and open\nhttp://127.0.0.1:5000{page}"


def _experiment_setting() -> tuple[str | None, str | None]:
    """A name or an id. `mlflow.set_experiment` and `mlflow run` set the id, and come first."""
    name, number = (os.environ.get(f"MLFLOW_EXPERIMENT_{key}") for key in ("NAME", "ID"))
    return (None, number) if number else (name, None)


def _create_tables(uri: str) -> None:
    from mlflow.store.db.utils import _initialize_tables, create_sqlalchemy_engine

    engine = create_sqlalchemy_engine(uri)
    # A draft is thrown away after a crash, so its hundreds of changes need not wait for the disk.
    listen(engine, "checkout", lambda database, *_: database.execute("pragma synchronous=off"))
    _initialize_tables(engine)
    engine.dispose()


def _pages(fetch: Any, *args: Any, **kwargs: Any) -> list[Any]:
    page = fetch(*args, **kwargs)
    found = list(page)
    while page.token:
        page = fetch(*args, page_token=page.token, **kwargs)
        found += page
    return found
