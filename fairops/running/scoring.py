"""A worker's task in a benchmark: fit one stack on some folds, and score their test rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from fairops.data.problem import Problem
from fairops.data.splits import Split
from fairops.engine.history import Curve
from fairops.methods.base import Failure, Fit, Method, decide, fit_all, predictions_of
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


def _score(
    fit: Fit, train: Problem, test: Problem, minority: dict[str, str] | None
) -> FoldResult | Failure:
    tested = predictions_of(fit.model, test, minority)
    if tested.has_diverged:
        return Failure("Training diverged: some scores are not finite. Try a lower learning rate.")
    ordered = np.sort(decide(fit.model, train)[0])
    return FoldResult(
        tested,
        tested.measure() | fit.metrics,
        np.interp(QUANTILE_LEVELS * (len(ordered) - 1), np.arange(len(ordered)), ordered),
        fit.curves,
        fit.choice,
        fit.model,
    )


@dataclass(frozen=True)
class StackTask:
    everything: Problem
    members: list[Method]
    splits: dict[int, Split]
    """By fold index."""
    minority: dict[str, str] | None = None

    def __call__(self) -> dict[int, list[FoldResult | Failure]]:
        trains = [self.everything.take(split.train, split.seed) for split in self.splits.values()]
        results = {}
        # One thread, as in a worker, so that --jobs 1 adds up in the same order.
        with threadpool_limits(1):
            fits = fit_all(self.members, trains)
            for (fold, split), train, outcomes in zip(
                self.splits.items(), trains, fits, strict=True
            ):
                test = self.everything.take(split.test, split.seed)
                results[fold] = [
                    _score(fit, train, test, self.minority) if isinstance(fit, Fit) else fit
                    for fit in outcomes
                ]
        return results
