"""The scikit-learn face: every method as an estimator, and scorers to choose among them."""

from fairops.estimator.classifier import FairClassifier
from fairops.estimator.regressor import FairRegressor
from fairops.estimator.scorer import fu_scorer

__all__ = ["FairClassifier", "FairRegressor", "fu_scorer"]
