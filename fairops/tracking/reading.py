"""Finished benchmarks as plain tables. Histories and artifacts load when they are asked for."""

import getpass
import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from mlflow.entities import Run

from fairops.data.constraints import Constraints
from fairops.data.protocols import protocol_named
from fairops.errors import InputError, unknown
from fairops.metrics import (
    SUBGROUP_AUCS,
    Comparison,
    Groups,
    Predictions,
    Target,
    by_key,
    is_pooled,
    metric_keys,
    metric_named,
    summarize,
)
from fairops.metrics.probable import ProbableGroups, unmixings_from_json
from fairops.model.policy import Policy
from fairops.stats.chance import pooled_summary
from fairops.stats.counted import Counted, counts_from_json, counts_to_json
from fairops.tracking import schema, upgrades
from fairops.tracking.artifacts import has_rows, is_elsewhere, read_artifact
from fairops.tracking.store import Store


class LeftOut(NamedTuple):
    """A run that was not read, and why."""

    name: str
    run_id: str
    reason: str


def policy_of(config: dict[str, Any]) -> Policy:
    return Policy.from_json(config["policy"])


def target_of(config: dict[str, Any]) -> Target:
    return Target.from_config(config, policy_of(config))


def comparison_of(config: dict[str, Any]) -> Comparison:
    return Comparison(**config["comparison"])


def constraints_of(config: dict[str, Any]) -> Constraints:
    return Constraints.from_json(config["constraints"])


def _stored_groups(table: pd.DataFrame, config: dict[str, Any]) -> Groups:
    """Read the known protected columns, which any probabilities follow."""
    unmixings, comparison = unmixings_from_json(config), comparison_of(config)
    names = [name for name in config["groups"] if name not in unmixings]
    known = table.iloc[:, : len(names)].set_axis(names, axis=1)
    if not unmixings:
        return Groups.of(known, comparison)
    chances = {name: table[[f"{name}={n}" for n in own.names]] for name, own in unmixings.items()}
    return ProbableGroups.beside(known, chances, unmixings, comparison)


def _compares_rates(key: str) -> bool:
    metric = metric_named(key)
    return metric.compares_groups and metric.key not in SUBGROUP_AUCS


@dataclass(frozen=True)
class _Stored:
    run: Run = field(repr=False)

    @property
    def run_id(self) -> str:
        return self.run.info.run_id

    @property
    def tags(self) -> dict[str, str]:
        return self.run.data.tags


