"""Writing the runs of benchmarks and searches."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from mlflow.entities import Dataset as DatasetEntity
from mlflow.entities import DatasetInput, InputTag, Run

from fairops.data.dataset import Dataset
from fairops.metrics import by_key, mostly_collapsed, split_key, summarize
from fairops.tracking import markdown, schema
from fairops.tracking.artifacts import Artifact
from fairops.tracking.parents import Parent
from fairops.tracking.store import as_params, as_text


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
    """The names of the protected columns."""
    description: str = ""
    seconds: float = 0
    """The time that training took, which becomes the duration of the run."""
    cpu_seconds: float | None = None


def _undefined(
    metrics: Mapping[str, float], series: Mapping[str, Sequence[tuple[int, float]]]
) -> str:
    """List the keys without a value, so that readers do not take them for an older run's gaps.

    Where they are too many for a tag, none is listed, and readers measure them again.
    """
    keys = [key for key, points in series.items() if all(math.isnan(v) for _, v in points)]
    keys += [key for key, value in metrics.items() if math.isnan(value)]
    text = json.dumps([k for k in keys if not k.startswith((schema.BY_NAME, schema.FIRST_FOLD))])
    return text if as_text(text) == text else "[]"


def log_child(parent: Parent, child: Child) -> Run:
    """Store a model or a trial. Its run is FINISHED only once everything in it has landed."""
    store, tags = parent.store, {schema.KEY: child.key, **child.tags}
    if child.description:
        tags[schema.DESCRIPTION] = markdown.description(child.description)
    if child.failure:
        tags[schema.FAILURE] = child.failure
    else:
        tags[schema.COLLAPSED] = mostly_collapsed([fold["collapsed"] for fold in child.folds])
    run = store.start_run(child.kind, child.name, tags, parent.run, child.seconds)
    run_id, params = run.info.run_id, as_params(child.params)
    end = run.info.start_time + round(1000 * child.seconds)
    if child.failure:
        store.log(run_id, params)
        store.finish(run_id, "FAILED", end)
        return store.get_run(run_id)
    folds = {key: own for key, own in by_key(child.folds).items() if split_key(key)[1] is None}
    series: dict[str, Sequence[tuple[int, float]]] = {
        schema.FOLD + key: list(enumerate(values)) for key, values in folds.items()
    }
    curves = {schema.CURVE + name: curve for name, curve in child.curves.items()}
    metrics = schema.stored_metrics({**summarize(child.folds), **child.pooled}, child.columns)
    if child.kind == "model":
        metrics |= {schema.FIRST_FOLD + key: values[0] for key, values in folds.items()}
    if child.cpu_seconds is not None:
        metrics[schema.CPU_SECONDS] = child.cpu_seconds
    tags = {schema.UNDEFINED: _undefined(metrics, series)} if child.kind == "model" else {}
    values = {"params": params, "metrics": metrics, "series": series | curves}
    parent.log(child.artifacts, run, tags=tags, **values)
    store.finish(run_id, end=end)
    parent.done[child.key] = store.get_run(run_id)
    return parent.done[child.key]


def mark_winner(parent: Parent, key: str | None) -> None:
    """Tag the child with this key, and no longer one that won before."""
    for own, run in parent.done.items():
        if (own == key) != (run.data.tags.get(schema.WINNER) == "true"):
            parent.store.log(run.info.run_id, tags={schema.WINNER: own == key})


def log_inputs(parent: Parent, dataset: Dataset, params: Mapping[str, Any]) -> None:
    """Log the dataset, and the parameters under `resolved.`, since `mlflow run` has its own."""
    entity = DatasetEntity(
        name=dataset.name,
        digest=dataset.digest,
        source_type="code",
        source=json.dumps({"tags": {"fairops.source": json.dumps(dataset.source)}}),
        profile=json.dumps({"num_rows": len(dataset.labels)}),
    )
    context = [InputTag("mlflow.data.context", parent.run.data.tags[schema.KIND])]
    parent.inputs = [DatasetInput(entity, context)]
    parent.store.client.log_inputs(parent.run_id, parent.inputs)
    resolved = {f"resolved.{key}": value for key, value in params.items()}
    parent.store.log(
        parent.run_id, {k: v for k, v in resolved.items() if k not in parent.run.data.params}
    )
