"""One small problem and small settings, shared so that each network compiles once."""

from dataclasses import replace
from functools import cache

import numpy as np

import fairops
from fairops.data.problem import Problem
from fairops.methods.base import Fit
from fairops.methods.fitting import fit_all
from fairops.methods.registry import METHODS, make_method, method_class
from tests.support import biased_table

OF_CLASSES = [name for name in METHODS if "classes" in method_class(name).targets]
_NETWORK = {"batch_size": 64, "steps": 3, "learning_rate": 0.01}
_LEARNER = _NETWORK | {"hidden": [16, 12], "embedding": 3}
SMALL = {
    "logistic": _NETWORK,
    "zhang": _NETWORK | {"adversary_rate": 0.02},
    "laftr": _NETWORK | {"representation": 3, "hidden": [4], "beta": 0.5, "adversary_rate": 0.02},
    "beutel": _NETWORK | {"representation": 16, "definition": "eq_odds", "adversary_share": 0.8},
    "mlp": _LEARNER,
    "arl": _LEARNER | {"pretrain_steps": 1, "adversary_hidden": [4], "adversary_rate": 0.02},
    "dro": _LEARNER,
    "ipw": _LEARNER | {"by_label": True},
    "penalty": _NETWORK,
    "boosting": {"trees": 10},
    "fair_boosting": {"trees": 10},
    "reweighing": {"trees": 10},
    "reductions": {"trees": 5, "rounds": 6},
    "thresholds": {"base": {"method": "boosting", "trees": 10}},
    "quantiles": {"base": {"method": "boosting", "trees": 10}},
    "auto": {
        "candidates": [
            {"method": "boosting", "trees": 10},
            {"method": "thresholds", "base": {"method": "boosting", "trees": 10}},
        ]
    },
}


def small(name, **changes):
    method = make_method({"method": name, **SMALL.get(name, {}), **changes})
    return method if name in SMALL else method.with_epochs(1)


@cache
def dataset():
    """Three groups, one of them small, and a city that only row 299 has."""
    table = biased_table(400)
    table.loc[::13, "sex"] = "X"
    table.loc[299, "city"] = "centre"
    loaded = fairops.load_dataset(data=table, label="hired", group="sex")
    return replace(loaded, min_category_rows=1)


def problem(rows=slice(100), seed=1):
    return Problem.of(dataset()).take(np.arange(400)[rows], seed)


def fitted(method, rows):
    fit = fit_all([method], [rows])[0][0]
    assert isinstance(fit, Fit), fit
    return fit
