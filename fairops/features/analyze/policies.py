"""The threshold policies and fair efficiency of Jones et al. (2020)."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fairops.features.analyze.fold_results import Fold, FoldResults
from fairops.metrics import (
    FAIRNESS,
    FU_SCORES,
    Confusion,
    defined_mean,
    is_collapsed,
    mostly_collapsed,
    overall_value,
)
from fairops.metrics.definitions import fu_score
from fairops.model.policy import DEFAULT_POLICY, Policy
from fairops.render.text import exact_percent

EFFICIENCIES = {key: fu.replace("fu_", "efficiency_") for fu, key in FU_SCORES.items()}
_THRESHOLDS = 1000


def policy_table(results: FoldResults, share: float) -> pd.DataFrame:
    """Each model's scores at the default threshold, and where they select `share` in training."""
    if results.policy.is_amount or not results.has_rows:
        columns = ["policy", "model", "collapsed", "threshold", "selected", *_keys(results)]
        return pd.DataFrame(columns=[*columns, "optimistic"])
    favorable, models = results.policy.favorable, len(results.models)
    level = 1 - share if favorable else share
    at_half = np.full((len(results.folds), models), DEFAULT_POLICY.threshold)
    top = [[np.quantile(own, level) for own in fold.train_quantiles] for fold in results.rows]
    tables = [
        _under(str(DEFAULT_POLICY), DEFAULT_POLICY, at_half, results),
        _under(f"top {exact_percent(share)}", Policy(select=share), np.array(top), results),
    ]
    return pd.concat(tables, ignore_index=True)


def _keys(results: FoldResults) -> list[str]:
    cost = ["cost"] * bool(results.policy.cost)
    return ["accuracy", *FAIRNESS, *FU_SCORES, "impact_ratio", *cost]


def _under(name: str, policy: Policy, thresholds: np.ndarray, results: FoldResults) -> pd.DataFrame:
    """Measure cuts indexed [fold, model], with the benchmark's costs and favorable class."""
    folds = [
        replace(fold, decisions=(fold.scores > cuts[:, None]).astype(np.int8))
        for fold, cuts in zip(results.rows, thresholds, strict=True)
    ]
    collapsed = np.stack([is_collapsed(fold.counts, policy) for fold in folds], 1)
    design = results.protocol.design
    return pd.DataFrame(
        {
            "policy": name,
            "model": results.names,
            "collapsed": list(map(mostly_collapsed, collapsed)),
            "threshold": thresholds.mean(0),
            "selected": overall_value(folds, "selection_rate", design),
            **{key: overall_value(folds, key, design) for key in _keys(results)},
            "optimistic": results.models["optimistic"].to_numpy(),
        }
    )


def efficiency_table(results: FoldResults) -> pd.DataFrame:
    """One row a family of models that differ in their fairness weight alone, or a lone model."""
    if results.policy.is_amount or not results.has_rows:
        figures = [*(f"mean_{key}" for key in ("accuracy", *FAIRNESS)), *EFFICIENCIES.values()]
        return pd.DataFrame(columns=["models", "collapsed", *figures, "optimistic"])
    by_fold = [_means_over_thresholds(fold) for fold in results.rows]
    areas = {key: np.stack([fold[key] for fold in by_fold], -1) for key in by_fold[0]}
    rows = []
    for members in _families(results.models):
        positions = results.models.index.get_indexer(members.index)
        weights = members["fairness_weight"].to_numpy()
        family = {key: _mean_over_weights(area[positions], weights) for key, area in areas.items()}
        rows.append(
            {
                "models": ", ".join(members.index),
                "collapsed": mostly_collapsed(members["collapsed"]),
            }
            | {f"mean_{key}": float(defined_mean(folds)) for key, folds in family.items()}
            | {
                column: float(defined_mean(fu_score(family["accuracy"], family[key])))
                for key, column in EFFICIENCIES.items()
            }
            | {"optimistic": bool(members["optimistic"].any())}
        )
    return pd.DataFrame(rows)


def _families(models: pd.DataFrame) -> list[pd.DataFrame]:
    families = {}
    for name, family in models["family"].items():
        members = models[models["family"] == family].sort_values("fairness_weight")
        weights = members["fairness_weight"]
        if not family or weights.hasnans or not weights.is_unique:
            members = models.loc[[name]]
        families[members.index[0]] = members
    return list(families.values())


def _mean_over_weights(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Average values indexed [model, fold] over the sorted weights, rescaled to [0, 1]."""
    if len(weights) == 1:
        return values[0]
    return np.trapezoid(values, (weights - weights[0]) / np.ptp(weights), axis=0)


def _means_over_thresholds(fold: Fold) -> dict[str, np.ndarray]:
    """Each model's accuracy and fairness, averaged over evenly spaced midpoints of [0, 1]."""
    steps = _THRESHOLDS + 1
    by_model, keys = [], ("accuracy", *FAIRNESS)
    for scores in fold.scores:
        exceeded = np.ceil(scores.astype(float) * _THRESHOLDS - 0.5).clip(0, _THRESHOLDS)
        cells = fold.labels.astype(int) * steps + exceeded.astype(int)
        histogram = fold.groups.totals(fold.weights, by=cells, levels=2 * steps)
        at_or_below = histogram.reshape(-1, 2, steps).cumsum(-1).transpose(2, 0, 1)
        rejected, total = at_or_below[:-1], at_or_below[-1]
        confusion = Confusion(np.stack([rejected, total - rejected], -1), fold.groups)
        by_model.append([confusion.value(key).mean() for key in keys])
    return dict(zip(keys, np.transpose(by_model), strict=True))
