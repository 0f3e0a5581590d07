"""Constraints by input name, written into a user's classifier and read out of it."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import logit

from fairops.data.constraints import EVERY_KIND, Constraints, Kind
from fairops.data.problem import Problem
from fairops.errors import InputError, listing
from fairops.methods._own import column_settings as settings
from fairops.methods._own.abilities import comes_from, members, parts, steps_of
from fairops.methods._own.tracing import Learner
from fairops.model.fitted import FittedModel

_NOT_ADDITIVE: tuple[Kind, ...] = ("monotone", "interactions")
_LINEAR: tuple[Kind, ...] = ("additive", "interactions")
_WRAPPERS = {
    "BaseSearchCV": EVERY_KIND,
    "BaseThresholdClassifier": EVERY_KIND,
    "CalibratedClassifierCV": _NOT_ADDITIVE,
    "VotingClassifier": _NOT_ADDITIVE,
}
_LIGHTGBM_METHOD = {"monotone_constraints_method", "monotone_constraining_method", "mc_method"}
_TRIED_ROWS, _TRIED_VALUES = 40, 15


class Unkept(InputError):
    """The classifier cannot keep the constraints. The text goes on from its name."""


def kept_kinds(model: Any) -> tuple[Kind, ...]:
    """Return the kinds of constraint that it can keep, if its steps let the inputs through."""
    if steps_of(model):
        return kept_kinds(model.steps[-1][1])
    if not (inner := members(model)):
        return _learner_kinds(model)
    names = (kind.__name__ for kind in type(model).__mro__)
    own = next((_WRAPPERS[name] for name in names if name in _WRAPPERS), ())
    if settings.searches_columns(model):
        return ()
    return tuple(kind for kind in own if all(kind in kept_kinds(one) for one in inner))


def _learner_kinds(model: Any) -> tuple[Kind, ...]:
    given = model.get_params(deep=False)
    if given.get("booster") == "gblinear":
        return _LINEAR
    if comes_from(model, "lightgbm", "xgboost"):
        # A line in a leaf may slope either way, and a number that counts as a gap is out of order.
        has_gap_value = given.get("zero_as_missing") or not pd.isna(given.get("missing"))
        return _LINEAR if has_gap_value or given.get("linear_tree") else EVERY_KIND
    if comes_from(model, "sklearn.linear_model._base"):
        return _LINEAR if given.get("loss") != "modified_huber" else ("interactions",)
    if "monotonic_cst" in given:
        return EVERY_KIND if "interaction_cst" in given else ("monotone",)
    return ()


def keep_dense(classifier: Any) -> None:
    """XGBoost reads a zero in sparse rows as a gap, which has no place in the order."""
    from sklearn.compose import ColumnTransformer

    if any(comes_from(part, "xgboost") for part in parts(classifier)):
        for part in parts(classifier):
            if isinstance(part, ColumnTransformer):
                part.set_params(sparse_threshold=0)


def impose(learner: Learner, constraints: Constraints) -> None:
    """Add the constraints to the learner's own settings, or raise `InputError`."""
    model, signs = learner.model, _signs(learner, constraints)
    if any(signs):
        if comes_from(model, "xgboost") and sparse.issparse(learner.rows):
            raise Unkept("cannot be held monotone, since XGBoost reads a sparse zero as a gap")
        own = settings.directions_of(model) or [0] * len(signs)
        for origin, ours, theirs in zip(learner.origins, signs, own, strict=True):
            if ours * theirs < 0:
                raise Unkept(f"is monotone the other way in '{min(origin.inputs)}' by its settings")
        settings.set_directions(model, [a or b for a, b in zip(signs, own, strict=True)])
        # LightGBM's looser methods let the score move the wrong way beside gaps and categories.
        model.set_params(**dict.fromkeys(_LIGHTGBM_METHOD & model.get_params().keys(), "basic"))
    groups = _groups(learner, constraints)
    if groups and _is_tree_booster(model):
        if allowed := _own_groups(learner):
            groups = [a & b for a in groups for b in allowed]
        order = _inner_order(learner)
        distinct = {tuple(sorted(order[k] for k in group)) for group in groups if group}
        settings.set_groups(model, list(map(list, sorted(distinct))))


def _is_tree_booster(model: Any) -> bool:
    given = model.get_params(deep=False)
    is_booster = comes_from(model, "lightgbm", "xgboost") or "interaction_cst" in given
    return is_booster and given.get("booster") != "gblinear"


def _signs(learner: Learner, constraints: Constraints) -> list[int]:
    signs = dict(constraints.monotone)
    for origin in learner.origins:
        if origin.kind == "other" and (named := origin.inputs & signs.keys()):
            raise Unkept(
                f"cannot be held monotone in '{min(named)}', whose order an earlier step may change"
            )
    return [signs.get(min(o.inputs), 0) if o.kind == "number" else 0 for o in learner.origins]


