"""Methods made of other methods, which they judge on out-of-fold scores of the training rows."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PlainSerializer, PlainValidator

from fairops.data.problem import Problem
from fairops.methods.base import Failure, Fit, Method, Outcome, decide, fit_all
from fairops.methods.network import Weight
from fairops.methods.registry import make_method


def _as_method(value: Any) -> Method:
    if isinstance(value, Method):
        return value
    return make_method(value if isinstance(value, Mapping) else {"method": value})


Inner = Annotated[Method, PlainValidator(_as_method), PlainSerializer(lambda m: m.identity())]
"""A method inside another: its name, or `{method: name, setting: value, …}`."""

HeldOut = tuple[np.ndarray, np.ndarray]
"""Each training row's score and decision, from a model that did not see it."""


class Composite(Method):
    folds: Annotated[int, Field(ge=2)] = Field(5, description="Folds of the inner validation.")
    margin: Weight = Field(
        0.01, description="The accuracy above a constant's that a choice must show, if any can."
    )

    def stack_key(self) -> Hashable:
        # One task a fold for all of them, so that they share their inner fits.
        return Composite


def refit(method: Method, problem: Problem) -> Outcome:
    if ("fit", method) not in problem.memo:
        problem.memo["fit", method] = fit_all([method], [problem])[0][0]
    return problem.memo["fit", method]


def held_out(methods: Sequence[Method], problem: Problem, folds: int) -> list[HeldOut | Failure]:
    missing = [m for m in dict.fromkeys(methods) if ("held out", folds, m) not in problem.memo]
    inner = problem.inner_folds(folds)
    if any(len(np.unique(part.labels)) < 2 for part, _ in inner):
        return [Failure("A class has too few rows for inner validation.")] * len(methods)
    fits = fit_all(missing, [part for part, _ in inner])
    left_out = [problem.take(rows, problem.seed) for _, rows in inner] if missing else []
    for index, method in enumerate(missing):
        scores, decisions = np.empty(len(problem)), np.empty(len(problem), np.int8)
        result: HeldOut | Failure = scores, decisions
        for (_, rows), unseen, outcomes in zip(inner, left_out, fits, strict=True):
            fit = outcomes[index]
            if isinstance(fit, Fit):
                scores[rows], decisions[rows] = decide(fit.model, unseen)
            else:
                result = fit
        problem.memo["held out", folds, method] = result
    return [problem.memo["held out", folds, method] for method in methods]
