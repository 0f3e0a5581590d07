"""A worker's tasks in a search: cross-validate one stack of cells, or refit the winner."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from fairops.data.problem import Problem
from fairops.data.splits import forward_inner
from fairops.methods.base import Failure, Method, Outcome
from fairops.methods.fitting import fit_all, predictions_of, validated_rows
from fairops.metrics import metric_named, mostly_collapsed, overall_value
from fairops.stats.chance import pooled_summary

T = TypeVar("T")
FOLDS = 5


@dataclass(frozen=True)
class Validated:
    method: Method
    """The cell's settings at their best length."""
    folds: list[dict[str, float]]
    along: dict[int, float]
    """The mean of the metric at each length tried, in steps or epochs."""
    pooled: dict[str, float]


def _best_length(
    method: Method,
    outcomes: Sequence[Outcome],
    unseen: list[Problem],
    metric: str,
    minority: dict[str, str],
) -> Validated | Failure:
    fits = []
    for outcome in outcomes:
        if isinstance(outcome, Failure):
            return outcome
        fits.append(outcome)
    models = {
        other: [fit.shorter[other] for fit in fits]
        for other in fits[0].shorter
        if all(other in fit.shorter for fit in fits)
    }
    models[method] = [fit.model for fit in fits]
    outputs, ranks = {}, {}
    design = "periods" if unseen[0].inner_split is forward_inner else "5-fold"
    for settings, fold_models in models.items():
        pairs = zip(fold_models, unseen, strict=True)
        outputs[settings] = [predictions_of(model, rows, minority) for model, rows in pairs]
        if any(fold.has_diverged for fold in outputs[settings]):
            return Failure("Training diverged: some scores are not finite.")
        value = float(overall_value(outputs[settings], metric, design))
        if np.isfinite(value):
            collapsed = [float(fold.collapsed) for fold in outputs[settings]]
            ranks[settings] = not mostly_collapsed(collapsed), value
    if not ranks:
        return Failure(f"{metric} is undefined in every fold.")
    best = max(ranks, key=lambda one: (ranks[one][0], metric_named(metric).merit(ranks[one][1])))
    folds = [fold.measure() | fit.metrics for fold, fit in zip(outputs[best], fits, strict=True)]
    lengths = {
        getattr(s, "steps", None) or getattr(s, "epochs", None): v for s, (_, v) in ranks.items()
    }
    along = {length: value for length, value in lengths.items() if length}
    return Validated(best, folds, along, pooled_summary(outputs[best], design))


def validate(
    members: list[Method], training: Problem, metric: str, choose_length: bool
) -> list[Validated | Failure]:
    # A copy, so that what the folds cache goes when the task ends.
    training = training.take(np.arange(len(training)), training.seed)
    inner = training.inner_folds(FOLDS)
    judged = replace(training, groups=training.groups.judged_on(validated_rows(training, FOLDS)))
    unseen = [judged.take(rows, training.seed) for _, rows in inner]
    minority = training.groups.minority()
    with threadpool_limits(1):
        by_fold = fit_all(members, [part for part, _ in inner], choose_length)
        return [
            _best_length(member, outcomes, unseen, metric, minority)
            for member, outcomes in zip(members, zip(*by_fold, strict=True), strict=True)
        ]


def refit(method: Method, training: Problem) -> Outcome:
    with threadpool_limits(1):  # On a copy, whose caches go when the task ends.
        return fit_all([method], [replace(training)])[0][0]


def timed(task: Callable[[], T]) -> tuple[T, float]:
    """Run a task, and return its result with the seconds that it took."""
    start = time.perf_counter()
    return task(), time.perf_counter() - start