@dataclass(frozen=True)
class StoredModel(_Stored):
    """One finished model of a benchmark."""

    store: Store = field(repr=False)
    name: str
    config: dict[str, Any] = field(repr=False)
    """The config.json of the model's benchmark."""

    def flag(self, tag: str) -> bool:
        return self.tags.get(tag) == "true"

    @cached_property
    def has_rows(self) -> bool:
        """Whether each person's predictions can be read on this machine."""
        return has_rows(self.store, self.run)

    @cached_property
    def metrics(self) -> dict[str, float]:
        """Each metric's mean over the folds, with `<key>_std`; and with `<key>_chance` instead, the
        estimates for new rows of the impact ratios, `selection_gap` and `lowest_ratio`."""
        later = self._measured_again[1]
        logged = {
            key: value
            for key, value in self._logged.items()
            if not (key.endswith("_std") and is_pooled(key.removesuffix("_std")))
        }
        # Always the same NaN, so that equal results compare equal.
        return {k: np.nan if pd.isna(v) else v for k, v in sorted((logged | later).items())}

    @cached_property
    def _logged(self) -> dict[str, float]:
        return schema.named_metrics(self._stored, self.config["groups"])

    @property
    def _stored(self) -> dict[str, float]:
        """The run's metrics, with NaN for those that were left out as undefined."""
        undefined = json.loads(self.tags.get(schema.UNDEFINED, "[]"))
        return dict.fromkeys(undefined, np.nan) | self.run.data.metrics

    @property
    def _is_outdated(self) -> bool:
        """Whether the comparisons of its rates must be measured again."""
        logged = self._logged
        if upgrades.has_outdated_rates(logged):
            return True
        # A benchmark that it is merged with may state the favorable class.
        if (policy := policy_of(self.config)).is_amount:
            return bool(np.isnan(logged.get("mean_gap", np.nan)) and policy.has_direction)
        lacks_ratios = (
            np.isnan(logged.get("selection_ratio", np.nan)) and logged["selection_rate"] > 0
        )
        return bool(lacks_ratios and policy.has_direction)

    @cached_property
    def _measured_again(self) -> tuple[list[dict[str, float]], dict[str, float]]:
        """Measure the metrics that the run lacks or has outdated, in each fold and overall."""
        keys = metric_keys(self.config["groups"], target_of(self.config))
        changed = filter(_compares_rates, keys) if self._is_outdated else ()
        keys = [*changed, *(key for key in keys if key not in self._logged)]
        if not keys or is_elsewhere(self.store, self.run):
            return [], {}
        folds = self.tested() if self.has_rows else self.counted()
        measured = [{key: float(fold.value(key)) for key in dict.fromkeys(keys)} for fold in folds]
        design = protocol_named(self.config["protocol"]).design
        return measured, summarize(measured) | pooled_summary(folds, design)

    def counted(self) -> list[Counted]:
        """Return each fold's counts, from which metrics follow without people's rows."""
        if schema.FOLD_COUNTS in upgrades.file_sizes(self.run):
            data = read_artifact(self.store, self.run, schema.FOLD_COUNTS)
        else:
            folds = self.tested()
            data = counts_to_json(folds, [fold.measure() for fold in folds])
        return counts_from_json(data, policy_of(self.config), comparison_of(self.config))

    def tested(self) -> list[Predictions]:
        """Return the model's predictions for each fold's test rows."""
        table, config, target = self.predictions(), self.config, target_of(self.config)
        has_rows = config["roles"].keys() & {"weight", "id"}
        facts = read_artifact(self.store, self.run, schema.ROWS) if has_rows else pd.DataFrame()
        protected = table.iloc[:, len(schema.PREDICTION_COLUMNS) :]
        groups = _stored_groups(protected, config)
        rows = Predictions(
            target.cast(table["label"]),
            target.cast(table["prediction"]),
            groups.judged_on(np.unique(table["row"], return_index=True)[1]),
            table["score"].to_numpy(),
            groups.minority(),
            facts["weight"].to_numpy() if "weight" in facts else None,
            facts.get("id", table["row"]).to_numpy(),
            policy_of(config),
            target=target,
        )
        folds = table["fold"].to_numpy()
        return [rows.take(np.flatnonzero(folds == fold)) for fold in range(len(config["folds"]))]

    def folds(self) -> pd.DataFrame:
        """Return the metrics as a table with a row for each fold."""
        logged, later = self._histories(schema.FOLD), by_key(self._measured_again[0])
        return logged.assign(**{key: pd.Series(later[key]) for key in logged if key in later})

    def curves(self) -> pd.DataFrame:
        """Return a network's losses with a row for each training step. Other models have none."""
        return self._histories(schema.CURVE)

    def predictions(self, groups: bool = True) -> pd.DataFrame:
        """Return the columns `schema.PREDICTION_COLUMNS`, and the protected ones if `groups`."""
        columns = None if groups else list(schema.PREDICTION_COLUMNS)
        return read_artifact(self.store, self.run, schema.PREDICTIONS, columns)

    def train_quantiles(self) -> pd.DataFrame:
        """Return the quantiles of the training scores: one row a level and one column a fold."""
        table = read_artifact(self.store, self.run, schema.TRAIN_QUANTILES)
        return table.pivot(index="level", columns="fold", values="score")

    def _histories(self, prefix: str) -> pd.DataFrame:
        columns = {}
        for key in sorted(self._stored):
            if key.startswith(prefix):
                history = self.store.client.get_metric_history(self.run_id, key)
                by_age = sorted(history, key=lambda point: point.timestamp)
                columns[key.removeprefix(prefix)] = {point.step: point.value for point in by_age}
        return pd.DataFrame(columns, dtype=np.float64).sort_index()


@dataclass(frozen=True)
class StoredBenchmark(_Stored):
    config: dict[str, Any]
    models: list[StoredModel]
    """The models that finished, in the suite's order."""
    left_out: list[LeftOut]

    @property
    def dataset(self) -> str:
        return self.tags[schema.DATASET]

    @property
    def protocol(self) -> str:
        return self.tags[schema.PROTOCOL]


def find_benchmark(store: Store, run_id: str | None = None, dataset: str | None = None) -> Run:
    """Find the finished benchmark `run_id`, or else the latest one, of `dataset` if given."""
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


