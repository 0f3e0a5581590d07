"""An open MLflow store, and the few things that fairops does with runs."""

import getpass
import io
import json
import math
import os
import shlex
import sqlite3
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import mlflow
from mlflow.entities import Dataset, Experiment, Metric, Param, Run, RunTag, ViewType

from fairops.errors import InputError, unknown
from fairops.passwords import without_password
from fairops.tracking import schema, sqlite_store
from fairops.tracking.connection import check_reachable, local_path, lock, resolved, sqlite_path
from fairops.tracking.faults import (
    STORE_FAULTS,
    WAY_OUT,
    DamagedArtifact,
    allowing,
    reaching_artifacts,
    reporting,
    unusable,
)

CLASSIC_VIEW = "workflowType=machine_learning"  # or the UI opens as for GenAI
_MOST_EXPERIMENTS = 100  # in one search, on Databricks
_LONGEST_VALUE = 5000
_NOT_FOUND = ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE")
_PROJECT_TAGS = ("mlflow.project.entryPoint", "mlflow.source.name")


def as_params(settings: Mapping[str, Any]) -> dict[str, str]:
    return {
        key: as_text(json.dumps(value) if isinstance(value, dict | list | tuple) else value)
        for key, value in settings.items()
        if value is not None
    }


def as_text(value: Any) -> str:
    return (str(value).lower() if isinstance(value, bool) else str(value))[:_LONGEST_VALUE]


def check_schema(run: Run) -> Run:
    schema.check_version(f"Run {run.info.run_id}", run.data.tags.get(schema.SCHEMA, "0"))
    return run


def tracking_uri() -> str:
    """Return MLflow's own choice of store, checked to be within reach."""
    uri = resolved(mlflow.get_tracking_uri())
    check_reachable(uri, "the MLflow store", WAY_OUT)
    return uri


def in_unity_catalog() -> bool:
    """Whether the model registry is that of Databricks."""
    return bool(mlflow.get_registry_uri().startswith("databricks-uc"))


def version_key(tag: str) -> str:
    """Databricks' Unity Catalog takes no dot in the key of a version's tag."""
    return tag.replace(".", "_") if in_unity_catalog() else tag


