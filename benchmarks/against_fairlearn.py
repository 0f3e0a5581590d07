"""Fairlearn's ThresholdOptimizer on boosting, on our holdout splits, for tables.py's `strongest`.

It runs twice: with its and scikit-learn's defaults, and on the out-of-fold scores of our own
`boosting`.
"""

from collections import defaultdict

import numpy as np
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.base import BaseEstimator
from sklearn.ensemble import HistGradientBoostingClassifier

import fairops
from fairops.data.problem import Problem
from fairops.data.protocols import make_splits
from fairops.methods.boosting import Boosting
from fairops.methods.fitting import decide, held_out
from fairops.metrics import evaluate, summarize

DEFINITIONS = {
    "DP": ("fu_dem_disp", "demographic_parity"),
    "EqOdds": ("fu_eq_odds", "equalized_odds"),
    "EqOpp": ("fu_eq_opp", "true_positive_rate_parity"),
}
DRAWS = 10


class GivenScores(BaseEstimator):
    def fit(self, X: np.ndarray, y: np.ndarray) -> "GivenScores":
        self.fitted_ = True
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return X[:, 0]


def default_scores(train: Problem, test: Problem) -> list[np.ndarray]:
    seen, unseen = train.encoded.dense(), train.encoder.encode(test.table).dense()
    boosting = HistGradientBoostingClassifier(random_state=0).fit(seen, train.labels)
    return [boosting.predict_proba(rows)[:, 1] for rows in (seen, unseen)]


def out_of_fold_scores(train: Problem, test: Problem) -> list[np.ndarray]:
    (seen,) = held_out([Boosting()], train, 5)
    return [seen.scores, decide(Boosting().fit_one(train).model, test)[0]]


SCORERS = (default_scores, out_of_fold_scores)


def fairlearn_metrics(name: str) -> dict[tuple[str, object], dict[str, float]]:
    """Its decisions are random, so each test set is drawn several times."""
    data = fairops.load_dataset(name)
    everything, folds = Problem.of(data), defaultdict(list)
    for split in make_splits(data, "holdout"):
        train, test = (everything.take(rows, split.seed) for rows in (split.train, split.test))
        for scorer in SCORERS:
            seen, unseen = (scores[:, None] for scores in scorer(train, test))
            for model, (_, constraint) in DEFINITIONS.items():
                rule = ThresholdOptimizer(
                    estimator=GivenScores(), constraints=constraint, predict_method="predict"
                ).fit(seen, train.labels, sensitive_features=train.groups.codes)
                chances = rule._pmf_predict(unseen, sensitive_features=test.groups.codes)[:, 1]
                for draw in np.random.default_rng(split.seed).random((DRAWS, len(test))):
                    folds[model, scorer].append(evaluate(test.labels, draw < chances, test.groups))
    return {key: summarize(results) for key, results in folds.items()}
