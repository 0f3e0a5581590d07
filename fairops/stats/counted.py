"""Test folds without their rows: counts by group, from which the same figures follow."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import starmap
from typing import Any

import numpy as np
import pandas as pd

from fairops.metrics import (
    Comparison,
    Confusion,
    Groups,
    Predictions,
    defined_mean,
    divide,
    metric_keys,
    metric_named,
    pooled,
)
from fairops.metrics.probable import ProbableGroups, unmixings_from_json, unmixings_to_json
from fairops.model.policy import Policy
from fairops.stats.dealing import dealt_levels
from fairops.stats.effective import Slices, effective_rate


@dataclass(frozen=True, eq=False)
class Counted:
    """One fold of one model, or after `side_by_side` of several, along a first axis."""

    confusion: Confusion
    slices: np.ndarray
    """Its `Slices`, which say how many independent rows it is worth."""
    over_folds: np.ndarray
    """The `effective_over_folds` of all the folds that it is one of."""
    rates: dict[str, np.ndarray]
    """The fold's sizes, rates and AUC for each subgroup."""
    of_scores: dict[str, np.ndarray]
    """The metrics that counts cannot give."""

    @property
    def counts(self) -> np.ndarray:
        return self.confusion.counts

    @property
    def groups(self) -> Groups:
        return self.confusion.groups

    @property
    def policy(self) -> Policy:
        return self.confusion.policy

    def subgroup_rates(self) -> dict[str, np.ndarray]:
        return self.rates

    def value(self, key: str) -> np.ndarray:
        metric = metric_named(key)
        if not metric.needs_scores:
            return self.confusion.value(key)
        if key in self.of_scores and (self.policy.has_direction or not metric.needs_direction):
            return self.of_scores[key]
        return np.full(self.counts.shape[:-3], np.nan)

    def of_model(self, position: int) -> "Counted":
        return _combined([self], lambda arrays: arrays[0][position])

    @staticmethod
    def side_by_side(models: Sequence["Counted"]) -> "Counted":
        return _combined(models, np.stack)


def _combined(parts: Sequence[Counted], combine: Callable[[list], np.ndarray]) -> Counted:
    shared = [key for key in parts[0].of_scores if all(key in part.of_scores for part in parts)]
    return Counted(
        replace(parts[0].confusion, counts=combine([part.counts for part in parts])),
        combine([part.slices for part in parts]),
        combine([part.over_folds for part in parts]),
        {key: combine([part.rates[key] for part in parts]) for key in parts[0].rates},
        {key: combine([part.of_scores[key] for part in parts]) for key in shared},
    )


def effective_over_folds(folds: Sequence[Predictions | Counted]) -> np.ndarray:
    """The independent rows that one model's folds are worth together, as [group, decision].

    A row that several folds test must have one id in all, or it would count as several.
    """
    if isinstance(folds[0], Counted):
        return folds[0].over_folds
    rows = Predictions.joined([fold for fold in folds if isinstance(fold, Predictions)])
    return effective_rate(rows, rows.decisions)


def independent_counts(folds: Sequence[Predictions | Counted]) -> Confusion:
    """One model's counts over all folds, scaled to the independent rows that a group is worth."""
    whole, worth = pooled(folds), effective_over_folds(folds)
    counts = whole.counts.clip(0)
    scale = np.nan_to_num(divide(worth.sum(1), counts.sum((1, 2))))
    return replace(whole, counts=counts * scale[:, None, None])


def counts_to_json(
    folds: Sequence[Predictions], measured: Sequence[Mapping[str, float]]
) -> dict[str, Any]:
    """Write one model's folds and metrics as JSON, without the groups that no fold tests."""
    everyone = folds[0].groups
    tested, probable = (everyone.sizes > 0) | bool(everyone.probable), unmixings_to_json(everyone)
    groups = _groups(everyone.keys[tested], everyone.sizes[tested], everyone.comparison, probable)
    places = {tuple(key.items()): place for place, (key, _) in enumerate(everyone.subgroups)}
    subgroups = [places[tuple(key.items())] for key, _ in groups.subgroups]
    keys = metric_keys(groups.columns, folds[0].target)
    has_counts = not folds[0].target.is_amount

    def of_fold(seed: int, fold: Predictions) -> dict[str, Any]:
        metrics = {key: measured[seed][key] for key in keys if metric_named(key).needs_scores}
        if not has_counts:  # from which chance levels would follow
            metrics |= {f"{key}_chance": level for key, level in dealt_levels(fold, seed).items()}
        return {
            "counts": _listed(fold.counts[tested]),
            "effective": _listed(np.stack(Slices.of(fold))[:, tested]) if has_counts else [],
            "subgroups": {k: _listed(v[subgroups]) for k, v in fold.subgroup_rates().items()},
            "metrics": {key: _listed(np.array(value)) for key, value in metrics.items()},
        }

    return {
        **probable,
        "columns": groups.columns,
        "groups": groups.keys.to_numpy().tolist(),
        "sizes": groups.sizes.tolist(),
        "effective": _listed(effective_over_folds(folds)[tested]) if has_counts else [],
        "folds": list(starmap(of_fold, enumerate(folds))),
    }


def counts_from_json(
    data: Mapping[str, Any], policy: Policy, comparison: Comparison
) -> list[Counted]:
    keys = pd.DataFrame(data["groups"], columns=data["columns"])
    groups = _groups(keys, np.array(data["sizes"]), comparison, data)
    return [
        Counted(
            Confusion(
                np.array(fold["counts"], float if policy.is_amount else None), groups, policy
            ),
            np.array(fold["effective"], float),
            np.array(data["effective"], float),
            {key: np.array(values, float) for key, values in fold["subgroups"].items()},
            {key: np.array(value, float) for key, value in fold["metrics"].items()},
        )
        for fold in data["folds"]
    ]


def _groups(
    keys: pd.DataFrame, sizes: np.ndarray, comparison: Comparison, data: Mapping[str, Any]
) -> Groups:
    fields = np.empty(0, np.int32), keys.reset_index(drop=True), comparison, sizes
    unmixings = unmixings_from_json(data)
    return ProbableGroups(*fields, unmixings=unmixings) if unmixings else Groups(*fields)


def _listed(values: np.ndarray) -> Any:
    """Turn an array into lists, with None for NaN, which JSON lacks."""
    return np.where(np.isnan(values), np.array(None), values).tolist()


def subgroup_figures(folds: Sequence[Predictions | Counted]) -> dict[str, np.ndarray]:
    """Rates of all the folds' counts together, and mean sizes and AUCs; each [..., subgroup]."""
    by_fold = [fold.subgroup_rates() for fold in folds]
    means = {key: defined_mean(np.stack([f[key] for f in by_fold], -1)) for key in by_fold[0]}
    return means if folds[0].policy.is_amount else means | pooled(folds).subgroup_rates()
