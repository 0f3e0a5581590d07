"""Every metric. Leaderboards, reports, audits, `--require` and searches all read `METRICS`."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from fairops.errors import InputError, listing, unknown
from fairops.metrics.counts import (
    defined_mean,
    divide,
    extremes,
    fpr,
    gap,
    ppv,
    selection_rates,
    tpr,
)
from fairops.metrics.groups import protected_column
from fairops.metrics.target import TWO_CLASSES, Target, TargetKind
from fairops.model.policy import Policy

if TYPE_CHECKING:
    from fairops.metrics.decisions import Confusion
    from fairops.metrics.predictions import Predictions

Function = Callable[[Any], np.ndarray]


@dataclass(frozen=True)
class Metric:
    key: str
    name: str
    meaning: str
    function: Function
    """It takes a `Confusion`, or with `needs_scores` `Predictions`, and keeps leading axes."""
    targets: tuple[TargetKind, ...] = ("classes",)
    """The kinds of label that it can measure."""
    needs_scores: bool = False
    needs_labels: bool = True
    needs_direction: bool = False
    """Whether it is undefined until someone says which class is favorable."""
    compares_groups: bool = False
    by_column: bool = False
    """Whether it always takes each protected column alone, the worst one counting."""
    pooled: bool = False
    """Whether folds add up their counts before it is taken, instead of averaging its values."""
    higher_is_better: bool | None = True
    """None if neither direction is better."""
    bounds: tuple[float, float] = (0, 1)
    criterion: Literal["independence", "separation"] | None = None
    """Whether decisions should ignore the group overall, or within each label. A metric
    that has one gets a chance level."""
    heading: str = ""
    """A short name for narrow tables, if `name` is too long."""

    @property
    def word(self) -> str:
        """Its name inside a sentence."""
        return self.name if self.name[1].isupper() else self.name[0].lower() + self.name[1:]

    def merit(self, values: Any) -> Any:
        """Sign values of this metric so that higher is better."""
        return -values if self.higher_is_better is False else values

    def worst(self, values: Any) -> Any:
        """Pick the worst of the defined values along the first axis."""
        return self.merit(np.fmin.reduce(self.merit(np.asarray(values))))


METRICS: dict[str, Metric] = {}


def metric(name: str, **traits: Any) -> Callable[[Function], Function]:
    """Enter a function as a metric: its name is the key, and its docstring the meaning."""

    def enter(function: Function) -> Function:
        key, meaning = function.__name__, (function.__doc__ or "").rstrip(".")
        METRICS[key] = Metric(key, name, meaning, function, **traits)
        return function

    return enter


group_metric = partial(metric, compares_groups=True)


def _gap(measured: "Confusion | Predictions", rates: np.ndarray) -> np.ndarray:
    return gap(measured.groups.in_gaps(rates))


@metric("Accuracy")
def accuracy(confusion: "Confusion") -> np.ndarray:
    """Share of decisions that match the label."""
    counts = confusion.counts
    return divide((counts[..., 0, 0] + counts[..., 1, 1]).sum(-1), counts.sum((-3, -2, -1)))


@metric("AUC", needs_scores=True)
def auc(predictions: "Predictions") -> np.ndarray:
    """Chance that a positive outscores a negative."""
    return predictions.auc


@group_metric(
    "Demographic parity", heading="Dem. parity", needs_labels=False, criterion="independence"
)
def dem_disp(confusion: "Confusion") -> np.ndarray:
    """1 − the largest gap in selection rate."""
    return 1 - _gap(confusion, confusion.selection_rates)


@group_metric("Equalized odds", heading="Eq. odds", criterion="separation")
def disp_eq_odds(confusion: "Confusion") -> np.ndarray:
    """1 − the mean of the largest gaps in TPR and in FPR."""
    return 1 - np.add(*(_gap(confusion, rate(confusion.counts)) for rate in (tpr, fpr))) / 2


@group_metric("Equal opportunity", heading="Eq. opp.", criterion="separation")
def disp_eq_opp(confusion: "Confusion") -> np.ndarray:
    """1 − the largest gap in TPR."""
    return 1 - _gap(confusion, tpr(confusion.counts))


def fu_score(utility: np.ndarray, fairness: np.ndarray) -> np.ndarray:
    """Lima's (2022) harmonic mean of utility and fairness; zero where both are."""
    total = utility + fairness
    return 2 * utility * fairness / np.where(total == 0, 1.0, total)


