"""`promote`: choose a model of a benchmark, refit it on all rows and register it."""

import time
import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import pandas as pd

import fairops
from fairops.data.dataset import Dataset
from fairops.data.loading import Data, load_stored
from fairops.data.problem import Problem
from fairops.data.protocols import protocol_named
from fairops.data.summarizing import for_storing
from fairops.errors import FairopsWarning, InputError, RunError, UnmetError, listing, warn
from fairops.features.benchmark import brief_metrics, stored_decision_text
from fairops.features.promote.card import Card
from fairops.features.promote.certified import promote_certified
from fairops.features.promote.selection import Criteria, Selection, select
from fairops.methods.base import Failure, Fit, Method
from fairops.methods.fitting import fit_all, predictions_of
from fairops.methods.registry import make_method
from fairops.metrics import GAP
from fairops.model.policy import DEFAULT_POLICY, Policy
from fairops.render.descriptions import FLAGS, model_markdown
from fairops.render.notebook import short_table
from fairops.running.progress import note
from fairops.signals import stopping_cleanly
from fairops.threads import one_thread
from fairops.tracking import certificates, reading, registry, schema
from fairops.tracking.reading import StoredBenchmark
from fairops.tracking.store import Store


@dataclass(frozen=True)
class Promotion:
    model: str
    """Its name in the suite."""
    model_uri: str
    name: str
    version: int
    run_id: str
    benchmark_id: str
    reason: str
    best_of: int | None
    """How many models the metrics chose among; None for a choice by name."""
    optimistic: bool
    reads_groups: bool
    metrics: dict[str, float]
    """As the benchmark cross-validated them."""
    refit_metrics: dict[str, float]
    """On the rows that the registered model was fitted to."""
    card: str = field(repr=False)
    policy: Policy = DEFAULT_POLICY
    """With the threshold that the refit gave it."""
    favorable: str | None = None
    """The label that is good for a person, if that is known."""
    groups: list[str] = field(default_factory=list)
    decision: str = ""
    """The policy, and what it means to be selected, in words."""
    certified: bool = False
    """If so, `benchmark_id` is the search for alternatives, `metrics` are of its reserved rows, and
    there was no refit."""
    ui_hint: str = field(default="", compare=False)

    def to_dict(self) -> dict[str, Any]:
        fields = {key: value for key, value in asdict(self).items() if key != "ui_hint"}
        return fields | {"policy": str(self.policy)}

    def _repr_markdown_(self) -> str:
        return self.card

    def __repr__(self) -> str:
        return f"<Promotion: {self.model} as {self.model_uri}>"

    def _repr_html_(self) -> str:
        figures = {
            "cross-validated": self.metrics,
            "refit, on its training rows": self.refit_metrics,
        }
        figures = {"reserved rows": self.metrics} if self.certified else figures
        table = pd.DataFrame(figures).reindex(brief_metrics(self.policy))
        flags = [flag for key, flag in FLAGS.items() if getattr(self, key, False)]
        notes = [self.reason, self.decision, *(f"{flag.word}: {flag.meaning}." for flag in flags)]
        heading = f"{self.model} is registered as {self.model_uri}"
        return short_table(heading, table, [*notes, ".card has the model card."])


@stopping_cleanly()
def promote(
    run_id: str | None = None,
    *,
    name: str,
    model: str | None = None,
    maximize: str | None = None,
    minimize: str | None = None,
    require: str | Sequence[str] | None = None,
    unaware: bool = False,
    dataset: str | None = None,
    data: Data | None = None,
    encoding: str | None = None,
    share_rows: bool | None = None,
) -> Promotion:
    """Register the next version of `name`, from a benchmark: by default the latest of `dataset`.

    The model is the one that `analyze` recommends, the one named `model`, or the best by
    `maximize` or `minimize` that meets `require`. `unaware` rules out models that read a protected
    column. `data` is the benchmark's table, if its file has moved or it had none, and `encoding`
    that file's, if the run does not record it. `share_rows` lets a server have a model that holds
    its training rows. An unmet requirement or a bad refit raises `RunError`.

    The run of `alternatives` gives its certified model, unchanged. It is the default where it is
    later than any benchmark and no option chooses among models.
    """
    registry.check_name(name)
    criteria = Criteria.of(model, maximize, minimize, require, unaware)
    store = Store.open(create=False, share_rows=share_rows)
    choosing = {"model": model, "maximize": maximize, "minimize": minimize, "require": require}
    given = [key for key, value in choosing.items() if value] + ["data"] * (data is not None)
    with store.writing():
        if (run_id or not given) and (search := certificates.find_search(store, run_id, dataset)):
            if not run_id:
                note(reading.latest_text(store, search))
            return Promotion(**promote_certified(store, search, name, given, dataset))
        benchmark = reading.read_benchmark(store, _find(store, run_id, dataset))
        selection = select(benchmark, criteria)
        tested = selection.model.counted()
    chosen, loaded = selection.model, _reload(benchmark, data, encoding)
    entry = _entry(benchmark, chosen.name)
    method = make_method({"method": entry["method"], **entry["settings"]}, chosen.name)
    for sentence in selection.passed_over:
        note(sentence)
    note(f"Refitting {chosen.name}, {selection.reason}, on all {len(loaded.labels):,} rows.")
    inner_split = protocol_named(benchmark.protocol).inner_split
    policy = reading.policy_of(benchmark.config)
    comparison = reading.comparison_of(benchmark.config)
    loaded = replace(
        loaded, favorable=policy.favorable, direction=policy.direction, comparison=comparison
    )
    problem = Problem.of(loaded, benchmark.config["seed"], inner_split, policy)
    start = time.perf_counter()
    fit, refit_metrics = _refit(selection, method, problem)
    seconds = time.perf_counter() - start
    fit = replace(fit, model=for_storing(fit.model, problem, loaded.classes))
    changes = _changes(benchmark, entry, method, problem)
    card = Card(name, loaded, benchmark, selection, tested, method, fit, refit_metrics, changes)
    if unaware and card.protected_inputs:
        raise UnmetError(
            f"Refitted, {chosen.name} reads a protected column, so nothing was registered. "
            "Choose another with --model."
        )
    release = _release(card, seconds)
    promotion_id, version, ui_hint = registry.register(store, release)
    for warning in card.warnings:
        warn(warning)
    return Promotion(
        model=chosen.name,
        model_uri=registry.registered_uri(name, version),
        name=name,
        version=version,
        run_id=promotion_id,
        benchmark_id=benchmark.run_id,
        reason=selection.reason,
        best_of=selection.best_of,
        optimistic=chosen.flag(schema.OPTIMISTIC),
        reads_groups=bool(card.protected_inputs),
        metrics=dict(sorted(chosen.metrics.items())),
        refit_metrics=refit_metrics,
        card=release.card,
        policy=fit.model.policy,
        favorable=loaded.classes[policy.favorable] if policy.has_direction else None,
        groups=benchmark.config["groups"],
        decision=stored_decision_text(benchmark.config),
        ui_hint=ui_hint,
    )


