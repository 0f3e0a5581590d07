"""Which model to use, and what it changes against the baseline."""

import math
from dataclasses import dataclass
from typing import Any

import pandas as pd

from fairops.features.analyze.comparisons import contrast
from fairops.features.analyze.fold_results import FoldResults
from fairops.features.analyze.significance import ALPHA
from fairops.features.benchmark import usefulness_metric
from fairops.metrics import GAP, METRICS
from fairops.model.policy import Policy

ERRORS, KS_DISTANCE = "error_rate", "ks_distance"
COMPLEMENTS = {ERRORS: "accuracy", KS_DISTANCE: "ks_parity"}
"""Figures that are 1 less a metric, so that every gap and every loss is better low."""
_OF_AMOUNTS = ("mean_difference", "rmse", KS_DISTANCE)
_CHANGED = (
    GAP,
    ERRORS,
    "wrongly_selected",
    "wrongly_refused",
    "cost",
    "selection_rate",
    "impact_ratio",
)
_FIGURES = ["value", "baseline_value", "difference", "ci_low", "ci_high", "bound", "p_adjusted"]


@dataclass(frozen=True)
class Recommendation:
    best: str | None
    """The recommended model, unless every model has collapsed."""
    blind: str | None
    """The best of those that read no protected column."""
    baseline: str | None
    values: pd.DataFrame
    """Indexed by model, with a column for each figure that a change is told in."""
    changes: dict[str, pd.DataFrame]
    """By figure: the `contrast` of each other model less the baseline. Empty without one."""
    beaten: list[str]
    close: list[str]
    """The other contenders, which are not significantly worse than the best; closest first."""
    fairer: list[str]
    """The contenders whose widest gap is significantly narrower than the best's, in their order."""
    beats_constant: bool | None
    """Whether it is significantly more useful than one answer for all, if that was measured."""

    @property
    def compared(self) -> list[str]:
        """The baseline and the models that are recommended."""
        return list(dict.fromkeys(filter(None, (self.baseline, self.best, self.blind))))

    def change(self, model: str, key: str) -> Any:
        """Return a figure's change from the baseline, or None if there is nothing to compare."""
        if self.baseline in (None, model) or key not in self.changes:
            return None
        change = self.changes[key].loc[model]
        return None if math.isnan(change["difference"]) else change

    def table(self) -> pd.DataFrame:
        """One row for each of the two models and each figure."""
        roles = {"recommended": self.best, "group-blind": self.blind}
        rows = [
            {"role": role, "model": model, "baseline": self.baseline or "", "metric": key}
            | self._figures(model, key)
            for role, model in roles.items()
            if model
            for key in self.values
        ]
        table = pd.DataFrame(rows, columns=["role", "model", "baseline", "metric", *_FIGURES])
        return table.astype(dict.fromkeys(_FIGURES, float))

    def _figures(self, model: str, key: str) -> dict[str, float]:
        figures = {"value": self.values.at[model, key]}
        if self.baseline and model != self.baseline:
            figures["baseline_value"] = self.values.at[self.baseline, key]
            figures |= self.changes[key].loc[model].to_dict()
        return figures


def loss_of(policy: Policy) -> str:
    return "rmse" if policy.is_amount else "cost" if policy.cost else ERRORS


def gap_of(policy: Policy) -> str:
    return KS_DISTANCE if policy.is_amount else GAP


def recommend(results: FoldResults) -> Recommendation:
    """Choose and test by the protocol's default, so that the advice does not turn on `--test`."""
    models, policy = results.models, results.policy
    baseline = next(iter(models.index[models["baseline"]]), None)
    best, rivals = results.leaderboard.best(), results.leaderboard.ranking()[1:]
    left_out = {"cost": not policy.cost, "impact_ratio": not policy.has_direction}
    keys = [key for key in (_OF_AMOUNTS if policy.is_amount else _CHANGED) if not left_out.get(key)]
    values = {
        key: 1 - results.mean(COMPLEMENTS[key]) if key in COMPLEMENTS else results.mean(key)
        for key in keys
    }
    changes = {key: _changes(results, baseline, key) for key in keys if baseline}
    beaten = _beaten(results, best) if best else []
    fairer = _significant(_changes(results, best, gap_of(policy), -1)) if best else []
    return Recommendation(
        best=best,
        blind=results.leaderboard.best(unaware=True),
        baseline=baseline,
        values=pd.DataFrame(values),
        changes=changes,
        beaten=[name for name in rivals if name in beaten],
        close=[name for name in rivals if name not in beaten],
        fairer=[name for name in rivals if name in fairer],
        beats_constant=_beats_constant(results, best) if best else None,
    )


def _changes(results: FoldResults, baseline: str, key: str, sign: int = 1) -> pd.DataFrame:
    if key in COMPLEMENTS:
        return contrast(results, baseline, COMPLEMENTS[key], sign=sign)
    return contrast(results, baseline, key, sign=-sign)


def _leads(results: FoldResults, model: str, key: str, level: float = ALPHA) -> list[str]:
    sign = -1 if key == GAP else METRICS[key].merit(1)
    return _significant(contrast(results, model, key, sign=sign), level)


def _significant(table: pd.DataFrame, level: float = ALPHA) -> list[str]:
    """The models of a contrast whose difference is significantly above 0."""
    return list(table.index[(table["p_adjusted"] < level) & (table["difference"] > 0)])


def _beaten(results: FoldResults, best: str) -> list[str]:
    """List the models that are significantly worse in something that the choice went by."""
    policy = results.policy
    keys = ["fu_dem_disp"] if policy.cuts_at_half else [GAP, usefulness_metric(policy)]
    keys = ["fu_ks"] if policy.is_amount else keys
    return [name for key in keys for name in _leads(results, best, key, ALPHA / len(keys))]


def _beats_constant(results: FoldResults, best: str) -> bool | None:
    constant = results.models.index[results.models["method"] == "constant"]
    if constant.empty:
        return None
    return constant[0] in _leads(results, best, usefulness_metric(results.policy))
