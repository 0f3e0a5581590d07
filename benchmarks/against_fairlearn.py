"""The Auto models and Fairlearn's ThresholdOptimizer on boosting, on the same holdout splits.

    python benchmarks/against_fairlearn.py

It prints a Markdown table, and reuses the frontier benchmarks of the current store.
"""

import numpy as np
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.ensemble import HistGradientBoostingClassifier

import fairops
from fairops.data.problem import Problem
from fairops.data.splits import make_splits
from fairops.metrics import evaluate, summarize

DEFINITIONS = {
    "AutoDP": ("fu_dem_disp", "demographic_parity"),
    "AutoEqOdds": ("fu_eq_odds", "equalized_odds"),
    "AutoEqOpp": ("fu_eq_opp", "true_positive_rate_parity"),
}


def fairlearn_metrics(name: str) -> dict[str, dict[str, float]]:
    """Both with their default settings; its randomised decisions are drawn ten times."""
    data = fairops.load_dataset(name)
    everything, folds = Problem.of(data), {model: [] for model in DEFINITIONS}
    for split in make_splits(data, "holdout"):
        train, test = everything.take(split.train, 0), everything.take(split.test, 0)
        seen, unseen = train.encoded.dense(), train.encoder.encode(test.table).dense()
        boosting = HistGradientBoostingClassifier(random_state=0).fit(seen, train.labels)
        for model, (_, constraint) in DEFINITIONS.items():
            rule = ThresholdOptimizer(
                estimator=boosting,
                constraints=constraint,
                prefit=True,
                predict_method="predict_proba",
            ).fit(seen, train.labels, sensitive_features=train.groups.codes)
            chances = rule._pmf_predict(unseen, sensitive_features=test.groups.codes)[:, 1]
            for draw in np.random.default_rng(split.seed).random((10, len(test))):
                folds[model].append(evaluate(test.labels, draw < chances, test.groups))
    return {model: summarize(results) for model, results in folds.items()}


if __name__ == "__main__":
    print("| Dataset | Model | FU | Accuracy | Fairlearn | accuracy | Constant | accuracy |")
    print("|---" * 8 + "|")
    for name in ("adult_sex", "adult_race", "titanic", "german"):
        ours = fairops.benchmark(name, suite="frontier", protocol="holdout").leaderboard
        theirs = fairlearn_metrics(name)
        for model, (metric, _) in DEFINITIONS.items():
            rows = ours.loc[model], theirs[model], ours.loc["Constant"]
            figures = [f"{row[key]:.4f}" for row in rows for key in (metric, "accuracy")]
            print("|", " | ".join([name, model, *figures]), "|", flush=True)