@group_metric("FU-score, demographic parity", heading="FU parity")
def fu_dem_disp(confusion: "Confusion") -> np.ndarray:
    """Harmonic mean of accuracy and dem_disp."""
    return fu_score(accuracy(confusion), dem_disp(confusion))


@group_metric("FU-score, equalized odds", heading="FU odds")
def fu_eq_odds(confusion: "Confusion") -> np.ndarray:
    """Harmonic mean of accuracy and disp_eq_odds."""
    return fu_score(accuracy(confusion), disp_eq_odds(confusion))


@group_metric("FU-score, equal opportunity", heading="FU opp.")
def fu_eq_opp(confusion: "Confusion") -> np.ndarray:
    """Harmonic mean of accuracy and disp_eq_opp."""
    return fu_score(accuracy(confusion), disp_eq_opp(confusion))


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


@group_metric("Selection ratio", needs_labels=False, needs_direction=True, criterion="independence")
def selection_ratio(confusion: "Confusion") -> np.ndarray:
    """Lowest over highest selection rate."""
    return divide(*extremes(confusion.groups.in_gaps(confusion.selection_rates)))


@metric("Selection rate", heading="Selected", needs_labels=False, higher_is_better=None)
def selection_rate(confusion: "Confusion") -> np.ndarray:
    """Share of the rows that get the favorable decision."""
    return selection_rates(confusion.overall, confusion.policy.favorable)


@group_metric(
    "Impact ratio",
    needs_labels=False,
    needs_direction=True,
    by_column=True,
    pooled=True,
    criterion="independence",
)
def impact_ratio(confusion: "Confusion") -> np.ndarray:
    """Lowest selection rate of a judged group over its reference group's, or the inverse."""
    return extremes(confusion.of_judged(confusion.lower_ratios))[0]


@metric("Cost", higher_is_better=False, bounds=(0, np.inf))
def cost(confusion: "Confusion") -> np.ndarray:
    """Mean cost of the wrong decisions, for each row."""
    false_positive, false_negative = confusion.policy.cost or (np.nan, np.nan)
    overall = confusion.overall
    total = false_positive * overall[..., 0, 1] + false_negative * overall[..., 1, 0]
    return divide(total, overall.sum((-2, -1)))


@metric("Balanced accuracy", heading="Bal. acc.")
def balanced_accuracy(confusion: "Confusion") -> np.ndarray:
    """Mean of the accuracies on positives and on negatives."""
    return (tpr(confusion.overall) + 1 - fpr(confusion.overall)) / 2


@metric("Precision")
def precision(confusion: "Confusion") -> np.ndarray:
    """Share of the positive decisions that are right."""
    return ppv(confusion.overall)


@metric("Recall")
def recall(confusion: "Confusion") -> np.ndarray:
    """Share of the positives that are found."""
    return tpr(confusion.overall)


@metric("Average precision", heading="Avg. prec.", needs_scores=True)
def average_precision(predictions: "Predictions") -> np.ndarray:
    """Precision at each positive's score, averaged over the positives."""
    return predictions.average_precision


@metric("Brier score", needs_scores=True, higher_is_better=False)
def brier(predictions: "Predictions") -> np.ndarray:
    """Mean squared error of the scores as probabilities."""
    return predictions.mean(predictions.errors**2)


@group_metric("Predictive parity", heading="Pred. parity")
def predictive_parity(confusion: "Confusion") -> np.ndarray:
    """1 − the largest gap in precision."""
    return 1 - _gap(confusion, ppv(confusion.counts))


def _times(confusion: "Confusion", rates: np.ndarray) -> np.ndarray:
    least, greatest = extremes(confusion.groups.in_gaps(rates))
    return divide(greatest, least)


_ratio_metric = partial(group_metric, higher_is_better=False, bounds=(1, np.inf))


