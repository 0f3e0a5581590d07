"""A worker's tasks in a search for alternatives: validate a model, or fit some to all rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar

import numpy as np
import pandas as pd

from fairops.data.problem import Problem
from fairops.data.splits import ENOUGH_ROWS, enough
from fairops.features.alternatives.candidates import Candidate
from fairops.features.alternatives.claims import Terms
from fairops.features.alternatives.ranking import Tried, judged
from fairops.features.explain import proxy_table
from fairops.methods.base import Failure, Method, Outcome
from fairops.methods.fair_boosting import FOLDS, FairBoosting
from fairops.methods.fitting import CUT_FOLDS, fit_all, held_out, validated_rows
from fairops.metrics import Groups, Predictions
from fairops.threads import one_thread

_LEAST_ROWS, _GROUP_ROWS = 12_000, 1000
"""Validation only orders the candidates, so it stops at so many rows in all and of each group."""
P = ParamSpec("P")
T = TypeVar("T")
Shared = Mapping[Any, Any]
"""Work from a problem's `memo` that several candidates start from."""


class Yardstick(NamedTuple):
    """What each candidate is judged against, on the validated rows."""

    incumbent: Predictions
    traits: dict[str, Groups]
    terms: Terms


def _fresh(rows: Problem, shared: Shared | None = None) -> Problem:
    """Copy the rows, so that their caches go when the task ends. All models get the same folds."""
    rows = replace(rows)
    rows.memo.update(shared or {})
    columns = rows.groups.by_column.values()
    smallest = min(own.sizes[own.judged].min(initial=len(rows)) for own in columns)
    needed = np.clip(_GROUP_ROWS * len(rows) / smallest, _LEAST_ROWS, ENOUGH_ROWS)
    rows.memo["splits", FOLDS] = enough(rows.inner_splits(FOLDS), needed)
    return rows


def tested_rows(training: Problem) -> np.ndarray:
    """Return the rows that validation tests."""
    return validated_rows(_fresh(training), FOLDS)


def _task(work: Callable[P, T]) -> Callable[P, T | Failure]:
    """One model's error, in whoever's code, is reported and does not end the search."""

    @wraps(work)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> T | Failure:
        try:
            with one_thread():
                return work(*args, **kwargs)
        except MemoryError:  # With more memory, resuming would try it again.
            raise
        except Exception as error:
            return Failure(f"{type(error).__name__}: {error}")

    return guarded


def is_steered(method: Method) -> bool:
    """Whether it validates itself, on folds that it can share with other goals."""
    return isinstance(method, FairBoosting) and method.needs_direction()


@_task
def _validated(method: Method, rows: Problem) -> Predictions | Failure:
    found: Predictions | Failure
    if isinstance(method, FairBoosting) and is_steered(method):
        found = method.validated(rows)
    else:
        (found,) = held_out([method], rows, FOLDS)
    if isinstance(found, Predictions) and found.has_diverged:
        return Failure("Training diverged: some scores are not finite.")
    return found


@_task
def _fitted(method: Method, rows: Problem, cut_folds: int = CUT_FOLDS) -> Outcome:
    return fit_all([method], [rows], cut_folds=cut_folds)[0][0]


@_task
def plain_folds(candidate: Candidate, training: Problem) -> Shared:
    """Grow the trees from which all goals of this size and these inputs branch off."""
    assert isinstance(candidate.method, FairBoosting)
    return candidate.method.shared(_fresh(candidate.rows(training)))


def proxies(training: Problem) -> pd.DataFrame:
    blind = replace(training.unaware)
    named = blind.encoder.named(blind.table, blind.encoded.codes)
    return proxy_table(named, blind.groups, blind.seed, blind.ids)


def validate_and_fit(method: Method, training: Problem) -> tuple[Predictions | Failure, Outcome]:
    """The folds that validate an incumbent also place its cut."""
    rows = training.unaware if method.unaware else training
    # A cut that selected too few would be too easy to beat, so it gets every fold.
    rows = _fresh(rows) if is_steered(method) else replace(rows)
    if isinstance(found := _validated(method, rows), Failure):
        return found, found
    tested = np.isin(validated_rows(rows, FOLDS), tested_rows(training))
    return found.take(np.flatnonzero(tested)), _fitted(method, rows, FOLDS)


def try_candidate(
    number: int, candidate: Candidate, training: Problem, shared: Shared, against: Yardstick
) -> list[Tried]:
    """Validate a candidate, as a stack of one."""
    method, rows = candidate.method, _fresh(candidate.rows(training), shared)
    tried = Tried(number, candidate.name, candidate.family, method.spec(), candidate.without)
    if obstacle := candidate.obstacle(training):
        return [replace(tried, excluded=f"Left out: {obstacle}.")]
    own = _validated(method, rows)
    if isinstance(own, Failure):
        return [replace(tried, excluded=own.reason)]
    with one_thread():
        return [judged(tried, own, *against)]


def fit_together(methods: Sequence[Method], training: Problem, shared: Shared) -> list[Outcome]:
    rows = _fresh(training, shared)
    return [_fitted(method, rows) for method in methods]
