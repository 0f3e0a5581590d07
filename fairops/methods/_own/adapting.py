"""Making a user's classifier and the rows that it is given fit each other."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_
from typing import Any

import pandas as pd

from fairops.data.constraints import UNCONSTRAINED, Constraints
from fairops.data.problem import Problem
from fairops.methods._own import column_settings as settings
from fairops.methods._own import constraining, tracing
from fairops.methods._own.abilities import comes_from, members, parts, picks_columns, steps_of
from fairops.methods._own.layout import Layout
from fairops.model.pickled import GAPS, PLAIN_CATEGORIES, PLAIN_NAMES, features

_PUNCTUATION = re.compile(r'[\[\]{}<":,]|[^\S ]')


@dataclass(frozen=True)
class Adapted:
    classifier: Any
    columns: list[str] | None
    form: list[str]
    """With `columns`, the arguments of `features` that give its rows."""


def adapted(classifier: Any, problem: Problem, is_raw: bool) -> Adapted:
    """Fit a classifier's settings to its columns and to the constraints, or raise `InputError`."""
    ready = _following(classifier, problem, is_raw)
    for learner in _learners(ready, problem) if problem.constraints else ():
        constraining.impose(learner, problem.constraints)
    return ready


def own_constraints(classifier: Any, problem: Problem, is_raw: bool) -> Constraints:
    """Name the constraints in a classifier's settings, those of left-out inputs too."""
    if not any(map(settings.has_constraints, parts(classifier))):
        return UNCONSTRAINED
    whole, can_add = _whole(problem), "additive" in constraining.kept_kinds(classifier)
    learners = _learners(_following(classifier, whole, is_raw), whole)
    return reduce(or_, (constraining.read(learner, can_add) for learner in learners))


def _whole(problem: Problem) -> Problem:
    return replace(problem, inputs=problem.all_inputs or problem.inputs, constraints=UNCONSTRAINED)


def _learners(ready: Adapted, problem: Problem) -> list[tracing.Learner]:
    layout = Layout.of(problem, ready.columns, GAPS in ready.form)
    rows = features(problem.encoded, ready.columns, ready.form)
    return tracing.learners(ready.classifier, layout, rows, problem.labels)


def _following(
    classifier: Any, problem: Problem, is_raw: bool, made: dict[int, list[str]] | None = None
) -> Adapted:
    """Have a classifier's own settings follow the columns. `made` is that of the `_Walk`."""
    from sklearn.base import clone

    columns = _ordered(classifier, problem) if is_raw else None
    form = [GAPS] * _takes_gaps(classifier, problem, is_raw)
    has_settings = refers_to_columns(classifier)
    if not (has_settings or problem.constraints or (is_raw and _has_booster(classifier))):
        return Adapted(classifier, columns, form)
    made = {} if made is None else made
    if is_raw and has_settings and len(problem.inputs) < len(problem.all_inputs):
        _following(classifier, _whole(problem), is_raw, made)
    classifier = clone(classifier)  # Its parts may be the user's own objects.
    if problem.constraints.monotone:
        constraining.keep_dense(classifier)
    walk = _Walk(problem, list(map(id, parts(classifier))), made)
    layout = Layout.of(problem, columns, GAPS in form)
    if walk.adapt(classifier, layout, lambda: features(problem.encoded, columns, form)) and columns:
        form = [*form, *[PLAIN_NAMES] * _are_refused(columns)]
    if is_raw and walk.gives_xgboost_categories and has_foreign_categories(problem):
        form = [*form, PLAIN_CATEGORIES]
    return Adapted(classifier, columns, form)


def refers_to_columns(classifier: Any) -> bool:
    """Whether any setting in it picks columns, or has a value for each."""
    return picks_columns(classifier) or any(
        settings.column_settings(part) or settings.searched_settings(part)
        for part in parts(classifier)
    )


def moves_columns(classifier: Any, problem: Problem, is_raw: bool) -> bool:
    """Whether it is given other columns than the table's inputs, in their order."""
    columns = _ordered(classifier, problem) if is_raw else None
    return Layout.of(problem, columns, _takes_gaps(classifier, problem, is_raw)).has_moved


def has_foreign_categories(problem: Problem) -> bool:
    return not all("".join(coding.levels).isascii() for coding in problem.encoder.categories)


def _has_booster(model: Any) -> bool:
    return any(comes_from(part, "lightgbm", "xgboost") for part in parts(model))


def _are_refused(names: Any) -> bool:
    """Whether a booster would refuse these names: for punctuation, or as alike but for spaces."""
    names = list(map(str, names))
    are_distinct = len({name.replace(" ", "_") for name in names}) == len(names)
    return not are_distinct or any(map(_PUNCTUATION.search, names))


