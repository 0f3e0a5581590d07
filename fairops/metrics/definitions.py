"""Every metric. Leaderboards, reports, audits, `--require` and searches all read `METRICS`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from fairops.errors import unknown
from fairops.metrics.counts import defined_mean, divide, extremes, fpr, gap, selection_rates, tpr

if TYPE_CHECKING:
    from fairops.metrics.predictions import Predictions

Function = Callable[[Any], np.ndarray]


@dataclass(frozen=True)
class Metric:
    key: str
    name: str
    meaning: str
    function: Function
    """Of confusion counts, or with `needs_scores` of `Predictions`. It keeps any leading axes."""
    needs_scores: bool = False
    compares_groups: bool = False
    higher_is_better: bool = True
    bounds: tuple[float, float] = (0, 1)
    criterion: Literal["independence", "separation"] | None = None
    """Whether decisions should ignore the group overall, or within each label. A metric of
    counts that has one gets a chance level."""
    heading: str = ""
    """For narrow tables, if the name is too long."""

    def merit(self, values: Any) -> Any:
        """Signed so that higher is better."""
        return values if self.higher_is_better else -values


METRICS: dict[str, Metric] = {}


def metric(name: str, **traits: Any) -> Callable[[Function], Function]:
    """Enter a function as a metric: its name is the key, and its docstring the meaning."""

    def enter(function: Function) -> Function:
        key, meaning = function.__name__, (function.__doc__ or "").rstrip(".")
        METRICS[key] = Metric(key, name, meaning, function, **traits)
        return function

    return enter


group_metric = partial(metric, compares_groups=True)


@metric("Accuracy")
def accuracy(counts: np.ndarray) -> np.ndarray:
    """Share of decisions that match the label."""
    return divide((counts[..., 0, 0] + counts[..., 1, 1]).sum(-1), counts.sum((-3, -2, -1)))


@metric("AUC", needs_scores=True)
def auc(predictions: "Predictions") -> np.ndarray:
    """Chance that a positive outscores a negative."""
    return predictions.auc


@group_metric("Demographic parity", heading="Dem. parity", criterion="independence")
def dem_disp(counts: np.ndarray) -> np.ndarray:
    """1 − the largest gap in selection rate."""
    return 1 - gap(selection_rates(counts))


@group_metric("Equalized odds", heading="Eq. odds", criterion="separation")
def disp_eq_odds(counts: np.ndarray) -> np.ndarray:
    """1 − the mean of the largest gaps in TPR and in FPR."""
    return 1 - (gap(tpr(counts)) + gap(fpr(counts))) / 2


@group_metric("Equal opportunity", heading="Eq. opp.", criterion="separation")
def disp_eq_opp(counts: np.ndarray) -> np.ndarray:
    """1 − the largest gap in TPR."""
    return 1 - gap(tpr(counts))


def fu_score(utility: np.ndarray, fairness: np.ndarray) -> np.ndarray:
    """Lima's (2022) harmonic mean of utility and fairness; zero where both are."""
    total = utility + fairness
    return 2 * utility * fairness / np.where(total == 0, 1.0, total)


@group_metric("FU-score, demographic parity", heading="FU parity")
def fu_dem_disp(counts: np.ndarray) -> np.ndarray:
    """Harmonic mean of accuracy and dem_disp."""
    return fu_score(accuracy(counts), dem_disp(counts))


@group_metric("FU-score, equalized odds", heading="FU odds")
def fu_eq_odds(counts: np.ndarray) -> np.ndarray:
    """Harmonic mean of accuracy and disp_eq_odds."""
    return fu_score(accuracy(counts), disp_eq_odds(counts))


@group_metric("FU-score, equal opportunity", heading="FU opp.")
def fu_eq_opp(counts: np.ndarray) -> np.ndarray:
    """Harmonic mean of accuracy and disp_eq_opp."""
    return fu_score(accuracy(counts), disp_eq_opp(counts))


@group_metric("Mean subgroup AUC", heading="AUC macro", needs_scores=True)
def auc_macro(predictions: "Predictions") -> np.ndarray:
    """Mean AUC of the subgroups."""
    return defined_mean(predictions.subgroup_aucs)


@group_metric("Worst subgroup’s AUC", heading="AUC min", needs_scores=True)
def auc_min(predictions: "Predictions") -> np.ndarray:
    """Lowest AUC of a subgroup."""
    return np.fmin.reduce(predictions.subgroup_aucs, -1)


@group_metric("Smallest subgroup’s AUC", heading="AUC minority", needs_scores=True)
def auc_minority(predictions: "Predictions") -> np.ndarray:
    """AUC of the smallest subgroup."""
    return predictions.subgroup_aucs[..., predictions.minority_position]


@group_metric("Selection ratio")
def selection_ratio(counts: np.ndarray) -> np.ndarray:
    """Lowest over highest selection rate (the four-fifths ratio)."""
    return divide(*extremes(selection_rates(counts)))


# The papers' families of metrics.
FAIRNESS = ("dem_disp", "disp_eq_odds", "disp_eq_opp")
FU_SCORES = {"fu_dem_disp": "dem_disp", "fu_eq_odds": "disp_eq_odds", "fu_eq_opp": "disp_eq_opp"}
SUBGROUP_AUCS = ("auc_macro", "auc_min", "auc_minority")


def metric_named(key: str) -> Metric:
    if key not in METRICS:
        raise unknown("metric", key, METRICS)
    return METRICS[key]


def decision_metrics(counts: np.ndarray) -> dict[str, np.ndarray]:
    """Every metric that needs no scores."""
    return {key: m.function(counts) for key, m in METRICS.items() if not m.needs_scores}
