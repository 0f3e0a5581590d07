"""A grid's cells as the trials of a study."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from fairops.data.problem import Problem
from fairops.errors import warn
from fairops.features.search import notices, words
from fairops.methods.base import Failure
from fairops.methods.fitting import stacks
from fairops.metrics import mostly_collapsed, summarize
from fairops.tracking import schema
from fairops.tracking.benchmarks import Child
from fairops.tuning.grids import Grid, Trial
from fairops.tuning.loop import Stack
from fairops.tuning.studies import TPE_ROUND, Record, propose, with_nans, with_nulls
from fairops.tuning.validation import Validated, validate


@dataclass(frozen=True)
class GridTrials:
    grid: Grid
    training: Problem
    metric: str
    _cells: dict[int, dict[str, Any]] = field(default_factory=dict)
    """The values of each cell that has been drawn so far."""

    @property
    def total(self) -> int:
        return self.grid.trials

    def rounds(self, finished: Mapping[int, Trial]) -> Iterator[list[Stack]]:
        if not self.grid.has_ranges:
            yield self._stacks(self.grid.corners())
            return
        for first in range(0, self.total, TPE_ROUND):
            count = min(TPE_ROUND, self.total - first)
            if not finished.keys() >= set(range(first, first + count)):
                earlier = [self._record(finished[cell]) for cell in range(first)]
                cells = propose(self.grid.axes, earlier, count, self.training.seed, self.metric)
                yield self._stacks(cells, first)

    def _stacks(self, cells: list[dict[str, Any]], first: int = 0) -> list[Stack]:
        self._cells.update(enumerate(cells, first))
        methods, found = list(map(self.grid.method, cells)), []
        choose_length = not self.grid.axes.keys() & {"steps", "epochs"}
        for places in stacks(methods):
            members = [methods[place] for place in places]
            task = partial(validate, members, self.training, self.metric, choose_length)
            seconds = sum(member.seconds(self.training) for member in members)
            found.append(Stack([first + place for place in places], task, seconds))
        return found

    def record(self, number: int, result: Validated | Failure, seconds: float) -> Record:
        params = self._cells[number]
        if isinstance(result, Failure):
            warn(notices.trial_failed(number, params, result.reason))
            spec = self.grid.method(params).spec()
            return self._record(Trial(number, params, spec, failure=result.reason, seconds=seconds))
        spec = result.method.spec()
        trial = Trial(
            number,
            params | {key: spec[key] for key in ("steps", "epochs") if spec.get(key)},
            spec,
            (summarize(result.folds) | result.pooled)[self.metric],
            mostly_collapsed([fold["collapsed"] for fold in result.folds]),
            tuple(map(with_nulls, result.folds)),
            pooled=with_nulls(result.pooled),
            seconds=seconds,
        )
        return replace(self._record(trial), along=result.along)

    def _record(self, trial: Trial) -> Record:
        values = None if trial.value is None else [trial.value]
        barred = {"collapsed": trial.collapsed}
        return Record(trial.name, vars(trial), values, self.grid.axes, trial.params, barred)

    def restore(self, fields: dict[str, Any]) -> tuple[int, Trial]:
        return fields["cell"], Trial(**fields)

    def child(self, trial: Trial) -> Child:
        return Child(
            "trial",
            trial.name,
            str(trial.cell),
            trial.spec,
            {schema.METHOD: trial.spec["method"]},
            list(map(with_nans, trial.folds)),
            failure=trial.failure,
            pooled=with_nans(trial.pooled),
            columns=self.training.groups.columns,
            description=words.of_trial(trial),
            seconds=trial.seconds,
        )
