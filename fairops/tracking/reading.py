"""Finished benchmarks as plain tables. Histories and artifacts load when they are asked for."""

import io
import json
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from fairops.errors import InputError, unknown
from fairops.tracking import schema

if TYPE_CHECKING:
    from mlflow.entities import Run

    from fairops.tracking.store import Store


class LeftOut(NamedTuple):
    """A run that was not read, and why."""

    name: str
    run_id: str
    reason: str


@dataclass(frozen=True)
class _Stored:
    run: "Run" = field(repr=False)

    @property
    def run_id(self) -> str:
        return self.run.info.run_id

    @property
    def tags(self) -> dict[str, str]:
        return self.run.data.tags


@dataclass(frozen=True)
class StoredModel(_Stored):
    """One finished model of a benchmark."""

    store: "Store" = field(repr=False)
    name: str

    def flag(self, tag: str) -> bool:
        return self.tags.get(tag) == "true"

    @property
    def metrics(self) -> dict[str, float]:
        """Each metric's mean over the folds, and its deviation as `<key>_std`."""
        return {key: value for key, value in self.run.data.metrics.items() if "/" not in key}

    def folds(self) -> pd.DataFrame:
        """One row a fold and one column a metric."""
        return self._histories(schema.FOLD)

    def curves(self) -> pd.DataFrame:
        """One row a training step and one column a loss; empty unless the model is a network."""
        return self._histories(schema.CURVE)

    def predictions(self, groups: bool = True) -> pd.DataFrame:
        """The columns `schema.PREDICTION_COLUMNS`, then the protected ones if they are wanted."""
        columns = None if groups else list(schema.PREDICTION_COLUMNS)
        return pd.read_parquet(self._artifact(schema.PREDICTIONS), columns=columns)

    def train_quantiles(self) -> pd.DataFrame:
        """The quantiles of the training rows' scores: one row a level and one column a fold."""
        table = pd.read_parquet(self._artifact(schema.TRAIN_QUANTILES))
        return table.pivot(index="level", columns="fold", values="score")

    def _artifact(self, name: str) -> io.BytesIO:
        return io.BytesIO(self.store.artifact(self.run, name))

    def _histories(self, prefix: str) -> pd.DataFrame:
        columns = {}
        for key in sorted(self.run.data.metrics):
            if key.startswith(prefix):
                history = self.store.client.get_metric_history(self.run_id, key)
                by_age = sorted(history, key=lambda point: point.timestamp)
                columns[key.removeprefix(prefix)] = {point.step: point.value for point in by_age}
        return pd.DataFrame(columns, dtype=np.float64).sort_index()


@dataclass(frozen=True)
class StoredBenchmark(_Stored):
    config: dict[str, Any]
    models: list[StoredModel]
    """The finished ones, in the suite's order."""
    left_out: list[LeftOut]

    @property
    def dataset(self) -> str:
        return self.tags[schema.DATASET]

    @property
    def protocol(self) -> str:
        return self.tags[schema.PROTOCOL]


def find_benchmark(store: "Store", run_id: str | None = None, dataset: str | None = None) -> "Run":
    """That finished benchmark, or else the latest one, of `dataset` if it is given."""
    run = resolve_benchmark(store, run_id) if run_id else _latest(store, dataset)[0]
    if not is_finished(run):
        raise InputError(
            f"Benchmark {run.info.run_id} did not finish: it is {run.info.status}. "
            "Repeat its command to finish it; the models that it has trained are kept."
        )
    found = run.data.tags[schema.DATASET]
    if dataset and found != dataset:
        raise InputError(f"Benchmark {run.info.run_id} is of '{found}', not of '{dataset}'.")
    return run


def latest_benchmark(store: "Store", dataset: str | None = None) -> tuple["Run", list[LeftOut]]:
    """The latest finished benchmark, and the later ones that did not finish."""
    run, later = _latest(store, dataset)
    return find_benchmark(store, run.info.run_id), [left_out(other) for other in later]


def resolve_benchmark(store: "Store", run_id: str) -> "Run":
    """The run that holds a benchmark's models: a repeat or an interrupted run points to it."""
    run, seen = store.get_run(run_id), {run_id}
    while target := run.data.tags.get(schema.REPEATS) or run.data.tags.get(schema.CONTINUED_BY):
        if target in seen:
            break
        seen.add(target)
        run = store.get_run(target)
    kind, run_id = run.data.tags.get(schema.KIND), run.info.run_id
    if kind == "model":
        parent = run.data.tags.get(schema.PARENT)
        raise InputError(f"Run {run_id} is a single model. Give its benchmark instead: {parent}.")
    if kind != "benchmark":
        what = f"its kind is '{kind}'" if kind else "fairops did not make it"
        raise InputError(f"Run {run_id} is not a benchmark: {what}. Leave it out for the latest.")
    if run.info.lifecycle_stage != "active":
        raise InputError(f"Benchmark {run_id} was deleted. Restore it, or give another run.")
    return run


def read_benchmark(store: "Store", run: "Run") -> StoredBenchmark:
    """A finished benchmark, as `find_benchmark` returns it."""
    config = json.loads(store.artifact(run, schema.CONFIG))
    children = [c for c in store.children(run) if c.data.tags.get(schema.KIND) == "model"]
    # For each name, a finished run wins over an abandoned attempt, and a later over an earlier.
    children.sort(key=lambda child: (is_finished(child), child.info.start_time))
    by_name = {child.info.run_name: child for child in children}
    models, omitted = [], []
    for name in dict.fromkeys([*(model["name"] for model in config["models"]), *by_name]):
        if name not in by_name:
            omitted.append(LeftOut(name, "", "its run is missing or deleted"))
        elif is_finished(by_name[name]):
            models.append(StoredModel(by_name[name], store, name))
        else:
            omitted.append(left_out(by_name[name]))
    return StoredBenchmark(run, config, models, omitted)


def is_finished(run: "Run") -> bool:
    return run.info.status == "FINISHED"


def left_out(run: "Run") -> LeftOut:
    failure = run.data.tags.get(schema.FAILURE)
    reason = f"{run.info.status}: {failure}" if failure else f"{run.info.status}, not finished"
    return LeftOut(run.info.run_name, run.info.run_id, reason)


def _latest(store: "Store", dataset: str | None) -> tuple["Run", list["Run"]]:
    runs = store.search(f"tags.`{schema.KIND}` = 'benchmark'")
    runs = [run for run in runs if schema.CONTINUED_BY not in run.data.tags]
    if not runs:
        raise InputError(
            "The MLflow store holds no benchmark. Run `fairops benchmark --dataset german` first, "
            "or set MLFLOW_TRACKING_URI to the store that has yours."
        )
    if dataset:
        datasets = [run.data.tags.get(schema.DATASET) for run in runs]
        if dataset not in datasets:
            raise unknown("benchmarked dataset", dataset, sorted(set(filter(None, datasets))))
        runs = [run for run, name in zip(runs, datasets, strict=True) if name == dataset]
    first = next((index for index, run in enumerate(runs) if is_finished(run)), 0)
    return resolve_benchmark(store, runs[first].info.run_id), runs[:first]
