"""A fitted classifier as a pickle, with the packages that it takes to load."""

import io
import pickle
from functools import cache
from importlib import metadata
from types import FunctionType
from typing import Any

import numpy as np

# It reads every installed package's metadata, which takes longer than most fits.
_distributions = cache(metadata.packages_distributions)
_ALWAYS_THERE = {"numpy", "pandas", "pyarrow", "scipy"}


def pickled(classifier: Any) -> tuple[np.ndarray, list[str]]:
    modules = {"sklearn"}

    class Noting(pickle.Pickler):
        def reducer_override(self, given: Any) -> Any:
            if isinstance(given, type | FunctionType):
                modules.add(given.__module__.partition(".")[0])
            return NotImplemented

    Noting(payload := io.BytesIO()).dump(classifier)
    # A stranger's package has our name on PyPI, so it must never be required.
    others = modules - _ALWAYS_THERE - {"fairops"}
    names = {name for module in others for name in _distributions().get(module, [])}
    requirements = [f"{name}=={metadata.version(name)}" for name in sorted(names)]
    return np.frombuffer(payload.getvalue(), np.uint8), requirements
