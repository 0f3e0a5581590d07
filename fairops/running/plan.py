"""What a benchmark will train. All of it is checked before anything is written."""

import traceback
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairops.config import fingerprint
from fairops.data.dataset import Dataset
from fairops.data.problem import Problem
from fairops.data.protocols import protocol_named
from fairops.data.splits import Split, splits_digest
from fairops.errors import InputError
from fairops.methods.base import Failure, results_version, stacks
from fairops.running.scoring import FoldResult, StackTask
from fairops.running.suites import Entry
from fairops.tracking import schema


def data_marks(dataset: Dataset) -> list[str]:
    """For keys. Results from before outliers were clipped are wrong, and must not be resumed."""
    return ["outliers"] * dataset.has_outliers


@dataclass(frozen=True)
class PlannedTask:
    task: StackTask
    entries: list[Entry]
    seconds: float

    @property
    def kind(self) -> str:
        return self.entries[0].name

    def __call__(self) -> dict[int, list[FoldResult | Failure]]:
        """An error fails this stack alone. Failures are not final: the next call tries again."""
        try:
            return self.task()
        except Exception as error:
            traceback.print_exc()
            failure = Failure(f"Training raised {type(error).__name__}: {error}")
            return {fold: [failure] * len(self.entries) for fold in self.task.splits}


@dataclass(frozen=True)
class Plan:
    dataset: Dataset
    suite: str
    protocol: str
    seed: int
    splits: list[Split]
    entries: list[Entry]

    @cached_property
    def everything(self) -> Problem:
        return Problem.of(self.dataset, self.seed, protocol_named(self.protocol).inner_split)

    @cached_property
    def splits_digest(self) -> str:
        return splits_digest(self.splits)

    def key_of(self, entry: Entry) -> str:
        work = self.dataset.digest, self.splits_digest, self.seed, entry.method.identity()
        return fingerprint(
            results_version(entry.method.kinds()),
            entry.name,
            entry.tags.get(schema.STUDY),
            *work,
            *data_marks(self.dataset),
        )

    @property
    def key(self) -> str:
        # The flags too, or a repeat would show those of the earlier run.
        return fingerprint([[self.key_of(e), e.baseline, e.optimistic] for e in self.entries])

    def check(self) -> None:
        for split in self.splits:
            if len(set(self.everything.labels[split.train])) < 2 or not len(split.test):
                raise InputError(
                    f"'{self.dataset.name}' has too few rows of one class for the protocol "
                    f"'{self.protocol}': a fold would train on a single class."
                )
        sample = self.everything.take(self.splits[0].train, 0)
        for entry in self.entries:
            entry.method.check(sample)

    def tasks(self, done: Collection[str]) -> list[PlannedTask]:
        """The tasks that unfinished models need, longest stack first.

        A stack keeps its finished members: without them the others could round differently.
        """
        sample, folds = self.everything.take(self.splits[0].train, 0), len(self.splits)
        tested = np.concatenate([split.test for split in self.splits])
        minority, planned = self.everything.groups.take(tested).minority(), []
        for positions in stacks([entry.method for entry in self.entries]):
            entries = [self.entries[position] for position in positions]
            if all(self.key_of(entry) in done for entry in entries):
                continue
            members = [entry.method for entry in entries]
            size = members[0].folds_per_task(members, sample, folds)
            per_fold = sum(member.seconds(sample) for member in members)
            for start in range(0, folds, size):
                splits = dict(list(enumerate(self.splits))[start : start + size])
                task = StackTask(self.everything, members, splits, minority)
                planned.append(
                    (per_fold * folds, PlannedTask(task, entries, per_fold * len(splits)))
                )
        # What takes no time goes before even those, so that an early interruption keeps something.
        planned.sort(key=lambda pair: (1, -pair[0]) if pair[0] > 0.5 else (0, pair[0]))
        return [task for _, task in planned]
