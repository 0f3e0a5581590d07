"""What a classifier or pipeline takes, by its signatures."""

import inspect
from collections.abc import Iterator
from typing import Any

from fairops.model.pickled import comes_from

GROUPS = "sensitive_features"


def route(classifier: Any, argument: str) -> str | None:
    """The keyword by which `fit` takes this argument; in a pipeline, its last step's."""
    if hasattr(classifier, "steps"):
        name, last = classifier.steps[-1]
        inner = route(last, argument)
        return inner and f"{name}__{inner}"
    # Fairlearn's reductions take the groups among their **kwargs.
    is_reduction = comes_from(classifier, "fairlearn.reductions")
    if takes(classifier.fit, argument) or (is_reduction and argument == GROUPS):
        return argument
    search = hasattr(classifier, "scoring") and hasattr(classifier, "estimator")
    return route(classifier.estimator, argument) if search else None


def members(model: Any) -> list[Any]:
    """The estimators that a wrapper, a search or an ensemble hands its own columns to."""
    from sklearn.frozen import FrozenEstimator

    given = {} if isinstance(model, FrozenEstimator) else model.get_params(deep=False)
    named = given.get("estimators")
    pairs = [pair for pair in named if isinstance(pair, list | tuple)] if named else []
    found = [given.get("estimator"), *(pair[1] for pair in pairs)]
    return [one for one in found if hasattr(one, "get_params")]


def steps_of(model: Any) -> list[Any]:
    from sklearn.pipeline import Pipeline

    return list(model.steps) if isinstance(model, Pipeline) else []


def parts(model: Any) -> Iterator[Any]:
    """The model, and the steps and members in it at any depth."""
    yield model
    steps = [step for _, step in steps_of(model) if hasattr(step, "get_params")]
    for part in steps or members(model):
        yield from parts(part)


def takes(method: Any, argument: str) -> bool:
    return argument in inspect.signature(method).parameters


def is_regressor(model: Any) -> bool:
    from sklearn import base

    return hasattr(model, "__sklearn_tags__") and base.is_regressor(model)


def scoring_method(classifier: Any) -> str | None:
    """Name the method that gives its scores. Fairlearn's random classifiers give only chances,
    and one that learns from the groups may give only decisions."""
    if is_regressor(classifier):
        return "predict"
    names = ["predict_proba", "decision_function", "_pmf_predict"]
    names += ["predict"] * bool(route(classifier, GROUPS))
    return next((name for name in names if hasattr(classifier, name)), None)


def picks_columns(classifier: Any) -> bool:
    from sklearn.compose import ColumnTransformer

    return any(isinstance(part, ColumnTransformer) for part in classifier.get_params().values())


def named_parameters(classifier: Any) -> set[str]:
    """List the parameters that it declares. XGBoost and LightGBM silently take any others too."""
    makers = [vars(kind).get("__init__") for kind in type(classifier).__mro__]
    return {name for maker in filter(None, makers) for name in inspect.signature(maker).parameters}
