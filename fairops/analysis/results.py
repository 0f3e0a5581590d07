"""The results of models that were scored on the same rows: what every analysis starts from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairops.metrics import Groups, confusion


@dataclass(frozen=True)
class Fold:
    """One test set. Scores and predictions are indexed [model, row]."""

    labels: np.ndarray
    groups: Groups
    scores: np.ndarray
    predictions: np.ndarray
    train_quantiles: np.ndarray
    """Of the training rows' scores, indexed [model, level], the levels evenly from 0 to 1."""
    train_rows: int

    def count(self, predictions: np.ndarray) -> np.ndarray:
        """Row counts indexed [model, group, label, prediction]."""
        return np.stack([confusion(self.labels, model, self.groups) for model in predictions])

    @cached_property
    def counts(self) -> np.ndarray:
        return self.count(self.predictions)

    @cached_property
    def subgroups(self) -> list[tuple[str, np.ndarray]]:
        """Names and row masks, the same list for every fold; a mask may be empty."""
        if self.groups.keys.shape[1] == 1:
            return [(next(iter(key.values())), mask) for key, mask in self.groups.subgroups()]
        return [
            (" × ".join(f"{column}={value}" for column, value in key.items()), mask)
            for key, mask in self.groups.subgroups()
        ]


@dataclass(frozen=True)
class Results:
    dataset: str
    protocol: str
    models: pd.DataFrame
    """Indexed by name: the three flags, baseline, method, family, fairness_weight and run_id."""
    values: dict[str, np.ndarray]
    """Each metric, indexed [model, fold]."""
    folds: list[Fold]
    curves: dict[str, pd.DataFrame]
    """By model: one row a step and one column a loss."""
    configs: dict[str, dict[str, Any]]
    """By the run id of each benchmark that was merged."""
    digests: dict[str, str]
    """Of the data and of the splits."""

    @property
    def names(self) -> list[str]:
        return list(self.models.index)

    @property
    def cautions(self) -> list[str]:
        """About the data. Not every stored benchmark has them."""
        noted = (config.get("cautions", ()) for config in self.configs.values())
        return list(dict.fromkeys(sentence for sentences in noted for sentence in sentences))

    @property
    def config(self) -> dict[str, Any]:
        """What the merged benchmarks say alike: the data and its splits."""
        return next(iter(self.configs.values()))
