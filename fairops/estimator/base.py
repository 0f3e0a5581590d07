"""Fitting any registered method to X and y, by the code that benchmarks use."""

from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from fairops.data.checks import has_rare_label, outliers
from fairops.data.constraints import Constraints
from fairops.data.probabilities import check_probable
from fairops.data.problem import Problem
from fairops.data.protected import placeholder_groups, read_comparison
from fairops.data.splits import forward_inner
from fairops.errors import InputError, RunError, listing, warn
from fairops.estimator import inputs, notices
from fairops.estimator.protected import Protected
from fairops.estimator.settings import MethodEstimator
from fairops.methods.base import Failure, Method
from fairops.methods.fitting import fit_all, predictions_of
from fairops.metrics import Target
from fairops.metrics.probable import grouped
from fairops.model.columns import MISSING, group_frame
from fairops.model.fitted import FittedModel
from fairops.options import ConstraintOptions, GroupOptions, PolicyOptions

_THREADED_ROWS = 100_000
_TELLING_ROWS = 30


class Labels(NamedTuple):
    """What an estimator makes of y."""

    values: np.ndarray
    target: Target
    choices: str
    """How to say which outcome is favorable, for a refusal."""
    fitted: dict[str, Any]
    """The attributes that it gains if fitting succeeds."""


