"""Whether a fitted model holds the rows that it was trained on, as nearest neighbours do."""

import os
import pickle
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fairops.model.fitted import FittedModel
from fairops.model.pickled import Pickled

# Scikit-learn's names for rows, or for a score of each, whatever their shape.
_ROWS = {"_fit_X", "support_vectors_", "X_train_", "X_fit_", "oob_decision_function_"}
_FEWEST_ROWS = 10


def holds_rows(model: FittedModel) -> bool:
    """Only a user's classifier can. It is unpickled, so the model must be one just trained.

    A table counts as rows if it is tall, and as wide as the inputs of some part of the classifier.
    """
    encoder = model.encoder
    widths = {len(encoder.columns), len(encoder.numbers) + sum(encoder.widths)}
    parts = _parts(model.predictor)
    if not any(isinstance(part, Pickled) for part in parts):
        return False
    payloads = (part.payload.tobytes() for part in parts if isinstance(part, Pickled))
    parts = _parts([pickle.loads(payload) for payload in payloads])
    states = [vars(part) for part in parts if hasattr(part, "__dict__")]
    if any(_ROWS & state.keys() for state in states):
        return True
    widths |= {state["n_features_in_"] for state in states if "n_features_in_" in state}
    quantiles = {id(state.get("quantiles_")) for state in states}
    shapes = (part.shape for part in parts if _is_table(part) and id(part) not in quantiles)
    return any(width in widths and rows > max(width, _FEWEST_ROWS) for rows, width in shapes)


def _is_table(part: Any) -> bool:
    if isinstance(part, np.ndarray):
        return part.ndim == 2 and part.dtype.kind in "fO"
    return isinstance(part, pd.DataFrame) or (sparse.issparse(part) and part.ndim == 2)


def _parts(whole: Any) -> list[Any]:
    """Every object that a pickle of `whole` would hold."""
    found = []

    class Noting(pickle.Pickler):
        def reducer_override(self, part: Any) -> Any:
            if not isinstance(part, type):
                found.append(part)
            return NotImplemented

    with open(os.devnull, "wb") as nowhere:
        Noting(nowhere).dump(whole)
    return found
