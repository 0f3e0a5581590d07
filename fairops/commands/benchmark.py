"""Train and score a suite, resuming whatever an earlier call finished."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairops.analysis.leaderboard import share_warnings
from fairops.commands.results import BenchmarkResult, ModelResult
from fairops.config import shipped
from fairops.data.checks import policy_doubts
from fairops.data.dataset import Dataset
from fairops.data.loading import Data, as_dataset
from fairops.data.protected import unjudged_groups
from fairops.data.protocols import default_protocol, make_splits
from fairops.data.splits import training_part
from fairops.errors import InputError, warn
from fairops.metrics import checked_key, undefined_rates
from fairops.options import DataOptions, Execution, PolicyOptions, takes
from fairops.passwords import without_password
from fairops.reporting import leaderboard
from fairops.reporting.datasets import describe
from fairops.reporting.leaderboard import stored_decision_text
from fairops.running import records
from fairops.running.plan import Plan, decision_digest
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
from fairops.tracking.reading import StoredModel
from fairops.tracking.store import Store


@stopping_cleanly()
@takes(DataOptions, PolicyOptions, Execution)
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
    deciding = PolicyOptions.of(options)
    policy = deciding.policy()
    loaded = as_dataset(dataset, data, options)
    metric = metric and checked_key(metric, loaded.intersections.columns, policy)
    winner = None
    if study:
        from fairops.tuning.studies import DECISION
        from fairops.tuning.winners import Winner

        winner = Winner.of(study, storage)
    suite = suite or default_suite(loaded, winner.method.listed_name if winner else None)
    # A shipped suite's `german` is the bundled one, not a user's table of that name.
    named = loaded.is_bundled or suite not in shipped("suites")
    chosen = load_suite(suite, loaded.name if named else None)
    protocol = protocol or default_protocol(loaded, chosen.protocol)
    splits = make_splits(loaded, protocol, seed)
    tested = np.concatenate([split.test for split in splits])
    leaks = bool(np.isin(tested, training_part(loaded)).any())
    entries = [
        replace(e, optimistic=e.optimistic or (e.tuned and leaks))
        for e in choose(chosen.entries, models, policy.needs_fit)
    ]
    if tune:
        from fairops.tuning.grids import tuned

        entries = [replace(e, method=tuned(e.method, metric)) for e in entries]
    if epochs:
        methods = with_epochs([entry.method for entry in entries], epochs)
        entries = [replace(e, method=method) for e, method in zip(entries, methods, strict=True)]
    if winner:
        entries = winner.placed_in(entries, loaded, leaks, beside)
    plan = Plan(loaded, chosen.name, protocol, seed, splits, entries, policy)
    plan = plan if models or winner else plan.feasible()
    plan.check()

    names = models if isinstance(models, str) else ",".join(models or []) or None
    typed = {"suite": suite, "models": names, "protocol": protocol, "epochs": epochs}
    typed |= {"seed": seed, "study": study, "storage": storage and without_password(storage)}
    typed |= {"beside": beside, "tune": tune, "metric": metric}
    command = records.command_line("benchmark", loaded.source | deciding.stated() | typed)
    if winner and any(entry.optimistic and entry.tags for entry in entries):
        warn("Test rows of this benchmark took part in the search, so its result is optimistic.")
    if winner and winner.decision != decision_digest(plan.everything):
        warn(f"The study '{study}' chose its winner under another {DECISION}.")
    for doubt in policy_doubts(plan.everything, loaded, bool(deciding.stated())):
        warn(doubt)
    with open_runner(training) as runner:
        store = Store.open()
        if not loaded.is_bundled:
            note(describe(loaded))
        _warn_of_small_groups(plan)
        waiting = "Another process is running this benchmark. Waiting for it to end."
        with store.writing(), lock(store.uri, plan.key, waiting):
            result = _run(plan, store, runner, command, fresh)
    for sentence in share_warnings(result.leaderboard, policy):
        warn(sentence)
    return result


def _warn_of_small_groups(plan: Plan) -> None:
    labels, groups = plan.everything.labels, plan.everything.groups
    found = (undefined_rates(labels[s.test], groups.take(s.test)) for s in plan.splits)
    for sentence in dict.fromkeys(sentence for fold in found for sentence in fold):
        warn(f"In at least one test fold: {sentence}")
    for sentence in unjudged_groups(
        groups.judged_on(np.concatenate([s.test for s in plan.splits]))
    ):
        warn(sentence)


def _run(plan: Plan, store: Store, runner: Runner, command: str, fresh: bool) -> BenchmarkResult:
    name = f"{plan.dataset.name} {plan.suite} {plan.protocol}"
    own_tags = records.benchmark_tags(plan)
    with open_parent(store, "benchmark", name, own_tags, len(plan.entries), fresh) as parent:
        trained = {}
        config, policy = records.benchmark_config(plan, command), plan.everything.policy
        files: dict[str, Artifact] = {schema.CONFIG: config}
        if not parent.was_complete:
            params = {"dataset": plan.dataset.name, "suite": plan.suite, "protocol": plan.protocol}
            log_inputs(parent, plan.dataset, params | {"seed": plan.seed, "policy": str(policy)})
            log_artifacts(store, parent.run_id, files)
            trained = train_models(plan, parent, runner)
        runs = parent.done | trained
        stored = (StoredModel(runs[plan.key_of(e)], store, e.name, config) for e in plan.entries)
        result = BenchmarkResult(
            run_id=parent.run_id,
            trained=len(trained),
            ui_hint=store.ui_hint(parent.run),
            dataset=plan.dataset.name,
            protocol=plan.protocol,
            suite=plan.suite,
            models=list(map(ModelResult.of, stored)),
            policy=policy,
            favorable=plan.dataset.classes[policy.favorable],
            groups=config["groups"],
            decision=stored_decision_text(config),
        )
        table = result.leaderboard
        if not parent.was_complete and len(table):
            from fairops.reporting.plots.trade_offs import trade_off_png

            methods = {entry.name: entry.method.listed_name for entry in plan.entries}
            files |= {
                schema.LEADERBOARD: table.reset_index(),
                schema.TRADE_OFF: trade_off_png(table.assign(method=pd.Series(methods)), policy),
            }
            log_artifacts(store, parent.run_id, files)
        description = leaderboard.markdown(table, policy, result.groups, result.decision)
        close_parent(parent, description, complete=not result.failed)
    return result