class FairEstimator(MethodEstimator):
    """All that the classifier and the regressor share. Each says how it reads y."""

    favorable: Any
    missing_groups: str
    min_category_rows: int
    random_state: Any
    method_: Method
    model_: FittedModel
    n_features_in_: int
    _columns: list[str]
    _protected: Protected

    # Requested by default: a fair model that quietly got no groups would be the worse surprise.
    __metadata_request__fit: ClassVar = {"sensitive_features": True}
    __metadata_request__predict: ClassVar = {"sensitive_features": True}
    __metadata_request__score: ClassVar = {"sensitive_features": True}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        sensitive_features: Any = None,
        id: Any = None,
        time: Any = None,
    ) -> Self:
        """Train the method. pandas objects whose indexes differ are refused.

        Parameters
        ----------
        X : DataFrame or array
            It may have gaps. Numbers are scaled; text, flags and categoricals are categories.
        y : array
            For a classifier any two labels, as which predictions come back; else the amounts.
        sensitive_features : array, DataFrame or dict, optional
            One column, or several whose intersections are the groups.
        sample_weight, id, time : array, optional
            Inner validation keeps the rows of one `id` together, or else follows `time`.
        """
        method, seed = self._method_for(sensitive_features), self._seed()
        policy = PolicyOptions.of(vars(self)).policy()
        if not isinstance(self.min_category_rows, Integral) or self.min_category_rows < 1:
            raise InputError(f"min_category_rows must be 1 or more, not {self.min_category_rows}.")
        table, target = inputs.as_table(X), inputs.as_target(y, type(self).__name__)
        columns = list(table.columns)
        table, chances = inputs.split_probabilities(table, vars(self).get("probabilities"))
        table = inputs.typed(table)
        inputs.check_rows(indexed(X, table), indexed(y, target), sensitive_features)
        if sensitive_features is None and not chances and method.learns_from_groups():
            raise InputError(
                f"{method.title[0].upper()}{method.title[1:]} learns from the groups: call "
                "fit(X, y, sensitive_features=...). In a Pipeline, first call "
                "sklearn.set_config(enable_metadata_routing=True)."
            )
        given = {"sample_weight": sample_weight, "id": id, "time": time}
        rows = inputs.as_rows(sensitive_features, self.missing_groups, indexed(X, table), **given)
        groups, facts = None if sensitive_features is None else rows.protected, rows.facts
        protected = Protected() if groups is None else Protected.find(table, groups)
        if not (keep := self._kept_rows(groups, facts, len(table))).all():
            table, target = table[keep].reset_index(drop=True), target[keep]
            groups = None if groups is None else groups[keep].reset_index(drop=True)
            facts = {name: values[keep] for name, values in facts.items()}
            chances = {name: own[keep].reset_index(drop=True) for name, own in chances.items()}
        labels = self._labels(target, method)
        stated = replace(labels.target, direction="unknown" if self.favorable is None else "stated")
        is_one = groups is not None and not chances and len(groups.drop_duplicates()) < 2
        if is_one and method.learns_from_groups():
            raise InputError("Every row is in one group, so there is nothing to compare.")

        problem = protected.problem(
            table, labels.values, stated, groups, int(self.min_category_rows), seed
        )
        if chances:
            known = pd.DataFrame() if groups is None else groups
            check_probable(own := grouped(known, chances, facts.get("weights")))
            problem = replace(problem, groups=replace(own, table_sizes=own.sizes))
        comparison = read_comparison(
            GroupOptions.of(vars(self) | {"favorable": None}), problem.groups
        )
        problem = replace(
            problem,
            groups=replace(problem.groups, comparison=comparison),
            policy=stated.directed(policy),
            favorable_choices=labels.choices,
            inner_split=forward_inner if "times" in facts else problem.inner_split,
            constraints=Constraints.stated(ConstraintOptions.of(vars(self)), problem.inputs),
            **facts,
        )
        method.check(problem)
        _warn_of_doubtful_cells(problem, groups)
        for column, name in protected.ranges if method.unaware else ():
            warn(notices.fit_left_out_ranges(column, name))
        # On a busy machine, threads that wait for each other make a small fit many times slower.
        with threadpool_limits(1 if len(problem) < _THREADED_ROWS else None):
            ((fit,),) = fit_all([method], [problem])
        if isinstance(fit, Failure):
            raise RunError(fit.reason)
        _warn_of_decisions(fit.model, problem)

        vars(self).update(labels.fitted)
        self.method_, self.model_ = method, fit.model
        self.choice_, self.curves_ = fit.choice, fit.curves
        self.n_features_in_ = len(columns)
        vars(self).pop("feature_names_in_", None)
        if _has_names(X):
            self.feature_names_in_ = np.array(columns, dtype=object)
        self._columns, self._protected = columns, protected
        return self

    def _method_for(self, sensitive_features: Any) -> Method:
        return self._make_method()

    def _labels(self, y: np.ndarray, method: Method) -> Labels:
        raise NotImplementedError

    def _decide(self, X: Any, sensitive_features: Any) -> np.ndarray:
        table = self._table(X, sensitive_features)
        if self.model_.protected:
            table = self._protected.with_groups(table, sensitive_features, self.missing_groups)
        if self.model_.rule and (unseen := self.model_.rule.unseen(table).sum()):
            # One new group may come alone, but several and no known one are spelled otherwise.
            given = group_frame(table, self.model_.rule.protected).drop_duplicates()
            if unseen == len(table) >= _TELLING_ROWS and len(given) > 1:
                known = listing(" × ".join(group) for group in self.model_.rule.groups)
                raise InputError(f"No row is of a group that fit saw. Spell them as then: {known}.")
            warn(notices.unfitted_groups(int(unseen), len(table)))
        return self.model_.decide(table)[1]

    def _seed(self) -> int:
        if not isinstance(self.random_state, Integral):
            return int(check_random_state(self.random_state).randint(2**31 - 1))
        if not 0 <= int(self.random_state) < 2**32:
            raise InputError(f"random_state must be from 0 to 2**32 - 1, not {self.random_state}.")
        return int(self.random_state)

    def _kept_rows(
        self, groups: pd.DataFrame | None, facts: dict[str, Any], rows: int
    ) -> np.ndarray:
        keep = np.ones(rows, dtype=bool)
        if groups is not None and self.missing_groups == "drop":
            keep = (groups != MISSING).all(axis=1).to_numpy()
            if not keep.any():
                raise InputError(f"No row has a group in {listing(groups.columns)}.")
            if not keep.all():
                warn(notices.fit_dropped_ungrouped(int((~keep).sum()), rows))
        return keep & (facts["weights"] > 0) if "weights" in facts else keep

    def _table(self, X: Any, sensitive_features: Any) -> pd.DataFrame:
        """Columns are found by name where both sides have names, and otherwise by position."""
        check_is_fitted(self)
        table = inputs.as_table(X, find_numbers=False)  # `fit` settled each column's kind.
        inputs.check_rows(indexed(X, table), None, sensitive_features)
        if _has_names(X) and hasattr(self, "feature_names_in_"):
            return table
        if set(table.columns) == set(self._columns):
            return table
        if table.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {table.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input: {listing(self._columns)}."
            )
        return table.set_axis(self._columns, axis="columns")


def _warn_of_doubtful_cells(problem: Problem, groups: pd.DataFrame | None) -> None:
    found = [] if groups is None else placeholder_groups(groups, in_estimator=True)
    cells = problem.table.set_axis(problem.table.index + 1)
    for sentence in found + [s for c in problem.inputs for s in outliers(c, cells[c.name])]:
        warn(sentence)


def _has_names(X: Any) -> bool:
    names = getattr(X, "column_names", getattr(X, "columns", None))
    return names is not None and any(isinstance(name, str) for name in names)


def indexed(given: Any, converted: Any) -> Any:
    """Return a stand-in for an argument's rows, which has an index only if the caller's had."""
    return given if isinstance(given, pd.Series | pd.DataFrame) else range(len(converted))


def _warn_of_decisions(model: FittedModel, problem: Problem) -> None:
    policy = model.policy
    if predictions_of(model, problem).collapsed:
        warn(notices.fit_collapsed(bool(policy.cuts_at_half and has_rare_label(problem))))
    if policy.select and policy.is_off_share:
        warn(notices.fit_off_share(policy.select, policy.reached or 0))
