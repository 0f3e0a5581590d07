"""Training the trials that a study lacks, and mirroring the study in MLflow."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fairops.data.problem import Problem
from fairops.data.summarizing import for_storing
from fairops.errors import warn
from fairops.methods.base import Fit
from fairops.methods.fitting import stacks
from fairops.methods.registry import make_method
from fairops.render.descriptions import method_text, model_markdown
from fairops.render.text import markdown_text
from fairops.running import records
from fairops.running.progress import Bar, note, progress_bar
from fairops.running.runner import Runner
from fairops.tracking import models, schema
from fairops.tracking.artifacts import Artifact
from fairops.tracking.benchmarks import Child, log_child, mark_winner
from fairops.tracking.logged_models import ModelArtifact
from fairops.tracking.parents import Parent
from fairops.tuning.grids import Grid
from fairops.tuning.studies import TPE_ROUND, Study, Trial, best_of, propose
from fairops.tuning.validation import FOLDS, RefitTask, Timed, ValidationTask


@dataclass
class TrialLoop:
    study: Study
    parent: Parent
    grid: Grid
    training: Problem
    classes: tuple[str, str]
    metric: str
    runner: Runner
    trials: dict[int, Trial]
    trained: int = 0

    def run(self, most: int | None) -> None:
        # The study is the record; an interruption may have left MLflow a trial behind.
        stored = self.parent.logged_keys()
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
            numbers = range(first, min(first + TPE_ROUND, self.grid.trials))
            if not self.trials.keys() >= set(numbers):
                cells = propose(self.grid, self.trials, first, self.training.seed, self.metric)
                yield dict(zip(numbers, cells, strict=True))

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
        with closing(self.runner(list(map(Timed, tasks)))) as finished:
            for index, (results, seconds) in finished:
                before, share = self.trained, seconds / len(results)
                for position, result in zip(needed[index], results, strict=True):
                    if (number := numbers[position]) in wanted:
                        trial = self.study.add(self.grid, number, cells[number], result, share)
                        self.trials[number] = trial
                        self.trained += 1
                        self._log(trial)
                bar.advance(self.trained - before, f"{len(self.trials)}/{self.grid.trials} trials")

    def _log(self, trial: Trial) -> None:
        if trial.failure:
            warn(f"Trial {trial.cell} ({trial.params}) failed. {trial.failure}")
        pooled, *folds = (
            {key: np.nan if value is None else value for key, value in metrics.items()}
            for metrics in (trial.pooled, *trial.folds)
        )
        tags = {schema.METHOD: trial.spec["method"], schema.STUDY: self.study.study.study_name}
        about = (
            f"A trial of {method_text(trial.spec['method'], trial.spec)}. Its metrics are over "
            f"{FOLDS} validation folds of the training part."
        )
        child = Child(
            "trial",
            trial.name,
            str(trial.cell),
            trial.spec,
            tags,
            folds,
            failure=trial.failure,
            pooled=pooled,
            columns=self.training.groups.columns,
            description=markdown_text(trial.failure or about),
            seconds=trial.seconds,
        )
        log_child(self.parent, child)

    def _log_summary(self) -> None:
        from fairops.features.search.plots import heat_maps_png

        best = best_of(self.trials, self.metric)
        mark_winner(self.parent, str(best.cell) if best else None)
        trials = [trial for _, trial in sorted(self.trials.items())]
        table = pd.DataFrame([trial.params for trial in trials])
        outcomes = {
            key: [getattr(t, key) for t in trials] for key in ("value", "collapsed", "failure")
        }
        artifacts: dict[str, Artifact] = {
            schema.CONFIG: {"grid": self.grid.to_json(), "versions": records.versions()},
            schema.TRIALS: table.assign(**outcomes),
        }
        params, metrics = {}, {}
        if best:
            artifacts[schema.BEST] = best.spec
        if best and self.grid.axes:
            values = np.array([None if t.collapsed else t.value for t in trials], dtype=float)
            artifacts[schema.HEAT_MAPS] = heat_maps_png(
                table[list(self.grid.axes)], values, self.metric
            )
        if best and len(trials) == self.grid.trials:
            ((_, fit),) = self.runner([RefitTask(self.training, make_method(best.spec))])
            if isinstance(fit, Fit):
                artifacts[models.FOLDER] = self._winner(fit, best)
            else:
                warn(f"The winner could not be refitted on the training part. {fit.reason}")
            # Params cannot change, so they wait until the winner is final.
            params = {f"best.{key}": value for key, value in best.params.items()}
            value = {f"best_{self.metric}": best.value or 0.0}
            metrics = schema.stored_metrics(value, self.training.groups.columns)
        self.parent.log(artifacts, params=params, metrics=metrics)

    def _winner(self, fit: Fit, best: Trial) -> ModelArtifact:
        about = (
            f"The settings of {best.name}, refitted on the training part. Its metric is that "
            f"trial's in validation, and optimistic as the best of {len(self.trials)}."
        )
        model = for_storing(fit.model, self.training, self.classes)
        name = self.study.study.study_name
        about = model_markdown(model, about)
        return ModelArtifact(model, name, "winner", about, ("best_", schema.COLUMN), best.spec)