@_ratio_metric("Adverse ratio", needs_labels=False, needs_direction=True)
def adverse_ratio(confusion: "Confusion") -> np.ndarray:
    """Highest over lowest rate of the adverse decision."""
    return _times(confusion, selection_rates(confusion.counts, 1 - confusion.policy.favorable))


@_ratio_metric("False positive ratio", heading="FPR ratio")
def fpr_ratio(confusion: "Confusion") -> np.ndarray:
    """Highest over lowest share of the negatives that are decided as positive."""
    return _times(confusion, fpr(confusion.counts))


@_ratio_metric("False negative ratio", heading="FNR ratio")
def fnr_ratio(confusion: "Confusion") -> np.ndarray:
    """Highest over lowest share of the positives that are missed."""
    return _times(confusion, 1 - tpr(confusion.counts))


@group_metric("Calibration gap", needs_scores=True, higher_is_better=False, bounds=(0, 2))
def calibration_gap(predictions: "Predictions") -> np.ndarray:
    """Largest gap in how far a group's mean score exceeds its share of positives."""
    return _gap(predictions, predictions.group_means(predictions.errors))


@group_metric(
    "Standardized mean difference",
    heading="SMD",
    needs_labels=False,
    needs_direction=True,
    needs_scores=True,
    by_column=True,
    higher_is_better=False,
    bounds=(0, np.inf),
)
def smd(predictions: "Predictions") -> np.ndarray:
    """Most by which a judged group's mean score is worse than its reference's, in deviations."""
    confusion, (merits, deviation) = predictions.confusion, predictions.merits()
    means = predictions.group_means(merits)
    behind = confusion.of_reference(means) - means
    behind = extremes(confusion.of_judged(np.where(confusion.counts_ahead, abs(behind), behind)))[1]
    return divide(behind, deviation)


_of_amounts = partial(metric, targets=("amounts",), needs_scores=True)
_error_metric = partial(_of_amounts, higher_is_better=False, bounds=(0, np.inf))
_between_groups = partial(_of_amounts, compares_groups=True)


@_error_metric("RMSE")
def rmse(predictions: "Predictions") -> np.ndarray:
    """Root of the mean squared error, in the label's units."""
    return np.sqrt(predictions.mean(predictions.residuals**2))


@_error_metric("MAE")
def mae(predictions: "Predictions") -> np.ndarray:
    """Mean absolute error, in the label's units."""
    return predictions.mean(abs(predictions.residuals))


@_of_amounts("R²", bounds=(-np.inf, 1))
def r2(predictions: "Predictions") -> np.ndarray:
    """Share of the label's variance that the predictions explain."""
    return 1 - divide(rmse(predictions), predictions.deviation(predictions.labels)) ** 2


@_of_amounts("Concordance")
def concordance(predictions: "Predictions") -> np.ndarray:
    """Share of the pairs with different labels that it puts in the right order; a tie is half."""
    return predictions.concordance


@_between_groups("KS parity", needs_labels=False, criterion="independence")
def ks_parity(predictions: "Predictions") -> np.ndarray:
    """1 − the largest Kolmogorov–Smirnov distance between two groups' predictions."""
    return 1 - predictions.ks_distance


@_between_groups("Error parity", criterion="separation")
def error_parity(predictions: "Predictions") -> np.ndarray:
    """Lowest over highest RMSE of a group."""
    squares = predictions.groups.in_gaps(predictions.group_means(predictions.residuals**2))
    return np.sqrt(divide(*extremes(squares.clip(0))))


@_between_groups(
    "Mean gap",
    needs_labels=False,
    needs_direction=True,
    by_column=True,
    higher_is_better=False,
    bounds=(-np.inf, np.inf),
    criterion="independence",
)
def mean_gap(predictions: "Predictions") -> np.ndarray:
    """Most by which a judged group's mean amount is worse than its reference's, as a share."""
    groups, sign = predictions.groups, 1 if predictions.policy.favorable else -1
    merits = sign * (means := predictions.group_means(predictions.decisions))
    place = groups.reference_by(np.nan_to_num(merits, nan=-np.inf))
    reference = np.take_along_axis(merits, place, -1)
    behind = divide(reference - merits, np.maximum(sign * reference, 0))
    # Beside a negative amount, a share of another says nothing.
    others = groups.judged & (np.arange(len(groups)) != place) & (means >= 0)
    return np.fmax.reduce(np.where(others, behind, np.nan), -1)


