"""The results of models that were scored on the same rows: what every analysis starts from."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairops.data.protocols import Protocol
from fairops.metrics import METRICS, Placements, Predictions, pooled
from fairops.model.policy import Policy
from fairops.stats.bootstrap import bootstrap
from fairops.stats.chance import pooled_keys
from fairops.stats.folds import pseudo_values

BOOTSTRAP_DRAWS = 1000


@dataclass(frozen=True, eq=False, kw_only=True)
class Fold(Predictions):
    """One test set. Decisions and scores are indexed [model, row]."""

    scores: np.ndarray
    train_quantiles: np.ndarray
    """Of the training rows' scores, indexed [model, level], the levels evenly from 0 to 1."""
    train_rows: int

    def of_model(self, position: int) -> Predictions:
        own = {field.name: getattr(self, field.name) for field in fields(Predictions)}
        own |= {"decisions": self.decisions[position], "scores": self.scores[position]}
        return Predictions(**own)

    @cached_property
    def placements(self) -> Placements:
        return Placements.of(self.labels, self.scores)


@dataclass(frozen=True)
class Results:
    dataset: str
    protocol: Protocol
    models: pd.DataFrame
    """Indexed by name: the flags, baseline, method, family, fairness_weight and run_id."""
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
    def policy(self) -> Policy:
        return self.folds[0].policy

    @property
    def rows_are_independent(self) -> bool:
        return not self.config.get("roles", {}).keys() & {"weight", "id"}

    @property
    def tested_keys(self) -> list[str]:
        """The metrics in which models are compared."""
        columns = self.folds[0].groups.columns
        keys = [*METRICS, *pooled_keys(columns if len(columns) > 1 else ())]
        return [key for key in dict.fromkeys(keys) if key != "cost" or self.policy.cost]

    @cached_property
    def paired(self) -> dict[str, np.ndarray]:
        """What tests pair, indexed [model, fold]. Its mean is the metric's overall value.

        A fold's own impact ratio is biased low, so a pooled metric gives pseudo-values instead.
        """
        whole = pooled(self.folds)
        others = np.stack([whole.counts - fold.counts for fold in self.folds], 1)
        return self.values | {
            key: pseudo_values(whole.value(key), replace(whole, counts=others).value(key))
            for key in pooled_keys(whole.groups.columns)
        }

    @cached_property
    def resampled(self) -> dict[str, np.ndarray]:
        """Each metric indexed [model, draw], with the fitted models taken as given."""
        return bootstrap(self.folds, self.tested_keys, BOOTSTRAP_DRAWS)

    @property
    def warnings(self) -> list[str]:
        """About the data. Not every stored benchmark has them."""
        noted = (config.get("warnings", ()) for config in self.configs.values())
        return list(dict.fromkeys(sentence for sentences in noted for sentence in sentences))

    @property
    def config(self) -> dict[str, Any]:
        """What the merged benchmarks say alike: the data and its splits."""
        return next(iter(self.configs.values()))