def _find(store: Store, run_id: str | None, dataset: str | None) -> Any:
    if run_id:
        return reading.find_benchmark(store, run_id, dataset)
    run, unfinished = reading.latest_benchmark(store, dataset)
    note(reading.latest_text(store, run))
    for later in unfinished:
        warn(f"The later benchmark {later.run_id} is passed over: {later.reason}.")
    return run


def _reload(benchmark: StoredBenchmark, data: Data | None, encoding: str | None) -> Dataset:
    """The very rows that were benchmarked, or the card would describe another model."""
    try:
        # The benchmark has given the warnings about this table.
        with warnings.catch_warnings(action="ignore", category=FairopsWarning):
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
        source = {"label": config["label"], "group": config["groups"]}
        source |= {"positive": config["classes"][1], **config.get("roles", {})}
    if data is not None:
        source["dataset" if "dataset" in source else "data"] = data
    source |= {"encoding": encoding} if encoding else {}
    return load_stored(source, benchmark.tags[schema.DATA_DIGEST])


def _entry(benchmark: StoredBenchmark, name: str) -> dict[str, Any]:
    for entry in benchmark.config["models"]:
        if entry["name"] == name:
            return dict(entry)
    raise InputError(f"Benchmark {benchmark.run_id} did not train a model '{name}'.")


def _changes(
    benchmark: StoredBenchmark, entry: dict[str, Any], method: Method, problem: Problem
) -> list[str]:
    """A sentence, if the refit may not train as the benchmark's models did."""
    then = entry.get("training", [1]), entry.get("marks", [])
    if then != (method.training_marks(), method.marks_on(problem)):
        return [
            f"The way {entry['name']} trains has changed since the benchmark, whose figures may "
            "not hold for the refit. Run the benchmark again to be sure."
        ]
    trained_by = benchmark.config["versions"]["fairops"]
    return [
        f"fairops {trained_by} ran the benchmark and {fairops.__version__} makes the refit, "
        "which may train differently."
    ] * (trained_by != fairops.__version__)


def _refit(selection: Selection, method: Method, problem: Problem) -> tuple[Fit, dict[str, float]]:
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
    metrics = own.measure() | {GAP: float(own.confusion.selection_gap)}
    if metrics.pop("collapsed"):
        raise UnmetError(
            f"Refitted on all rows, {name} collapsed: it decides for the positive class in "
            f"{own.mean(own.decisions):.1%} of them, where {own.mean(own.labels):.1%} are "
            f"positive. {way_out}"
        )
    if broken := selection.criteria.contradicted(own):
        raise UnmetError(f"Refitted on all rows, {name} misses {listing(broken)}. {way_out}")
    return fit, metrics


def _release(card: Card, seconds: float) -> registry.Release:
    chosen, data = card.selection.model, card.dataset
    tags = {
        schema.DATASET: card.benchmark.dataset,
        schema.DATA_DIGEST: data.digest,
        schema.BENCHMARK: card.benchmark.run_id,
        schema.MODEL: chosen.name,
        schema.MODEL_RUN: chosen.run_id,
        schema.METHOD: card.method.listed_name,
        schema.POLICY: str(card.refit.model.policy),
        schema.OPTIMISTIC: chosen.flag(schema.OPTIMISTIC),
        schema.READS_GROUPS: bool(card.protected_inputs),
        **({schema.BEST_OF: card.selection.best_of} if card.selection.best_of else {}),
    }
    sources = {schema.CROSS_VALIDATED: chosen.metrics, schema.REFIT: card.refit_metrics}
    metrics = {
        prefix + key: value
        for prefix, measured in sources.items()
        for key, value in schema.stored_metrics(measured, data.intersections.columns).items()
    }
    params = registry.resolved_params(card.method.spec())
    notes = {"label": str(data.labels.name)}
    model = card.refit.model
    about = (
        f"Refitted on all {len(data.labels):,} rows. The metrics under cv/ are the benchmark's, of "
        "models with these settings; those under refit/ are of its own training rows, and no "
        "estimate. Its registered version has the model card."
    )
    origin, about = card.benchmark.run, model_markdown(model, about, *card.warnings)
    return registry.Release(
        card.name, model, card.markdown(), notes, params, metrics, tags, origin, about, seconds
    )
