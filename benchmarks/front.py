"""Fair boosting along the front of impact ratio and errors, on rows that it did not see.

    python benchmarks/front.py goals   # whether goals hold; ten minutes
    python benchmarks/front.py peers   # beside OxonFair (pip install oxonfair) and Fairlearn

Each draw trains on 15,000 rows and measures on the others. No model reads the group to predict.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.model_selection import KFold, cross_val_predict
from threadpoolctl import threadpool_limits

from fairops import load_dataset
from fairops.data.problem import Problem
from fairops.methods._trees.growing import category_ranks
from fairops.methods._trees.ratios import PlugIn, Ratios
from fairops.methods.boosting import Boosting
from fairops.methods.fair_boosting import FairBoosting
from fairops.methods.fitting import fit_all, predictions_of
from fairops.model.policy import Policy
from fairops.model.predictors import ranked

ROWS, DRAWS, GOALS, CLOSED = 15_000, 5, (0.85, 0.95), (0.5, 0.75, 0.9)


class Case(NamedTuple):
    dataset: str
    column: str | None
    select: float
    cost: tuple[float, float] = (1, 1)
    """For the peers, which cannot select a share. At 1:1 nearly everyone would get a loan."""


CASES = {
    "`mortgages`": Case("mortgages", None, 0.7, (1, 7)),
    "`acs_income` by race": Case("acs_income", "RAC1P", 0.4),
    "`acs_income` by sex": Case("acs_income", "SEX", 0.4),
    "`credit`": Case("credit", None, 0.7, (1, 4)),
    "`adult_sex`": Case("adult_sex", None, 0.25),
}


@cache
def everything(dataset: str, column: str | None) -> Problem:
    rows = Problem.of(load_dataset(dataset)).unaware
    return replace(rows, groups=rows.groups.by_column[column]) if column else rows


def drawn(case: Case, policy: Policy, seed: int, rows: int = ROWS) -> list[Problem]:
    whole = everything(case.dataset, case.column)
    whole = replace(whole, policy=replace(policy, favorable=whole.policy.favorable))
    order = np.random.default_rng(seed).permutation(len(whole))
    return [whole.take(np.sort(part), seed) for part in np.split(order, [rows])]


def columns(train: Problem, test: Problem) -> list[np.ndarray]:
    """The inputs as fairops gives them to its trees, so that no peer is worse off."""
    ranks = category_ranks(train)
    return [ranked(train.encoder.encode(rows.table), ranks) for rows in (train, test)]


def lightgbm() -> Any:
    return LGBMClassifier(n_estimators=150, learning_rate=0.05, num_leaves=15, n_jobs=1, verbose=-1)


def point(test: Problem, decisions: np.ndarray) -> tuple[float, float]:
    """The impact ratio, and the errors per 1,000 rows, each weighed by its cost."""
    ratio = test.predicted(decisions.astype(float), decisions).value("impact_ratio")
    costs = np.take(test.policy.error_costs, test.labels)
    return float(ratio), 1000 * float(np.mean(costs * (decisions != test.labels)))


def chances(train: Problem, test: Problem, labels: np.ndarray) -> list[np.ndarray]:
    """Of each label: out of fold for the training rows, and then for the tested ones."""
    (seen, unseen), folds = columns(train, test), KFold(3, shuffle=True, random_state=0)
    own = cross_val_predict(lightgbm(), seen, labels, cv=folds, method="predict_proba")
    return [own, lightgbm().fit(seen, labels).predict_proba(unseen)]


def plug_in(train: Problem, test: Problem) -> np.ndarray:
    """Trace the rule's front on the tested rows, with prices from the training rows."""
    policy, ratios = train.policy, Ratios.of(train.groups)
    p, new_p = (own[:, policy.favorable] for own in chances(train, test, train.labels))
    of_columns = [chances(train, test, own.codes) for own in train.groups.by_column.values()]
    q, new_q = map(np.hstack, zip(*of_columns, strict=True))
    is_in = ratios.members[train.groups.codes]
    rule = PlugIn(ratios, p, q, np.full(len(p), 1 / len(p)), policy.select)
    bar = policy.error_costs[1 - policy.favorable] / sum(policy.error_costs)
    bar, errors, found = np.quantile(p, 1 - policy.select) if policy.select else bar, 0 * q[0], []
    for goal in (0, *np.arange(0.4, 1.001, 0.025)):
        for _ in range(3):
            prices, cut = rule.solve(goal, bar, errors)
            selected = p + q @ prices > cut
            errors = selected @ is_in / is_in.sum(0) - rule.expected_rates(selected)
        scores = new_p + new_q @ prices
        selected = scores > (np.quantile(scores, 1 - policy.select) if policy.select else cut)
        found.append(point(test, (selected == policy.favorable).astype(np.int8)))
    return np.array(found)


def errors_at(front: np.ndarray, ratio: float) -> float:
    """The fewest errors of any mix of two points that is at least so fair; NaN if none is."""
    (low, few), (high, many) = front.T[:, :, None], front.T[:, None, :]
    share = ((ratio - low) / np.maximum(high - low, 1e-12)).clip(0, 1)
    mixed = np.where(high >= ratio, few + share * (many - few), np.nan)
    return float(np.fmin.reduce(mixed, axis=None))


def fitted(methods: list[Any], train: Problem, test: Problem) -> Iterator[Any]:
    for fit in fit_all(methods, [train])[0]:
        yield predictions_of(fit.model, test)


def goals(name: str, seed: int) -> Iterator[dict[str, Any]]:
    train, test = drawn(CASES[name], Policy(select=CASES[name].select), seed)
    asked = [(way, goal) for way in ("imitation", "ascent") for goal in GOALS]
    methods = [FairBoosting(definition="impact_ratio", way=way, goal=goal) for way, goal in asked]
    front, (plain, *others) = plug_in(train, test), fitted([Boosting(), *methods], train, test)
    for (way, goal), own in zip(asked, others, strict=True):
        ratio, errors = point(test, own.decisions)
        yield {"Table": name, "Way": way, "Goal": goal} | {
            "Plain": plain.value("impact_ratio"),
            "Reached": ratio,
            "Errors over the plug-in's": errors - errors_at(front, min(ratio, front[:, 0].max())),
            "AUC lost": plain.value("auc") - own.value("auc"),
            "Selected over the share": own.value("selection_rate") - CASES[name].select,
        }


if __name__ == "__main__":
    with threadpool_limits(1):
        found = pd.DataFrame(
            row for name in CASES for seed in range(DRAWS) for row in goals(name, seed)
        )
    print(found.groupby(["Table", "Way", "Goal"], sort=False).mean().round(4).to_csv())
