"""Search for a method's best settings, resuming whatever an earlier call finished."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairops.analysis.leaderboard import plain_markdown
from fairops.config import fingerprint
from fairops.data.dataset import Dataset
from fairops.data.describe import describe
from fairops.data.loading import load_dataset
from fairops.data.problem import Problem
from fairops.data.splits import training_part
from fairops.errors import InputError, warn
from fairops.experiments import records
from fairops.experiments.benchmark import check_epochs, check_seed
from fairops.experiments.grids import Grid, check_metric, load_grid
from fairops.experiments.progress import Bar, note, progress_bar
from fairops.experiments.runner import Runner, open_runner
from fairops.experiments.studies import TPE_ROUND, Study, Trial, best_of, propose, storage_url
from fairops.experiments.validation import FOLDS, RefitTask, ValidationTask
from fairops.methods.base import FU_OF, Fit, stacks
from fairops.methods.registry import make_method, method_class
from fairops.metrics import FU_SCORES
from fairops.tracking import models, schema
from fairops.tracking.benchmarks import Artifact, Child, log_artifacts, log_child, log_inputs
from fairops.tracking.connection import lock, without_password
from fairops.tracking.parents import Parent, close_parent, open_parent
from fairops.tracking.store import Store


@dataclass(frozen=True)
class Best:
    params: dict[str, Any]
    value: float | None


@dataclass(frozen=True)
class SearchResult:
    run_id: str
    study: str
    storage: str
    metric: str
    trained: int
    """How many trials this call added."""
    remaining: int
    best: Best | None
    model_uri: str | None
    """The winner refitted on the training part, once the search is complete."""
    next_command: str
    ui_hint: str

    def to_json(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if key != "ui_hint"}


def _grid_for(method: str, grid: str | Path | None, metric: str, epochs: int | None) -> Grid:
    kind = method_class(method)
    base: dict[str, Any] = {"method": method}
    # A method that can aim at a definition aims at the one that the metric measures.
    for definition, fu_score in FU_OF.items():
        if "definition" in kind.model_fields and metric in (fu_score, FU_SCORES[fu_score]):
            base["definition"] = definition
    loaded = load_grid(base, grid)
    if epochs and loaded.axes.keys() & {"epochs", "steps"}:
        raise InputError(f"{loaded.where} varies the length itself. Leave --epochs out.")
    return replace(loaded, base=loaded.method({}).with_epochs(epochs).spec()) if epochs else loaded


def search(
    dataset: str | Path | Dataset | None = None,
    *,
    method: str = "arl",
    grid: str | Path | None = None,
    metric: str = "auc",
    study: str | None = None,
    trials: int | None = None,
    storage: str | None = None,
    epochs: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    **table: Any,
) -> SearchResult:
    """`fairops search`. `table` takes `data`, `label`, `group` and the rest of `load_dataset`."""
    check_seed(seed)
    check_epochs(epochs)
    check_metric(metric)
    if trials is not None and trials < 1:
        raise InputError(f"--trials must be at least 1, not {trials}.")
    cells = _grid_for(method, grid, metric, epochs)
    loaded = dataset if isinstance(dataset, Dataset) else load_dataset(dataset, **table)
    training = Problem.of(loaded).take(training_part(loaded), seed)
    if np.bincount(training.labels, minlength=2).min() < FOLDS:
        raise InputError(f"A search needs at least {FOLDS} training rows of each class.")
    for cell in cells.corners():
        cells.method(cell).check(training)
    subject = {
        "data": loaded.digest,
        "method": method,
        "grid": fingerprint(cells.to_json(), list(cells.axes)),
    }
    subject |= {"metric": metric, "seed": str(seed)}
    name, url = study or f"{loaded.name}-{method}-{fingerprint(subject)[:8]}", storage_url(storage)
    notes = {"dataset": loaded.name, "files": loaded.files_digest, "grid": cells.to_json()}

    with open_runner(jobs, scheduler) as runner:
        store = Store.open()
        if not loaded.is_bundled:
            note(describe(loaded))
        waiting = f"Another process is working on the study '{name}'. Waiting for it to end."
        with store.writing(), lock(url, f"study {name}", waiting):
            opened = Study.start(url, name, subject, notes)
            tags = {
                schema.KEY: opened.about["id"],
                schema.DATASET: loaded.name,
                schema.DATA_DIGEST: loaded.digest,
                schema.METHOD: method,
                schema.STUDY: name,
                schema.STORAGE: without_password(url),
            }
            with open_parent(store, "search", name, tags) as parent:
                work = _Search(opened, parent, cells, training, metric, runner, opened.trials())
                if not parent.was_complete:
                    params = {"dataset": loaded.name, "method": method, "metric": metric}
                    log_inputs(parent, loaded, params | {"seed": seed, "study": name})
                    opened.note(run_id=parent.run_id)
                    work.run(trials)
                best, remaining = best_of(work.trials), cells.trials - len(work.trials)
                close_parent(parent, _description(best, metric, remaining), not remaining)
    options = {"study": name, "storage": storage and without_password(url)}
    return SearchResult(
        run_id=parent.run_id,
        study=name,
        storage=without_password(url),
        metric=metric,
        trained=work.trained,
        remaining=remaining,
        best=Best(best.params, best.value) if best else None,
        model_uri=store.get_run(parent.run_id).data.tags.get(schema.MODEL_URI),
        next_command=records.command_line("benchmark", loaded.source | options),
        ui_hint=store.ui_hint(parent.run),
    )


def _description(best: Trial | None, metric: str, remaining: int) -> str:
    left = f"\n\n{remaining} trials remain." if remaining else ""
    if best is None:
        return f"No trial can win: each collapsed or failed.{left}"
    settings = "".join(f"\n- {plain_markdown(f'{k}: {v}')}" for k, v in best.params.items())
    return f"Best cross-validated `{metric}`: {best.value:.4f}\n{settings}{left}"


@dataclass
class _Search:
    study: Study
    parent: Parent
    grid: Grid
    training: Problem
    metric: str
    runner: Runner
    trials: dict[int, Trial]
    trained: int = 0

    def run(self, most: int | None) -> None:
        # The study is the record; an interruption may have left MLflow a trial behind.
        stored = {
            run.data.tags.get(schema.KEY) for run in self.parent.store.children(self.parent.run)
        }
        for trial in self.trials.values():
            if str(trial.cell) not in stored:
                self._log(trial)
        goal = min(self.grid.trials - len(self.trials), most or self.grid.trials)
        note(f"Training {goal} of {self.grid.trials} trials ({len(self.trials)} finished earlier).")
        with progress_bar(goal, f"{len(self.trials)}/{self.grid.trials} trials") as bar:
            for cells in self._rounds():
                self._train(cells, goal - self.trained, bar)
                if self.trained == goal:
                    break
        self._log_summary()

    def _rounds(self) -> Iterator[dict[int, dict[str, Any]]]:
        if not self.grid.has_ranges:
            yield dict(enumerate(self.grid.corners()))
            return
        for first in range(0, self.grid.trials, TPE_ROUND):
            if any(
                c not in self.trials for c in range(first, min(first + TPE_ROUND, self.grid.trials))
            ):
                yield dict(
                    enumerate(propose(self.grid, self.trials, first, self.training.seed), first)
                )

    def _train(self, cells: Mapping[int, dict[str, Any]], most: int, bar: Bar) -> None:
        """A stack is always trained whole, so that a cell's numbers never depend on resuming."""
        numbers, methods = list(cells), [self.grid.method(cell) for cell in cells.values()]
        grouped = stacks(methods)
        order = [numbers[position] for positions in grouped for position in positions]
        wanted = set([number for number in order if number not in self.trials][:most])
        needed = [stack for stack in grouped if any(numbers[p] in wanted for p in stack)]
        needed.sort(key=lambda stack: -sum(methods[p].seconds(self.training) for p in stack))
        choose_length = not self.grid.axes.keys() & {"steps", "epochs"}
        tasks = [
            ValidationTask(self.training, [methods[p] for p in stack], self.metric, choose_length)
            for stack in needed
        ]
        with closing(self.runner(tasks)) as finished:
            for index, results in finished:
                before = self.trained
                for number, result in zip(
                    (numbers[p] for p in needed[index]), results, strict=True
                ):
                    if number in wanted:
                        self.trials[number] = self.study.add(
                            self.grid, number, cells[number], result
                        )
                        self.trained += 1
                        self._log(self.trials[number])
                bar.advance(self.trained - before, f"{len(self.trials)}/{self.grid.trials} trials")

    def _log(self, trial: Trial) -> None:
        if trial.failure:
            warn(f"Trial {trial.cell} ({trial.params}) failed. {trial.failure}")
        folds = [{k: np.nan if v is None else v for k, v in fold.items()} for fold in trial.folds]
        tags = {schema.METHOD: trial.spec["method"], schema.STUDY: self.study.study.study_name}
        name, key = f"trial {trial.cell}", str(trial.cell)
        log_child(
            self.parent, Child("trial", name, key, trial.spec, tags, folds, failure=trial.failure)
        )

    def _log_summary(self) -> None:
        from fairops.analysis.grid_maps import heat_maps_png

        best, store, run_id = best_of(self.trials), self.parent.store, self.parent.run_id
        trials = [trial for _, trial in sorted(self.trials.items())]
        table = pd.DataFrame([trial.params for trial in trials])
        outcomes = {
            key: [getattr(t, key) for t in trials] for key in ("value", "collapsed", "failure")
        }
        artifacts: dict[str, Artifact] = {
            schema.CONFIG: {"grid": self.grid.to_json(), "versions": records.versions()},
            schema.TRIALS: table.assign(**outcomes),
        }
        tags = {}
        if best:
            values = np.array([None if t.collapsed else t.value for t in trials], dtype=float)
            artifacts[schema.HEAT_MAPS] = heat_maps_png(
                table[list(self.grid.axes)], values, self.metric
            )
            artifacts[schema.BEST] = best.spec
        if best and len(trials) == self.grid.trials:
            ((_, fit),) = self.runner([RefitTask(self.training, make_method(best.spec))])
            if isinstance(fit, Fit):
                artifacts[models.FOLDER] = fit.model
                tags[schema.MODEL_URI] = models.model_uri(run_id)
            else:
                warn(f"The winner could not be refitted on the training part. {fit.reason}")
            # Params cannot change, so they wait until the winner is final.
            params = {f"best.{key}": value for key, value in best.params.items()}
            store.log(run_id, params, {f"best_{self.metric}": best.value or 0.0})
        log_artifacts(store, run_id, artifacts)
        store.log(run_id, tags=tags)
