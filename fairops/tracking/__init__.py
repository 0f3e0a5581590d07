"""The only code that talks to MLflow."""

from functools import partial

from fairops._lazy import submodule

__getattr__ = partial(submodule, __name__)
