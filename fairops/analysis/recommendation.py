"""Which model to use, and what it changes against the baseline."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairops.analysis.contrasts import contrast
from fairops.analysis.leaderboard import contenders
from fairops.analysis.results import GAP, RATIO, Results
from fairops.analysis.significance import ALPHA
from fairops.metrics import METRICS, pooled
from fairops.model.policy import Policy

FOUR_FIFTHS, NEARLY, USEFUL = 0.8, 0.95, 0.5
ERRORS = "error_rate"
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
    """None if every model has collapsed."""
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
    beats_constant: bool | None
    """Whether it is significantly more useful than one answer for all, if that was measured."""

    @property
    def compared(self) -> list[str]:
        """The baseline and the models that are recommended."""
        return list(dict.fromkeys(filter(None, (self.baseline, self.best, self.blind))))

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
    return "cost" if policy.cost else ERRORS


def _usefulness_metric(policy: Policy) -> str:
    """Of the decisions as they are made, unlike average precision, which ignores the cut."""
    return "cost" if policy.cost else "accuracy" if policy.cuts_at_half else "balanced_accuracy"


def recommend(results: Results) -> Recommendation:
    """By the protocol's default test, so that the advice does not turn on `--test`."""
    models = results.models
    baseline = next(iter(models.index[models["baseline"]]), None)
    ranking = _ranking(results, models)
    best = next(iter(ranking), None)
    keys = [key for key in _CHANGED if key != "cost" or results.policy.cost]
    values = {
        key: 1 - results.mean("accuracy") if key == ERRORS else results.mean(key) for key in keys
    }
    changes = {key: _changes(results, baseline, key) for key in keys if baseline}
    beaten = _beaten(results, best) if best else []
    return Recommendation(
        best=best,
        blind=next(iter(_ranking(results, models[~models["reads_groups"]])), None),
        baseline=baseline,
        values=pd.DataFrame(values),
        changes=changes,
        beaten=[name for name in ranking[1:] if name in beaten],
        close=[name for name in ranking[1:] if name not in beaten],
        beats_constant=_beats_constant(results, best) if best else None,
    )


def _ranking(results: Results, among: pd.DataFrame) -> list[str]:
    """The contenders, the recommended one first."""
    names = among.index[contenders(results.models)[among.index]]
    if results.policy.cuts_at_half:
        scores = {key: results.mean(key)[names] for key in ("fu_dem_disp", "accuracy")}
    else:
        # Each step keeps the best of the one before, so the ranking is never empty.
        gain, ratio = _gain(results)[names], results.mean(RATIO)[names].fillna(0)
        useful = gain >= min(USEFUL * gain.max(), gain.max())
        fair = useful & (ratio >= min(FOUR_FIFTHS, NEARLY * ratio[useful].max()))
        near = fair & (gain >= min(NEARLY * gain[fair].max(), gain[fair].max()))
        scores = {"near": near, "fair": fair, "useful": useful, "ratio": ratio}
        # Where no group can be judged, reading the groups has nothing to show for itself.
        scores |= {"blind": ~among["reads_groups"][names], "gain": gain}
    return list(
        pd.DataFrame(scores).sort_values(list(scores), ascending=False, kind="stable").index
    )


def _gain(results: Results) -> pd.Series:
    """Over deciding with no model. A lottery has a perfect impact ratio, and gains nothing."""
    if not results.policy.cost:
        return results.mean("balanced_accuracy") - 0.5
    by_label = pooled(results.folds).overall[0].sum(-1)
    return np.min(by_label * results.policy.cost) / by_label.sum() - results.mean("cost")


def _changes(results: Results, baseline: str, key: str) -> pd.DataFrame:
    if key == ERRORS:
        return contrast(results, baseline, "accuracy")
    return contrast(results, baseline, key, sign=-1)


def _leads(results: Results, model: str, key: str, level: float = ALPHA) -> list[str]:
    table = contrast(results, model, key, sign=-1 if key == GAP else METRICS[key].merit(1))
    return list(table.index[(table["p_adjusted"] < level) & (table["difference"] > 0)])


def _beaten(results: Results, best: str) -> list[str]:
    """Those that are significantly worse in something that the choice went by."""
    policy = results.policy
    keys = ["fu_dem_disp"] if policy.cuts_at_half else [GAP, _usefulness_metric(policy)]
    return [name for key in keys for name in _leads(results, best, key, ALPHA / len(keys))]


def _beats_constant(results: Results, best: str) -> bool | None:
    constant = results.models.index[results.models["method"] == "constant"]
    if constant.empty:
        return None
    return constant[0] in _leads(results, best, _usefulness_metric(results.policy))