@_between_groups(
    "Mean difference",
    heading="Mean diff.",
    needs_labels=False,
    by_column=True,
    higher_is_better=False,
    bounds=(0, np.inf),
    criterion="independence",
)
def mean_difference(predictions: "Predictions") -> np.ndarray:
    """Largest gap in mean prediction between two groups of one column, in the label's units."""
    amounts = predictions.decisions  # From the first, so that equal ones have no gap at all.
    return _gap(predictions, predictions.group_means(amounts - amounts[..., :1]))


@_between_groups("FU-score, KS parity", heading="FU KS")
def fu_ks(predictions: "Predictions") -> np.ndarray:
    """Harmonic mean of concordance and ks_parity."""
    return fu_score(predictions.concordance, ks_parity(predictions))


# The papers' families of metrics.
FAIRNESS = ("dem_disp", "disp_eq_odds", "disp_eq_opp")
FU_SCORES = {"fu_dem_disp": "dem_disp", "fu_eq_odds": "disp_eq_odds", "fu_eq_opp": "disp_eq_opp"}
SUBGROUP_AUCS = ("auc_macro", "auc_min", "auc_minority")
HARM_RATIOS = ("adverse_ratio", "fpr_ratio", "fnr_ratio")
"""They show a gap where nearly everyone is selected, as in screening for fraud."""
IN_UNITS = ("rmse", "mae", "mean_difference")
"""They are in the units of the label."""


def utility_of(policy: Policy) -> str:
    """The metric that says how useful a model is under a policy.

    At a given share, accuracy would mostly tell which model happened to select a few more.
    """
    if policy.is_amount:
        return "rmse"
    return "cost" if policy.cost else "average_precision" if policy.select else "accuracy"


def split_key(key: str) -> tuple[str, str | None]:
    """Split a key such as `impact_ratio[sex]` into its metric and its protected column."""
    form = re.fullmatch(r"(\w+)\[(.*)\]", key, re.DOTALL)
    return (form[1], form[2]) if form else (key, None)


def metrics_of(target: Target | Policy = TWO_CLASSES) -> list[str]:
    """List the metrics that measure this kind of label."""
    return [key for key, metric in METRICS.items() if target.kind in metric.targets]


def metric_keys(columns: Iterable[str], target: Target | Policy = TWO_CLASSES) -> list[str]:
    """List every metric of the target, and then each group metric for each protected column."""
    keys = metrics_of(target)
    grouped = [key for key in keys if METRICS[key].compares_groups]
    return [*keys, *(f"{key}[{column}]" for column in columns for key in grouped)]


def metric_named(key: str) -> Metric:
    base, column = split_key(key)
    if base not in METRICS:
        raise unknown("metric", base, METRICS)
    if column is not None and not METRICS[base].compares_groups:
        grouped = listing(name for name, metric in METRICS.items() if metric.compares_groups)
        raise InputError(f"{base} compares no groups, so it takes no [COL]. These do: {grouped}.")
    return METRICS[base]


def checked_key(key: str, columns: list[str], policy: Policy, target: Target = TWO_CLASSES) -> str:
    """Return the key with its column as the table spells it, or refuse what cannot be measured."""
    base, column = metric_named(key).key, split_key(key)[1]
    if target.kind not in METRICS[base].targets:
        raise InputError(
            f"The metric `{base}` does not measure predictions of {target.kind}. These do: "
            f"{listing(metrics_of(target), 30)}."
        )
    if base == "cost" and not policy.cost:
        raise InputError("The metric `cost` needs the costs of the two errors, as in --cost 1:5.")
    return base if column is None else f"{base}[{protected_column(column, columns)}]"


def objective(key: str) -> Metric:
    """Return a metric for a search to aim at, refusing one that is better neither way."""
    if (metric := metric_named(key)).higher_is_better is None:
        raise InputError(f"{key} is neither better high nor low. To fix it, use --select.")
    return metric
