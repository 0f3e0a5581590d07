"""What an outside model's settings tell: its constraints, and how to fit it to other rows."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from fairops.data.constraints import UNCONSTRAINED, Constraints
from fairops.methods._own import column_settings, constraining, tracing
from fairops.methods._own.layout import Layout
from fairops.methods.own_classifier import tamed
from fairops.model.fitted import FittedModel
from fairops.model.pickled import comes_from
from fairops.model.pipelines import flattened, transformed
from fairops.outside.model import OutsideModel
from fairops.own_warnings import speaking


def stated_constraints(model: OutsideModel, rows: pd.DataFrame) -> Constraints:
    """Name the constraints in the settings of a model that takes these rows."""
    own = model.predictor
    *steps, learner = flattened(own.estimator)
    if comes_from(learner, "lightgbm.basic"):
        from lightgbm import LGBMClassifier

        learner = LGBMClassifier(**{k: v for k, v in learner.params.items() if "constraint" in k})
    if not (hasattr(learner, "get_params") and column_settings.has_constraints(learner)):
        return UNCONSTRAINED
    columns, features = {one.name: one.column for one in own.inputs}, own.frame(rows)
    origins = [
        tracing.Origin(
            frozenset([column.name] if column else []), column.kind if column else "other"
        )
        for column in map(columns.get, own.names)
    ]
    for step in steps:
        origins, features = tracing.after(step, origins, features), transformed([step], features)
    column_settings.follow_columns(learner := clone(learner), Layout((), ()).after(features))
    return constraining.read(tracing.Learner(learner, origins, features), is_additive=True)


def refitted(
    model: FittedModel, rows: pd.DataFrame, labels: np.ndarray, seed: int
) -> OutsideModel | None:
    """Fit a model's learner and settings to these rows, or return None if that cannot be done."""
    if not isinstance(model, OutsideModel) or model.predictor.source.classes is None:
        return None
    own = model.predictor
    try:
        with speaking(own.source.name):
            learner: Any = tamed(clone(own.estimator), seed)
            if learner is own.estimator:  # A frozen one does not learn.
                return None
            learner.fit(own.frame(rows), np.asarray(own.estimator.classes_)[labels])
    except MemoryError:
        raise
    except Exception:  # It may need more than rows, such as a set to stop early on.
        return None
    return replace(model, predictor=replace(own, source=replace(own.source, estimator=learner)))
