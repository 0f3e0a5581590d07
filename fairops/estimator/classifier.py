"""`FairClassifier`: any registered method, fitted and scored by the code that benchmarks use."""

from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags, TransformerTags, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from fairops.data.checks import has_rare_label, outliers
from fairops.data.constraints import Constraints
from fairops.data.probabilities import check_probable
from fairops.data.problem import Problem
from fairops.data.protected import placeholder_groups, read_comparison
from fairops.data.splits import forward_inner
from fairops.errors import InputError, RunError, listing, unknown, warn
from fairops.estimator import inputs, notices, upgrades
from fairops.estimator.protected import Protected
from fairops.estimator.settings import MethodEstimator
from fairops.methods.base import Failure, Method
from fairops.methods.fitting import fit_all, predictions_of
from fairops.metrics.probable import grouped
from fairops.model.columns import MISSING, group_frame
from fairops.model.fitted import FittedModel
from fairops.model.policy import Direction
from fairops.model.predictors import Network
from fairops.options import ConstraintOptions, GroupOptions, PolicyOptions

_OUTPUTS = ("default", "pandas")
_THREADED_ROWS = 100_000
_TELLING_ROWS = 30


def _learns_a_representation(estimator: "FairClassifier") -> bool:
    return "representation" in (estimator._setting_names(estimator.method) or ())


