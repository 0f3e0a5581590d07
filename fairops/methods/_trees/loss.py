"""Our own gradients in scikit-learn's histogram boosting.

Its base class for losses is private. LightGBM and XGBoost have public hooks, but the first needs
the system's OpenMP and the second brings CUDA.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn._loss.loss import HalfBinomialLoss

Extra = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""A function from the margins before a tree to what each row's gradient and Hessian gain."""


class Loss(HalfBinomialLoss):
    """Weighted cross-entropy. Given the weights itself, boosting would take ten times as long,
    binning each column by weighted quantiles."""

    def __init__(self, weights: np.ndarray, extra: Extra | None = None) -> None:
        super().__init__()
        self.weights, self.extra = np.ascontiguousarray(weights, dtype=float), extra

    def fit_intercept_only(self, y_true: np.ndarray, sample_weight: None = None) -> Any:
        return super().fit_intercept_only(y_true, self.weights)

    def gradient_hessian(self, **given: Any) -> Any:
        gradient, hessian = super().gradient_hessian(**given | {"sample_weight": self.weights})
        if self.extra:
            more_gradient, more_hessian = self.extra(given["raw_prediction"].ravel())
            gradient += self.weights * more_gradient
            hessian += self.weights * more_hessian
        return gradient, hessian
