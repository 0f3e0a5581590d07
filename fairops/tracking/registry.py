"""Writing a `promotion` run, and registering its model in the MLflow Model Registry."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from mlflow.entities import LoggedModel, Run

from fairops.errors import InputError, RunError
from fairops.model.fitted import FittedModel
from fairops.tracking import kept, links, markdown, models, schema
from fairops.tracking.artifacts import Artifact, log_results
from fairops.tracking.connection import cause_of, lock
from fairops.tracking.faults import STORE_FAULTS, allowing
from fairops.tracking.logged_models import ModelArtifact
from fairops.tracking.short_runs import short_run
from fairops.tracking.store import Store, as_text, version_key

_WHOLE_CARD = f"The whole card is {schema.CARD}, among the artifacts of the promotion's run."
# MLflow itself refuses only / and :, but the other marks of a URI would make a model unloadable.
_NAME = re.compile(r"\w([\w .+-]{0,198}[\w.+-])?")


@dataclass(frozen=True)
class Release:
    """All that is stored for one registered version."""

    name: str
    model: FittedModel
    card: str
    notes: Mapping[str, Any]
    """Entries for the metadata in the model's MLmodel file."""
    params: Mapping[str, Any]
    metrics: Mapping[str, float]
    tags: Mapping[str, Any]
    origin: Run
    """The benchmark or the search for alternatives that the model comes from."""
    about: str
    """What the model and its metrics are, in Markdown."""
    seconds: float = 0
    """The time that the refit took."""
    is_in_store: bool = False
    """Whether the store has this very model already."""


class Registered(NamedTuple):
    run_id: str
    version: int
    ui_hint: str


def resolved_params(spec: Mapping[str, Any]) -> dict[str, str]:
    return {f"resolved.{k}": v if isinstance(v, str) else json.dumps(v) for k, v in spec.items()}


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise InputError(
            f"'{name}' cannot name a registered model. Use up to 200 letters, digits, spaces and "
            "the marks _ . + -, starting with a letter or a digit."
        )


def register(store: Store, release: Release) -> Registered:
    """Log a promotion run and register its model. The version appears once its files are in."""
    try:
        _check_rows(store, release)
        name = f"promotion of {release.name}"
        description = markdown.description(release.card, _WHOLE_CARD, links.ROOM)
        with short_run(store, "promotion", name, release.tags, release.seconds) as run:
            model = _log(store, run, release, description)
            version = _add_version(store, run, model, release, description)
            uri = registered_uri(release.name, version)
            store.log(run.info.run_id, tags={schema.MODEL_URI: uri})
    except STORE_FAULTS as error:
        cause = cause_of(error)
        raise RunError(f"The store failed to register '{release.name}': {cause}") from error
    links.refresh_version(store, release.name, version)
    page = links.version_page(release.name, version)
    return Registered(run.info.run_id, version, store.hint_at(page, uri))


def _check_rows(store: Store, release: Release) -> None:
    if store.shares_rows or release.is_in_store or not kept.holds_rows(release.model):
        return
    project = store.project_run()
    experiment = project.info.experiment_id if project else store.experiment_id()
    if not kept.is_local(store, store.client.get_experiment(experiment).artifact_location):
        held = release.model.summary.personal[0] if release.model.summary else "a pickle"
        raise InputError(
            f"{release.tags[schema.MODEL]} holds {held}, so anyone who can read this store could "
            "learn about those people. Add --share-rows to register it all the same."
        )


def registered_uri(name: str, version: int) -> str:
    return f"models:/{name}/{version}"


def _log(store: Store, run: Run, release: Release, description: str) -> LoggedModel:
    model = ModelArtifact(
        release.model,
        release.tags[schema.MODEL],
        f"promoted to {release.name}",
        release.about,
        (schema.CROSS_VALIDATED, schema.REFIT, schema.RESERVED),
        release.params,
        release.notes,
        release.card,
    )
    artifacts: dict[str, Artifact] = {models.FOLDER: model, schema.CARD: release.card.encode()}
    return log_results(
        store,
        run,
        artifacts,
        release.origin.inputs.dataset_inputs if release.origin.inputs else (),
        params=release.params,
        metrics=release.metrics,
        tags={schema.DESCRIPTION: description},
    )[models.FOLDER]


def _add_version(
    store: Store, run: Run, model: LoggedModel, release: Release, description: str
) -> int:
    tags = {version_key(key): as_text(value) for key, value in release.tags.items()}
    with lock(store.uri, "register"):
        with allowing("RESOURCE_ALREADY_EXISTS"):
            store.client.create_registered_model(release.name)
        # The files' own place, which loads without a look-up in the tracking store.
        source, model_id = model.artifact_location, model.model_id
        created = store.client.create_model_version(
            release.name, source, run.info.run_id, tags, description=description, model_id=model_id
        )
    link = json.dumps([{"name": release.name, "version": int(created.version)}])
    store.client.set_logged_model_tags(model_id, {schema.VERSIONS: link})
    return int(created.version)
