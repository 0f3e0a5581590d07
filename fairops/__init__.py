"""Find out which fair-learning method to use on your data, and get the model."""

from importlib import import_module
from typing import Any

from fairops._lazy import submodule

__version__ = "0.1.0"

# Loaded on first use, so that `import fairops` and `fairops --help` stay instant.
_HOMES = {
    "FairClassifier": "fairops.estimator",
    "InputError": "fairops.errors",
    "analyze": "fairops.experiments.analyze",
    "audit": "fairops.analysis.audit",
    "benchmark": "fairops.experiments.benchmark",
    "fu_scorer": "fairops.estimator",
    "load_dataset": "fairops.data.loading",
    "predict": "fairops.experiments.predict",
    "promote": "fairops.experiments.promote",
    "search": "fairops.experiments.search",
    "synthesize": "fairops.experiments.synthesize",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        return submodule(__name__, name)
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
