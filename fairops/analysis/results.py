"""The results of models that were scored on the same rows: what every analysis starts from."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from operator import attrgetter, methodcaller
from typing import Any

import numpy as np
import pandas as pd

from fairops.data.protocols import Protocol
from fairops.metrics import METRICS, Confusion, Placements, Predictions, defined_mean, pooled
from fairops.model.policy import Policy
from fairops.stats.bootstrap import bootstrap, resample, reweigh
from fairops.stats.chance import pooled_keys
from fairops.stats.folds import pseudo_values

BOOTSTRAP_DRAWS, CV_DRAWS = 1000, 500
GAP, RATIO = "selection_gap", "lowest_ratio"
_FOR_ADVICE = (GAP, RATIO, "wrongly_selected", "wrongly_refused")
"""Properties of the pooled counts that are tested like metrics."""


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
    def _of_pooled(self) -> dict[str, Callable[[Confusion], np.ndarray]]:
        """What is measured on the sum of the folds' counts."""
        keys = pooled_keys(self.folds[0].groups.columns)
        return {key: methodcaller("value", key) for key in keys} | {
            key: attrgetter(key) for key in _FOR_ADVICE
        }

    @cached_property
    def paired(self) -> dict[str, np.ndarray]:
        """What tests pair, indexed [model, fold]. Its mean is the metric's overall value.

        A fold's own impact ratio is biased low, so a pooled metric gives pseudo-values instead.
        """
        whole = pooled(self.folds)
        others = np.stack([whole.counts - fold.counts for fold in self.folds], 1)
        return self.values | {
            key: pseudo_values(measure(whole), measure(replace(whole, counts=others)))
            for key, measure in self._of_pooled.items()
        }

    def mean(self, key: str) -> pd.Series:
        """Each model's value over all the folds."""
        return pd.Series(defined_mean(self.paired[key]), self.models.index)

    def by_repeat(self, key: str) -> np.ndarray:
        """Under 5x2, a metric over each repetition's two folds, indexed [model, repetition]."""
        if key not in self._of_pooled:
            return defined_mean(self.values[key].reshape(len(self.models), -1, 2))
        halves = zip(self.folds[::2], self.folds[1::2], strict=True)
        return np.stack([self._of_pooled[key](pooled(pair)) for pair in halves], -1)

    @cached_property
    def resampled(self) -> dict[str, np.ndarray]:
        """Each metric indexed [model, draw], with the fitted models taken as given."""
        crossed = self.protocol.design == "5x2"
        draws, weigh = (CV_DRAWS, reweigh) if crossed else (BOOTSTRAP_DRAWS, resample)
        return bootstrap(self.folds, self.tested_keys, draws, 0, weigh, self._of_pooled)

    @cached_property
    def entries(self) -> dict[str, tuple[str, dict[str, Any]]]:
        """By model: the run id of a benchmark that has it, and its name and settings there."""
        return {
            name: (run_id, entry)
            for run_id, config in reversed(self.configs.items())
            for entry in config["models"]
            for name in (entry["name"], f"{entry['name']}@{run_id[:8]}")
        }

    @property
    def warnings(self) -> list[str]:
        """About the data. Not every stored benchmark has them."""
        noted = (config.get("warnings", ()) for config in self.configs.values())
        return list(dict.fromkeys(sentence for sentences in noted for sentence in sentences))

    @property
    def config(self) -> dict[str, Any]:
        """What the merged benchmarks say alike: the data and its splits."""
        return next(iter(self.configs.values()))
