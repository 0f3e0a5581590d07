"""Writing the runs of benchmarks and searches."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from mlflow.entities import Dataset as DatasetEntity
from mlflow.entities import DatasetInput, InputTag, Run

from fairops.data.dataset import Dataset
from fairops.metrics import by_key, mostly_collapsed, split_key, summarize
from fairops.tracking import models, schema
from fairops.tracking.artifacts import Artifact, log_artifacts
from fairops.tracking.parents import Parent
from fairops.tracking.store import as_param


@dataclass(frozen=True)
class Child:
    """All that is stored for one model or trial."""

    kind: str
    name: str
    key: str
    params: Mapping[str, Any]
    tags: Mapping[str, Any]
    folds: Sequence[Mapping[str, float]] = ()
    curves: Mapping[str, Sequence[tuple[int, float]]] = field(default_factory=dict)
    artifacts: Mapping[str, Artifact] = field(default_factory=dict)
    failure: str | None = None
    pooled: Mapping[str, float] = field(default_factory=dict)
    """Figures of all the folds together, which replace their means."""
    columns: Sequence[str] = ()
    """The protected ones."""


def log_child(parent: Parent, child: Child) -> Run:
    """The run is FINISHED only once everything in it has landed."""
    store = parent.store
    run = store.start_run(child.kind, child.name, {schema.KEY: child.key, **child.tags}, parent.run)
    run_id = run.info.run_id
    params = {key: as_param(value) for key, value in child.params.items() if value is not None}
    if child.failure:
        reason = dict.fromkeys([schema.FAILURE, schema.DESCRIPTION], child.failure)
        store.log(run_id, params, tags=reason)
        store.finish(run_id, "FAILED")
        return store.get_run(run_id)
    series = {
        schema.FOLD + key: list(enumerate(values))
        for key, values in by_key(child.folds).items()
        if split_key(key)[1] is None
    }
    curves = {schema.CURVE + name: curve for name, curve in child.curves.items()}
    tags: dict[str, Any] = {
        schema.COLLAPSED: mostly_collapsed([f["collapsed"] for f in child.folds])
    }
    if models.FOLDER in child.artifacts:
        tags[schema.MODEL_URI] = models.model_uri(run_id)
    metrics = schema.stored_metrics({**summarize(child.folds), **child.pooled}, child.columns)
    store.log(run_id, params, metrics, tags, {**series, **curves})
    if child.artifacts:
        log_artifacts(store, run_id, child.artifacts)
    store.finish(run_id)
    parent.done[child.key] = store.get_run(run_id)
    return parent.done[child.key]


def log_inputs(parent: Parent, dataset: Dataset, params: Mapping[str, Any]) -> None:
    """Parameters go under `resolved.`, since `mlflow run` has logged its own spelling of them."""
    entity = DatasetEntity(
        name=dataset.name,
        digest=dataset.digest,
        source_type="code",
        source=json.dumps({"tags": {"fairops.source": json.dumps(dataset.source)}}),
        profile=json.dumps({"num_rows": len(dataset.labels)}),
    )
    context = [InputTag("mlflow.data.context", parent.run.data.tags[schema.KIND])]
    parent.store.client.log_inputs(parent.run_id, [DatasetInput(entity, context)])
    resolved = {f"resolved.{key}": value for key, value in params.items()}
    parent.store.log(
        parent.run_id, {k: v for k, v in resolved.items() if k not in parent.run.data.params}
    )
