"""Train the chosen model again, on all the rows that its benchmark read."""

import time
from dataclasses import replace

import fairops
from fairops.data.dataset import Dataset
from fairops.data.loading import Data, load_stored
from fairops.data.problem import Problem
from fairops.data.protocols import protocol_named
from fairops.data.summarizing import for_storing
from fairops.errors import InputError, RunError, UnmetError, listing, quietly
from fairops.features.promote import notices
from fairops.features.promote.selection import Selection
from fairops.methods.base import Failure, Fit, Method
from fairops.methods.fitting import fit_all, predictions_of
from fairops.methods.registry import make_method
from fairops.metrics import GAP
from fairops.running.progress import note
from fairops.threads import one_thread
from fairops.tracking import reading, schema
from fairops.tracking.reading import StoredBenchmark


class Refit:
    """The chosen model, fitted to all rows. Making one raises `RunError` if that went badly."""

    def __init__(self, benchmark: StoredBenchmark, selection: Selection, dataset: Dataset) -> None:
        name, config = selection.model.name, benchmark.config
        entry = next((entry for entry in config["models"] if entry["name"] == name), None)
        if entry is None:
            raise InputError(f"Benchmark {benchmark.run_id} did not train a model '{name}'.")
        self.method = make_method({"method": entry["method"], **entry["settings"]}, name)
        note(f"Refitting {name}, {selection.reason}, on all {len(dataset.labels):,} rows.")
        policy = reading.policy_of(config)
        dataset = dataset.with_direction(policy.direction, policy.favorable)
        comparison, constraints = reading.comparison_of(config), reading.constraints_of(config)
        self.dataset = replace(dataset, comparison=comparison, constraints=constraints)
        inner_split = protocol_named(benchmark.protocol).inner_split
        problem = Problem.of(self.dataset, config["seed"], inner_split, policy)
        start = time.perf_counter()
        fit, self.metrics = _checked_fit(selection, self.method, problem)
        self.seconds = time.perf_counter() - start
        self.model, self.choice = for_storing(fit.model, problem, dataset.classes), fit.choice

        self.changes: list[str] = []  # Why it may not train as the benchmark's models did.
        marks = self.method.training_marks(), self.method.marks_on(problem)
        if marks != (entry["training"], entry["marks"]):
            self.changes.append(notices.training_changed(name))
        elif (trained_by := config["versions"]["fairops"]) != fairops.__version__:
            self.changes.append(notices.other_version(trained_by, fairops.__version__))

    @property
    def protected_inputs(self) -> list[str]:
        """The protected columns that the model reads to predict."""
        needed = {column.name for column in self.model.columns}
        return [column.name for column in self.dataset.protected if column.name in needed]


def _checked_fit(
    selection: Selection, method: Method, problem: Problem
) -> tuple[Fit, dict[str, float]]:
    name = selection.model.name
    with one_thread():  # as in a benchmark, so that the result is the same on any machine
        ((fit,),) = fit_all([method], [problem])
    way_out = "Nothing was registered; choose another with --model."
    if isinstance(fit, Failure):
        raise RunError(f"{name} failed on all rows. {fit.reason} {way_out}")
    own = predictions_of(fit.model, problem)
    if own.has_diverged:
        raise UnmetError(
            f"Refitted on all rows, {name} gives scores that are not finite. {way_out}"
        )
    metrics, how = own.measure(), "it predicts nearly one amount"
    if not problem.target.is_amount:
        metrics[GAP] = float(own.confusion.selection_gap)
        how = (
            f"it decides for the positive class in {own.mean(own.decisions):.1%} of them, where "
            f"{own.mean(own.labels):.1%} are positive"
        )
    if metrics.pop("collapsed"):
        raise UnmetError(f"Refitted on all rows, {name} collapsed: {how}. {way_out}")
    if broken := selection.criteria.contradicted(own):
        raise UnmetError(f"Refitted on all rows, {name} misses {listing(broken)}. {way_out}")
    return fit, metrics


def reload(benchmark: StoredBenchmark, data: Data | None, encoding: str | None) -> Dataset:
    """Load the very rows that were benchmarked, or the card would describe another model."""
    try:
        with quietly():  # The benchmark has given the warnings about this table.
            loaded = data if isinstance(data, Dataset) else _load(benchmark, data, encoding)
    except InputError as error:
        is_found = data is not None or "--encoding" in str(error)
        moved = "" if is_found else " If it has moved, give its new place as --data."
        raise InputError(
            f"Cannot load the data of benchmark {benchmark.run_id} again. {error}{moved}"
        ) from None
    config = benchmark.config
    if loaded.digest != benchmark.tags[schema.DATA_DIGEST]:
        rows = len(loaded.labels)
        sizes = f" (it had {config['rows']:,} rows, and has {rows:,})" * (rows != config["rows"])
        way_out = (
            "Run the benchmark again, or give the original as --data."
            if config["source"]
            else "Give as data= what `load_dataset` returns for the same table and options."
        )
        if encoding:
            way_out += f" Or it read the file in another encoding than {encoding}, such as cp1252."
        raise InputError(
            f"The data '{benchmark.dataset}' has changed since benchmark {benchmark.run_id}"
            f"{sizes}, so that benchmark's results do not hold for it. {way_out}"
        )
    return loaded


def _load(benchmark: StoredBenchmark, data: Data | None, encoding: str | None) -> Dataset:
    config, source = benchmark.config, dict(benchmark.config["source"])
    if not source and data is None:
        raise InputError("It came from a DataFrame: call fairops.promote(..., data=the_frame).")
    if not source:
        probable = config.get("probabilities", {})
        known = [name for name in config["groups"] if name not in probable]
        source = {"label": config["label"], "group": known, "probabilities": probable}
        source |= reading.target_of(config).options() | config["roles"]
    if data is not None:
        source["dataset" if "dataset" in source else "data"] = data
    source |= {"encoding": encoding} if encoding else {}
    return load_stored(source, benchmark.tags[schema.DATA_DIGEST])