def latest_benchmark(store: Store, dataset: str | None = None) -> tuple[Run, list[LeftOut]]:
    """Return the latest finished benchmark, and the later ones that did not finish."""
    run, later = _latest(store, dataset)
    return find_benchmark(store, run.info.run_id), [left_out(other) for other in later]


def resolve(store: Store, run_id: str) -> Run:
    """Find the run that holds the work, to which a repeat or an interrupted run points."""
    run, seen = store.get_run(run_id), {run_id}
    while target := run.data.tags.get(schema.REPEATS) or run.data.tags.get(schema.CONTINUED_BY):
        if target in seen:
            break
        seen.add(target)
        run = store.get_run(target)
    return run


def resolve_benchmark(store: Store, run_id: str) -> Run:
    run = resolve(store, run_id)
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


def _read_config(store: Store, run: Run) -> dict[str, Any]:
    return upgrades.config(read_artifact(store, run, schema.CONFIG))


def only_assumes_direction(store: Store, run: Run) -> bool:
    """Whether a benchmark's favorable class was assumed, and no one has stated it since."""
    return upgrades.direction(run) == "assumed" and policy_of(_read_config(store, run)).is_assumed


def read_benchmark(store: Store, run: Run) -> StoredBenchmark:
    config = _read_config(store, run)
    children = [c for c in store.children(run) if c.data.tags.get(schema.KIND) == "model"]
    # For each name, a finished run wins over an abandoned attempt, and a later over an earlier.
    children.sort(key=lambda child: (is_finished(child), child.info.start_time))
    by_name = {upgrades.model_name(child, config): child for child in children}
    models, omitted = [], []
    for name in dict.fromkeys([*(model["name"] for model in config["models"]), *by_name]):
        if name not in by_name:
            omitted.append(LeftOut(name, "", "its run is missing or deleted"))
        elif is_finished(by_name[name]):
            models.append(StoredModel(by_name[name], store, name, config))
        else:
            omitted.append(left_out(by_name[name])._replace(name=name))
    return StoredBenchmark(run, config, models, omitted)


def is_finished(run: Run) -> bool:
    return run.info.status == "FINISHED"


def left_out(run: Run) -> LeftOut:
    failure = run.data.tags.get(schema.FAILURE)
    reason = f"{run.info.status}: {failure}" if failure else f"{run.info.status}, not finished"
    return LeftOut(run.info.run_name, run.info.run_id, reason)


def runs_of(store: Store, *kinds: str) -> list[Run]:
    """List the runs of the chosen experiment, or else of all, the last one asked for first.

    In a shared store this user's own come before any colleague's.
    """
    experiment = store.chosen_experiment()
    scope = [experiment.experiment_id] if experiment else None
    runs = [
        run for kind in kinds for run in store.search(f"tags.`{schema.KIND}` = '{kind}'", scope)
    ]

    def place(run: Run) -> tuple[bool, int]:
        tags = run.data.tags
        users = tags.get(schema.USER), tags.get(schema.LAST_CALLER)
        last_call = int(tags.get(schema.LAST_CALL, run.info.start_time))
        return not store.is_local and getpass.getuser() not in users, -last_call

    return sorted(runs, key=place)


def latest_text(store: Store, run: Run) -> str:
    """Say which run was taken for want of a run id."""
    kind = "benchmark" if run.data.tags[schema.KIND] == "benchmark" else "search for alternatives"
    name = store.client.get_experiment(run.info.experiment_id).name
    user = run.data.tags.get(schema.USER)
    scope = "" if store.chosen_experiment() else " No experiment is set, so all were searched."
    return (
        f"Reading the latest {kind}: {run.info.run_id}, of '{run.data.tags[schema.DATASET]}', "
        f"in the experiment '{name}'{f', by {user}' if user else ''}.{scope}"
    )


def _latest(store: Store, dataset: str | None) -> tuple[Run, list[Run]]:
    runs = [run for run in runs_of(store, "benchmark") if schema.CONTINUED_BY not in run.data.tags]
    if not runs and (experiment := store.chosen_experiment()):
        raise InputError(
            f"The experiment '{experiment.name}' holds no benchmark. Run one, give another's run "
            f"id, or name another experiment {store.experiment_setter()}."
        )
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
