"""The stacked trainer. It knows no method by name.

The members of a stack are folds × settings. Weights are indexed [fold, input, setting, output],
activations [fold, setting, unit, row] and losses [fold, setting, 1, 1].
"""

from functools import partial

from fairops._lazy import submodule

__getattr__ = partial(submodule, __name__)
