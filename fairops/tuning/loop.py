"""The loop over trials: train those that a study lacks, record each, and mirror it in MLflow."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar

from fairops.data.dataset import Dataset
from fairops.errors import InputError
from fairops.passwords import without_password
from fairops.running.progress import note, progress_bar
from fairops.running.runner import Runner
from fairops.tracking import schema
from fairops.tracking.benchmarks import Child, log_child, log_inputs
from fairops.tracking.connection import lock
from fairops.tracking.parents import Parent, open_parent
from fairops.tracking.store import Store
from fairops.tuning import notices
from fairops.tuning.studies import Record, Study
from fairops.tuning.validation import timed

T = TypeVar("T")


class Stack(NamedTuple):
    """Trials that one task trains together, returning a result for each of their `numbers`."""

    numbers: list[int]
    task: Callable[[], Sequence[Any]]
    expected_seconds: float = 0


class Trials(Protocol[T]):
    """What a feature tells the loop about its trials, each of which is a `T` once finished."""

    @property
    def total(self) -> int:
        """How many trials the complete study has."""

    def rounds(self, finished: Mapping[int, T]) -> Iterator[list[Stack]]:
        """Yield each round. `finished` grows, and holds all of a round before the next is drawn."""

    def record(self, number: int, result: Any, seconds: float) -> Record:
        """Turn a task's result for one trial into what the study keeps."""

    def restore(self, fields: dict[str, Any]) -> tuple[int, T]:
        """Read a trial's number, and the trial, from the fields of its record."""

    def child(self, trial: T) -> Child:
        """Describe a trial's MLflow run, whose key is the trial's number."""


def check_cap(trials: int | None) -> None:
    if trials is not None and trials < 1:
        raise InputError(f"--trials must be at least 1, not {trials}.")


@dataclass(frozen=True)
class StudyRun:
    """An open study, which is the record, and the MLflow run that mirrors it."""

    study: Study
    parent: Parent

    def finished(self, trials: Trials[T]) -> dict[int, T]:
        return dict(map(trials.restore, self.study.finished()))

    def train(self, trials: Trials[T], runner: Runner, most: int | None) -> int:
        """Add up to `most` of the trials that the study lacks, and return how many were added."""
        finished, logged = self.finished(trials), self.parent.logged_keys()
        for number, trial in finished.items():
            if str(number) not in logged:  # An interruption may have left MLflow a trial behind.
                self._mirror(trials.child(trial))
        total, earlier = trials.total, len(finished)
        goal = min(total - earlier, most or total)
        note(f"Training {goal} of {total} trials ({earlier} finished earlier).")
        with progress_bar(goal, f"{earlier}/{total} trials") as advance:
            for stacks in trials.rounds(finished):
                lacking = [n for stack in stacks for n in stack.numbers if n not in finished]
                wanted = set(lacking[: earlier + goal - len(finished)])
                # A stack is trained whole, so that a trial's figures never depend on resuming.
                needed = [stack for stack in stacks if not wanted.isdisjoint(stack.numbers)]
                needed.sort(key=lambda stack: -stack.expected_seconds)
                with closing(runner([partial(timed, stack.task) for stack in needed])) as done:
                    for place, (results, seconds) in done:
                        pairs = zip(needed[place].numbers, results, strict=True)
                        share = seconds / len(results)
                        new = [trials.record(n, one, share) for n, one in pairs if n in wanted]
                        finished.update(self._add(trials, new))
                        advance(len(new), f"{len(finished)}/{total} trials")
                if len(finished) == earlier + goal:
                    break
        return goal

    def _add(self, trials: Trials[T], records: Iterable[Record]) -> Iterator[tuple[int, T]]:
        for record in records:
            self.study.add(record)
            number, trial = trials.restore(record.fields)
            self._mirror(trials.child(trial))
            yield number, trial

    def _mirror(self, child: Child) -> None:
        log_child(self.parent, replace(child, tags={**child.tags, schema.STUDY: self.study.name}))


@contextmanager
def open_study(
    store: Store,
    url: str,
    name: str,
    subject: dict[str, Any],
    dataset: Dataset,
    *,
    kind: str,
    tags: Mapping[str, Any],
    params: Mapping[str, Any],
    notes: Mapping[str, Any] | None = None,
    objectives: Sequence[str] = (),
) -> Iterator[StudyRun]:
    """Lock a study, and start or resume it with its run. The caller ends with `close_parent`.

    `kind`, `tags` and `params` describe the run; the other arguments go to `Study.start`.
    """
    with lock(url, f"study {name}", notices.study_busy(name)):
        notes = {"dataset": dataset.name, **(notes or {})}
        study = Study.start(url, name, subject, notes, objectives)
        links = {
            schema.KEY: study.about["id"],
            schema.DATASET: dataset.name,
            schema.DATA_DIGEST: dataset.digest,
            schema.STUDY: name,
            schema.STORAGE: without_password(url),
        }
        with open_parent(store, kind, name, {**links, **tags}) as parent:
            if not parent.was_complete:
                log_inputs(parent, dataset, {"dataset": dataset.name, **params})
                study.note(run_id=parent.run_id)
            yield StudyRun(study, parent)
