"""Our methods for amounts beside Fairlearn's mitigators, on the five splits of `holdout`.

    python benchmarks/regression.py [TABLE…]

Each of Fairlearn's is tried at several settings, and its best on the test rows is shown, which
flatters it. Ours run once, at their defaults. The tables other than the two bundled ones make an
amount of one column of another dataset.
"""

import sys
import warnings
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from fairlearn.adversarial import AdversarialFairnessRegressor
from fairlearn.preprocessing import CorrelationRemover
from fairlearn.reductions import BoundedGroupLoss, ExponentiatedGradient, GridSearch, SquareLoss
from sklearn.ensemble import HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from fairops import load_dataset
from fairops.data.problem import Problem
from fairops.data.protocols import make_splits
from fairops.methods.fitting import decide, fit_all
from fairops.running.suites import load_suite

OF_OTHERS = {
    "german": {"label": "credit_amount", "group": "sex"},
    "titanic": {"label": "Fare", "group": "Sex"},
    "compas": {"label": "priors_count"},
    "acs_income": {"label": "WKHP"},
}
OURS = ("Boosting", "Quantiles", "FairBoosting")
KEYS = ("fu_ks", "concordance", "ks_parity", "r2")
MOST_ROWS = 30_000


def dataset(name: str):
    if name not in OF_OTHERS:
        return load_dataset(name)
    known, label = load_dataset(name), OF_OTHERS[name]["label"].lower()
    table = known.features.drop(columns=known.groups.columns, errors="ignore").join(known.groups)
    group = OF_OTHERS[name].get("group", list(known.groups))
    rows = table.sample(min(len(table), MOST_ROWS), random_state=0)
    return load_dataset(data=rows, label=label, group=group, regression=True)


def fairlearn(train: Problem, test: Problem) -> Iterator[tuple[str, str, Callable[[], np.ndarray]]]:
    """Yield each mitigator at each setting. They get the label from 0 to 1, as its losses ask."""
    rows, new = train.encoded.dense(), train.encoder.encode(test.table).dense()
    groups, low, span = train.groups.codes, train.labels.min(), np.ptp(train.labels)
    labels = (train.labels - low) / span
    leaves = int(np.clip(len(train) // 200, 4, 31))

    def trees():
        return HistGradientBoostingRegressor(
            max_leaf_nodes=leaves, l2_regularization=1, early_stopping=False
        )

    def reduced(kind, factor, **settings):
        bound = BoundedGroupLoss(SquareLoss(0, 1), upper_bound=factor * labels.var())
        model = kind(trees(), bound, **settings)
        model.fit(rows, labels, sensitive_features=groups)
        return low + span * model.predict(new)

    def decorrelated(alpha):
        flags = [np.eye(len(train.groups))[own.groups.codes, 1:] for own in (train, test)]
        remover = CorrelationRemover(sensitive_feature_ids=range(flags[0].shape[1]), alpha=alpha)
        model = trees().fit(remover.fit_transform(np.hstack([flags[0], rows])), labels)
        return low + span * model.predict(remover.transform(np.hstack([flags[1], new])))

    def adversarial(alpha):
        layers = {"predictor_model": [32, "leaky_relu"], "adversary_model": [4, "leaky_relu"]}
        model = AdversarialFairnessRegressor(
            backend="tensorflow", **layers, alpha=alpha, batch_size=128, learning_rate=0.003,
            epochs=-(-600 * 128 // len(train)), shuffle=True, random_state=0,
        )  # fmt: skip
        model.fit(rows, train.taught, sensitive_features=groups)
        return train.units[0] + train.units[1] * np.ravel(model.predict(new))

    yield "GridSearch", "", lambda: reduced(GridSearch, 1, grid_size=6)
    for factor in (0.5, 1):
        run = lambda f=factor: reduced(ExponentiatedGradient, f, max_iter=6)  # noqa: E731
        yield "ExponentiatedGradient", f"bound {factor} of the variance", run
    for alpha in (0.5, 1):
        yield "CorrelationRemover", f"alpha {alpha}", lambda a=alpha: decorrelated(a)
    for alpha in (0.3, 1, 3):
        yield "AdversarialFairnessRegressor", f"alpha {alpha}", lambda a=alpha: adversarial(a)


def compare(name: str) -> pd.DataFrame:
    data, found = dataset(name), []
    ours = {e.name: e.method for e in load_suite("regression").entries if e.name in OURS}
    everything = Problem.of(data)
    for split in make_splits(data, "holdout"):
        train, test = (everything.take(rows, split.seed) for rows in (split.train, split.test))
        fits = zip(ours, fit_all(list(ours.values()), [train])[0], strict=True)
        amounts = {(model, ""): decide(fit.model, test)[1] for model, fit in fits}
        amounts |= {(model, setting): run() for model, setting, run in fairlearn(train, test)}
        for (model, setting), own in amounts.items():
            own = np.asarray(own, float)
            measured = test.predicted(own, own).measure(*KEYS)
            found.append({"table": name, "model": model, "setting": setting, **measured})
    means = pd.DataFrame(found).groupby(["table", "model", "setting"], sort=False).mean()
    merits = means["fu_ks"].mask(means["collapsed"] >= 0.5, 0)
    return means.loc[merits.groupby("model", sort=False).idxmax(), list(KEYS)]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for table in sys.argv[1:] or ["communities", "wages", *OF_OTHERS]:
            print(compare(table).round(3).to_csv(), flush=True)
