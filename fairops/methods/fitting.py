"""Fitting methods, and giving each model the cut that the policy asks for."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from fairops.data.problem import Problem
from fairops.methods.base import Failure, Fit, Method, Outcome
from fairops.metrics import Predictions
from fairops.model.fitted import FittedModel
from fairops.model.policy import Policy
from fairops.model.predictors import PREDICTORS

CUT_FOLDS = 5
_SHARE_ROWS = 20_000  # They tell a share to within 0.004.
MOST_SETTINGS_PER_STACK = 16


def stacks(members: Sequence[Method]) -> list[list[int]]:
    """Which members train together, as positions. It depends on nothing but the list."""
    alike: dict[Hashable, list[int]] = {}
    for position, member in enumerate(members):
        alike.setdefault(member.stack_key(), []).append(position)
    return [
        positions[start : start + MOST_SETTINGS_PER_STACK]
        for positions in alike.values()
        for start in range(0, len(positions), MOST_SETTINGS_PER_STACK)
    ]


def fit_scores(
    members: Sequence[Method], problems: Sequence[Problem], shorter: bool = False
) -> list[list[Outcome]]:
    """As `fit_all`, but with no cuts placed."""
    outcomes: list[dict[int, Outcome]] = [{} for _ in problems]
    for positions in stacks(members):
        stack = [members[position] for position in positions]
        seen = [problem.unaware if stack[0].unaware else problem for problem in problems]
        for found, fits in zip(outcomes, stack[0].fit_stack(stack, seen, shorter), strict=True):
            found.update(zip(positions, fits, strict=True))
    return [[found[position] for position in range(len(members))] for found in outcomes]


def decide(model: FittedModel, rows: Problem) -> tuple[np.ndarray, np.ndarray]:
    """A model's scores and decisions on some rows, which are encoded once for each encoder."""
    if model.encoder not in rows.memo:
        is_own = vars(rows).get("encoder") is model.encoder
        rows.memo[model.encoder] = rows.encoded if is_own else model.encoder.encode(rows.table)
    return model.decide(rows.table, rows.memo[model.encoder])


def predictions_of(
    model: FittedModel, rows: Problem, minority: dict[str, str] | None = None
) -> Predictions:
    return replace(rows.predicted(*decide(model, rows)), minority=minority)


def fit_all(
    members: Sequence[Method],
    problems: Sequence[Problem],
    shorter: bool = False,
    cut_folds: int = CUT_FOLDS,
) -> list[list[Outcome]]:
    """Fit any mix of methods on each problem; the result is indexed [problem][member]."""
    return [
        [
            _with_policy(member, fit, problem, cut_folds)
            for member, fit in zip(members, fits, strict=True)
        ]
        for problem, fits in zip(problems, fit_scores(members, problems, shorter), strict=True)
    ]


def _with_policy(method: Method, fit: Outcome, problem: Problem, folds: int) -> Outcome:
    if isinstance(fit, Fit) and type(fit.model.predictor) not in PREDICTORS.values():
        return Failure(
            f"{method.title} gave a predictor that cannot be saved. Use one of "
            f"fairops.model.predictors, or write a scikit-learn classifier."
        )
    if isinstance(fit, Failure) or method.sets_policy or fit.is_cut:
        return fit
    model = _cut_on_own_rows(fit.model, problem)
    if is_cut_by_share(method, problem) and not model.policy.is_off_share:
        model = _cut_by_share(method, model, problem, folds)
    elif method.overfits and problem.policy.needs_fit:
        (unseen,) = held_out([method], problem, folds)
        # A model of few values has its own, between which other models' cuts fall at random.
        if isinstance(unseen, Predictions) and not (
            model.policy.is_off_share and _ties(unseen, problem, folds)
        ):
            model = replace(model, policy=_fitted(unseen))
    shorter = {other: _cut_on_own_rows(one, problem) for other, one in fit.shorter.items()}
    return replace(fit, model=model, shorter=shorter)


def is_cut_by_share(method: Method, problem: Problem) -> bool:
    """Whether the scores pile up beside each model's own cut, so that another's would miss."""
    return bool(method.piles_at_cut and problem.policy.select)


