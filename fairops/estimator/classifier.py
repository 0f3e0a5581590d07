"""`FairClassifier`: any registered method, fitted and scored by the code that benchmarks use."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags, TransformerTags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from fairops.errors import InputError, unknown
from fairops.estimator import inputs, upgrades
from fairops.estimator.base import FairEstimator, Labels, indexed
from fairops.methods.base import Method
from fairops.metrics import Target
from fairops.model.predictors import Network

_OUTPUTS = ("default", "pandas")


def _learns_a_representation(estimator: "FairClassifier") -> bool:
    return "representation" in (estimator._setting_names(estimator.method) or ())


class FairClassifier(ClassifierMixin, FairEstimator):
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

    __metadata_request__predict_proba: ClassVar = {"sensitive_features": True}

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
        tags.classifier_tags.multi_class = False
        if _learns_a_representation(self):
            tags.transformer_tags = TransformerTags()
        return tags

    def predict(self, X: Any, *, sensitive_features: Any = None) -> np.ndarray:
        """Decide by the model's own rule. Only per-group thresholds read `sensitive_features`."""
        decisions = self._decide(X, sensitive_features)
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
        inputs.check_rows(indexed(X, decisions), indexed(y, np.asarray(y)), None)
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

    def _labels(self, y: np.ndarray, method: Method) -> Labels:
        classes = inputs.two_classes(y)
        positive, choices = self._positive_place(method, classes), _favorable_choices(classes)
        if self.select and self.favorable is None:
            raise InputError(f"select= needs to know which outcome is the good one. Add {choices}.")
        target = Target(favorable=self._favorable(classes, positive))
        fitted = {"classes_": classes, "positive_": classes[positive]}
        return Labels(target.cast(y == classes[positive]), target, choices, fitted)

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


def _favorable_choices(classes: np.ndarray) -> str:
    choices = " or ".join(f"favorable={name!r}" for name in classes.tolist())
    return f"{choices}, whichever is good for a person"
