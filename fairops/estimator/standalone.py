"""A fitted estimator as a model whose columns and classes have the user's own names."""

from dataclasses import replace

from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from fairops.errors import InputError
from fairops.estimator.base import FairEstimator
from fairops.estimator.classifier import FairClassifier
from fairops.metrics import Amount
from fairops.model.fitted import FittedModel
from fairops.values import match_key, tidy


def model_of(estimator: FairEstimator) -> FittedModel:
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        name = type(estimator).__name__
        raise InputError(f"This {name} is not fitted. Call its `fit` first.") from None
    model = replace(estimator.model_, classes=Amount.classes)
    if isinstance(estimator, FairClassifier):
        negative = next(label for label in estimator.classes_ if label != estimator.positive_)
        model = replace(model, classes=(tidy(negative), tidy(estimator.positive_)))
    if not model.rule:
        return model
    # The groups come from the columns of X that hold them, or else from columns of their names.
    protected, taken = estimator._protected, {match_key(c.name) for c in model.encoder.columns}
    names = protected.sources or [
        f"{name}_group" if match_key(name) in taken else name for name in protected.names
    ]
    columns = (replace(c, name=name) for c, name in zip(model.rule.protected, names, strict=True))
    return replace(model, rule=replace(model.rule, protected=tuple(columns)))