def _takes_gaps(classifier: Any, problem: Problem, is_raw: bool) -> bool:
    from sklearn.utils import get_tags

    if is_raw:  # LightGBM would read a gap as 0 in a column that had none.
        inside = [classifier, *classifier.get_params().values()]
        return not any("Imputer" in type(part).__name__ for part in inside)
    return bool(problem.encoder.fills) and get_tags(classifier).input_tags.allow_nan


def _ordered(classifier: Any, problem: Problem) -> list[str]:
    """Order the raw columns: scikit-learn's boosting moves categories, not `interaction_cst`."""
    inputs = list(problem.inputs)
    if not picks_columns(classifier) and any(
        "interaction_cst" in settings.column_settings(part) for part in parts(classifier)
    ):
        inputs.sort(key=lambda column: not column.is_categorical)
    return [column.name for column in inputs]


def _keeps_columns(step: Any) -> bool:
    from sklearn.base import OneToOneFeatureMixin

    is_imputer = comes_from(step, "sklearn.impute") and not getattr(step, "add_indicator", True)
    return not hasattr(step, "get_params") or is_imputer or isinstance(step, OneToOneFeatureMixin)


def _names_out(steps: Any) -> list[str]:
    """Name the columns that fitted steps make, if the names tell them apart."""
    try:
        names = list(map(str, steps.get_feature_names_out()))
    except (AttributeError, ValueError):
        return []
    return names if len(set(names)) == len(names) else []


@dataclass
class _Walk:
    """Follows the columns through pipelines and wrappers, and adapts those in place."""

    problem: Problem
    parts: list[int]
    """The ids of the classifier's parts."""
    made: dict[int, list[str]]
    """By a pipeline's place in `parts`, the columns that its steps make of all the inputs."""
    gives_xgboost_categories: bool = False

    def adapt(self, model: Any, layout: Layout, rows: Callable[[], Any]) -> bool:
        """Adapt one model, and return whether LightGBM or XGBoost sees these columns' names."""
        from sklearn.compose import ColumnTransformer

        if steps_of(model):
            return self._adapt_steps(model, layout, rows)
        if isinstance(model, ColumnTransformer) and layout.has_moved:
            settings.select_anew(model, layout)
        settings.follow_columns(model, layout)
        if comes_from(model, "xgboost") and any(kind == "category" for _, kind in layout.given):
            self.gives_xgboost_categories = True
        inner = [self.adapt(member, layout, rows) for member in members(model)]
        return comes_from(model, "lightgbm", "xgboost") or any(inner)

    def _adapt_steps(self, pipeline: Any, layout: Layout, rows: Callable[[], Any]) -> bool:
        steps, seen = [step for _, step in pipeline.steps], False
        for step in steps:
            seen |= hasattr(step, "get_params") and self.adapt(step, layout, rows)
            if not _keeps_columns(step):
                break
        if step is not steps[-1] and (refers_to_columns(steps[-1]) or self._may_trip(steps[-1])):
            self._adapt_last(pipeline, layout, rows())
        return seen

    def _may_trip(self, model: Any) -> bool:
        """Whether a booster in it may refuse the names of the columns or of their categories."""
        encoder = self.problem.encoder
        texts = [level for coding in encoder.categories for level in coding.levels]
        return _has_booster(model) and (
            _are_refused(column.name for column in encoder.columns)
            or _are_refused(set(texts))
            or has_foreign_categories(self.problem)
        )

    def _adapt_last(self, pipeline: Any, layout: Layout, rows: Any) -> None:
        """Adapt a pipeline's last step, after a trial shows which columns the others make."""
        from sklearn.base import clone
        from sklearn.preprocessing import FunctionTransformer

        *earlier, (_, last) = pipeline.steps
        steps = clone(pipeline[:-1])
        output = steps.fit_transform(rows, self.problem.labels)
        after, names = layout.after(output), _names_out(steps)
        if names and not layout.is_one_hot and id(pipeline) in self.parts:
            place = self.parts.index(id(pipeline))
            if after.can_count:
                self.made[place] = names
            elif set(names) <= set(whole := self.made.get(place, [])):
                after = after.among(whole, names)
        is_seen = self.adapt(last, after, lambda: output)
        if is_seen and isinstance(output, pd.DataFrame) and _are_refused(output.columns):
            renaming = FunctionTransformer(tracing.RENAMING)
            pipeline.steps = [*earlier, ("plain names", renaming), pipeline.steps[-1]]
