"""`FairRegressor`: any registered method that predicts an amount."""

from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import check_array

from fairops.errors import InputError, warn
from fairops.estimator import inputs, notices
from fairops.estimator.base import FairEstimator, Labels, indexed
from fairops.methods.base import Method
from fairops.metrics import Amount


class FairRegressor(RegressorMixin, FairEstimator):
    """A regressor trained by one of the methods that `fairops methods` lists for amounts.

    Parameters
    ----------
    method : str or regressor, optional
        The default, `fair_boosting`, learns from `sensitive_features` in `fit`, and never reads
        them to predict. Without any, it warns and is plain `boosting`. `quantiles` reads the
        groups to predict, and takes your own regressor as its `base`.
    favorable : {"high", "low"}, optional
        Which end of the amount is good for a person. `mean_gap` and reasons need it.
    monotone, additive, separately, reference, min_group, missing_groups, min_category_rows
        As in `FairClassifier`, with the amount in place of the score.
    random_state : int, RandomState or None
        Seeds the weights, the batches and any inner folds.
    **settings
        The method's own, such as `definition="ks_parity", goal=0.9`.

    Examples
    --------
    >>> model = FairRegressor("quantiles", strength=0.5).fit(X, wage, sensitive_features=sex)
    >>> amounts = model.predict(X, sensitive_features=sex)
    """

    def __init__(
        self,
        method: Any = None,
        *,
        favorable: str | None = None,
        monotone: Any = None,
        additive: bool = False,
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
        self.favorable = favorable
        self.monotone = monotone
        self.additive = additive
        self.separately = separately
        self.reference = reference
        self.min_group = min_group
        self.missing_groups = missing_groups
        self.min_category_rows = min_category_rows
        self.random_state = random_state

    def predict(self, X: Any, *, sensitive_features: Any = None) -> np.ndarray:
        """Return the amounts, in the units of y. Only `quantiles` reads `sensitive_features`."""
        return self._decide(X, sensitive_features)

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, sensitive_features: Any = None
    ) -> float:
        """Return R². `fu_scorer("fu_ks")` weighs fairness too."""
        amounts = self.predict(X, sensitive_features=sensitive_features)
        inputs.check_rows(indexed(X, amounts), indexed(y, np.asarray(y)), None)
        return float(r2_score(y, amounts, sample_weight=sample_weight))

    def _method_for(self, sensitive_features: Any) -> Method:
        if is_plain := self.method is None and sensitive_features is None and not self._settings:
            warn(notices.fit_without_groups())
        return self._make_method("boosting" if is_plain else "fair_boosting")

    def _labels(self, y: np.ndarray, method: Method) -> Labels:
        choices = "favorable='high' or favorable='low', whichever is good for a person"
        if self.favorable not in (None, *Amount.classes):
            raise InputError(f"y is an amount. Give {choices}.")
        amounts = check_array(y, ensure_2d=False, dtype=float, input_name="y")
        return Labels(amounts, Amount("y", favorable=int(self.favorable != "low")), choices, {})
