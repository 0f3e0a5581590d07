"""Searches for alternatives in the store: their looks at the reserved rows, and their results."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from mlflow.entities import Run

from fairops.data.dataset import Dataset
from fairops.data.likeness import are_alike, outcomes_digest, table_mark
from fairops.errors import InputError
from fairops.tracking import reading, schema
from fairops.tracking.artifacts import check_artifacts, read_artifact
from fairops.tracking.store import Store
from fairops.tracking.upgrades import seems_to_be_of

KIND = "alternatives"


class Look(NamedTuple):
    key: str
    run_id: str
    command: str
    certified: bool


def looks_at(store: Store, run: Run) -> list[Look]:
    """The different searches that have read reserved rows of this search's table.

    Deleting a run does not undo its look, and nor does moving to another experiment.
    """
    # A search that was resumed under a new run is one look, which its last run tells.
    found = {}
    for other in reversed(_lookers(store)):
        if _share_a_table(run, other):
            key, own = other.data.tags[schema.LOOK], other.data.tags
            is_certified = own.get(schema.CERTIFIED) == "true"
            found[key] = Look(key, other.info.run_id, own[schema.COMMAND], is_certified)
    return list(found.values())


def _lookers(store: Store) -> list[Run]:
    runs = store.search(f"tags.`{schema.KIND}` = '{KIND}'", deleted_too=True)
    return [run for run in runs if schema.LOOK in run.data.tags]


def _share_a_table(run: Run, other: Run) -> bool:
    own, others = run.data.tags, other.data.tags
    if any(own[key] == others[key] for key in (schema.OUTCOMES_DIGEST, schema.FILES_DIGEST)):
        return True
    if schema.TABLE in own and schema.TABLE in others:
        return are_alike(own[schema.TABLE], others[schema.TABLE])
    older = own.get(schema.OLDER_LOOKS, "") + others.get(schema.OLDER_LOOKS, "")
    return run.info.run_id in older or other.info.run_id in older


def table_tags(store: Store, dataset: Dataset) -> dict[str, str]:
    """Return the tags by which `looks_at` recognizes the table."""
    older = [run.info.run_id for run in _lookers(store) if seems_to_be_of(store, run, dataset)]
    return {
        schema.OUTCOMES_DIGEST: outcomes_digest(dataset),
        schema.FILES_DIGEST: dataset.files_digest or dataset.digest,
        schema.TABLE: table_mark(dataset),
        **({schema.OLDER_LOOKS: ",".join(older)} if older else {}),
    }


def find_search(store: Store, run_id: str | None, dataset: str | None) -> Run | None:
    """Return the run `run_id`, or else the latest finished work, if it is a search."""
    if not run_id:
        for run in reading.runs_of(store, "benchmark", KIND):
            if reading.is_finished(run) and dataset in (None, run.data.tags.get(schema.DATASET)):
                return find_search(store, run.info.run_id, dataset)
        return None
    run = reading.resolve(store, run_id)
    return run if run.data.tags.get(schema.KIND) == KIND else None


def read_certificate(store: Store, run: Run) -> dict[str, Any]:
    if run.info.lifecycle_stage != "active":
        raise InputError(f"Run {run.info.run_id} was deleted. Restore it, or give another run.")
    if not reading.is_finished(run) or run.data.tags.get(schema.COMPLETE) != "true":
        raise InputError(
            f"The search for alternatives {run.info.run_id} is unfinished. Repeat its command to "
            "finish it, or give another run."
        )
    check_artifacts(store, run)
    return dict(read_artifact(store, run, schema.CERTIFICATE))


def stored_metrics(certificate: Mapping[str, Any]) -> dict[str, float]:
    """Return the incumbent's and the chosen model's metrics under the keys of the store."""
    models = {"incumbent/": certificate["incumbent"], schema.RESERVED: certificate["chosen"]}
    return {
        prefix + key: math.nan if value is None else value
        for prefix, model in models.items()
        if model
        for key, value in schema.stored_metrics(model["metrics"], certificate["groups"]).items()
    }
