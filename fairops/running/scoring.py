"""A worker's task in a benchmark: fit one stack on some folds, and score their test rows."""

import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from fairops.data.problem import Problem
from fairops.data.splits import Split
from fairops.engine.clock import cpu_clock, uncounted
from fairops.engine.history import Curve
from fairops.methods.base import Failure, Fit, Method
from fairops.methods.fitting import decide, fit_all, predictions_of
from fairops.metrics import Predictions
from fairops.model.fitted import FittedModel

QUANTILE_LEVELS = np.arange(1001) / 1000


@dataclass(frozen=True)
class Effort:
    """When a task trained, and one member's equal share of its CPU time on one fold."""

    began: float
    ended: float
    cpu_seconds: float


@dataclass(frozen=True)
class FoldResult:
    tested: Predictions
    metrics: dict[str, float]
    train_quantiles: np.ndarray
    curves: dict[str, Curve]
    choice: dict[str, Any] | None
    model: FittedModel
    effort: Effort


def _quantiles(scores: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    if weights is not None:
        return np.quantile(scores, QUANTILE_LEVELS, method="inverted_cdf", weights=weights)
    return np.interp(QUANTILE_LEVELS * (len(scores) - 1), np.arange(len(scores)), np.sort(scores))


def _score(
    fit: Fit, train: Problem, test: Problem, minority: dict[str, str] | None, effort: Effort
) -> FoldResult | Failure:
    tested = predictions_of(fit.model, test, minority)
    if tested.has_diverged:
        return Failure("Training diverged: some scores are not finite. Try a lower learning rate.")
    return FoldResult(
        tested,
        tested.measure() | fit.metrics,
        _quantiles(decide(fit.model, train)[0], train.weights),
        fit.curves,
        fit.choice,
        fit.model,
        effort,
    )


@dataclass(frozen=True)
class StackTask:
    everything: Problem
    members: list[Method]
    splits: dict[int, Split]
    """The folds to train, by their index."""
    minority: dict[str, str] | None = None
    tested_sizes: np.ndarray | None = None
    """The groups' sizes over the test rows of all the benchmark's folds."""
    keeps_folds: bool = False
    """Whether the folds stay, encoded, for the next task in this process."""

    def _fold(self, index: int) -> tuple[Problem, Problem]:
        """Return a fold's training and test rows."""
        kept, split = self.everything.memo if self.keeps_folds else {}, self.splits[index]
        if ("fold", index) not in kept:
            test = self.everything.take(split.test, split.seed)
            groups = replace(test.groups, shared_sizes=self.tested_sizes)
            # Folds test a row again, which its id has to show when they are pooled.
            test = replace(test, groups=groups, ids=split.test if test.ids is None else test.ids)
            kept["fold", index] = self.everything.take(split.train, split.seed), test
        return kept["fold", index]

    def __call__(self) -> dict[int, list[FoldResult | Failure]]:
        began, folds = time.time(), {index: self._fold(index) for index in self.splits}
        # One thread, as in a worker, so that --jobs 1 adds up in the same order.
        with threadpool_limits(1), uncounted():
            with cpu_clock() as clock:
                fits = fit_all(self.members, [train for train, _ in folds.values()])
            effort = Effort(began, time.time(), clock.seconds / (len(self.members) * len(folds)))
            return {
                index: [
                    _score(fit, *rows, self.minority, effort) if isinstance(fit, Fit) else fit
                    for fit in outcomes
                ]
                for (index, rows), outcomes in zip(folds.items(), fits, strict=True)
            }
