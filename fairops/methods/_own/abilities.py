"""What a classifier or pipeline takes, by its signatures."""

import inspect
from typing import Any

GROUPS = "sensitive_features"


def route(classifier: Any, argument: str) -> str | None:
    """The keyword by which `fit` takes this argument; in a pipeline, its last step's."""
    if hasattr(classifier, "steps"):
        name, last = classifier.steps[-1]
        inner = route(last, argument)
        return inner and f"{name}__{inner}"
    # Fairlearn's reductions take the groups among their **kwargs.
    is_reduction = any(
        kind.__module__.startswith("fairlearn.reductions") for kind in type(classifier).__mro__
    )
    if takes(classifier.fit, argument) or (is_reduction and argument == GROUPS):
        return argument
    search = hasattr(classifier, "scoring") and hasattr(classifier, "estimator")
    return route(classifier.estimator, argument) if search else None


def takes(method: Any, argument: str) -> bool:
    return argument in inspect.signature(method).parameters


def scoring_method(classifier: Any) -> str | None:
    """Fairlearn's random classifiers give only the chance of each decision. One that learns from
    the groups may have no scores at all."""
    names = ["predict_proba", "decision_function", "_pmf_predict"]
    names += ["predict"] * bool(route(classifier, GROUPS))
    return next((name for name in names if hasattr(classifier, name)), None)


def picks_columns(classifier: Any) -> bool:
    from sklearn.compose import ColumnTransformer

    return any(isinstance(part, ColumnTransformer) for part in classifier.get_params().values())


def named_parameters(classifier: Any) -> set[str]:
    """XGBoost and LightGBM take any others too, and pass a misspelt one over."""
    makers = [vars(kind).get("__init__") for kind in type(classifier).__mro__]
    return {name for maker in filter(None, makers) for name in inspect.signature(maker).parameters}
