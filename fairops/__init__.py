"""Find out which fair-learning method to use on your data, and get the model."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from fairops import errors
from fairops.errors import InputError

__version__ = "0.2.0"
__all__ = [
    "FairClassifier",
    "FairRegressor",
    "InputError",
    "alternatives",
    "analyze",
    "audit",
    "benchmark",
    "bisg",
    "errors",
    "explain",
    "export",
    "fu_scorer",
    "load_dataset",
    "pipeline",
    "predict",
    "promote",
    "search",
    "synthesize",
]
# MLflow reads this at each event, so it holds where MLflow was imported first, and in workers.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")

if TYPE_CHECKING:  # Editors read these; a program loads each on first use, to start quickly.
    from fairops.data.loading import load_dataset
    from fairops.estimator import FairClassifier, FairRegressor, fu_scorer
    from fairops.features.alternatives.steps import alternatives
    from fairops.features.analyze.steps import analyze
    from fairops.features.audit.steps import audit
    from fairops.features.benchmark.steps import benchmark
    from fairops.features.bisg.steps import bisg
    from fairops.features.explain.steps import explain
    from fairops.features.export.steps import export
    from fairops.features.pipeline.steps import pipeline
    from fairops.features.predict.steps import predict
    from fairops.features.promote.steps import promote
    from fairops.features.search.steps import search
    from fairops.features.synthesize.steps import synthesize
else:

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'fairops' has no attribute {name!r}")
        core = {
            "FairClassifier": "estimator",
            "FairRegressor": "estimator",
            "fu_scorer": "estimator",
            "load_dataset": "data.loading",
        }
        home = core.get(name, f"features.{name}.steps")
        return getattr(import_module(f"fairops.{home}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
