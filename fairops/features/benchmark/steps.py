"""`benchmark`: train and score a suite, resuming whatever an earlier call finished."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, overload

import numpy as np

from fairops.data.checks import policy_doubts
from fairops.data.dataset import Dataset
from fairops.data.loading import Data, as_dataset
from fairops.data.protected import unjudged_groups
from fairops.data.protocols import default_protocol, make_splits
from fairops.data.splits import training_part
from fairops.errors import InputError, warn
from fairops.features.benchmark import notices, words
from fairops.features.benchmark.result import BenchmarkResult, BenchmarkResults, ModelResult
from fairops.metrics import checked_key, undefined_rates
from fairops.options import ConstraintOptions, DataOptions, Execution, PolicyOptions, takes
from fairops.passwords import without_password
from fairops.render.commands import command_line
from fairops.render.datasets import describe
from fairops.render.result import with_notices
from fairops.render.text import prefixed
from fairops.running import records
from fairops.running.plan import Plan, decision_digest
from fairops.running.progress import note
from fairops.running.runner import Runner, open_runner
from fairops.running.suites import choose, default_suite, suite_for, with_epochs
from fairops.running.training import train_models
from fairops.signals import stopping_cleanly
from fairops.tracking import schema, upgrades
from fairops.tracking.artifacts import Artifact
from fairops.tracking.benchmarks import log_inputs
from fairops.tracking.connection import lock
from fairops.tracking.parents import close_parent, open_parent
from fairops.tracking.reading import StoredModel, only_assumes_direction
from fairops.tracking.store import Store

Source = str | Path | Dataset


class _Job(NamedTuple):
    plan: Plan
    command: str
    warnings: list[str]


@overload
def benchmark(dataset: Source | None = None, **options: Any) -> BenchmarkResult: ...
@overload
def benchmark(dataset: list[Source] | tuple[Source, ...], **options: Any) -> BenchmarkResults: ...
@stopping_cleanly()
@with_notices
@takes(DataOptions, ConstraintOptions, PolicyOptions, Execution)
def benchmark(
    dataset: Source | Sequence[Source] | None = None,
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
) -> BenchmarkResult | BenchmarkResults:
    """Train and score a suite of models on the same folds. The same call again resumes it.

    Parameters
    ----------
    dataset : str, Path, Dataset or a list of them
        A bundled dataset's name, a YAML file, or a loaded dataset. A list gets one benchmark each.
    data : str, Path or DataFrame
        Your own table, in place of `dataset`. Name its columns with `label` and `group`.
    suite, models : str
        A suite's name or YAML file, and the models or sweeps of it to train if not all.
    protocol : str
        How the rows are split into folds. The default suits the dataset.
    study, beside : str, bool
        A search whose winning settings replace a model's, or with `beside` are added as a model.
    tune, metric : bool, str
        Whether each training fold chooses each model's settings, and by which metric.
    fresh : bool
        Train again what has finished.
    **options
        The other options of `fairops benchmark`, such as `favorable`, `select` and `jobs`.

    Returns
    -------
    BenchmarkResult or BenchmarkResults
        The `leaderboard` and the `recommended` model; for a list, one such result a dataset.

    Examples
    --------
    >>> result = fairops.benchmark("german", suite="frontier", models="Boosting,FairBoosting4DP")
    >>> result.leaderboard[["accuracy", "impact_ratio"]]
    """
    training = Execution.of(options)
    if metric and not tune:
        raise InputError("--metric says what --tune maximises. Add --tune, or leave it out.")
    if training.storage and not study:
        raise InputError("--storage says where --study is kept. Add --study, or leave it out.")
    if beside and not study:
        raise InputError("--beside adds the winner of --study. Add --study, or leave it out.")
    several = isinstance(dataset, list | tuple)
    given: Any = dataset if several else [dataset]
    # Every plan is checked before any is trained.
    shared = suite, models, protocol, study, beside, tune, metric
    jobs = [_job(source, data, options, *shared) for source in given or [None]]
    jobs = list({job.plan.key: job for job in jobs}.values())
    results = []
    with open_runner(training) as runner:
        for place, job in enumerate(jobs, 1):
            if several:
                note(f"Dataset {place} of {len(jobs)}: {job.plan.dataset.name}")
            results.append(_do(job, runner, fresh, training.share_rows))
    return BenchmarkResults(results) if several else results[0]


def _job(
    dataset: Source | None,
    data: Data | None,
    options: dict[str, Any],
    suite: str | Path | None,
    models: str | Sequence[str] | None,
    protocol: str | None,
    study: str | None,
    beside: bool,
    tune: bool,
    metric: str | None,
) -> _Job:
    training, deciding = Execution.of(options), PolicyOptions.of(options)
    epochs, seed, storage = training.epochs, training.seed, training.storage
    policy = deciding.policy()
    loaded = as_dataset(dataset, data, options)
    metric = metric and checked_key(metric, loaded.intersections.columns, policy, loaded.target)
    if metric:
        loaded.need_direction_for(metric)
    deciding.check_suits(loaded.target)
    loaded.target.directed(policy)
    winner = None
    if study:
        from fairops.tuning.studies import DECISION
        from fairops.tuning.winners import Winner

        winner = Winner.of(study, storage)
    suite = suite or default_suite(loaded, winner.method.listed_name if winner else None)
    chosen = suite_for(suite, loaded)
    protocol = protocol or default_protocol(loaded, chosen.protocol)
    splits = make_splits(loaded, protocol, seed)
    tested = np.concatenate([split.test for split in splits])
    leaks = bool(np.isin(tested, training_part(loaded)).any())
    entries = [
        replace(e, optimistic=e.optimistic or (e.tuned and leaks))
        for e in choose(chosen.entries, models, policy.needs_fit)
    ]
    if tune:
        from fairops.tuning.grids import tuned_entry

        entries = [tuned_entry(entry, metric, loaded.target.kind) for entry in entries]
    if epochs:
        if swept := next((e.swept for e in entries if e.swept and e.swept.sets_length), None):
            raise InputError(
                f"--epochs would replace `{swept.setting}`, which {swept.sweep} sweeps. Leave "
                "--epochs out, or choose other --models."
            )
        methods = with_epochs([entry.method for entry in entries], epochs)
        entries = [replace(e, method=method) for e, method in zip(entries, methods, strict=True)]
    if winner:
        entries = winner.placed_in(entries, loaded, leaks, beside)
    plan = Plan(loaded, chosen.name, protocol, seed, splits, entries, policy)
    plan = plan if models else plan.feasible()
    plan.check()

    names = models if isinstance(models, str) else ",".join(models or []) or None
    typed = {"suite": suite, "models": names, "protocol": protocol, "epochs": epochs}
    typed |= {"seed": seed, "study": study, "storage": storage and without_password(storage)}
    typed |= {"beside": beside, "tune": tune, "metric": metric}
    command = command_line("benchmark", loaded.source | deciding.stated() | typed)
    warnings: list[str] = []
    if winner and any(entry.optimistic and entry.tags for entry in entries):
        warnings.append(notices.optimistic_winner())
    if winner and winner.decision != decision_digest(plan.everything):
        warnings.append(notices.winner_of_other_policy(str(study), DECISION))
    warnings += policy_doubts(plan.everything, loaded, bool(deciding.stated()))
    return _Job(plan, command, warnings)


@with_notices
def _do(job: _Job, runner: Runner, fresh: bool, share_rows: bool | None) -> BenchmarkResult:
    plan = job.plan
    for sentence in job.warnings:
        warn(sentence)
    store = Store.open(share_rows=share_rows)
    if not plan.dataset.is_bundled:
        note(describe(plan.dataset))
    _warn_of_small_groups(plan)
    waiting = "Another process is running this benchmark. Waiting for it to end."
    with store.writing():
        plan = plan if fresh else _as_stored(plan, store)
        with lock(store.uri, plan.key, waiting):
            result = _run(plan, store, runner, job.command, fresh)
    for sentence in result.board.share_doubts():
        warn(sentence)
    return result


def _as_stored(plan: Plan, store: Store) -> Plan:
    """Resume the work of a release that assumed a favorable class where none was given."""
    if plan.dataset.direction != "unknown":
        return plan
    assuming = replace(plan, dataset=plan.dataset.with_direction("assumed"))
    return assuming if upgrades.was_assumed(store, assuming.key) else plan


def _warn_of_small_groups(plan: Plan) -> None:
    labels, groups = plan.everything.labels, plan.everything.groups
    judged = groups.judged_on(np.concatenate([s.test for s in plan.splits]))
    found = (undefined_rates(labels[s.test], groups.take(s.test)) for s in plan.splits)
    for sentence in dict.fromkeys(sentence for fold in found for sentence in fold):
        warn(prefixed("In at least one test fold", sentence))
    for sentence in unjudged_groups(judged):
        warn(sentence)


def _run(plan: Plan, store: Store, runner: Runner, command: str, fresh: bool) -> BenchmarkResult:
    name = f"{plan.dataset.name} {plan.suite} {plan.protocol}"
    own_tags = records.benchmark_tags(plan) | {schema.DIRECTION: plan.dataset.direction}
    with open_parent(store, "benchmark", name, own_tags, len(plan.entries), fresh) as parent:
        trained = {}
        config, policy = records.benchmark_config(plan, command), plan.everything.policy
        files: dict[str, Artifact] = {schema.CONFIG: config}
        if parent.was_complete and policy.is_stated and only_assumes_direction(store, parent.run):
            parent.was_complete = False  # Its models stand, and its files now state the class.
        if not parent.was_complete:
            params = {"dataset": plan.dataset.name, "suite": plan.suite, "protocol": plan.protocol}
            log_inputs(parent, plan.dataset, params | {"seed": plan.seed, "policy": str(policy)})
            parent.log(files)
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
            favorable=plan.dataset.classes[policy.favorable] if policy.has_direction else None,
            groups=config["groups"],
            decision=words.stored_decision_text(config),
        )
        table = result.leaderboard
        if not parent.was_complete and len(table):
            from fairops.render.trade_off_plot import trade_off_png

            files |= {
                schema.LEADERBOARD: table.reset_index(),
                schema.TRADE_OFF: trade_off_png(table, policy),
            }
            tags = {
                schema.DIRECTION: policy.direction,
                schema.RECOMMENDED: result.recommended or "",
            }
            parent.log(files, tags=tags)
        description = words.markdown(result.board, result.decision)
        close_parent(parent, description, complete=not result.failed)
    return result
