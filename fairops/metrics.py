"""Utility and fairness metrics as plain functions on arrays. Undefined values are NaN."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

FAIRNESS = ("dem_disp", "disp_eq_odds", "disp_eq_opp")
FU_SCORES = {"fu_dem_disp": "dem_disp", "fu_eq_odds": "disp_eq_odds", "fu_eq_opp": "disp_eq_opp"}
SUBGROUP_AUCS = ("auc_macro", "auc_min", "auc_minority")
METRICS = ("accuracy", "auc", *FAIRNESS, *FU_SCORES, *SUBGROUP_AUCS, "selection_ratio")


@dataclass(frozen=True)
class Groups:
    """Each row's group: the intersection of its values in the protected columns."""

    codes: np.ndarray
    keys: pd.DataFrame
    """One row a group and one column a protected column; `codes` are positions in it."""

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Groups":
        """From protected columns with no missing cell."""
        columns = [pd.Series(frame[name].array, name=name) for name in frame.columns]
        grouped = columns[0].groupby(columns, observed=True, sort=True)
        keys = grouped.size().index.to_frame(index=False).astype(str)
        return cls(grouped.ngroup().to_numpy(dtype=np.int32), keys)

    def __len__(self) -> int:
        return len(self.keys)

    def take(self, rows: np.ndarray) -> "Groups":
        """The same groups, some perhaps empty, for a subset of the rows."""
        return Groups(self.codes[rows], self.keys)

    def by(self, column: str) -> "Groups":
        """The groups of one protected column alone."""
        codes, values = pd.factorize(self.keys[column])
        return Groups(codes.astype(np.int32)[self.codes], pd.DataFrame({column: values}))

    @cached_property
    def names(self) -> list[str]:
        return [" × ".join(key) for key in self.keys.itertuples(index=False, name=None)]

    def minority(self) -> dict[str, str]:
        """The smallest subgroup that has rows."""
        sizes = [(mask.sum(), key) for key, mask in self.subgroups() if mask.any()]
        return min(sizes, key=lambda pair: pair[0])[1]

    def subgroups(self) -> Iterator[tuple[dict[str, str], np.ndarray]]:
        """Each column's values, then their intersections, with a mask over the rows."""
        if self.keys.shape[1] > 1:
            for column in self.keys.columns:
                values = self.keys[column].to_numpy(dtype=object)
                for value in dict.fromkeys(values):
                    yield {column: value}, (values == value)[self.codes]
        for code, key in enumerate(self.keys.to_dict("records")):
            yield key, self.codes == code


