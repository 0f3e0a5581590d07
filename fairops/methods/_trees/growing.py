"""Gradient boosting one tree at a time, on scikit-learn's private binning and tree grower.

Its estimator bins the rows anew in each fit, and cannot branch off or train in step with others.
LightGBM and XGBoost can, but the first needs the system's OpenMP and the second brings CUDA.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import logit

from fairops.data.problem import Problem
from fairops.methods._trees.binning import GAP_BIN, fit_bins, to_bins
from fairops.model.encoder import Encoded
from fairops.model.predictors import Trees, ranked

_PRIOR_ROWS = 20
_RULE = ["feature_idx", "bin_threshold", "num_threshold", "missing_go_to_left"]
_FIELDS = ["value", "is_leaf", *_RULE, "left", "right"]

Extra = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""A function from the margins before a tree to what each row's gradient and Hessian gain."""


def sigmoid(margins: np.ndarray) -> np.ndarray:
    """Do as SciPy's `expit`, which is not vectorised and takes three times as long."""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-margins))


def category_ranks(problem: Problem) -> list[np.ndarray]:
    """Categories in the order of their smoothed label rates, which is how a tree would cut them.

    One column of ranks trains several times faster than its indicators.
    """
    encoded, weights, ranks = problem.encoded, problem.unit_weights, []
    overall = np.average(problem.labels, weights=weights)
    for codes, width in zip(encoded.codes.T, encoded.widths, strict=True):
        positives = np.bincount(codes, weights * problem.labels, width + 1) + _PRIOR_ROWS * overall
        rates = positives / (np.bincount(codes, weights, width + 1) + _PRIOR_ROWS)
        ranks.append(np.argsort(np.argsort(rates, kind="stable")).astype(float))
    return ranks


class TreeSize(NamedTuple):
    learning_rate: float
    leaves: int
    leaf_rows: int
    l2: float

    def steadied(self, problem: Problem) -> "TreeSize":
        """Grow the leaves and the penalty with an amount's kurtosis, or trees would chase its few
        large labels. That did as well on new rows as stopping early, and costs no fit."""
        if not problem.target.is_amount:
            return self
        kurtosis = float(np.average(problem.taught**4, weights=problem.weights))
        leaf_rows = max(self.leaf_rows, int(min(2 * kurtosis, len(problem) / 10)))
        return self._replace(leaf_rows=leaf_rows, l2=10 * kurtosis * self.l2)


@dataclass(frozen=True, eq=False)
class Binned:
    """A problem's rows as bins, and any other rows whose margins are followed in training."""

    rows: np.ndarray
    unseen: np.ndarray
    weights: np.ndarray | None
    ranks: list[np.ndarray]
    thresholds: list[np.ndarray]
    learns_gaps: bool
    signs: list[int] | None
    sets: list[set[int]] | None
    units: tuple[float, float] | None = None
    """Those of an amount, whose loss is the squared error. Classes have the cross-entropy."""

    @classmethod
    def of(cls, problem: Problem, unseen: Encoded | None = None, coarse: bool = False) -> Self:
        """With `coarse`, a continuous number gets a quarter of the bins, which is much faster."""
        ranks = category_ranks(problem)
        thresholds, rows = fit_bins(problem.encoded, ranks, problem.seed, coarse)
        others = np.ascontiguousarray(to_bins(ranked(unseen, ranks), thresholds) if unseen else [])
        names, constraints = [c.name for c in problem.encoder.columns], problem.constraints
        return cls(
            rows,
            others,
            None if problem.weights is None else problem.unit_weights,
            ranks,
            thresholds,
            bool(problem.encoder.fills),
            constraints.signs(names),
            constraints.sets(names),
            problem.units if problem.target.is_amount else None,
        )

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The grower's arguments that follow from the rows and the constraints."""
        return {
            "n_bins": GAP_BIN + 1,
            "n_bins_non_missing": np.array([len(own) + 1 for own in self.thresholds], np.uint32),
            "has_missing_values": (self.rows == GAP_BIN).any(0).astype(np.uint8),
            "monotonic_cst": self.signs,
            "interaction_cst": self.sets,
        }


