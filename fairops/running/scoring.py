"""A worker's task in a benchmark: fit one stack on some folds, and score their test rows."""

import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from fairops.data.problem import Problem
from fairops.data.splits import Split
from fairops.engine.history import Curve
from fairops.methods.base import Failure, Fit, Method
from fairops.methods.fitting import decide, fit_all, predictions_of
from fairops.metrics import Predictions
from fairops.model.fitted import FittedModel

QUANTILE_LEVELS = np.arange(1001) / 1000


@dataclass(frozen=True)
class FoldResult:
    tested: Predictions
    metrics: dict[str, float]
    train_quantiles: np.ndarray
    curves: dict[str, Curve]
    choice: dict[str, Any] | None
    model: FittedModel
    seconds: float
    """Its equal share of the time that its task took to train."""


def _quantiles(scores: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    if weights is not None:
        return np.quantile(scores, QUANTILE_LEVELS, method="inverted_cdf", weights=weights)
    return np.interp(QUANTILE_LEVELS * (len(scores) - 1), np.arange(len(scores)), np.sort(scores))


def _score(
    fit: Fit, train: Problem, test: Problem, minority: dict[str, str] | None, seconds: float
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
        seconds,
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

    def __call__(self) -> dict[int, list[FoldResult | Failure]]:
        trains = [self.everything.take(split.train, split.seed) for split in self.splits.values()]
        results = {}
        # One thread, as in a worker, so that --jobs 1 adds up in the same order.
        with threadpool_limits(1):
            start = time.perf_counter()
            fits = fit_all(self.members, trains)
            share = (time.perf_counter() - start) / (len(self.members) * len(trains))
            for (fold, split), train, outcomes in zip(
                self.splits.items(), trains, fits, strict=True
            ):
                test = self.everything.take(split.test, split.seed)
                groups = replace(test.groups, shared_sizes=self.tested_sizes)
                # Folds test a row again, which its id has to show when they are pooled.
                test = replace(
                    test, groups=groups, ids=split.test if test.ids is None else test.ids
                )
                results[fold] = [
                    _score(fit, train, test, self.minority, share) if isinstance(fit, Fit) else fit
                    for fit in outcomes
                ]
        return results
