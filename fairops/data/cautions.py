"""What in a user's table would make a benchmark misleading."""

import re

import numpy as np
import pandas as pd

from fairops.data.dataset import Dataset
from fairops.data.protected import doubtful_groups
from fairops.metrics import Groups, auc
from fairops.model.columns import Column

_ENOUGH_ROWS = 20  # In fewer, any column may be unique or match the label by chance.
_GIVEAWAY_AUC = 0.99
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|key|index)$)|[a-z](Id|ID)$")
_DATE = r"\d{4}-\d\d-\d\d.*|\d\d?[./-]\d\d?[./-]\d{4}.*"


def cautions(dataset: Dataset) -> list[str]:
    found = doubtful_groups(Groups.of(dataset.groups))
    labels = dataset.labels.to_numpy()
    for column in dataset.inputs:
        if fault := _fault(column, dataset.table[column.name], labels):
            found.append(
                f"Column '{column.name}' {fault} Leave it out with --drop '{column.name}'."
            )
    return found


def _fault(column: Column, values: pd.Series, labels: np.ndarray) -> str | None:
    if values.isna().all():
        return "is empty."
    if len(values) < _ENOUGH_ROWS:
        return None
    if column.kind == "category" and values.cat.categories.str.fullmatch(_DATE).all():
        return "holds dates, which a model reads as unrelated categories."
    if _is_identifier(column, values.dropna()):
        return "looks like an identifier, from which a model learns nothing that carries over."
    if _separation(column, values, labels) >= _GIVEAWAY_AUC:
        return "gives the label away: it predicts it almost perfectly by itself."
    return None


def _is_identifier(column: Column, values: pd.Series) -> bool:
    distinct = values.nunique()
    if distinct < max(_ENOUGH_ROWS, 0.9 * len(values)):
        return distinct >= _ENOUGH_ROWS and bool(_ID_NAME.search(column.name))
    if column.kind == "category":
        return True
    counts_up = values.max() - values.min() < 1.5 * distinct or values.is_monotonic_increasing
    return bool((values % 1 == 0).all() and (counts_up or _ID_NAME.search(column.name)))


def _separation(column: Column, values: pd.Series, labels: np.ndarray) -> float:
    """The AUC of the column alone."""
    if column.kind == "number":
        numbers = values.fillna(values.min() - 1).to_numpy()
        if values.nunique() > _ENOUGH_ROWS:
            return 0.5 + abs(auc(labels, numbers) - 0.5)
    codes = pd.factorize(values, use_na_sentinel=False)[0]
    # Each row is scored by the other rows of its category, or rare ones would predict themselves.
    others, positives = np.bincount(codes)[codes] - 1, np.bincount(codes, labels)[codes] - labels
    return auc(labels, (positives + labels.mean()) / (others + 1))
