"""A worker's tasks in a search: cross-validate one stack of cells, or refit the winner."""

from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from fairops.data.problem import Problem
from fairops.methods.base import Failure, Fit, Method, Outcome, decide, fit_all
from fairops.metrics import (
    SUBGROUP_AUCS,
    auc,
    confusion,
    evaluate,
    is_collapsed,
    mostly_collapsed,
    summarize,
)

FOLDS = 5


@dataclass(frozen=True)
class Validated:
    method: Method
    """The cell's settings at their best length."""
    folds: list[dict[str, float]]
    along: dict[int, float]
    """The mean of the metric at each length tried, in steps or epochs."""


def _objective(
    metric: str,
    unseen: Problem,
    scores: np.ndarray,
    decisions: np.ndarray,
    minority: dict[str, str],
) -> dict[str, float]:
    """One metric and the collapse flag, without the sorting that the other metrics would cost."""
    if metric == "auc":
        collapsed = is_collapsed(confusion(unseen.labels, decisions, unseen.groups))
        return {metric: auc(unseen.labels, scores), "collapsed": float(collapsed)}
    return evaluate(
        unseen.labels,
        decisions,
        unseen.groups,
        scores if metric in SUBGROUP_AUCS else None,
        minority,
    )


def _best_length(
    method: Method, fits: list[Fit], unseen: list[Problem], metric: str, minority: dict[str, str]
) -> Validated | Failure:
    models = {
        other: [fit.shorter[other] for fit in fits]
        for other in fits[0].shorter
        if all(other in fit.shorter for fit in fits)
    }
    models[method] = [fit.model for fit in fits]
    outputs, ranks = {}, {}
    for settings, fold_models in models.items():
        outputs[settings] = [decide(*pair) for pair in zip(fold_models, unseen, strict=True)]
        if not all(np.isfinite(scores).all() for scores, _ in outputs[settings]):
            return Failure("Training diverged: some scores are not finite.")
        folds = [
            _objective(metric, p, s, d, minority)
            for p, (s, d) in zip(unseen, outputs[settings], strict=True)
        ]
        value = summarize(folds)[metric]
        if np.isfinite(value):
            ranks[settings] = not mostly_collapsed([fold["collapsed"] for fold in folds]), value
    if not ranks:
        return Failure(f"{metric} is undefined in every fold.")
    best = max(ranks, key=ranks.__getitem__)
    folds = [
        evaluate(part.labels, decisions, part.groups, scores, minority) | fit.metrics
        for part, (scores, decisions), fit in zip(unseen, outputs[best], fits, strict=True)
    ]
    lengths = {
        getattr(s, "steps", None) or getattr(s, "epochs", None): v for s, (_, v) in ranks.items()
    }
    return Validated(best, folds, {length: value for length, value in lengths.items() if length})


@dataclass(frozen=True)
class ValidationTask:
    training: Problem
    members: list[Method]
    metric: str
    choose_length: bool

    def __call__(self) -> list[Validated | Failure]:
        # A copy, so that what the folds cache goes when the task ends.
        training = self.training.take(np.arange(len(self.training)), self.training.seed)
        inner = training.inner_folds(FOLDS)
        unseen = [training.take(rows, training.seed) for _, rows in inner]
        minority = training.groups.minority()
        results: list[Validated | Failure] = []
        with threadpool_limits(1):
            by_fold = fit_all(self.members, [part for part, _ in inner], self.choose_length)
            for member, outcomes in zip(self.members, zip(*by_fold, strict=True), strict=True):
                failures = [outcome for outcome in outcomes if isinstance(outcome, Failure)]
                fits = [outcome for outcome in outcomes if isinstance(outcome, Fit)]
                results.append(
                    failures[0]
                    if failures
                    else _best_length(member, fits, unseen, self.metric, minority)
                )
        return results


@dataclass(frozen=True)
class RefitTask:
    training: Problem
    method: Method

    def __call__(self) -> Outcome:
        with threadpool_limits(1):
            return fit_all([self.method], [self.training])[0][0]
