"""Train and score a suite, resuming whatever an earlier call finished."""

import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fairops.commands.results import BenchmarkResult, ModelResult
from fairops.config import shipped
from fairops.data.dataset import Dataset
from fairops.data.loading import as_dataset
from fairops.data.splits import make_splits, training_part
from fairops.errors import InputError, warn
from fairops.methods.base import Method
from fairops.metrics import undefined_rates
from fairops.passwords import without_password
from fairops.reporting import leaderboard
from fairops.reporting.datasets import describe
from fairops.running import records
from fairops.running.plan import Plan
from fairops.running.progress import note, progress_bar
from fairops.running.runner import Runner, open_runner
from fairops.running.suites import choose, load_suite
from fairops.signals import stopping_cleanly
from fairops.tracking import schema
from fairops.tracking.artifacts import Artifact, log_artifacts
from fairops.tracking.benchmarks import Child, log_child, log_inputs
from fairops.tracking.connection import cause_of, lock
from fairops.tracking.parents import Parent, close_parent, open_parent
from fairops.tracking.store import STORE_FAULTS, Store

_SAVE_ATTEMPTS = 3


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise InputError(f"--seed must be from 0 to {2**32 - 1}, not {seed}.")


def check_epochs(epochs: int | None) -> None:
    if epochs is not None and epochs < 1:
        raise InputError(f"--epochs must be at least 1, not {epochs}.")


def with_epochs(methods: Sequence[Method], epochs: int) -> list[Method]:
    if all(method.with_epochs(1) == method.with_epochs(2) for method in methods):
        warn("--epochs has no effect: no model here is a network.")
    return [method.with_epochs(epochs) for method in methods]


def default_suite(dataset: Dataset, method: str | None = None) -> str:
    """The dataset's usual suite, unless only another has the method of a study's winner."""
    usual = "dissertation" if dataset.is_bundled else "frontier"
    for suite in [usual, *shipped("suites")] if method else []:
        if any(entry.method.name == method for entry in load_suite(suite).entries):
            return suite
    return usual


@stopping_cleanly()
def benchmark(
    dataset: str | Path | Dataset | None = None,
    *,
    suite: str | Path | None = None,
    models: str | Sequence[str] | None = None,
    protocol: str | None = None,
    epochs: int | None = None,
    seed: int = 0,
    study: str | None = None,
    storage: str | None = None,
    beside: bool = False,
    tune: bool = False,
    metric: str | None = None,
    fresh: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    **table: Any,
) -> BenchmarkResult:
    """`fairops benchmark`. `table` takes `data`, `label` and the rest of `load_dataset`."""
    check_seed(seed)
    check_epochs(epochs)
    if metric and not tune:
        raise InputError("--metric says what --tune maximises. Add --tune, or leave it out.")
    if storage and not study:
        raise InputError("--storage says where --study is kept. Add --study, or leave it out.")
    if beside and not study:
        raise InputError("--beside adds the winner of --study. Add --study, or leave it out.")
    loaded = as_dataset(dataset, table)
    winner = None
    if study:
        from fairops.tuning.winners import Winner

        winner = Winner.of(study, storage)
    suite = suite or default_suite(loaded, winner.method.name if winner else None)
    # A shipped suite's `german` is the bundled one, not a user's table of that name.
    named = loaded.is_bundled or suite not in shipped("suites")
    chosen = load_suite(suite, loaded.name if named else None)
    if not protocol:
        unsupported = chosen.protocol == "fixed" and loaded.test_rows is None
        protocol = "5x2" if unsupported else chosen.protocol or "5x2"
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
    options = {"suite": suite, "models": names, "protocol": protocol, "epochs": epochs}
    options |= {"seed": seed, "study": study, "storage": storage and without_password(storage)}
    options |= {"beside": beside, "tune": tune, "metric": metric}
    command = records.command_line("benchmark", loaded.source | options)
    if winner and any(entry.optimistic and entry.tags for entry in entries):
        warn("Test rows of this benchmark took part in the search, so its result is optimistic.")
    with open_runner(jobs, scheduler) as runner:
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
            trained = _train(plan, parent, runner)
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


def _train(plan: Plan, parent: Parent, runner: Runner) -> dict[str, Any]:
    """Train the unfinished models, storing each as soon as its last fold is in."""
    tasks, total = plan.tasks(parent.done), len(plan.entries)
    kept = f" ({len(parent.done)} finished earlier)" if parent.done else ""
    note(f"Training {total - len(parent.done)} models on {len(plan.splits)} folds{kept}.")
    outcomes: dict[str, dict[int, Any]] = defaultdict(dict)
    runs = {}
    with (
        progress_bar(
            sum(task.seconds for task in tasks), f"{len(parent.done)}/{total} models"
        ) as bar,
        closing(runner(tasks)) as results,
    ):
        for position, by_fold in results:
            for index, entry in enumerate(tasks[position].entries):
                key = plan.key_of(entry)
                if key in parent.done:
                    continue
                outcomes[key] |= {fold: members[index] for fold, members in by_fold.items()}
                if len(outcomes[key]) == len(plan.splits):
                    folds = [outcome for _, outcome in sorted(outcomes.pop(key).items())]
                    runs[key] = _save(parent, records.model_record(plan, entry, folds))
            bar.advance(tasks[position].seconds, f"{len(parent.done | runs)}/{total} models")
    return runs


def _save(parent: Parent, child: Child) -> Any:
    """A model whose files cannot be written fails alone, and the next call trains it again."""
    for attempt in range(_SAVE_ATTEMPTS):
        time.sleep(attempt / 2)
        try:
            return log_child(parent, child)
        except STORE_FAULTS as error:
            reason = f"Its results could not be stored: {cause_of(error)}"
            parent.store.get_run(parent.run_id)  # Raises if it is the whole store that is down.
    return log_child(parent, replace(child, failure=reason))
