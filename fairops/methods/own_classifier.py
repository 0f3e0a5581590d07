import json
import pickle
import pkgutil
from functools import cache
from importlib import metadata
from typing import Any, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from fairops.data.problem import Problem
from fairops.errors import unknown
from fairops.methods.base import Failure, Fit, Method, Outcome
from fairops.model.fitted import FittedModel
from fairops.model.predictors import Pickled

# It reads every installed package's metadata, which takes longer than most fits.
_distributions = cache(metadata.packages_distributions)


class OwnClassifier(Method):
    """Your own scikit-learn classifier, on the scaled numbers and one-hot categories."""

    name = "sklearn"
    needs_groups = False
    takes_weights = overfits = True

    classifier: str = Field(
        "sklearn.linear_model.LogisticRegression", description="The import path of its class."
    )
    params: dict[str, Any] = Field({}, description="Arguments of that class.")

    @field_validator("params")
    @classmethod
    def _whole_number_keys(cls, params: dict[str, Any]) -> dict[str, Any]:
        """JSON turns the classes in `class_weight: {0: 1, 1: 5}` into text; turn them back."""
        return {
            name: {int(k) if k in ("0", "1") else k: v for k, v in value.items()}
            if isinstance(value, dict)
            else value
            for name, value in params.items()
        }

    def __hash__(self) -> int:
        return hash((self.classifier, json.dumps(self.params, sort_keys=True, default=str)))

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        from sklearn.base import BaseEstimator, is_classifier

        try:
            kind: Any = pkgutil.resolve_name(self.classifier)
        except (ImportError, AttributeError, ValueError) as error:
            raise ValueError(f"cannot import '{self.classifier}': {error}.") from None
        if BaseEstimator not in getattr(kind, "__mro__", ()):
            raise ValueError(f"'{self.classifier}' is not a scikit-learn classifier.")
        try:
            built = kind(**self.params)
        except TypeError as error:
            for key in self.params.keys() - set(kind._get_param_names()):
                raise unknown("parameter", key, kind._get_param_names()) from None
            raise ValueError(f"{error}.") from None
        scores = hasattr(built, "predict_proba") or hasattr(built, "decision_function")
        if not (is_classifier(built) and scores):
            raise ValueError(f"'{self.classifier}' is not a classifier that gives scores.")
        if hasattr(built, "_parameter_constraints"):
            built._validate_params()
        return self

    def obstacle(self, problem: Problem) -> str | None:
        from sklearn.utils.validation import has_fit_parameter

        kind = pkgutil.resolve_name(self.classifier)
        if problem.weights is not None and not has_fit_parameter(kind, "sample_weight"):
            return f"{self.classifier} takes no row weights"
        return super().obstacle(problem)

    def fit_one(self, problem: Problem) -> Outcome:
        built = pkgutil.resolve_name(self.classifier)(**self.params)
        if built.get_params().get("random_state", 0) is None:
            built.set_params(random_state=problem.seed)
        weights = {} if problem.weights is None else {"sample_weight": problem.unit_weights}
        try:
            payload = pickle.dumps(built.fit(problem.encoded.dense(), problem.labels, **weights))
            predictor = Pickled(np.frombuffer(payload, np.uint8), self._requirements())
            predictor.score(problem.encoder.encode(problem.table.head(2)))
        except Exception as error:  # It is the user's code, and the other models should finish.
            return Failure(f"{self.classifier} raised {type(error).__name__}: {error}")
        return Fit(FittedModel(problem.encoder, predictor))

    def _requirements(self) -> list[str]:
        module = self.classifier.partition(".")[0]
        others = [] if module == "sklearn" else _distributions().get(module, [])
        return [f"{name}=={metadata.version(name)}" for name in ["scikit-learn", *others]]
