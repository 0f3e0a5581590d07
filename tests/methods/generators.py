"""What the tests of the generative methods share, so that only one game is ever compiled."""

from contextlib import contextmanager
from functools import cache
from unittest import mock

import numpy as np

import fairops
from fairops.engine.backend import tf
from tests.support import biased_table

NARROW = {"batch_size": 64, "noise": 4, "hidden": [24], "label_hidden": [], "group_hidden": [12]}
NARROW |= {"bins": 5}


@contextmanager
def uncompiled():
    """Run the engine's loop op by op: slow for each step, but with no seconds of compiling."""
    tf.config.run_functions_eagerly(True)
    barrier = "tensorflow.compiler.tf2xla.python.xla.optimization_barrier"
    try:
        with mock.patch(barrier, lambda *tensors: list(tensors)):
            yield
    finally:
        tf.config.run_functions_eagerly(False)


def hiring_table(seed=0):
    """With the label in the middle, empty cells, rare categories and awkward names."""
    table = biased_table(3000, seed)
    table["years"] = table["years"].astype("Int64").mask(np.arange(3000) % 20 == 0)
    table["city"] = table["city"].replace({"east": "<b>x</b>", "west": "=1+1"})
    table.loc[:3, "city"] = ["rare one", "rare two", "rare one", None]
    table["hired"] = np.where(table["hired"], "yes", "no")
    return table[["skill", "hired", "years", "sex", "club", "city"]]


@cache
def hiring():
    return fairops.load_dataset(data=hiring_table(), label="hired", group="sex")
