"""The results of models that were scored on the same rows: what every analysis starts from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairops.data.protocols import Protocol
from fairops.metrics import Placements, Predictions
from fairops.stats.bootstrap import bootstrap

BOOTSTRAP_DRAWS = 1000


@dataclass(frozen=True, eq=False, kw_only=True)
class Fold(Predictions):
    """One test set. Decisions and scores are indexed [model, row]."""

    scores: np.ndarray
    train_quantiles: np.ndarray
    """Of the training rows' scores, indexed [model, level], the levels evenly from 0 to 1."""
    train_rows: int

    @cached_property
    def placements(self) -> Placements:
        return Placements.of(self.labels, self.scores)


@dataclass(frozen=True)
class Results:
    dataset: str
    protocol: Protocol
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

    @cached_property
    def resampled(self) -> dict[str, np.ndarray]:
        """Each metric indexed [model, draw], where all folds share one test set."""
        return bootstrap(self.folds, self.values, BOOTSTRAP_DRAWS)

    @property
    def warnings(self) -> list[str]:
        """About the data. Not every stored benchmark has them."""
        noted = (config.get("warnings", ()) for config in self.configs.values())
        return list(dict.fromkeys(sentence for sentences in noted for sentence in sentences))

    @property
    def config(self) -> dict[str, Any]:
        """What the merged benchmarks say alike: the data and its splits."""
        return next(iter(self.configs.values()))
