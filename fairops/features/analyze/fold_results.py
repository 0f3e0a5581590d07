"""The results of models that were scored on the same rows: what every analysis starts from."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from fairops.data.protocols import Protocol
from fairops.features.benchmark import Leaderboard
from fairops.metrics import (
    Placements,
    Predictions,
    Target,
    defined_mean,
    estimated_keys,
    metrics_of,
    on_new_rows,
    pooled,
    pooled_keys,
    summarize,
)
from fairops.model.policy import Policy
from fairops.stats.bootstrap import bootstrap, resample, reweigh
from fairops.stats.chance import mean_chance_levels, pooled_summary
from fairops.stats.counted import Counted
from fairops.stats.folds import pseudo_values

BOOTSTRAP_DRAWS, CV_DRAWS = 1000, 500
_CHANCE_DRAWS = 5000  # shared among the folds
_ERRORS = {key: attrgetter(key) for key in ("wrongly_selected", "wrongly_refused")}
"""Properties of the pooled counts that are tested like metrics."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Fold(Predictions):
    """One test set. Decisions and scores are indexed [model, row]."""

    scores: np.ndarray
    train_quantiles: np.ndarray
    """The training scores' quantiles, indexed [model, level], the levels evenly from 0 to 1."""
    train_rows: int

    def of_model(self, position: int) -> Predictions:
        own = {field.name: getattr(self, field.name) for field in fields(Predictions)}
        own |= {"decisions": self.decisions[position], "scores": self.scores[position]}
        return Predictions(**own)

    @cached_property
    def placements(self) -> Placements:
        return Placements.of(self.labels, self.scores)


@dataclass(frozen=True)
class FoldResults:
    """What each model of one dataset decided and scored in each fold."""

    dataset: str
    protocol: Protocol
    models: pd.DataFrame
    """Indexed by name: the flags, baseline, method, family, fairness_weight and run_id."""
    values: dict[str, np.ndarray]
    """Each metric, indexed [model, fold]."""
    folds: list[Fold] | list[Counted]
    """The folds are `Counted` where their rows are not on this machine."""
    curves: dict[str, pd.DataFrame]
    """Each model's training curves: one row a step and one column a loss."""
    configs: dict[str, dict[str, Any]]
    """The configuration of each benchmark that was merged, by its run id."""
    digests: dict[str, str]
    """The digests of the `data` and of the `splits`."""

    @property
    def names(self) -> list[str]:
        return list(self.models.index)

    @property
    def has_rows(self) -> bool:
        return isinstance(self.folds[0], Fold)

    @property
    def rows(self) -> list[Fold]:
        """The folds with their rows, or none if those are not on this machine."""
        return [fold for fold in self.folds if isinstance(fold, Fold)]

    @property
    def test_to_train(self) -> float:
        """A fold's test rows for each of its training rows."""
        sizes = [(len(fold.labels), fold.train_rows) for fold in self.rows]
        sizes = sizes or [(fold["test"], fold["train"]) for fold in self.config["folds"]]
        return float(np.mean([test / train for test, train in sizes]))

    @property
    def policy(self) -> Policy:
        return self.folds[0].policy

    @property
    def target(self) -> Target:
        return Target.from_config(self.config, self.policy)

    @property
    def rows_are_independent(self) -> bool:
        return not self.config["roles"].keys() & {"weight", "id"}

    @property
    def tested_keys(self) -> list[str]:
        """The metrics in which models are compared."""
        columns = self.folds[0].groups.columns
        keys = [*metrics_of(self.policy), *pooled_keys(columns * (len(columns) > 1), self.policy)]
        return [key for key in dict.fromkeys(keys) if key != "cost" or self.policy.cost]

    @cached_property
    def _estimated(self) -> list[str]:
        return estimated_keys(self.folds[0].groups.columns, self.policy)

    def _of_counts(self, folds: Sequence[Fold | Counted], key: str) -> np.ndarray:
        if key in _ERRORS:
            return _ERRORS[key](pooled(folds))
        return on_new_rows(folds, key, self.protocol.design)

    @cached_property
    def paired(self) -> dict[str, np.ndarray]:
        """What tests pair, indexed [model, fold]. Its mean is the metric's overall value.

        A figure that is no mean over the folds gives its jackknife pseudo-values.
        """
        folds: Sequence[Fold | Counted] = self.folds
        others = [[*folds[:i], *folds[i + 1 :]] or folds for i in range(len(folds))]
        return self.values | {
            key: pseudo_values(
                self._of_counts(self.folds, key),
                np.stack([self._of_counts(rest, key) for rest in others], -1),
            )
            for key in (*self._estimated, *_ERRORS)
        }

    def mean(self, key: str) -> pd.Series:
        """Each model's value over all the folds: their mean, or the estimate for new rows."""
        if key in (*self._estimated, *_ERRORS):
            return pd.Series(self._of_counts(self.folds, key), self.models.index)
        return pd.Series(defined_mean(self.values[key]), self.models.index)

    @cached_property
    def summaries(self) -> list[dict[str, float]]:
        """For each model: every `mean`, with `<key>_std` and `<key>_chance` where it has them."""
        summaries = []
        for model in range(len(self.models)):
            folds: Any = [fold.of_model(model) for fold in self.folds]
            values = [
                {key: own[model, fold] for key, own in self.values.items()}
                for fold in range(len(folds))
            ]
            levels = mean_chance_levels(folds, _CHANCE_DRAWS // len(folds))
            summaries.append(
                summarize(values)
                | pooled_summary(folds, self.protocol.design)
                | {f"{key}_chance": level for key, level in levels.items()}
            )
        return summaries

    @cached_property
    def leaderboard(self) -> Leaderboard:
        described = zip(self.names, self.summaries, self.models.to_dict("records"), strict=True)
        rows = {name: {**summary, **flags} for name, summary, flags in described}
        return Leaderboard.of(rows, self.policy, self.folds[0].groups.columns)

    def by_repeat(self, key: str) -> np.ndarray:
        """Under 5x2, a metric over each repetition's two folds, indexed [model, repetition]."""
        if key not in (*self._estimated, *_ERRORS):
            return defined_mean(self.values[key].reshape(len(self.models), -1, 2))
        starts = range(0, len(self.folds), 2)
        return np.stack([self._of_counts(self.folds[i : i + 2], key) for i in starts], -1)

    @cached_property
    def resampled(self) -> dict[str, np.ndarray]:
        """Each metric indexed [model, draw], with the fitted models taken as given.

        Without rows, every draw is undefined.
        """
        return self._resample(dict.fromkeys([*self.tested_keys, *self._estimated]))

    def draws(self, key: str) -> np.ndarray:
        """One metric under the draws of `resampled`, which gains it if it lacks it."""
        if key not in self.resampled:
            self.resampled[key] = self._resample([key])[key]
        return self.resampled[key]

    def _resample(self, keys: Collection[str]) -> dict[str, np.ndarray]:
        design = self.protocol.design
        if not self.has_rows:
            return dict.fromkeys([*keys, *_ERRORS], np.full((len(self.models), 1), np.nan))
        draws, weigh = (CV_DRAWS, reweigh) if design == "5x2" else (BOOTSTRAP_DRAWS, resample)
        return bootstrap(self.rows, keys, draws, 0, weigh, _ERRORS, design)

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
        """What the benchmarks warned of in their data."""
        noted = (config["warnings"] for config in self.configs.values())
        return list(dict.fromkeys(sentence for sentences in noted for sentence in sentences))

    @property
    def config(self) -> dict[str, Any]:
        """What the merged benchmarks say alike: the data and its splits."""
        return next(iter(self.configs.values()))
