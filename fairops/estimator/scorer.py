"""FU-scores as scikit-learn scorers."""

import inspect
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest

from fairops.data.protected import read_comparison
from fairops.errors import InputError, listing, unknown, warn
from fairops.estimator import inputs
from fairops.estimator.base import FairEstimator
from fairops.methods.base import FU_OF
from fairops.metrics import Amount, Groups, Predictions, Target, undefined_rates
from fairops.model.columns import MISSING
from fairops.options import GroupOptions


def fu_scorer(
    definition: str = "dp",
    *,
    positive: Any = None,
    allow_collapsed: bool = False,
    min_group: int | str | None = None,
) -> "FuScorer":
    """Make a scikit-learn scorer of the FU-score, for any binary classifier or regressor.

    The scorer requests `sensitive_features` and `sample_weight`. An undefined gap scores NaN.

    Parameters
    ----------
    definition : {"dp", "eq_odds", "eq_opp", "fu_ks"}
        What counts as fair. The last is for a regressor.
    positive : label, optional
        The positive class, for another library's classifier. By default yes, true or 1.
    allow_collapsed : bool
        Give a collapsed model its plain score and not 0. One answer for all is perfectly fair, and
        would win many a search.
    min_group : int or str, optional
        A group with fewer scored rows decides no gap while two others have as many. By default
        that is a `FairClassifier`'s own, or 30.

    Examples
    --------
    >>> grid = {"method": ["boosting", "reweighing"]}
    >>> search = GridSearchCV(FairClassifier(), grid, scoring=fu_scorer("dp"))
    >>> with sklearn.config_context(enable_metadata_routing=True):
    ...     search.fit(X, y, sensitive_features=sex)
    """
    if definition not in (known := [*FU_OF, *FU_OF.values(), "fu_ks"]):
        raise unknown("fairness definition", definition, known)
    return FuScorer(FU_OF.get(definition, definition), positive, allow_collapsed, min_group)


@dataclass(frozen=True)
class FuScorer:
    metric: str
    positive: Any
    allow_collapsed: bool
    min_group: int | str | None = None

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner="fu_scorer")
        request.score.add_request(param="sensitive_features", alias=True)
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def __call__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        sensitive_features: Any = None,
        sample_weight: Any = None,
    ) -> float:
        estimator = getattr(estimator, "best_estimator_", estimator)
        last = _last_step(estimator)
        if sensitive_features is None and isinstance(last, FairEstimator):
            # After other steps, X is not what the classifier saw.
            sensitive_features = last._protected.in_table(X) if last is estimator else None
        if sensitive_features is None:
            raise InputError(
                "The FU-score needs sensitive_features. For a search or cross-validation to pass "
                "them on, call sklearn.set_config(enable_metadata_routing=True)."
            )
        inputs.check_rows(X, y, sensitive_features)
        policy = getattr(last, "missing_groups", "refuse")
        rows = inputs.as_rows(sensitive_features, policy, X, sample_weight=sample_weight)
        frame, weights = rows.protected, rows.weights
        takes_groups = "sensitive_features" in inspect.signature(last.predict).parameters
        extra = {"sensitive_features": sensitive_features} if takes_groups else {}
        target, decisions = (
            inputs.as_target(y, "fu_scorer"),
            np.asarray(estimator.predict(X, **extra)),
        )
        if self.metric == "fu_ks":
            kind: Target = Amount()
        else:
            kind, positive = rows.target, self._positive(last, target, decisions)
            target, decisions = target == positive, decisions == positive
        labels, decided = kind.cast(target), kind.cast(decisions)
        kept = (frame != MISSING) | (policy != "drop")
        # Compared alone, each column keeps the rows that lack only another.
        is_alone = getattr(last, "separately", False) and not kept.all(axis=None)
        scores = []
        for columns in [[name] for name in frame] if is_alone else [list(frame)]:
            keep = kept[columns].all(axis=1).to_numpy()
            groups = Groups.of(frame.loc[keep, columns])
            own = None if weights is None else weights[keep]
            both = labels[keep], decided[keep], groups, decided[keep]
            scores.append(self._score(last, Predictions(*both, weights=own, target=kind)))
        return float(np.fmin.reduce(scores))

    def _score(self, classifier: Any, rows: Predictions) -> float:
        comparison = read_comparison(self._comparing(classifier), rows.groups)
        rows = replace(rows, groups=replace(rows.groups, comparison=comparison))
        if isinstance(classifier, FairEstimator):  # Its policy says whether it has collapsed.
            groups = classifier._protected.sized(rows.groups)
            rows = replace(rows, policy=classifier.model_.policy, groups=groups)
        metrics = rows.measure(self.metric)
        for sentence in (
            undefined_rates(rows.labels, rows.groups) if self.metric != FU_OF["dp"] else ()
        ):
            warn(sentence)
        return 0.0 if metrics["collapsed"] and not self.allow_collapsed else metrics[self.metric]

    def _comparing(self, classifier: Any) -> GroupOptions:
        own = {name: getattr(classifier, name, None) for name in ("separately", "min_group")}
        stated = {} if self.min_group is None else {"min_group": self.min_group}
        return GroupOptions.of(own | stated)

    def _positive(self, classifier: Any, target: np.ndarray, decisions: np.ndarray) -> Any:
        known = getattr(classifier, "classes_", None)
        classes = inputs.two_classes(np.append(target, decisions) if known is None else known)
        if unseen := set(target.tolist()) - set(classes.tolist()):
            raise InputError(
                f"y holds {listing(unseen)}, but the model's classes are {listing(classes)}."
            )
        named = getattr(classifier, "positive_", None) if self.positive is None else self.positive
        place = inputs.positive_place(classes, named)
        if place is None and self.metric == FU_OF["eq_opp"]:
            raise inputs.needs_positive("The scorer of equal opportunity", classes)
        return classes[1 if place is None else place]


def _last_step(estimator: Any) -> Any:
    return _last_step(estimator[-1]) if isinstance(estimator, Pipeline) else estimator