class FairClassifier(ClassifierMixin, MethodEstimator):
    """A binary classifier trained by one of the methods that `fairops methods` lists.

    Parameters
    ----------
    method : str or classifier
        The default, `arl`, needs no groups; most others need `sensitive_features` in `fit`.
        Your own classifier is a method too, and can be the `base` of another.
    positive : label, optional
        The class that equal opportunity and `cost` are about. By default yes, true or 1.
    favorable : label, optional
        The class that is good for a person. `select` and impact ratios need it.
    threshold, select, cost : optional
        At most one: a cut for the scores (0.5 by default), the share that is to get the favorable
        decision, or the costs of a false positive and a false negative, as in `(1, 5)`.
    monotone : dict, optional
        As in `{"debt": "up"}`: the positive class's score never falls ("up"), or never rises
        ("down"), as that column of X rises.
    additive : bool
        Whether the score's log-odds must be a sum of one term for each column.
    probabilities : str or dict, optional
        For groups that are not recorded, the columns of X with their probabilities, as in
        `{"race": ["p_white", "p_black"]}`. They are no inputs, and only `fit` needs them.
    separately : bool
        Whether to equalise each sensitive feature alone, instead of their intersections.
    reference : dict, optional
        For a method that aims at the impact ratio, as in `{"sex": "male"}`.
    min_group : int or str, optional
        The rows that a group needs to steer training: 30 by default, or a share such as `"2%"`.
    missing_groups : {"refuse", "drop", "group"}
        What to do with training rows whose group is missing.
    min_category_rows : int
        Categories with fewer training rows are pooled.
    random_state : int, RandomState or None
        Seeds the weights, the batches and any inner folds.
    **settings
        The method's own, such as `alpha=0.5, epochs=20`. In `set_params` and grids,
        `base__trees` reaches into an inner method.

    Attributes
    ----------
    classes_, positive_ : the two labels in sorted order, and the positive one.
    method_ : the method, with every setting resolved.
    model_ : the fitted model, in NumPy alone.
    choice_ : what inner validation chose, for the methods that choose.
    curves_ : each training loss, as pairs of a step and a value.
    n_features_in_, feature_names_in_ : as in scikit-learn.

    Examples
    --------
    >>> model = FairClassifier("thresholds", base="boosting", definition="eq_opp")
    >>> model.fit(X, y, sensitive_features=sex)
    >>> decisions = model.predict(X, sensitive_features=sex)
    """

    classes_: np.ndarray
    positive_: Any
    method_: Method
    model_: FittedModel
    n_features_in_: int
    _columns: list[str]
    _protected: Protected

    # Requested by default: a fair model that quietly got no groups would be the worse surprise.
    __metadata_request__fit: ClassVar = {"sensitive_features": True}
    __metadata_request__predict: ClassVar = {"sensitive_features": True}
    __metadata_request__predict_proba: ClassVar = {"sensitive_features": True}
    __metadata_request__score: ClassVar = {"sensitive_features": True}

    def __init__(
        self,
        method: Any = "arl",
        *,
        positive: Any = None,
        favorable: Any = None,
        threshold: float | None = None,
        select: float | None = None,
        cost: Any = None,
        monotone: Any = None,
        additive: bool = False,
        probabilities: Any = None,
        separately: bool = False,
        reference: Any = None,
        min_group: Any = None,
        missing_groups: str = "refuse",
        min_category_rows: int = 1,
        random_state: Any = 0,
        **settings: Any,
    ) -> None:
        self._settings = settings
        self.method = method
        self.positive = positive
        self.favorable = favorable
        self.threshold = threshold
        self.select = select
        self.cost = cost
        self.monotone = monotone
        self.additive = additive
        self.probabilities = probabilities
        self.separately = separately
        self.reference = reference
        self.min_group = min_group
        self.missing_groups = missing_groups
        self.min_category_rows = min_category_rows
        self.random_state = random_state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(upgrades.classifier_state(state))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.classifier_tags.multi_class = False
        if _learns_a_representation(self):
            tags.transformer_tags = TransformerTags()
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
            Any two labels. Predictions come back as these.
        sensitive_features : array, DataFrame or dict, optional
            One column, or several whose intersections are the groups.
        sample_weight, id, time : array, optional
            Inner validation keeps the rows of one `id` together, or else follows `time`.
        """
        method, seed = self._make_method(), self._seed()
        direction: Direction = "unknown" if self.favorable is None else "stated"
        policy = PolicyOptions.of(vars(self)).policy(direction=direction)
        if not isinstance(self.min_category_rows, Integral) or self.min_category_rows < 1:
            raise InputError(f"min_category_rows must be 1 or more, not {self.min_category_rows}.")
        table, target = inputs.as_table(X), inputs.as_target(y)
        columns = list(table.columns)
        table, chances = inputs.split_probabilities(table, self.probabilities)
        table = inputs.typed(table)
        inputs.check_rows(_indexed(X, table), _indexed(y, target), sensitive_features)
        if sensitive_features is None and not chances and method.learns_from_groups():
            raise InputError(
                f"{method.title[0].upper()}{method.title[1:]} learns from the groups: call "
                "fit(X, y, sensitive_features=...). In a Pipeline, first call "
                "sklearn.set_config(enable_metadata_routing=True)."
            )
        given = {"sample_weight": sample_weight, "id": id, "time": time}
        rows = inputs.as_rows(sensitive_features, self.missing_groups, _indexed(X, table), **given)
        groups, facts = None if sensitive_features is None else rows.protected, rows.facts
        protected = Protected() if groups is None else Protected.find(table, groups)
        if not (keep := self._kept_rows(groups, facts, len(table))).all():
            table, target = table[keep].reset_index(drop=True), target[keep]
            groups = None if groups is None else groups[keep].reset_index(drop=True)
            facts = {name: values[keep] for name, values in facts.items()}
            chances = {name: own[keep].reset_index(drop=True) for name, own in chances.items()}
        classes = inputs.two_classes(target)
        is_one = groups is not None and not chances and len(groups.drop_duplicates()) < 2
        if is_one and method.learns_from_groups():
            raise InputError("Every row is in one group, so there is nothing to compare.")
        positive = self._positive_place(method, classes)
        labels = rows.target.cast(target == classes[positive])

        problem = protected.problem(table, labels, groups, int(self.min_category_rows), seed)
        if chances:
            known = pd.DataFrame() if groups is None else groups
            check_probable(own := grouped(known, chances, facts.get("weights")))
            problem = replace(problem, groups=replace(own, table_sizes=own.sizes))
        favorable, choices = self._favorable(classes, positive), _favorable_choices(classes)
        if policy.select and not policy.has_direction:
            raise InputError(f"select= needs to know which outcome is the good one. Add {choices}.")
        comparison = read_comparison(
            GroupOptions.of(vars(self) | {"favorable": None}), problem.groups
        )
        problem = replace(
            problem,
            groups=replace(problem.groups, comparison=comparison),
            policy=replace(policy, favorable=favorable),
            favorable_choices=choices,
            target=replace(rows.target, favorable=favorable, direction=direction),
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

        self.classes_, self.positive_ = classes, classes[positive]
        self.method_, self.model_ = method, fit.model
        self.choice_, self.curves_ = fit.choice, fit.curves
        self.n_features_in_ = len(columns)
        vars(self).pop("feature_names_in_", None)
        if _has_names(X):
            self.feature_names_in_ = np.array(columns, dtype=object)
        self._columns, self._protected = columns, protected
        return self

    def predict(self, X: Any, *, sensitive_features: Any = None) -> np.ndarray:
        """Decide by the model's own rule. Only per-group thresholds read `sensitive_features`."""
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
        decisions = self.model_.decide(table)[1]
        return self.classes_[decisions if self.positive_ == self.classes_[1] else 1 - decisions]

    def predict_proba(self, X: Any, *, sensitive_features: Any = None) -> np.ndarray:
        """Return the scores before any threshold, in one column for each of `classes_`."""
        table = self._table(X, sensitive_features)
        if getattr(self.model_.predictor, "protected", None):
            table = self._protected.with_groups(table, sensitive_features, self.missing_groups)
        scores = self.model_.predictor.score(self.model_.encoder.encode(table))
        return np.column_stack(
            [scores if c == self.positive_ else 1 - scores for c in self.classes_]
        )

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, sensitive_features: Any = None
    ) -> float:
        """Return the accuracy. `fu_scorer` weighs fairness too."""
        decisions = self.predict(X, sensitive_features=sensitive_features)
        inputs.check_rows(_indexed(X, decisions), _indexed(y, np.asarray(y)), None)
        return float(accuracy_score(y, decisions, sample_weight=sample_weight))

    @available_if(_learns_a_representation)
    def transform(self, X: Any) -> np.ndarray | pd.DataFrame:
        """Return the learned representation of each row."""
        table, network = self._table(X, None), self._network()
        values = network.forward(self.model_.encoder.encode(table), network.representation)
        chosen = getattr(self, "_sklearn_output_config", {}).get("transform")
        if (chosen or get_config()["transform_output"]) != "pandas":
            return values
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(values, index, self.get_feature_names_out())

    @available_if(_learns_a_representation)
    def fit_transform(self, X: Any, y: Any, **fit_params: Any) -> Any:
        return self.fit(X, y, **fit_params).transform(X)

    @available_if(_learns_a_representation)
    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        network = self._network()
        width = len(network.biases[network.representation - 1])
        return np.array([f"z{unit}" for unit in range(width)], dtype=object)

    @available_if(_learns_a_representation)
    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose what `transform` returns. TransformerMixin would give every method one."""
        if transform is not None:
            if transform not in _OUTPUTS:
                raise unknown("output", transform, _OUTPUTS)
            self._sklearn_output_config = {"transform": transform}
        return self

    def _network(self) -> Network:
        check_is_fitted(self)
        network = self.model_.predictor
        if not isinstance(network, Network) or not network.representation:
            raise InputError(f"It was fitted as '{self.method_.name}'. Call fit again.")
        return network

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

    def _favorable(self, classes: np.ndarray, positive: int) -> int:
        if self.favorable is None:
            return 1
        if self.favorable not in classes.tolist():
            raise unknown("favorable class", self.favorable, map(str, classes))
        return int(classes.tolist().index(self.favorable) == positive)

    def _positive_place(self, method: Method, classes: np.ndarray) -> int:
        place = inputs.positive_place(classes, self.positive)
        if place is None and method.target_metric() == "fu_eq_opp":
            raise inputs.needs_positive("Equal opportunity", classes)
        if place is None and self.cost is not None:
            raise inputs.needs_positive("cost=", classes)
        return 1 if place is None else place

    def _table(self, X: Any, sensitive_features: Any) -> pd.DataFrame:
        """Columns are found by name where both sides have names, and otherwise by position."""
        check_is_fitted(self)
        table = inputs.as_table(X, find_numbers=False)  # `fit` settled each column's kind.
        inputs.check_rows(_indexed(X, table), None, sensitive_features)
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


def _favorable_choices(classes: np.ndarray) -> str:
    choices = " or ".join(f"favorable={name!r}" for name in classes.tolist())
    return f"{choices}, whichever is good for a person"


def _has_names(X: Any) -> bool:
    names = getattr(X, "column_names", getattr(X, "columns", None))
    return names is not None and any(isinstance(name, str) for name in names)


def _indexed(given: Any, converted: Any) -> Any:
    """Return a stand-in for an argument's rows, which has an index only if the caller's had."""
    return given if isinstance(given, pd.Series | pd.DataFrame) else range(len(converted))


def _warn_of_decisions(model: FittedModel, problem: Problem) -> None:
    policy = model.policy
    if predictions_of(model, problem).confusion.collapsed:
        warn(notices.fit_collapsed(bool(policy.cuts_at_half and has_rare_label(problem))))
    if policy.select and policy.is_off_share:
        warn(notices.fit_off_share(policy.select, policy.reached or 0))