@dataclass(frozen=True)
class Store:
    uri: str = field(repr=False)
    client: mlflow.MlflowClient
    shares_rows: bool = False
    """Whether people's rows may go to a store that is not on this machine."""

    @classmethod
    def open(cls, create: bool = True, share_rows: bool | None = None) -> "Store":
        if share_rows is None:
            share_rows = os.environ.get("FAIROPS_SHARE_ROWS", "").lower() in ("1", "true")
        uri, registry = tracking_uri(), resolved(mlflow.get_registry_uri())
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
                        sqlite_store.create(path)
                    mlflow.MlflowClient(uri, registry)
            client = mlflow.MlflowClient(uri, registry)
            client.search_experiments(max_results=1)
            if path:
                sqlite_store.follow_folder(path)
        except (*STORE_FAULTS, sqlite3.Error) as error:
            raise unusable(uri, error) from None
        return cls(uri, client, share_rows)

    @property
    def is_local(self) -> bool:
        return bool(sqlite_path(self.uri) or local_path(self.uri))

    def writing(self) -> AbstractContextManager[None]:
        return reporting(*STORE_FAULTS)

    def search(
        self, filter: str, experiment_ids: Sequence[str] | None = None, deleted_too: bool = False
    ) -> list[Run]:
        """Return all the runs that match, newest first."""
        view = ViewType.ALL if deleted_too else ViewType.ACTIVE_ONLY
        if experiment_ids is None:
            experiment_ids = [e.experiment_id for e in pages(self.client.search_experiments, view)]
        runs = []
        for first in range(0, len(experiment_ids), _MOST_EXPERIMENTS):
            some = list(experiment_ids[first : first + _MOST_EXPERIMENTS])
            runs += pages(self.client.search_runs, some, filter, view)
        return sorted(runs, key=lambda run: -(run.info.start_time or 0))

    def children(self, parent: Run) -> list[Run]:
        filter = f"tags.`{schema.PARENT}` = '{parent.info.run_id}'"
        return [check_schema(run) for run in self.search(filter, [parent.info.experiment_id])]

    def get_run(self, run_id: str) -> Run:
        with allowing(*_NOT_FOUND):
            return check_schema(self.client.get_run(run_id))
        where = without_password(self.uri)
        raise InputError(f"There is no run '{run_id}' in the store at {where}.")

    def upload(self, run_id: str, folder: Path) -> None:
        with reaching_artifacts():
            self.client.log_artifacts(run_id, str(folder))

    @contextmanager
    def download(self, run: Run, name: str) -> Iterator[Path]:
        """Give a local path to one of the run's files or folders, absent if that is gone."""
        if folder := local_path(run.info.artifact_uri):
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
        """Return the experiment that is set, if one is, without creating it."""
        name, number = _experiment_setting()
        # `mlflow run` passes the default one as if it had been chosen.
        if not name and (not number or (number == "0" and "MLFLOW_RUN_ID" in os.environ)):
            return None
        if name and self.client.get_experiment_by_name(name) is None:
            names = [experiment.name for experiment in pages(self.client.search_experiments)]
            raise unknown("MLflow experiment", name, names)
        return self.client.get_experiment(self.experiment_id())

    def experiment_id(self) -> str:
        """Return the experiment that is set, creating it if need be, or MLflow's default one."""
        name, number = _experiment_setting()
        if name:
            with lock(self.uri, "create"):
                found = self.client.get_experiment_by_name(name)
                number = found.experiment_id if found else self.client.create_experiment(name)
        number = number or "0"
        with allowing(*_NOT_FOUND):
            if self.client.get_experiment(number).lifecycle_stage == "active":
                return number
        raise InputError(
            f"The MLflow experiment '{name or number}' is deleted or does not exist. "
            f"Name another {self.experiment_setter()}."
        )

    def experiment_setter(self) -> str:
        """Say where the user can choose another experiment, given what is set now."""
        if _experiment_setting()[1] and "MLFLOW_RUN_ID" not in os.environ:
            return "with mlflow.set_experiment, or in MLFLOW_EXPERIMENT_ID"
        return "in MLFLOW_EXPERIMENT_NAME"

    def project_run(self) -> Run | None:
        """Return the run that `mlflow run` made for this process, unless fairops has used it."""
        run_id = os.environ.get("MLFLOW_RUN_ID")
        run = self.get_run(run_id) if run_id else None
        return run if run and schema.KIND not in run.data.tags else None

    def start_run(
        self,
        kind: str,
        name: str,
        tags: Mapping[str, Any],
        parent: Run | None = None,
        seconds: float = 0,
    ) -> Run:
        """Start a run, backdated by `seconds` for work that was done before there was a run."""
        own = {schema.KIND: kind, schema.SCHEMA: schema.VERSION, **tags}
        with suppress(OSError, KeyError):
            own[schema.USER] = getpass.getuser()
        if parent:
            own[schema.PARENT] = parent.info.run_id
        experiment = parent.info.experiment_id if parent else self.experiment_id()
        texts = {key: as_text(value) for key, value in own.items()}
        return self.client.create_run(experiment, now() - round(1000 * seconds), texts, name)

    def start_top_run(
        self, kind: str, name: str, tags: Mapping[str, Any], seconds: float = 0
    ) -> Run:
        """Start a run with no parent. Under `mlflow run`, take over the project's own run."""
        run = self.project_run()
        if run is None:
            return self.start_run(kind, name, tags, seconds=seconds)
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
        owners: Mapping[str, str] | None = None,
        dataset: Dataset | None = None,
    ) -> None:
        """Log in one batch, without NaN. `series` are metrics with a value at several steps.

        `owners` has, by key, the logged model that a metric was measured for, on `dataset`.
        """
        time_now, owners = now(), owners or {}
        rows = {"dataset_name": dataset.name, "dataset_digest": dataset.digest} if dataset else {}

        def point(key: str, step: int, value: float) -> Metric:
            link = {"model_id": owners[key], **rows} if key in owners else {}
            return Metric(key, value, time_now, step, **link)

        points = {key: [(0, value)] for key, value in (metrics or {}).items()} | dict(series or {})
        self.client.log_batch(
            run_id,
            # The last step first, or MLflow rewrites the key's latest value at each.
            [
                point(key, step, value)
                for key, pairs in points.items()
                for step, value in reversed(pairs)
                if not math.isnan(value)
            ],
            [Param(key, as_text(value)) for key, value in (params or {}).items()],
            [RunTag(key, as_text(value)) for key, value in (tags or {}).items()],
        )

    def finish(self, run_id: str, status: str = "FINISHED", end: int | None = None) -> None:
        with redirect_stdout(io.StringIO()):  # where MLflow prints links to a server's runs
            self.client.set_terminated(run_id, status, end)

    def abort(self, run_id: str, error: BaseException) -> None:
        self.finish(run_id, "FAILED" if isinstance(error, Exception) else "KILLED")

    def discard(self, run: Run) -> None:
        """Delete a run. On a server, a user who may edit but not delete leaves it ended."""
        if run.info.status == "RUNNING":
            self.finish(run.info.run_id, "KILLED")
        with allowing("PERMISSION_DENIED"):
            self.client.delete_run(run.info.run_id)

    def page(self, experiment_id: str) -> str:
        """Return the relative link to the UI page that lists an experiment's runs."""
        return f"#/experiments/{experiment_id}/runs?{CLASSIC_VIEW}"

    def ui_hint(self, run: Run) -> str:
        return self.hint_at(self.page(run.info.experiment_id), run.info.run_id)

    def hint_at(self, page: str, subject: str) -> str:
        """Say how to see a page. A local store has no address until `fairops ui` gives it one."""
        if self.uri.startswith("http"):
            return f"See it at {without_password(self.uri).rstrip('/')}/{page}"
        return f"To see it in MLflow: {shlex.join(['fairops', 'ui', subject])}"


def _experiment_setting() -> tuple[str | None, str | None]:
    """Return the name or the id. `set_experiment` and `mlflow run` set the id, which wins."""
    name, number = (os.environ.get(f"MLFLOW_EXPERIMENT_{key}") for key in ("NAME", "ID"))
    return (None, number) if number else (name, None)


def now() -> int:
    """Return the time in milliseconds, as MLflow counts it."""
    return time.time_ns() // 10**6


def pages(fetch: Any, *args: Any, **kwargs: Any) -> list[Any]:
    page = fetch(*args, **kwargs)
    found = list(page)
    while page.token:
        page = fetch(*args, page_token=page.token, **kwargs)
        found += page
    return found
