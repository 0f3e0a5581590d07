"""A model of a small table in a folder, as `promote` would store it."""

import warnings
from pathlib import Path

import fairops
from fairops.data.problem import Problem
from fairops.data.summarizing import for_storing
from fairops.methods.fitting import fit_all
from fairops.methods.registry import make_method
from fairops.tracking.models import save_model


def store(table, folder, method="boosting", group="sex", **options):
    with warnings.catch_warnings(action="ignore"):
        data = fairops.load_dataset(data=table, group=group, **options)
    rows = Problem.of(data)
    spec = {"method": method} if isinstance(method, str) else method
    ((fit,),) = fit_all([make_method(spec)], [rows])
    model = for_storing(fit.model, rows, data.classes)
    save_model(model, Path(folder))
    return model
