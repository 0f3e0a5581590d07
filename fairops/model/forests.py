"""The fitted trees of LightGBM, XGBoost and scikit-learn, as plain arrays of one form."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import logit

from .pickled import comes_from
from .predictors import Trees

# The objectives of regressors whose prediction is the sum of their trees, with no link function.
_UNLINKED = {"regression", "regression_l1", "huber", "quantile", "squared_error", "absolute_error"}
_UNLINKED |= {f"reg:{loss}error" for loss in ("squared", "absolute", "pseudohuber", "quantile")}


@dataclass(frozen=True, eq=False)
class Forest(Trees):
    """Trees over the `matrix` of an estimator's features. The thresholds are exact for doubles."""

    left_codes: dict[int, np.ndarray] = field(default_factory=dict)
    """For each node that splits categories, the codes that go left. Its threshold is NaN."""
    categories: dict[int, list[Any]] = field(default_factory=dict)
    """For each categorical feature, the values behind the codes 0, 1, …, if the model has them."""
    gap_value: float | None = None
    """For XGBoost, the number that is a gap. There, so is a zero that sparse rows leave out."""

    def matrix(self, features: Any) -> np.ndarray:
        """Turn what the estimator takes into doubles, with codes for its categories."""
        if sparse.issparse(features):
            cells = features.tocoo()
            features = np.full(cells.shape, 0.0 if self.gap_value is None else np.nan)
            features[cells.row, cells.col] = cells.data
        table = pd.DataFrame(features)
        for place, known in self.categories.items():
            cells = table.iloc[:, place]
            if known or cells.dtype == "category":
                codes = pd.Index(known or cells.cat.categories).get_indexer(cells)
                table.isetitem(place, np.where(codes < 0, np.nan, codes))
        found = table.to_numpy(dtype=float, na_value=np.nan)
        return found if self.gap_value is None else np.where(found == self.gap_value, np.nan, found)

    @cached_property
    def _sets(self) -> tuple[np.ndarray, np.ndarray]:
        """Each node's row in a table of the codes that go left. The last row and code have none."""
        widest = max(int(codes.max(initial=0)) for codes in self.left_codes.values())
        table = np.zeros((len(self.left_codes) + 1, widest + 2), bool)
        rows = np.full(len(self.feature), -1)
        for row, (node, codes) in enumerate(self.left_codes.items()):
            rows[node], table[row, codes] = row, True
        return rows, table

    def goes_left(self, node: int | np.ndarray, values: np.ndarray) -> np.ndarray:
        left = super().goes_left(node, values)
        if not self.left_codes:
            return left
        rows, table = self._sets
        own = np.flatnonzero(np.ravel(rows[node]) >= 0)
        codes = np.atleast_2d(values)[own]
        codes = np.where((codes >= 0) & (codes < table.shape[1]), codes, -1).astype(np.intp)
        np.atleast_2d(left)[own] |= table[np.ravel(rows[node])[own, None], codes]
        return left

    def margins(self, rows: np.ndarray) -> np.ndarray:
        """Move the rows down all trees a level at a time. Only few rows are ever scored so."""
        nodes = np.tile(self.roots, len(rows))
        moving = np.arange(len(nodes))
        while len(moving := moving[self.feature[nodes[moving]] >= 0]):
            at = nodes[moving]
            values = rows[moving // len(self.roots), self.feature[at]]
            left = self.goes_left(at[:, None], values[:, None])[:, 0]
            nodes[moving] = np.where(left, self.left[at], self.right[at])
        return self.baseline + self.value[nodes].reshape(len(rows), len(self.roots)).sum(1)


class _Tree(NamedTuple):
    """One tree, whose root is node 0 and whose leaves have the feature −1."""

    feature: Any
    threshold: Any
    left: Any
    right: Any
    value: Any
    gaps_left: Any
    left_codes: dict[int, np.ndarray]


def _joined(trees: Sequence[_Tree], weights: Any = 1.0, baseline: float = 0, **own: Any) -> Forest:
    sizes = [len(tree.feature) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    feature, threshold, left, right, value, gaps_left = map(
        np.concatenate, list(zip(*trees, strict=True))[:-1]
    )
    left_codes = {
        int(root) + node: codes
        for root, tree in zip(roots, trees, strict=True)
        for node, codes in tree.left_codes.items()
    }
    threshold[list(left_codes)] = np.nan
    left, right = (side.astype(np.intp) + roots.repeat(sizes) for side in (left, right))
    value = value * np.broadcast_to(weights, len(trees)).repeat(sizes)
    arrays = feature.astype(np.intp), threshold, left, right, value, gaps_left.astype(bool)
    return Forest([], float(baseline), roots, *arrays, left_codes=left_codes, **own)


def _for_doubles(thresholds: np.ndarray) -> np.ndarray:
    """Find the largest doubles that, once rounded to float32, are at most these thresholds."""
    with np.errstate(over="ignore"):
        below = thresholds.astype(np.float32)
        below = np.where(below > thresholds, np.nextafter(below, -np.float32("inf")), below)
        middle = below / np.float64(2) + np.nextafter(below, np.float32("inf")) / np.float64(2)
        return np.where(middle.astype(np.float32) == below, middle, np.nextafter(middle, -np.inf))


def _lightgbm(estimator: Any) -> Forest | None:
    booster = getattr(estimator, "booster_", estimator)
    model = booster.dump_model()
    objective, _, sigmoid = model.get("objective", "").partition(" sigmoid:")
    is_log_odds = objective in ("binary", "cross_entropy")
    if not (is_log_odds or objective in _UNLINKED) or any(
        booster.params.get(setting) for setting in ("linear_tree", "zero_as_missing")
    ):
        return None
    trees = [_lightgbm_tree(tree["tree_structure"]) for tree in model["tree_info"]]
    weight = float(sigmoid or 1) / (len(trees) if model["average_output"] else 1)
    return _joined(trees, weight, is_log_odds=is_log_odds)


def _lightgbm_tree(root: dict[str, Any]) -> _Tree:
    nodes, rows, left_codes = [root], list[tuple[Any, ...]](), {}
    for place, node in enumerate(nodes):
        if "leaf_value" in node:
            rows.append((-1, 0.0, 0, 0, node["leaf_value"], False))
            continue
        if node["decision_type"] == "==":
            left_codes[place] = np.array(node["threshold"].split("||"), dtype=int)
            threshold, gaps_left = 0.0, False
        else:  # Where training had no gap, a gap counts as 0.
            threshold = float(node["threshold"])
            gaps_left = threshold >= 0 if node["missing_type"] == "None" else node["default_left"]
        rows.append((node["split_feature"], threshold, len(nodes), len(nodes) + 1, 0.0, gaps_left))
        nodes += node["left_child"], node["right_child"]
    feature, thresholds, left, right, value, gaps = zip(*rows, strict=True)
    return _Tree(feature, thresholds, left, right, value, gaps, left_codes)


def xgboost_booster(estimator: Any) -> Any:
    return estimator.get_booster() if hasattr(estimator, "get_booster") else estimator


def _xgboost(estimator: Any) -> Forest | None:
    booster = xgboost_booster(estimator)
    if booster is not estimator and (best := booster.attr("best_iteration")):
        booster = booster[: int(best) + 1]  # as its `predict_proba` does
    learner = json.loads(booster.save_raw("json"))["learner"]
    own = learner["gradient_booster"]
    is_log_odds = (objective := learner["objective"]["name"]).endswith(":logistic")
    if own["name"] == "gblinear" or not (is_log_odds or objective in _UNLINKED):
        return None
    trees = list(map(_xgboost_tree, own.get("gbtree", own)["model"]["trees"]))
    base = float(np.float32(learner["learner_model_param"]["base_score"].strip("[]")))
    traits = {"gap_value": getattr(estimator, "missing", np.nan), "is_log_odds": is_log_odds}
    return _joined(
        trees, own.get("weight_drop", 1.0), logit(base) if is_log_odds else base, **traits
    )


def _xgboost_tree(tree: dict[str, Any]) -> _Tree:
    left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
    conditions = np.array(tree["split_conditions"], np.float32)
    spans = zip(*(tree[f"categories_{key}"] for key in ("nodes", "segments", "sizes")), strict=True)
    sets = {node: np.array(tree["categories"][at : at + size], int) for node, at, size in spans}
    turned = np.isin(np.arange(len(left)), list(sets))  # Its listed categories go right.
    return _Tree(
        np.where(left < 0, -1, tree["split_indices"]),
        _for_doubles(np.nextafter(conditions, -np.float32("inf")).astype(float)),
        np.where(turned, right, left),
        np.where(turned, left, right),
        np.where(left < 0, conditions.astype(float), 0),
        np.array(tree["default_left"], bool) ^ turned,
        sets,
    )


def _histogram_boosting(estimator: Any) -> Forest | None:
    if not ((is_log_odds := hasattr(estimator, "classes_")) or estimator.loss in _UNLINKED):
        return None
    coded, places = estimator.is_categorical_, np.arange(estimator.n_features_in_)
    if coded is not None:  # It moves the categories to the front.
        places = np.argsort(~coded, kind="stable")

    def read(tree: Any) -> _Tree:
        nodes, bitsets = tree.nodes, tree.raw_left_cat_bitsets.view(np.uint8)
        sets = {
            int(node): np.unpackbits(bitsets[nodes["bitset_idx"][node]], bitorder="little")
            for node in np.flatnonzero(nodes["is_categorical"] & ~nodes["is_leaf"])
        }
        return _Tree(
            np.where(nodes["is_leaf"], -1, places[nodes["feature_idx"]]),
            nodes["num_threshold"],
            nodes["left"],
            nodes["right"],
            nodes["value"],
            nodes["missing_go_to_left"],
            {node: np.flatnonzero(bits) for node, bits in sets.items()},
        )

    trees = [read(tree) for (tree,) in estimator._predictors]
    return _joined(trees, baseline=estimator._baseline_prediction.item(), is_log_odds=is_log_odds)


def _sklearn_trees(members: Any, value: Callable[[np.ndarray], np.ndarray]) -> Iterator[_Tree]:
    for tree in (member.tree_ for member in members):
        yield _Tree(
            np.maximum(tree.feature, -1),
            _for_doubles(tree.threshold),
            tree.children_left,
            tree.children_right,
            value(tree.value[:, 0]),
            tree.missing_go_to_left,
            {},
        )


def _gradient_boosting(estimator: Any) -> Forest | None:
    if estimator.init is not None:
        return None
    trees = list(_sklearn_trees(estimator.estimators_[:, 0], np.ravel))
    rate = estimator.learning_rate * (2 if estimator.loss == "exponential" else 1)
    if not hasattr(estimator, "classes_"):
        return _joined(trees, rate, estimator.init_.constant_.item(), is_log_odds=False)
    return _joined(trees, rate, logit(estimator.init_.class_prior_[1]))


def _averaged(estimator: Any) -> Forest:
    members = getattr(estimator, "estimators_", [estimator])
    of_leaves = (lambda n: n[:, 1] / n.sum(1)) if hasattr(estimator, "classes_") else np.ravel
    trees = list(_sklearn_trees(members, of_leaves))
    return _joined(trees, 1 / len(trees), is_log_odds=False)


_OF_SKLEARN = {
    "BaseHistGradientBoosting": _histogram_boosting,
    "BaseGradientBoosting": _gradient_boosting,
    "BaseForest": _averaged,
    "BaseDecisionTree": _averaged,
}


def _ungarbled(values: Any) -> list[Any]:
    """Return an Arrow array's values, or none if XGBoost has cut them apart in the wrong places, as
    it does with text that is not ASCII."""
    is_text = len(values.buffers()) == 3
    return [] if is_text and not values.buffers()[2].to_pybytes().isascii() else values.to_pylist()


def own_categories(estimator: Any, dtypes: Sequence[Any] = ()) -> dict[int, list[Any]]:
    """Find an estimator's categorical features, with their values unless it was given codes.

    LightGBM does not record whose its lists of values are. They belong to the features that it
    splits as categories, or else to those that are no numbers among these `dtypes`.
    """
    if comes_from(estimator, "lightgbm"):
        booster = getattr(estimator, "booster_", estimator)
        lists, given = booster.pandas_categorical or [], booster.params
        listed = given.get("categorical_column") or given.get("categorical_feature") or ()
        split = sorted(place for place in listed if isinstance(place, int))
        texts = [k for k, dtype in enumerate(dtypes) if not pd.api.types.is_numeric_dtype(dtype)]
        places = next((own for own in (texts, split) if len(own) == len(lists)), [])
        return {place: [] for place in split} | dict(zip(places, lists, strict=False))
    if comes_from(estimator, "xgboost"):
        booster = xgboost_booster(estimator)
        if not (split := [k for k, kind in enumerate(booster.feature_types or ()) if kind == "c"]):
            return {}
        found = booster.get_categories(export_to_arrow=True)
        listed = [] if found.empty() else found.to_arrow()
        return {place: _ungarbled(listed[place][1]) if listed else [] for place in split}
    if getattr(estimator, "is_categorical_", None) is not None:
        lists = estimator._preprocessor.named_transformers_["encoder"].categories_
        places = np.flatnonzero(estimator.is_categorical_).tolist()
        return {k: own[~pd.isna(own)].tolist() for k, own in zip(places, lists, strict=True)}
    return {}


def read_trees(estimator: Any, dtypes: Sequence[Any] = ()) -> Forest | None:
    """Read a regressor or a classifier of two classes, or None if it is no plain sum of trees.

    `dtypes` are those of its features, if it is given a DataFrame.
    """
    if comes_from(estimator, "lightgbm"):
        forest = _lightgbm(estimator)
    elif comes_from(estimator, "xgboost"):
        forest = _xgboost(estimator)
    else:
        names = (kind.__name__ for kind in type(estimator).__mro__)
        reader = next((_OF_SKLEARN[name] for name in names if name in _OF_SKLEARN), None)
        forest = reader(estimator) if reader else None
    return forest and replace(forest, categories=own_categories(estimator, dtypes))
