"""Fair boosting along the front of impact ratio and errors, on rows that it did not see.

    python benchmarks/front.py goals   # whether goals hold; ten minutes
    python benchmarks/front.py peers   # beside OxonFair (pip install oxonfair) and Fairlearn

Each draw trains on 15,000 rows and measures on the others. No model reads the group to predict.
"""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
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
PEER_DRAWS, STEPS = 3, 6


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


def plug_in(train: Problem, test: Problem, aims: Iterable[float]) -> np.ndarray:
    """Trace the rule's front on the tested rows, with prices from the training rows."""
    policy, ratios = train.policy, Ratios.of(train.groups)
    p, new_p = (own[:, policy.favorable] for own in chances(train, test, train.labels))
    of_columns = [chances(train, test, own.codes) for own in train.groups.by_column.values()]
    q, new_q = map(np.hstack, zip(*of_columns, strict=True))
    is_in = ratios.members[train.groups.codes]
    rule = PlugIn(ratios, p, q, np.full(len(p), 1 / len(p)), policy.select)
    bar = policy.error_costs[1 - policy.favorable] / sum(policy.error_costs)
    bar, errors, found = np.quantile(p, 1 - policy.select) if policy.select else bar, 0 * q[0], []
    for goal in aims:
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
    front = plug_in(train, test, (0, *np.arange(0.4, 1.001, 0.025)))
    plain, *others = fitted([Boosting(), *methods], train, test)
    for (way, goal), own in zip(asked, others, strict=True):
        ratio, errors = point(test, own.decisions)
        yield {"Table": name, "Way": way, "Goal": goal} | {
            "Plain": plain.value("impact_ratio"),
            "Reached": ratio,
            "Errors over the plug-in's": errors - errors_at(front, min(ratio, front[:, 0].max())),
            "AUC lost": plain.value("auc") - own.value("auc"),
            "Selected over the share": own.value("selection_rate") - CASES[name].select,
        }


def ours(train: Problem, test: Problem, aims: np.ndarray) -> Iterator[np.ndarray]:
    methods = [FairBoosting(definition="impact_ratio", goal=goal) for goal in aims]
    return (own.decisions for own in fitted(methods, train, test))


def oxonfair(train: Problem, test: Problem, aims: np.ndarray) -> Iterator[np.ndarray]:
    """With groups that it infers from the plug-in's chances, by its slower and better search."""
    from oxonfair import DataDict, FairPredictor, group_metrics

    favorable, groups = train.policy.favorable, train.groups.codes
    good, costs = (train.labels == favorable).astype(int), train.policy.error_costs
    parts = zip(chances(train, test, good), chances(train, test, groups), strict=True)
    seen, unseen = map(np.hstack, parts)
    rule = FairPredictor(
        lambda rows: rows[:, :2].copy(),
        DataDict(good, seen, groups),
        inferred_groups=lambda rows: rows[:, 2:].copy(),
        use_fast=False,  # The fast one fails where a group is never the likeliest.
    )
    # The costs of true and false positives, and of false and true negatives.
    cost = group_metrics.Utility([0, costs[1 - favorable], costs[favorable], 0], "cost")
    for place, goal in enumerate(aims):
        rule.fit(cost, group_metrics.pos_pred_rate.min_ratio, goal, recompute=not place)
        yield (rule.predict({"data": unseen}) == favorable).astype(np.int8)


def fairlearn(train: Problem, test: Problem, aims: np.ndarray) -> Iterator[np.ndarray]:
    """It bounds each group's rate against the overall one, both ways."""
    from fairlearn.reductions import DemographicParity, ErrorRate, ExponentiatedGradient

    favorable, costs = train.policy.favorable, np.divide(train.policy.error_costs, 10)
    errors = {"fp": costs[1 - favorable], "fn": costs[favorable]}
    (seen, unseen), good = columns(train, test), (train.labels == favorable).astype(int)
    for goal in aims:
        bound = DemographicParity(ratio_bound=goal, ratio_bound_slack=0.001)
        rule = ExponentiatedGradient(lightgbm(), bound, objective=ErrorRate(costs=errors))
        rule.fit(seen, good, sensitive_features=train.groups.codes)
        yield (rule.predict(unseen, random_state=0) == favorable).astype(np.int8)


def peers(name: str) -> Iterator[dict[str, Any]]:
    """Average each method's points over the draws, and read its front where the gap is closed."""
    case, found = CASES[name], defaultdict(list)
    for seed in range(PEER_DRAWS):
        train, test = drawn(case, Policy(cost=case.cost), seed)
        if not seed:
            aims = np.linspace(plug_in(train, test, [0])[0, 0], 1, STEPS + 1)
        for title, method in {"Ours": ours, "OxonFair": oxonfair, "Fairlearn": fairlearn}.items():
            found[title].append([point(test, own) for own in method(train, test, aims)])
        found["Plug-in"].append(plug_in(train, test, [0, *aims]))
    fronts = {title: np.mean(points, 0) for title, points in found.items()}
    plain = fronts["Plug-in"][0, 0]
    for closed in CLOSED:
        level = plain + closed * (1 - plain)
        cells = {title: round(errors_at(front, level), 1) for title, front in fronts.items()}
        yield {"Table": name, "Gap closed": f"{closed:.0%}", "Ratio": round(level, 3)} | cells


if __name__ == "__main__":
    with threadpool_limits(1):
        if "peers" in sys.argv:
            table = pd.DataFrame(row for name in CASES for row in peers(name))
        else:
            rows = [row for name in CASES for seed in range(DRAWS) for row in goals(name, seed)]
            means = pd.DataFrame(rows).groupby(["Table", "Way", "Goal"], sort=False).mean()
            table = means.round(4).reset_index()
    print(table.to_csv(index=False))
