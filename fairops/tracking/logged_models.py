"""MLflow's logged models: the entries of the Models tab, each a copy of a run's model folder."""

import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mlflow.artifacts import download_artifacts
from mlflow.entities import LoggedModel, LoggedModelOutput, LoggedModelStatus, Run
from mlflow.exceptions import MlflowException

from fairops.model.fitted import FittedModel
from fairops.tracking import markdown, schema
from fairops.tracking.connection import local_path
from fairops.tracking.faults import allowing, reaching_artifacts
from fairops.tracking.store import Store, as_params, pages


@dataclass(frozen=True)
class ModelArtifact:
    """A model among a run's artifacts, and how the Models tab shows it."""

    model: FittedModel
    name: str
    role: str
    """What the model is to its run, such as "fold 0". The Models tab shows it after the name."""
    description: str
    metrics: tuple[str, ...]
    """The prefixes of the run's metrics that were measured for this model."""
    params: Mapping[str, Any] = field(default_factory=dict)
    notes: Mapping[str, Any] = field(default_factory=dict)
    """Entries for the metadata in the model's MLmodel file."""
    card: str | None = None


def create(
    store: Store, run: Run, folder: str, artifact: ModelArtifact, work: str | None
) -> LoggedModel:
    """Make a logged model without files, which is PENDING until `finish`."""
    tags = {schema.DESCRIPTION: markdown.description(artifact.description), schema.FOLDER: folder}
    tags |= {key: run.data.tags[key] for key in schema.MODEL_TAGS if key in run.data.tags}
    tags |= {schema.RUN: run.info.run_id} | ({schema.WORK: work} if work else {})
    # MLflow refuses these marks in a name.
    name = re.sub(r"""[/:.%"']""", "_", f"{artifact.name[:200]} ({artifact.role})")
    return store.client.create_logged_model(
        run.info.experiment_id,
        name,
        run.info.run_id,
        tags,
        as_params(artifact.params),
        "classifier",
    )


def finish(store: Store, run: Run, model: LoggedModel) -> None:
    store.client.log_outputs(run.info.run_id, [LoggedModelOutput(model.model_id, 0)])
    store.client.finalize_logged_model(model.model_id, LoggedModelStatus.READY)


@contextmanager
def download(store: Store, model: LoggedModel) -> Iterator[Path]:
    """Give a local path to the model's folder, which is empty or absent if the files are gone."""
    if folder := local_path(place := model.artifact_location):
        yield folder
        return
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with reaching_artifacts():
            if store.client.list_logged_model_artifacts(model.model_id):
                folder = Path(download_artifacts(place, dst_path=scratch, tracking_uri=store.uri))
        yield folder


def of_work(store: Store, parent: Run) -> list[LoggedModel]:
    """List the models of every run with this parent's key, and of those runs' children."""
    return _tagged(store, parent, schema.WORK, parent.data.tags[schema.KEY])


def prune(store: Store, parent: Run) -> None:
    """Remove the work's models whose runs are deleted, failed or unfinished. Hold its lock."""
    if models := of_work(store, parent):
        ids = ", ".join({f"'{model.source_run_id}'" for model in models})
        whole = f"attributes.run_id IN ({ids}) and attributes.status = 'FINISHED'"
        kept = {run.info.run_id for run in store.search(whole, [parent.info.experiment_id])}
        _discard(store, [model for model in models if model.source_run_id not in kept])


def discard_all_of(store: Store, run: Run) -> None:
    _discard(store, _tagged(store, run, schema.RUN, run.info.run_id))


def _tagged(store: Store, run: Run, key: str, value: str) -> list[LoggedModel]:
    filter = f"tags.`{key}` = '{value}'"
    return pages(store.client.search_logged_models, [run.info.experiment_id], filter)


def _is_registered(store: Store, model: LoggedModel) -> bool:
    """Only `mlflow.register_model` tags the model, and a SQL registry keeps no model's id."""
    filters = f"run_id = '{model.source_run_id}'", f"source_path LIKE '%{model.model_id}%'"
    try:
        return schema.VERSIONS in model.tags or any(
            store.client.search_model_versions(filter, max_results=1) for filter in filters
        )
    except MlflowException:  # A registry that will not say may still point to it.
        return True


def _discard(store: Store, models: list[LoggedModel]) -> None:
    """Delete the unregistered models. A user who may not delete on a server leaves them FAILED."""
    for model in (model for model in models if not _is_registered(store, model)):
        if model.status != LoggedModelStatus.FAILED:
            store.client.finalize_logged_model(model.model_id, LoggedModelStatus.FAILED)
        with allowing("PERMISSION_DENIED"):
            store.client.delete_logged_model(model.model_id)
