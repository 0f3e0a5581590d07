"""Train and score a suite, resuming whatever an earlier call finished."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fairops.commands.results import BenchmarkResult, ModelResult
from fairops.config import shipped
from fairops.data.dataset import Dataset
from fairops.data.loading import Data, as_dataset
from fairops.data.protocols import DEFAULT_PROTOCOL, make_splits, protocol_named
from fairops.data.splits import training_part
from fairops.errors import InputError, warn
from fairops.metrics import undefined_rates
from fairops.options import DataOptions, Execution, takes
from fairops.passwords import without_password
from fairops.reporting import leaderboard
from fairops.reporting.datasets import describe
from fairops.running import records
from fairops.running.plan import Plan
from fairops.running.progress import note
from fairops.running.runner import Runner, open_runner
from fairops.running.suites import choose, default_suite, load_suite, with_epochs
from fairops.running.training import train_models
from fairops.signals import stopping_cleanly
from fairops.tracking import schema
from fairops.tracking.artifacts import Artifact, log_artifacts
from fairops.tracking.benchmarks import log_inputs
from fairops.tracking.connection import lock
from fairops.tracking.parents import close_parent, open_parent
from fairops.tracking.store import Store


@stopping_cleanly()
@takes(DataOptions, Execution)
def benchmark(
    dataset: str | Path | Dataset | None = None,
    *,
    data: Data | None = None,
    suite: str | Path | None = None,
    models: str | Sequence[str] | None = None,
    protocol: str | None = None,
    study: str | None = None,
    beside: bool = False,
    tune: bool = False,
    metric: str | None = None,
    fresh: bool = False,
    **options: Any,
) -> BenchmarkResult:
    """`fairops benchmark`, with the same options."""
    training = Execution.of(options)
    epochs, seed, storage = training.epochs, training.seed, training.storage
    if metric and not tune:
        raise InputError("--metric says what --tune maximises. Add --tune, or leave it out.")
    if storage and not study:
        raise InputError("--storage says where --study is kept. Add --study, or leave it out.")
    if beside and not study:
        raise InputError("--beside adds the winner of --study. Add --study, or leave it out.")
    loaded = as_dataset(dataset, data, options)
    winner = None
    if study:
        from fairops.tuning.winners import Winner

        winner = Winner.of(study, storage)
    suite = suite or default_suite(loaded, winner.method.name if winner else None)
    # A shipped suite's `german` is the bundled one, not a user's table of that name.
    named = loaded.is_bundled or suite not in shipped("suites")
    chosen = load_suite(suite, loaded.name if named else None)
    if not protocol:
        preferred = chosen.protocol or DEFAULT_PROTOCOL
        protocol = preferred if protocol_named(preferred).fits(loaded) else DEFAULT_PROTOCOL
    splits = make_splits(loaded, protocol, seed)
    tested = np.concatenate([split.test for split in splits])
    leaks = bool(np.isin(tested, training_part(loaded)).any())
    entries = [
        replace(e, optimistic=e.optimistic or (e.tuned and leaks))
        for e in choose(chosen.entries, models)
    ]
    if tune:
        from fairops.tuning.grids import tuned

        entries = [replace(e, method=tuned(e.method, metric)) for e in entries]
    if epochs:
        methods = with_epochs([entry.method for entry in entries], epochs)
        entries = [replace(e, method=method) for e, method in zip(entries, methods, strict=True)]
    if winner:
        entries = winner.placed_in(entries, loaded, leaks, beside)
    plan = Plan(loaded, chosen.name, protocol, seed, splits, entries)
    plan.check()

    names = models if isinstance(models, str) else ",".join(models or []) or None
    typed = {"suite": suite, "models": names, "protocol": protocol, "epochs": epochs}
    typed |= {"seed": seed, "study": study, "storage": storage and without_password(storage)}
    typed |= {"beside": beside, "tune": tune, "metric": metric}
    command = records.command_line("benchmark", loaded.source | typed)
    if winner and any(entry.optimistic and entry.tags for entry in entries):
        warn("Test rows of this benchmark took part in the search, so its result is optimistic.")
    with open_runner(training) as runner:
        store = Store.open()
        if not loaded.is_bundled:
            note(describe(loaded))
        _warn_of_undefined_rates(plan)
        waiting = "Another process is running this benchmark. Waiting for it to end."
        with store.writing(), lock(store.uri, plan.key, waiting):
            return _run(plan, store, runner, command, fresh)


def _warn_of_undefined_rates(plan: Plan) -> None:
    labels, groups = plan.everything.labels, plan.everything.groups
    found = (undefined_rates(labels[s.test], groups.take(s.test)) for s in plan.splits)
    for sentence in dict.fromkeys(sentence for fold in found for sentence in fold):
        warn(f"In at least one test fold: {sentence}")


def _run(plan: Plan, store: Store, runner: Runner, command: str, fresh: bool) -> BenchmarkResult:
    name = f"{plan.dataset.name} {plan.suite} {plan.protocol}"
    own_tags = records.benchmark_tags(plan)
    with open_parent(store, "benchmark", name, own_tags, len(plan.entries), fresh) as parent:
        trained = {}
        files: dict[str, Artifact] = {schema.CONFIG: records.benchmark_config(plan, command)}
        if not parent.was_complete:
            params = {"dataset": plan.dataset.name, "suite": plan.suite, "protocol": plan.protocol}
            log_inputs(parent, plan.dataset, params | {"seed": plan.seed})
            log_artifacts(store, parent.run_id, files)
            trained = train_models(plan, parent, runner)
        runs = parent.done | trained
        models = [ModelResult.of(entry.name, runs[plan.key_of(entry)]) for entry in plan.entries]
        result = BenchmarkResult(
            run_id=parent.run_id,
            trained=len(trained),
            ui_hint=store.ui_hint(parent.run),
            dataset=plan.dataset.name,
            protocol=plan.protocol,
            suite=plan.suite,
            models=models,
        )
        table = result.leaderboard
        if not parent.was_complete and len(table):
            from fairops.reporting.plots.trade_offs import trade_off_png

            files |= {
                schema.LEADERBOARD: table.reset_index(),
                schema.TRADE_OFF: trade_off_png(table),
            }
            log_artifacts(store, parent.run_id, files)
        close_parent(parent, leaderboard.markdown(table), complete=not result.failed)
    return result
