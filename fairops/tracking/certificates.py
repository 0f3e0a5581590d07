"""Searches for alternatives in the store: their looks at the reserved rows, and their results."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from mlflow.entities import Run

from fairops.errors import InputError
from fairops.tracking import reading, schema
from fairops.tracking.artifacts import check_artifacts, read_artifact
from fairops.tracking.store import Store

KIND = "alternatives"


class Look(NamedTuple):
    key: str
    run_id: str
    command: str
    certified: bool


def looks_at(store: Store, tags: Mapping[str, str]) -> list[Look]:
    """The different searches that have read reserved rows of the table in a run with these tags.

    Deleting a run does not undo its look, and nor does moving to another experiment.
    """
    same = (
        f"tags.`{key}` = '{tags[key]}'" for key in (schema.OUTCOMES_DIGEST, schema.FILES_DIGEST)
    )
    runs = [run for filter in same for run in store.search(filter, deleted_too=True)]
    runs.sort(key=lambda run: run.info.start_time)
    # A search that was resumed under a new run is one look, which its last run tells.
    found = {}
    for run in runs:
        if key := (own := run.data.tags).get(schema.LOOK):
            is_certified = own.get(schema.CERTIFIED) == "true"
            found[key] = Look(key, run.info.run_id, own[schema.COMMAND], is_certified)
    return list(found.values())


def find_search(store: Store, run_id: str | None, dataset: str | None) -> Run | None:
    """That run, or else the latest finished work, if it is a search for alternatives."""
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
    """Both models' on the reserved rows, under the keys of the store."""
    models = {"incumbent/": certificate["incumbent"], schema.RESERVED: certificate["chosen"]}
    return {
        prefix + key: math.nan if value is None else value
        for prefix, model in models.items()
        if model
        for key, value in schema.stored_metrics(model["metrics"], certificate["groups"]).items()
    }
