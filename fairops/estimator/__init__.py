"""The scikit-learn face: every method as a classifier, and scorers to choose among them."""

from fairops.estimator.classifier import FairClassifier
from fairops.estimator.scorer import fu_scorer

__all__ = ["FairClassifier", "fu_scorer"]
