from typing import Annotated, Any

import numpy as np
from pydantic import Field

from fairops.data.problem import Problem
from fairops.methods.base import Fit, Method, Outcome
from fairops.methods.network import Count, Rate, Weight
from fairops.model.fitted import FittedModel
from fairops.model.predictors import Trees, ranked

_PRIOR_ROWS = 20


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


def export_trees(classifier: Any, ranks: list[np.ndarray], has_gaps: bool = False) -> Trees:
    """A fitted HistGradientBoostingClassifier as arrays, which outlast scikit-learn's pickles."""
    trees = [predictor.nodes for (predictor,) in classifier._predictors]
    sizes = [len(tree) for tree in trees]
    roots = np.cumsum([0, *sizes])[:-1]
    nodes, offsets = np.concatenate(trees), np.repeat(roots, sizes)
    return Trees(
        ranks=ranks,
        baseline=float(classifier._baseline_prediction.item()),
        roots=roots,
        feature=np.where(nodes["is_leaf"], -1, nodes["feature_idx"]),
        threshold=nodes["num_threshold"].copy(),
        left=nodes["left"] + offsets,
        right=nodes["right"] + offsets,
        value=nodes["value"].copy(),
        gaps_left=nodes["missing_go_to_left"].astype(bool) if has_gaps else None,
    )


class Boosting(Method):
    """scikit-learn's histogram gradient boosting, with no mitigation."""

    name = "boosting"
    needs_groups = False
    takes_weights = overfits = True

    trees: Count = 100
    learning_rate: Rate = 0.1
    leaves: Annotated[int, Field(ge=2)] | None = Field(
        None, description="The most in a tree; by default one for each 200 rows, from 4 to 31."
    )
    leaf_rows: Count = Field(20, description="The fewest training rows in a leaf.")
    l2: Weight = 1.0

    def seconds(self, problem: Problem) -> float:
        return self.trees * (1e-3 + len(problem) * len(problem.inputs) * 2e-8)

    def classifier(self, problem: Problem) -> Any:
        from sklearn.ensemble import HistGradientBoostingClassifier

        inputs = [column.name for column in problem.encoder.columns]
        return HistGradientBoostingClassifier(
            monotonic_cst=problem.constraints.signs(inputs),
            interaction_cst=problem.constraints.sets(inputs),
            loss=self.loss(problem),
            max_iter=self.trees,
            learning_rate=self.learning_rate,
            max_leaf_nodes=self.leaves or int(np.clip(len(problem) // 200, 4, 31)),
            min_samples_leaf=self.leaf_rows,
            l2_regularization=self.l2,
            early_stopping=False,
            random_state=problem.seed,
        )

    def loss(self, problem: Problem) -> Any:
        from fairops.methods._trees.loss import Loss

        return "log_loss" if problem.weights is None else Loss(problem.unit_weights)

    def fit_one(self, problem: Problem) -> Outcome:
        ranks = category_ranks(problem)
        fitted = self.classifier(problem).fit(ranked(problem.encoded, ranks), problem.labels)
        trees = export_trees(fitted, ranks, bool(problem.encoder.fills))
        return Fit(FittedModel(problem.encoder, trees))
