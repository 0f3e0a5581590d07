"""Find out which fair-learning method to use on your data, and get the model."""

import os
from importlib import import_module
from typing import Any

from fairops._lazy import submodule
from fairops._moved import forward_old_imports

__version__ = "0.1.0"

# Loaded on first use, so that `import fairops` and `fairops --help` stay instant.
_HOMES = {
    "FairClassifier": "fairops.estimator",
    "InputError": "fairops.errors",
    "alternatives": "fairops.commands.alternatives",
    "analyze": "fairops.commands.analyze",
    "audit": "fairops.commands.audit",
    "benchmark": "fairops.commands.benchmark",
    "explain": "fairops.commands.explain",
    "fu_scorer": "fairops.estimator",
    "load_dataset": "fairops.data.loading",
    "predict": "fairops.commands.predict",
    "promote": "fairops.commands.promote",
    "search": "fairops.commands.search",
    "synthesize": "fairops.commands.synthesize",
}
__all__ = sorted(_HOMES)
forward_old_imports()
# MLflow reads this at each event, so it holds where MLflow was imported first, and in workers.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        return submodule(__name__, name)
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