def _cut_by_share(method: Method, model: FittedModel, problem: Problem, folds: int) -> FittedModel:
    """Learn from inner folds which share of a model's own rows gives the right one of new rows."""
    shares, tested = [], 0
    for seen, rows in reversed(problem.inner_folds(folds)):  # In time, the last is the nearest.
        if tested >= _SHARE_ROWS or len(np.unique(seen.labels)) < 2:
            break
        if isinstance(fit := fit_scores([method], [seen])[0][0], Fit):
            cut = _fitted(predictions_of(fit.model, problem.take(rows, problem.seed)))
            shares.append(cut.selected(cut.decide(decide(fit.model, seen)[0]), seen.weights))
            tested += len(rows)
    if not shares:
        return model
    aim = replace(problem.policy, select=float(np.clip(np.mean(shares), 1e-9, 1 - 1e-9)))
    cut = aim.fit(decide(model, problem)[0], problem.labels, problem.weights)
    return replace(model, policy=replace(model.policy, threshold=cut.threshold))


def _ties(unseen: Predictions, problem: Problem, folds: int) -> bool:
    """Whether new rows' scores tie too. A forest gives 0 and 1 to its own rows alone."""
    parts = cross_fitting(problem, folds)
    return bool(np.mean([_fitted(unseen.take(tested)).is_off_share for _, tested in parts]) >= 0.5)


def _fitted(rows: Predictions) -> Policy:
    assert rows.scores is not None
    return (
        rows.policy
        if rows.has_diverged
        else rows.policy.fit(rows.scores, rows.labels, rows.weights)
    )


def _cut_on_own_rows(model: FittedModel, problem: Problem) -> FittedModel:
    policy = problem.policy
    if policy.is_amount and problem.labels.min() >= 0:
        policy = replace(policy, floor=0.0)
    return replace(
        model, policy=_fitted(predictions_of(model, problem)) if policy.needs_fit else policy
    )


def validated_rows(problem: Problem, folds: int) -> np.ndarray:
    """Return the rows that inner validation tests: all, or under time the later ones."""
    return np.sort(np.concatenate([split.test for split in problem.inner_splits(folds)]))


def cross_fitting(problem: Problem, folds: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each inner fold, which of the validated rows it may learn from, and which it tests."""
    rows, splits = validated_rows(problem, folds), problem.inner_splits(folds)
    return [(np.isin(rows, split.train), np.isin(rows, split.test)) for split in splits]


def held_out(
    methods: Sequence[Method], problem: Problem, folds: int
) -> list[Predictions | Failure]:
    """The scores and decisions of the `validated_rows`, each from a model that did not see it."""
    missing = [m for m in dict.fromkeys(methods) if ("held out", folds, m) not in problem.memo]
    inner = problem.inner_folds(folds)
    if not inner or any(len(np.unique(part.labels)) < 2 for part, _ in inner):
        return [Failure("A class has too few rows for inner validation.")] * len(methods)
    fits = fit_scores(missing, [part for part, _ in inner])
    left_out = [problem.take(rows, problem.seed) for _, rows in inner] if missing else []
    for method, outcomes in zip(missing, zip(*fits, strict=True), strict=True):
        failures = [fit for fit in outcomes if isinstance(fit, Failure)]
        models = [fit.model for fit in outcomes if isinstance(fit, Fit)]
        problem.memo["held out", folds, method] = (
            failures[-1] if failures else _out_of_fold(method, models, left_out, problem, folds)
        )
    return [problem.memo["held out", folds, method] for method in methods]


def _out_of_fold(
    method: Method, models: list[FittedModel], left_out: list[Problem], problem: Problem, folds: int
) -> Predictions:
    scores, decisions = np.zeros(len(problem)), np.zeros_like(problem.labels)
    parts = cross_fitting(problem, folds)
    # Trees flatter their own rows, so their cuts come from the other folds' where there are any.
    are_crossed = [method.overfits and problem.policy.needs_fit and k.any() for k, _ in parts]
    for model, unseen, (seen, rows), is_crossed in zip(
        models, left_out, problem.inner_folds(folds), are_crossed, strict=True
    ):
        ready = model if method.sets_policy or is_crossed else _cut_on_own_rows(model, seen)
        scores[rows], decisions[rows] = decide(ready, unseen)
    found = problem.predicted(scores, decisions).take(validated_rows(problem, folds))
    for known, tested in compress(parts, are_crossed):
        policy = _fitted(found.take(known))
        found.decisions[tested] = policy.decide(np.asarray(found.scores)[tested])
    return found
