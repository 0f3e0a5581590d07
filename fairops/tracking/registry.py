"""Writing a `promotion` run, and registering its model in the MLflow Model Registry."""

import json
import re
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mlflow.exceptions import MlflowException

from fairops.errors import InputError, RunError
from fairops.model.fitted import FittedModel
from fairops.tracking import models, schema
from fairops.tracking.analyses import whole_lines
from fairops.tracking.connection import cause_of, lock
from fairops.tracking.store import STORE_FAULTS, Store, as_text

_LONGEST_DESCRIPTION = 5000
# MLflow itself refuses only / and :, but the other marks of a URI would make a model unloadable.
_NAME = re.compile(r"\w([\w .+-]{0,198}[\w.+-])?")


@dataclass(frozen=True)
class Release:
    """All that is stored for one registered version."""

    name: str
    model: FittedModel
    card: str
    notes: Mapping[str, Any]
    """For the model's own metadata."""
    params: Mapping[str, Any]
    metrics: Mapping[str, float]
    tags: Mapping[str, Any]


def resolved_params(spec: Mapping[str, Any]) -> dict[str, str]:
    return {f"resolved.{k}": v if isinstance(v, str) else json.dumps(v) for k, v in spec.items()}


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise InputError(
            f"'{name}' cannot name a registered model. Use up to 200 letters, digits, spaces and "
            "the marks _ . + -, starting with a letter or a digit."
        )


def register(store: Store, release: Release) -> tuple[str, int]:
    """The run's id and the new version. A version appears only once its files have landed."""
    run_id = None
    try:
        run = store.start_top_run("promotion", f"promotion of {release.name}", release.tags)
        run_id = run.info.run_id
        description = whole_lines(release.card, _LONGEST_DESCRIPTION)
        store.log(run_id, release.params, release.metrics, {schema.DESCRIPTION: description})
        _log_files(store, run_id, release)
        version = _add_version(store, run_id, release, description)
        store.log(run_id, tags={schema.MODEL_URI: registered_uri(release.name, version)})
        store.finish(run_id)
    except BaseException as error:
        if run_id:
            with suppress(*STORE_FAULTS):
                store.finish(run_id, "FAILED" if isinstance(error, Exception) else "KILLED")
        if not isinstance(error, STORE_FAULTS):
            raise
        cause = cause_of(error)
        raise RunError(f"The store failed to register '{release.name}': {cause}") from error
    return run_id, version


def registered_uri(name: str, version: int) -> str:
    return f"models:/{name}/{version}"


def _log_files(store: Store, run_id: str, release: Release) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / models.FOLDER
        models.save_model(release.model, folder, release.notes)
        for place in (folder, folder.parent):
            (place / schema.CARD).write_text(release.card, encoding="utf-8")
        store.upload(run_id, scratch)


def _add_version(store: Store, run_id: str, release: Release, description: str) -> int:
    tags = {key: as_text(value) for key, value in release.tags.items()}
    with lock(store.uri, "register"):
        try:
            store.client.create_registered_model(release.name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
        # The files' own place, which loads without a look-up in the tracking store.
        source = f"{store.get_run(run_id).info.artifact_uri}/{models.FOLDER}"
        created = store.client.create_model_version(
            release.name, source, run_id, tags, description=description
        )
    return int(created.version)