def _groups(learner: Learner, constraints: Constraints) -> list[set[int]]:
    """Return the sets of columns that may act together; none if all may."""
    origins = learner.origins
    inputs = sorted(frozenset().union(*(origin.inputs for origin in origins)))
    sets = [{inputs[k] for k in own} for own in constraints.sets(inputs) or ()]
    groups = [{k for k, origin in enumerate(origins) if origin.inputs <= own} for own in sets]
    if groups and (mixed := set(range(len(origins))).difference(*groups)):
        names = listing(sorted(origins[min(mixed)].inputs))
        raise Unkept(f"cannot keep its inputs apart, since an earlier step may mix {names}")
    return groups


def _own_groups(learner: Learner) -> list[set[int]]:
    """Return the sets of columns that its settings let act together; none if all may."""
    value, columns = settings.groups_of(learner.model), range(len(learner.origins))
    if isinstance(value, str):
        size = min(2 if value == "pairwise" else 1, len(columns))
        return list(map(set, combinations(columns, size)))
    groups = list(map(set, value))
    rest = set(columns).difference(*groups)
    # Of the columns that no set lists, XGBoost uses each alone, and LightGBM none.
    if not groups or not rest or comes_from(learner.model, "lightgbm"):
        return groups
    return groups + ([{k} for k in rest] if comes_from(learner.model, "xgboost") else [rest])


def _inner_order(learner: Learner) -> list[int]:
    """Return each column's place as `interaction_cst` counts: with the categories moved first."""
    places, given = range(len(learner.origins)), learner.model.get_params(deep=False)
    chosen = given.get("categorical_features") if "interaction_cst" in given else None
    if isinstance(chosen, str):
        chosen = [
            k for k, own in enumerate(getattr(learner.rows, "dtypes", ())) if own == "category"
        ]
    return np.argsort(sorted(places, key=lambda k: k not in (chosen or ()))).tolist()


def read(learner: Learner, is_additive: bool) -> Constraints:
    """Name what the learner's settings impose. `is_additive` is whether its wrappers can be."""
    signs = []
    for origin, sign in zip(learner.origins, settings.directions_of(learner.model), strict=False):
        if sign and origin.kind not in ("number", "gap"):
            raise InputError(
                f"{type(learner.model).__name__} is monotone in a column that an earlier step "
                f"makes of {listing(sorted(origin.inputs))}, which other models cannot follow. "
                "Put that column in the table as a number."
            )
        signs += [(min(origin.inputs), sign)] * bool(sign and origin.kind == "number")
    groups = _own_groups(learner)
    sets = [frozenset().union(*(learner.origins[k].inputs for k in own)) for own in groups]
    return Constraints.of(signs, is_additive and {*map(len, sets)} == {1}, sets)


def breach(model: FittedModel, problem: Problem) -> str | None:
    """Try a fitted model on changed rows, and say which constraint it breaks.

    Settings cannot rule out all: a calibration may turn the scores round, and a step inside a
    search may make other columns of each fold.
    """
    rows = problem.table.iloc[:: max(len(problem) // _TRIED_ROWS, 1)]

    def scores(tables: Sequence[pd.DataFrame]) -> np.ndarray:
        encoded = model.encoder.encode(pd.concat(tables, ignore_index=True))
        unit = problem.units[1] if problem.target.is_amount else 1
        return model.predictor.score(encoded).reshape(len(tables), -1) / unit

    signs = dict(problem.constraints.monotone)
    for column in (column for column in problem.inputs if column.name in signs):
        numbers = column.numbers(problem.table[column.name])
        if len(numbers := numbers[~np.isnan(numbers)]):
            values = np.quantile(numbers, np.linspace(0, 1, _TRIED_VALUES))
            steps = np.diff(scores([rows.assign(**{column.name: v}) for v in values]), axis=0)
            if (steps * signs[column.name] < -1e-6).any():
                return f"is not monotone in '{column.name}'"
    if problem.constraints.additive:
        return next(
            (f"is not additive in '{n}'" for n in _interacting(problem, rows, scores)), None
        )
    return None


def _interacting(
    problem: Problem, rows: pd.DataFrame, scores: Callable[[Sequence[pd.DataFrame]], np.ndarray]
) -> Iterator[str]:
    """Yield the inputs which, swapped between two rows, change the sum of their log-odds."""
    names, others = [column.name for column in problem.inputs], rows[::-1]
    found = scores([rows, *(rows.assign(**{name: others[name].array}) for name in names)])
    # Near 0 and 1, a score in single precision says little of its log-odds.
    odds = logit(np.where(abs(found - 0.5) < 0.499, found, np.nan))
    odds = found if problem.target.is_amount else odds
    sums = odds + odds[:, ::-1]
    yield from (
        n for n, own in zip(names, sums[1:], strict=True) if (abs(own - sums[0]) > 1e-2).any()
    )