def divide(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """A quotient that is NaN wherever the denominator is zero."""
    return numerator / np.where(denominator == 0, np.nan, denominator)


def confusion(labels: np.ndarray, predictions: np.ndarray, groups: Groups) -> np.ndarray:
    """Row counts, indexed [group, label, prediction]."""
    cells = 4 * groups.codes.astype(np.int64) + 2 * np.asarray(labels) + np.asarray(predictions)
    return np.bincount(cells, minlength=4 * len(groups)).reshape(-1, 2, 2)


def rates(counts: np.ndarray) -> dict[str, np.ndarray]:
    """Each group's rates from counts indexed [..., group, label, prediction]."""
    return {
        "selection_rate": divide(counts[..., 1].sum(-1), counts.sum((-2, -1))),
        "tpr": divide(counts[..., 1, 1], counts[..., 1, :].sum(-1)),
        "fpr": divide(counts[..., 0, 1], counts[..., 0, :].sum(-1)),
    }


def _extremes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and greatest defined rates; NaN unless two groups have one."""
    enough = np.where(np.isfinite(values).sum(-1) >= 2, 1.0, np.nan)
    return np.fmin.reduce(values, -1) * enough, np.fmax.reduce(values, -1) * enough


def gap(values: np.ndarray) -> np.ndarray:
    least, greatest = _extremes(values)
    return greatest - least


def fu_score(utility: np.ndarray, fairness: np.ndarray) -> np.ndarray:
    """Lima's (2022) harmonic mean of utility and fairness; zero where both are."""
    total = utility + fairness
    return 2 * utility * fairness / np.where(total == 0, 1.0, total)


def decision_metrics(counts: np.ndarray) -> dict[str, np.ndarray]:
    """Every metric of the decisions, from counts indexed [..., group, label, prediction]."""
    by_group = rates(counts)
    correct = (counts[..., 0, 0] + counts[..., 1, 1]).sum(-1)
    tpr_gap = gap(by_group["tpr"])
    values = {
        "accuracy": divide(correct, counts.sum((-3, -2, -1))),
        "dem_disp": 1 - gap(by_group["selection_rate"]),
        "disp_eq_odds": 1 - (tpr_gap + gap(by_group["fpr"])) / 2,
        "disp_eq_opp": 1 - tpr_gap,
        "selection_ratio": divide(*_extremes(by_group["selection_rate"])),
    }
    return values | {fu: fu_score(values["accuracy"], values[f]) for fu, f in FU_SCORES.items()}


def is_collapsed(counts: np.ndarray) -> np.ndarray:
    """Whether the rarer decision is under a tenth as frequent as the rarer label."""
    overall = counts.sum(-3)
    return 10 * overall.sum(-2).min(-1) < overall.sum(-1).min(-1)


def mostly_collapsed(folds_collapsed: Sequence[float] | np.ndarray) -> bool:
    """A model is collapsed when half or more of its folds are."""
    return bool(np.mean(folds_collapsed) >= 0.5)


def auc(labels: np.ndarray, scores: np.ndarray) -> float:
    """The chance that a positive outscores a negative, a tie counting half."""
    positive = np.asarray(labels, dtype=bool)
    positives, negatives = np.sort(scores[positive]), np.sort(scores[~positive])
    if not len(positives) or not len(negatives):
        return np.nan
    twice_wins = sum(np.searchsorted(negatives, positives, side).sum() for side in _SIDES)
    return float(twice_wins / (2 * len(positives) * len(negatives)))


_SIDES: tuple[Literal["left"], Literal["right"]] = ("left", "right")


def subgroup_aucs(
    labels: np.ndarray, scores: np.ndarray, groups: Groups, minority: dict[str, str] | None = None
) -> dict[str, float]:
    keys, masks = zip(*groups.subgroups(), strict=True)
    aucs = np.array([auc(labels[mask], scores[mask]) for mask in masks])
    defined = aucs[np.isfinite(aucs)]
    return {
        "auc_macro": float(defined.mean()) if len(defined) else np.nan,
        "auc_min": float(defined.min()) if len(defined) else np.nan,
        "auc_minority": float(aucs[keys.index(minority or groups.minority())]),
    }


def evaluate(
    labels: np.ndarray,
    predictions: np.ndarray,
    groups: Groups,
    scores: np.ndarray | None = None,
    minority: dict[str, str] | None = None,
) -> dict[str, float]:
    """Every key of `METRICS` for one test set, and `collapsed` as 0 or 1.

    Folds share one `minority`, or the mean of `auc_minority` could mix different groups.
    """
    counts = confusion(labels, predictions, groups)
    values = {key: float(value) for key, value in decision_metrics(counts).items()}
    if scores is not None:
        values |= {"auc": auc(labels, scores), **subgroup_aucs(labels, scores, groups, minority)}
    ordered = {key: values.get(key, np.nan) for key in METRICS}
    return ordered | {"collapsed": float(is_collapsed(counts))}


def group_rates(
    labels: np.ndarray, predictions: np.ndarray, groups: Groups, scores: np.ndarray | None = None
) -> pd.DataFrame:
    """One row for each row of `groups.keys`."""
    counts = confusion(labels, predictions, groups)
    masks = (groups.codes == code for code in range(len(groups)))
    return pd.DataFrame(
        {
            "rows": counts.sum((1, 2)),
            "positives": counts[:, 1].sum(1),
            **rates(counts),
            "auc": np.nan if scores is None else [auc(labels[m], scores[m]) for m in masks],
            "fn_fp_ratio": divide(counts[:, 1, 0], counts[:, 0, 1]),
        }
    )


def undefined_rates(labels: np.ndarray, groups: Groups) -> list[str]:
    """A sentence for each group that lacks a label, and so has no TPR or FPR."""
    by_label = confusion(labels, labels, groups).sum(2)
    return [
        f"Group '{name}' has no {kind} rows, so its {rate} and AUC are undefined and left out."
        for name, counts in zip(groups.names, by_label, strict=True)
        for label, kind, rate in ((1, "positive", "TPR"), (0, "negative", "FPR"))
        if counts.any() and not counts[label]
    ]


def by_key(folds: Sequence[Mapping[str, float]]) -> dict[str, list[float]]:
    """Each metric's value in each fold; NaN where a fold's model does not report it."""
    keys = dict.fromkeys(key for fold in folds for key in fold)
    return {key: [fold.get(key, np.nan) for fold in folds] for key in keys}


def summarize(folds: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """Each metric's mean, and its sample deviation as `<key>_std`, over the folds that have it."""
    summary = {}
    for key, all_values in by_key(folds).items():
        if key != "collapsed":
            values = np.array([value for value in all_values if np.isfinite(value)])
            summary[key] = float(values.mean()) if len(values) else np.nan
            summary[f"{key}_std"] = float(values.std(ddof=1)) if len(values) > 1 else np.nan
    return summary
