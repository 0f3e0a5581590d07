"""Search for a method's best settings, resuming whatever an earlier call finished."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairops.config import fingerprint
from fairops.data.checks import policy_doubts
from fairops.data.dataset import Dataset
from fairops.data.loading import Data, as_dataset
from fairops.data.problem import Problem
from fairops.data.protocols import default_protocol, protocol_named
from fairops.data.splits import training_part
from fairops.data.summarizing import for_storing
from fairops.errors import InputError, warn
from fairops.features.search import notices, words
from fairops.features.search.result import Best, SearchResult
from fairops.features.search.trials import GridTrials
from fairops.methods.base import FU_OF, Failure, ratio_marks, results_version
from fairops.methods.registry import make_method, method_class
from fairops.metrics import FU_SCORES, checked_key, is_pooled, metric_named, objective, split_key
from fairops.model.policy import Policy
from fairops.options import ConstraintOptions, DataOptions, Execution, PolicyOptions, takes
from fairops.passwords import without_password
from fairops.render.commands import command_line
from fairops.render.datasets import describe
from fairops.render.result import with_notices
from fairops.render.text import decision_text
from fairops.running import records
from fairops.running.plan import decision_digest
from fairops.running.progress import note
from fairops.running.runner import Runner, open_runner
from fairops.running.suites import with_epochs
from fairops.signals import stopping_cleanly
from fairops.tracking import models, schema
from fairops.tracking.artifacts import Artifact
from fairops.tracking.benchmarks import mark_winner
from fairops.tracking.logged_models import ModelArtifact
from fairops.tracking.parents import close_parent
from fairops.tracking.store import Store
from fairops.tuning.grids import Grid, best_of, load_grid
from fairops.tuning.loop import StudyRun, check_cap, open_study
from fairops.tuning.studies import DECISION, storage_url
from fairops.tuning.validation import FOLDS, refit


@stopping_cleanly()
@with_notices
@takes(DataOptions, ConstraintOptions, PolicyOptions, Execution)
def search(
    dataset: str | Path | Dataset | None = None,
    *,
    data: Data | None = None,
    method: str | None = None,
    grid: str | Path | None = None,
    metric: str | None = None,
    study: str | None = None,
    trials: int | None = None,
    **options: Any,
) -> SearchResult:
    """Find a method's best settings by cross-validation. The same call again resumes the search.

    Parameters
    ----------
    dataset, data
        A dataset by name, as a YAML file or loaded; or a table, as a path or a DataFrame.
    method, grid
        The method, and a YAML file of settings to try in place of its own grid. The default is
        `arl`, or for an amount `fair_boosting`.
    metric
        The metric to optimise, in its own direction. The default is `auc`, or for an amount `fu_ks`
        if the method learns from the groups, and else `rmse`.
    study, trials
        A name for the Optuna study, and the most trials that this call adds to it.
    **options
        The other options of `fairops search`, such as `label`, `group` and `jobs`.

    Returns
    -------
    SearchResult
        The `best` settings, and the `study` that `benchmark` takes to test them.

    Examples
    --------
    >>> found = fairops.search("german", method="boosting")
    >>> fairops.benchmark("german", study=found.study)
    """
    execution, deciding = Execution.of(options), PolicyOptions.of(options)
    policy = deciding.policy()
    check_cap(trials)
    loaded = as_dataset(dataset, data, options)
    deciding.check_suits(loaded.target)
    method = method or default_method(loaded)
    if not metric and loaded.target.is_amount:
        metric = load_grid({"method": method}, grid).method({}).tuning_metric("amounts")
    objective(metric := metric or "auc")
    cells = _grid_for(method, grid, metric, execution.epochs)
    metric = checked_key(metric, loaded.intersections.columns, policy, loaded.target)
    loaded.need_direction_for(metric)
    training = _training_part(loaded, execution.seed, policy)
    for cell in cells.corners():
        cells.method(cell).check(training)
    for doubt in policy_doubts(training, loaded, bool(deciding.stated())):
        warn(doubt)

    plan = GridTrials(cells, training, metric)
    subject = _subject(loaded, method, plan)
    name = study or f"{loaded.name}-{method}-{fingerprint(subject)[:8]}"
    url = storage_url(execution.storage)
    with open_runner(execution) as runner:
        store = Store.open(share_rows=execution.share_rows)
        if not loaded.is_bundled:
            note(describe(loaded))
        with (
            store.writing(),
            open_study(
                store,
                url,
                name,
                subject,
                loaded,
                kind="search",
                tags={schema.METHOD: method, schema.POLICY: str(training.policy)},
                params={"method": method, "metric": metric, "seed": execution.seed, "study": name},
                notes={"grid": cells.to_json()},
            ) as run,
        ):
            parent, trained = run.parent, 0
            if not parent.was_complete:
                trained = run.train(plan, runner, trials)
                _log_summary(run, plan, loaded.classes, runner)
            finished = run.finished(plan)
            best, remaining = best_of(finished, metric), plan.total - len(finished)
            close_parent(parent, words.of_search(best, metric, remaining), not remaining)

    typed = {"study": name, "storage": execution.storage and without_password(url)}
    label = loaded.target.label
    return SearchResult(
        run_id=parent.run_id,
        study=name,
        storage=without_password(url),
        metric=metric,
        trained=trained,
        remaining=remaining,
        best=Best(best.params, best.value) if best else None,
        model_uri=store.get_run(parent.run_id).data.tags.get(schema.MODEL_URI),
        next_command=command_line("benchmark", loaded.source | deciding.stated() | typed),
        decision=decision_text(
            training.policy, label, loaded.classes, loaded.roles, loaded.comparison
        ),
        ui_hint=store.ui_hint(parent.run),
    )


def default_method(dataset: Dataset) -> str:
    return "fair_boosting" if dataset.target.is_amount else "arl"


def _grid_for(method: str, grid: str | Path | None, metric: str, epochs: int | None) -> Grid:
    settings, measured = method_class(method).model_fields, split_key(metric)[0]
    base: dict[str, Any] = {"method": method}
    # A method that can aim at a definition aims at the one that the metric measures.
    for definition, fu_score in FU_OF.items():
        if "definition" in settings and measured in (fu_score, FU_SCORES[fu_score]):
            base["definition"] = definition
    if "goal" in settings and measured == "impact_ratio":
        base["definition"] = "impact_ratio"
    loaded = load_grid(base, grid)
    if not epochs:
        return loaded
    if loaded.axes.keys() & {"epochs", "steps"}:
        raise InputError(f"{loaded.where} varies the length itself. Leave --epochs out.")
    return replace(loaded, base=with_epochs([loaded.method({})], epochs)[0].spec())


def _training_part(dataset: Dataset, seed: int, policy: Policy) -> Problem:
    inner_split = protocol_named(default_protocol(dataset)).inner_split
    training = Problem.of(dataset, seed, inner_split, policy).take(training_part(dataset), seed)
    if np.bincount(training.sides, minlength=2).min() < FOLDS:
        side = "on each side of the median" if dataset.target.is_amount else "of each class"
        raise InputError(f"A search needs at least {FOLDS} training rows {side}.")
    parts = [part.labels for part, _ in training.inner_folds(FOLDS)]
    if not parts or not all(map(np.ptp, parts)):
        units = "ids" if dataset.times is None else "times"
        raise InputError(f"The training part has too few {units} with each class to validate on.")
    return training


def _subject(dataset: Dataset, method: str, plan: GridTrials) -> dict[str, str]:
    """List all that the trials depend on, under the names that a refusal to resume gives."""
    grid, training, metric = plan.grid, plan.training, plan.metric
    corners = [grid.method(cell) for cell in grid.corners()]
    version = results_version(kind for corner in corners for kind in corner.kinds())
    marks = corners[0].marks_on(training)
    marks += ratio_marks(training.groups) * metric_named(metric).needs_direction
    subject = {
        "data": dataset.digest,
        "method": method,
        "grid": fingerprint(grid.to_json(), list(grid.axes)),
        "metric": metric,
        "seed": str(training.seed),
        "results version": str(version),
        "classifier": next(iter(corners[0].code_marks()), None),
        "outliers": "clipped" * dataset.has_outliers,
        "constraints": dataset.constraints.digest,
        "training": ", ".join(marks),
        "estimate": "new rows" if is_pooled(metric) else None,
        DECISION: decision_digest(training),
    }
    return {key: value for key, value in subject.items() if value}


def _log_summary(run: StudyRun, plan: GridTrials, classes: tuple[str, str], runner: Runner) -> None:
    """Log the table of trials, their heat maps and, once all are finished, the refitted winner."""
    from fairops.features.search.plots import heat_maps_png

    grid, finished = plan.grid, run.finished(plan)
    best = best_of(finished, plan.metric)
    mark_winner(run.parent, str(best.cell) if best else None)
    trials = [trial for _, trial in sorted(finished.items())]
    table = pd.DataFrame([trial.params for trial in trials])
    outcomes = {key: [getattr(t, key) for t in trials] for key in ("value", "collapsed", "failure")}
    artifacts: dict[str, Artifact] = {
        schema.CONFIG: {"grid": grid.to_json(), "versions": records.versions()},
        schema.TRIALS: table.assign(**outcomes),
    }
    params, metrics = {}, {}
    if best:
        artifacts[schema.BEST] = best.spec
    if best and grid.axes:
        values = np.array([None if t.collapsed else t.value for t in trials], dtype=float)
        artifacts[schema.HEAT_MAPS] = heat_maps_png(table[list(grid.axes)], values, plan.metric)
    if best and len(trials) == plan.total:
        ((_, fit),) = runner([partial(refit, make_method(best.spec), plan.training)])
        if isinstance(fit, Failure):
            warn(notices.winner_not_refitted(fit.reason))
        else:
            model = for_storing(fit.model, plan.training, classes)
            about, prefixes = words.of_winner(model, best, len(trials)), ("best_", schema.COLUMN)
            artifacts[models.FOLDER] = ModelArtifact(
                model, run.study.name, "winner", about, prefixes, best.spec
            )
        # Params cannot change, so they wait until the winner is final.
        params = {f"best.{key}": value for key, value in best.params.items()}
        value = {f"best_{plan.metric}": best.value or 0.0}
        metrics = schema.stored_metrics(value, plan.training.groups.columns)
    run.parent.log(artifacts, params=params, metrics=metrics)
