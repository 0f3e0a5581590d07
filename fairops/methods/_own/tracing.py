"""Which inputs each column comes from, once a pipeline's steps have worked on them."""

import copy
import re
from collections.abc import Iterator
from dataclasses import dataclass
from operator import methodcaller
from typing import Any, Literal

import numpy as np
import pandas as pd

from fairops.methods._own.abilities import members, steps_of
from fairops.methods._own.layout import Layout
from fairops.model.pickled import plain

RENAMING = methodcaller("rename", columns=plain)
# The steps of scikit-learn that work on each column alone, and those that also keep its order.
_RISING = {"StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler", "SimpleImputer"}
_RISING |= {"QuantileTransformer", "PowerTransformer", "Binarizer", "KBinsDiscretizer"}
_BY_COLUMN = _RISING | {"OneHotEncoder", "OrdinalEncoder", "TargetEncoder", "SplineTransformer"}
_BY_COLUMN |= {"MissingIndicator"}
_RISING_FUNCTIONS = (None, np.log, np.log1p, np.log2, np.log10, np.sqrt, np.cbrt, np.arcsinh)
_TOKEN = re.compile(r"(missingindicator_)?<(\d+)>(.*)", re.DOTALL)


@dataclass(frozen=True)
class Origin:
    inputs: frozenset[str]
    kind: Literal["number", "gap", "category", "other"]
    """A number never falls as its one input rises. A gap only tells whether that is empty."""


@dataclass(frozen=True)
class Learner:
    """An estimator that learns from columns itself, with what it is given."""

    model: Any
    origins: list[Origin]
    rows: Any


def learners(classifier: Any, layout: Layout, rows: Any, labels: np.ndarray) -> list[Learner]:
    """Find the learners in a classifier that is given these rows, by a trial of its steps."""
    from sklearn.base import clone

    def inside(model: Any, origins: list[Origin], rows: Any) -> Iterator[Learner]:
        if steps := [step for _, step in steps_of(model)]:
            for step in map(clone, filter(_is_step, steps[:-1])):
                output = step.fit_transform(rows, labels)
                origins, rows = after(step, origins, rows), output
            yield from inside(steps[-1], origins, rows)
        elif inner := members(model):
            for member in inner:
                yield from inside(member, origins, rows)
        else:
            yield Learner(model, origins, rows)

    given = [Origin(frozenset([name]), kind) for name, kind in layout.given]
    return list(inside(classifier, given, rows))


def _is_step(step: Any) -> bool:
    return step is not None and not isinstance(step, str)


def after(step: Any, origins: list[Origin], rows: Any) -> list[Origin]:
    """Return the origins of what a fitted step makes of these columns."""
    from sklearn.compose import ColumnTransformer

    if not _is_step(step):
        return origins
    if steps_of(step):
        for one in filter(_is_step, (one for _, one in step.steps)):
            origins, rows = after(one, origins, rows), one.transform(rows)
        return origins
    if isinstance(step, ColumnTransformer):
        return list(_side_by_side(step, origins, rows))
    # By name, since a subclass may do anything.
    name = type(step).__name__ if type(step).__module__.startswith("sklearn.") else None
    if name == "FunctionTransformer" and (
        step.func in _RISING_FUNCTIONS or repr(step.func) == repr(RENAMING)
    ):
        return origins
    if name in _BY_COLUMN:
        return list(_by_column(step, origins, name in _RISING))
    mixed = Origin(frozenset().union(*(origin.inputs for origin in origins)), "other")
    return [mixed] * step.transform(rows).shape[1]


def _side_by_side(transformer: Any, origins: list[Origin], rows: Any) -> Iterator[Origin]:
    from sklearn.utils import _safe_indexing

    positions = pd.DataFrame([range(len(origins))], columns=getattr(rows, "columns", None))
    for name, step, columns in transformer.transformers_:
        if (made := transformer.output_indices_[name]).stop > made.start:
            own = [origins[k] for k in np.ravel(_safe_indexing(positions, columns, axis=1))]
            yield from after(step, own, _safe_indexing(rows, columns, axis=1))


def _by_column(step: Any, origins: list[Origin], rises: bool) -> Iterator[Origin]:
    """Read the origins off the names that the step gives to columns named <0>, <1> and so on."""
    unnamed = copy.copy(step)
    vars(unnamed).pop("feature_names_in_", None)
    for name in unnamed.get_feature_names_out([f"<{k}>" for k in range(len(origins))]):
        found = _TOKEN.fullmatch(name)
        assert found
        origin = origins[int(found[2])]
        if origin.kind == "gap" or (found[1] and origin.kind == "number"):
            yield Origin(origin.inputs, "gap")
        else:
            yield origin if rises and not (found[1] or found[3]) else Origin(origin.inputs, "other")