def _predictor(root: Any, thresholds: list[np.ndarray]) -> Any:
    """Do as the grower's `make_predictor`, which is slow for setting each field of each node."""
    from sklearn.ensemble._hist_gradient_boosting import common, predictor

    listed, rows = [root], list[tuple[Any, ...]]()
    for node in listed:
        if node.is_leaf:
            rows.append((node.value, True, 0, 0, 0, 0, 0, 0))
            continue
        split = node.split_info
        cuts, cut = thresholds[split.feature_idx], split.bin_idx
        # Past the last threshold, it parts the gaps from all the numbers.
        rule = split.feature_idx, cut, cuts[cut] if cut < len(cuts) else np.inf
        children = len(listed), len(listed) + 1
        rows.append((node.value, False, *rule, split.missing_go_to_left, *children))
        listed += node.left_child, node.right_child
    nodes, no_sets = np.zeros(len(rows), common.PREDICTOR_RECORD_DTYPE), np.zeros((0, 8), np.uint32)
    nodes[_FIELDS] = rows
    return predictor.TreePredictor(nodes, no_sets, no_sets)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Trees so far. Each change gives a new ensemble, so several can branch off from one."""

    binned: Binned
    baseline: float
    margins: np.ndarray
    unseen: np.ndarray
    """The margins of the rows that it does not learn from."""
    trees: tuple[np.ndarray, ...] = ()
    """Each tree's nodes, in scikit-learn's records."""
    scales: np.ndarray = field(default_factory=lambda: np.empty(0))
    """What each tree's values are multiplied by."""

    @classmethod
    def fit(
        cls,
        binned: Binned,
        labels: np.ndarray,
        trees: int,
        size: TreeSize,
        extra: Extra | None = None,
    ) -> Self:
        """Boost the loss of 0/1 labels or standardized amounts, with any `extra` loss."""
        mean, tiny = np.average(labels, weights=binned.weights), 10 * np.spacing(1.0)
        baseline = float(mean if binned.units else logit(np.clip(mean, tiny, 1 - tiny)))
        margins, unseen = (np.full(len(rows), baseline) for rows in (binned.rows, binned.unseen))
        ensemble = cls(binned, baseline, margins, unseen)
        for _ in range(trees):
            ensemble = ensemble.grown(labels, size, extra)
        return ensemble

    def grown(self, targets: np.ndarray, size: TreeSize, extra: Extra | None = None) -> Self:
        """Add a tree for the loss of labels, chances or amounts, with any `extra` loss."""
        from sklearn.ensemble._hist_gradient_boosting import _gradient_boosting, grower

        if (binned := self.binned).units:
            slopes = [self.margins - targets, np.ones(len(targets))]
        else:
            chances = sigmoid(self.margins)
            slopes = [chances - targets, chances * (1 - chances)]
        if extra:
            slopes = list(map(np.add, slopes, extra(self.margins)))
        if (weights := binned.weights) is not None:
            slopes = [own * weights for own in slopes]
        growing = grower.TreeGrower(
            binned.rows,
            *(own.astype(np.float32) for own in slopes),
            max_leaf_nodes=size.leaves,
            min_samples_leaf=size.leaf_rows,
            l2_regularization=size.l2,
            shrinkage=size.learning_rate,
            **binned.settings,
        )
        growing.grow()
        margins, unseen = self.margins.copy(), self.unseen
        _gradient_boosting._update_raw_predictions(margins, growing, growing.n_threads)
        tree = _predictor(growing.root, binned.thresholds)
        if len(unseen):
            unseen = unseen + tree.predict_binned(binned.unseen, GAP_BIN, growing.n_threads)
        trees, scales = (*self.trees, tree.nodes), np.append(self.scales, 1)
        return replace(self, margins=margins, unseen=unseen, trees=trees, scales=scales)

    def shrunk(self, kept: float, centre: float) -> Self:
        """Keep only this share of each margin's distance from `centre`."""
        return self._mixed(replace(self, scales=0 * self.scales), 1 - kept, centre)

    def toward(self, branch: Self, share: float) -> Self:
        """Move this share of the way to an ensemble that grew out of this one."""
        return self._mixed(branch, share) if share else self

    def _mixed(self, other: Self, share: float, flat: float | None = None) -> Self:
        own = np.pad(self.scales, (0, len(other.trees) - len(self.trees)))
        mixed = {
            name: (1 - share) * vars(self)[name]
            + share * (vars(other)[name] if flat is None else flat)
            for name in ("baseline", "margins", "unseen")
        }
        return replace(other, scales=(1 - share) * own + share * other.scales, **mixed)

    def export(self) -> Trees:
        """Return the trees as arrays, which outlast scikit-learn's pickles."""
        sizes = [len(tree) for tree in self.trees]
        roots = np.cumsum([0, *sizes])[:-1]
        nodes, offsets = np.concatenate(self.trees), np.repeat(roots, sizes)
        centre, spread = self.binned.units or (0, 1)
        return Trees(
            ranks=self.binned.ranks,
            baseline=centre + spread * self.baseline,
            roots=roots,
            feature=np.where(nodes["is_leaf"], -1, nodes["feature_idx"]),
            threshold=nodes["num_threshold"].copy(),
            left=nodes["left"] + offsets,
            right=nodes["right"] + offsets,
            value=nodes["value"] * np.repeat(spread * self.scales, sizes),
            gaps_left=nodes["missing_go_to_left"].astype(bool) if self.binned.learns_gaps else None,
            is_log_odds=not self.binned.units,
        )
