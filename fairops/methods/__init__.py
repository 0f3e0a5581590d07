"""One file a method: its settings, networks and losses. `registry` lists them."""

from functools import partial

from fairops._lazy import submodule

__getattr__ = partial(submodule, __name__)
