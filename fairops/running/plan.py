"""What a benchmark will train. All of it is checked before anything is written."""

import traceback
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairops.config import fingerprint
from fairops.data.dataset import Dataset
from fairops.data.problem import Problem
from fairops.data.protocols import protocol_named
from fairops.data.splits import Split, splits_digest
from fairops.errors import InputError, warn
from fairops.methods.base import Failure, Method, results_version
from fairops.methods.fitting import CUT_FOLDS, stacks
from fairops.model.policy import DEFAULT_POLICY, Policy
from fairops.running import notices
from fairops.running.scoring import FoldResult, StackTask
from fairops.running.suites import CONSTRAINED_SUITE, Entry, brief_names
from fairops.tracking import schema

_MOST_KEPT_CELLS = 10_000_000


def data_marks(dataset: Dataset) -> list[str]:
    """Return what a run's key must say of the data's treatment: clipping, and constraints."""
    return ["outliers"] * dataset.has_outliers + [*filter(None, [dataset.constraints.digest])]


def decision_digest(problem: Problem) -> str | None:
    """Hash how decisions are made and groups compared, or give None if both are the default."""
    usual, own = vars(DEFAULT_POLICY), vars(problem.policy)
    # Whether the favorable class was stated changes no training.
    policy = {name: own[name] for name in own if own[name] != usual[name] and name != "direction"}
    stated = policy | problem.groups.comparison.stated()
    return fingerprint(stated) if stated else None


def _share_process(members: list[Method]) -> bool:
    return all(kind.shares_process for member in members for kind in member.kinds())


@dataclass(frozen=True)
class PlannedTask:
    task: StackTask
    entries: list[Entry]
    seconds: float
    is_compiled: bool = False

    @property
    def kind(self) -> str:
        return self.entries[0].name

    @property
    def shares_process(self) -> bool:
        return _share_process(self.task.members)

    def __call__(self) -> dict[int, list[FoldResult | Failure]]:
        """Train the stack. An error fails this stack alone, and the next call tries it again."""
        try:
            return self.task()
        except MemoryError:
            raise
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
    policy: Policy = DEFAULT_POLICY

    @cached_property
    def everything(self) -> Problem:
        inner_split = protocol_named(self.protocol).inner_split
        return Problem.of(self.dataset, self.seed, inner_split, self.policy)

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
            *entry.method.code_marks(),
            *entry.method.marks_on(self.everything),
            *filter(None, [decision_digest(self.everything)]),
        )

    @property
    def key(self) -> str:
        # The flags too, or a repeat would show those of the earlier run.
        work = [
            [self.key_of(e), e.baseline, e.optimistic, *([e.swept.sweep] if e.swept else [])]
            for e in self.entries
        ]
        # The models are the same without a favorable class, but their impact ratios are undefined.
        return fingerprint(work, *["no direction"] * (self.dataset.direction == "unknown"))

    def _check_classes(self) -> None:
        for split in self.splits:
            if len(np.unique(self.everything.labels[split.train])) < 2 or not len(split.test):
                units = "rows" if self.dataset.ids is None else "rows or ids"
                kind = "value" if self.dataset.target.is_amount else "class"
                raise InputError(
                    f"'{self.dataset.name}' has too few {units} of one {kind} for the protocol "
                    f"'{self.protocol}': a fold would train on a single {kind}."
                )

    def feasible(self) -> "Plan":
        """Leave out the models that cannot honour an option, if another is left to train.

        A study's winner was asked for, so it stays for `check` to refuse.
        """
        self._check_classes()
        sample = self.everything.take(self.splits[0].train, 0)
        by_obstacle = defaultdict(list)
        for entry in self.entries:
            obstacle = None if schema.STUDY in entry.tags else entry.method.obstacle(sample)
            by_obstacle[obstacle or None].append(entry)
        kept = by_obstacle.pop(None, [])
        if len(kept) == 1 or not by_obstacle:
            return self
        for obstacle, entries in by_obstacle.items():
            warn(notices.models_left_out(brief_names(entries, self.entries), str(obstacle)))
        return replace(self, entries=kept)

    def check(self) -> None:
        self._check_classes()
        sample = self.everything.take(self.splits[0].train, 0)
        for entry in self.entries:
            if obstacle := entry.method.obstacle(sample):
                alike = [e for e in self.entries if e.method.obstacle(sample) == obstacle]
                name = brief_names(alike, self.entries)[0]
                way_out = "Choose other --models."
                if self.dataset.target.is_amount:
                    way_out = "Choose other --models, as in --suite regression."
                elif entry.method.constraint_obstacle(sample) and self.suite != CONSTRAINED_SUITE:
                    way_out = (
                        f"Use --suite {CONSTRAINED_SUITE}, whose trees can, or other --models."
                    )
                raise InputError(f"Cannot train {name}: {obstacle}. {way_out}")
            entry.method.check(sample)
        cut_in_sample = brief_names([e for e in self.entries if e.method.overfits], self.entries)
        if cut_in_sample and self.policy.needs_fit and not sample.inner_splits(CUT_FOLDS):
            warn(notices.cut_in_sample(cut_in_sample))

    def tasks(self, done: Collection[str]) -> list[PlannedTask]:
        """List the tasks that unfinished models need, longest stack first.

        A stack keeps its finished members: without them the others could round differently.
        """
        sample, folds = self.everything.take(self.splits[0].train, 0), len(self.splits)
        tested = np.concatenate([split.test for split in self.splits])
        minority, planned = self.everything.groups.take(tested).minority(), []
        sizes = self.everything.groups.judged_on(tested).sizes
        is_small = self.everything.table.size * folds <= _MOST_KEPT_CELLS
        for positions in stacks([entry.method for entry in self.entries]):
            entries = [self.entries[position] for position in positions]
            if all(self.key_of(entry) in done for entry in entries):
                continue
            members = [entry.method for entry in entries]
            size = members[0].folds_per_task(members, sample, folds)
            per_fold = sum(member.seconds(sample) for member in members)
            compiled = members[0].is_compiled(sample)
            # Other methods cache their inner validation with a fold, which is theirs alone.
            keeps_folds = is_small and _share_process(members)
            for start in range(0, folds, size):
                splits = dict(list(enumerate(self.splits))[start : start + size])
                task = StackTask(self.everything, members, splits, minority, sizes, keeps_folds)
                planned.append(
                    (per_fold * folds, PlannedTask(task, entries, per_fold * len(splits), compiled))
                )
        # What takes no time goes before even those, so that an early interruption keeps something.
        planned.sort(key=lambda pair: (1, -pair[0]) if pair[0] > 0.5 else (0, pair[0]))
        return [task for _, task in planned]
