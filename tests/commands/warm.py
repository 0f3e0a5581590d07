"""Imported by the fork server alone: what every command would otherwise do once for itself."""

import gc
import tempfile
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

import numpy as np
import pandas as pd
import sqlalchemy.orm

from fairops import features
from fairops.features.search.plots import heat_maps_png
from fairops.methods import own_classifier
from fairops.model.encoder import Encoder
from fairops.model.fitted import FittedModel
from fairops.model.predictors import Constant
from fairops.tracking.models import save_model
from tests.commands import small_search

for module in (
    "alembic.command",
    "fairops.cli",
    *(f"fairops.features.{one.name}.steps" for one in iter_modules(features.__path__)),
    "mlflow.cli",
    "mlflow.store.tracking.sqlalchemy_store",
    "optuna.storages._rdb.models",
    "sklearn.ensemble",
    "sklearn.naive_bayes",
):
    import_module(module)
small_search.shrink()
sqlalchemy.orm.configure_mappers()
own_classifier._distributions()
heat_maps_png(pd.DataFrame({"a": [1]}), np.ones(1), "auc")
with tempfile.TemporaryDirectory() as folder:
    save_model(FittedModel(Encoder((), ()), Constant(0.5)), Path(folder) / "model")
gc.freeze()
