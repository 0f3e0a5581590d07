"""How often `alternatives` certifies a model that does not meet its claims.

python benchmarks/false_certificates.py trained 210  # whole searches; 5 s each
python benchmarks/false_certificates.py planted 400  # the order and the tests alone

The truth is each model's value on many new rows. `trained` runs the product's search on simulated
tables. `planted` needs no training: its candidates are formulas, many of them placed just on the
wrong side of a claim.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit
from threadpoolctl import threadpool_limits

from fairops import load_dataset
from fairops.data.problem import Problem
from fairops.features.alternatives.candidates import other_settings
from fairops.features.alternatives.claims import RATIO, Terms
from fairops.features.alternatives.incumbent import Learner
from fairops.features.alternatives.ranking import Ranking, Tried, judged
from fairops.features.alternatives.reserve import Reserve
from fairops.features.alternatives.searching import Search
from fairops.features.alternatives.verdict import Verdict
from fairops.methods.boosting import Boosting
from fairops.methods.fitting import predictions_of
from fairops.metrics import Groups, Predictions
from fairops.metrics.requirements import Requirement
from fairops.model.policy import Policy
from fairops.tuning.validation import refit

TRUTH_ROWS, SHARE, HAIR = 400_000, 0.5, 1e-4


class Result(NamedTuple):
    certified: bool
    false: bool
    exists: bool
    """Whether a candidate truly meets every claim."""
    chosen_by_mean: bool
    wrong_by_mean: bool
    too_few: bool


def is_valid(own: dict[str, float], incumbent: dict[str, float], terms: Terms) -> bool:
    return (
        own[terms.metric] > incumbent[terms.metric] - terms.tolerance
        and own[RATIO] > incumbent[RATIO]
        and all(need.is_met(own) for need in terms.requirements)
    )


def by_mean(ranking: Ranking) -> Tried | None:
    """The usual way: the fairest candidate that meets every claim on average in validation."""
    return next((one for one in reversed(ranking.front) if one.is_promising), None)


def result(verdict: Verdict, valid: dict[int, bool]) -> Result:
    chosen, usual = verdict.chosen, by_mean(verdict.ranking)
    return Result(
        bool(chosen),
        bool(chosen and not valid[chosen.tried.number]),
        any(valid.values()),
        bool(usual),
        bool(usual and not valid[usual.number]),
        verdict.outcome == "too few rows",
    )


def table(rows: int, seed: int) -> pd.DataFrame:
    """Group b is 30% of the rows, and lower in one of the inputs that the label follows."""
    random = np.random.default_rng(seed)
    is_b = random.random(rows) < 0.3
    inputs = random.normal(size=(rows, 3)) - np.outer(is_b, [0, GAP, 0])
    merit = inputs @ [1.2, 0.6, 0] + 0.4 * inputs[:, 0] * inputs[:, 2]
    labels = (random.random(rows) < expit(merit)).astype(int)
    return pd.DataFrame(inputs, columns=list("uvw")).assign(s=np.where(is_b, "b", "a"), y=labels)


def _problem(rows: int, seed: int) -> tuple[Problem, Reserve]:
    data = load_dataset(data=table(rows, seed), label="y", favorable=1, group="s")
    return Problem.of(data, seed, policy=Policy(select=SHARE)), Reserve.of(data, 0.3)


@cache
def _population() -> Problem:
    return _problem(TRUTH_ROWS // 4, 10**6)[0]


def _in_turn(tasks: list[Callable]) -> Iterator[tuple[int, object]]:
    yield from ((place, task()) for place, task in enumerate(tasks))


def _demanding(ratio: float) -> Terms:
    return Terms(tolerance=0.008, requirements=(Requirement(RATIO, ">=", ratio),))


GAP = 1.5
TRAINED = {
    "the front crosses the tolerance": Terms(tolerance=0.008),
    "a requirement at the edge": _demanding(0.72),
    "a requirement out of reach": _demanding(0.85),
}


def trained(setting: str, seed: int) -> Result:
    terms = TRAINED[setting]
    everything, reserve = _problem(8000, seed)
    incumbent = Learner("Boosting", Boosting(leaves=4))
    training, reserved = (everything.take(r, seed) for r in (reserve.searched, reserve.reserved))
    settings = other_settings(incumbent, None)
    search = Search(training, incumbent, settings, terms, len(reserved), _in_turn)
    tried: dict[int, Tried] = {}
    for stacks in search.rounds(tried):
        tried |= {one.number: one for stack in stacks for one in stack.task()}
    fitted = search.fit(tried)
    verdict = search.test(tried, fitted, reserved, incumbent)
    models = {one.number: model for one, model in fitted.order}
    if (usual := by_mean(verdict.ranking)) and usual.number not in models:
        own = search.candidates(tried)[usual.number]
        models[usual.number] = refit(own.method, own.rows(search.matched)).model
    population = replace(_population())
    truth = {
        number: predictions_of(model, population).measure("auc", RATIO)
        for number, model in {0: fitted.incumbent, **models}.items()
    }
    return result(verdict, {n: is_valid(truth[n], truth[0], terms) for n in models})


class World(NamedTuple):
    rows: int
    shares: tuple[float, ...] = (0.7, 0.3)
    """Of the groups. All but the first are behind."""
    rows_of_an_id: int = 1


class People(NamedTuple):
    merit: np.ndarray
    noise: np.ndarray
    """Indexed [candidate, row]."""
    rows: Predictions

    @classmethod
    def draw(cls, world: World, rows: int, seed: int) -> "People":
        random, ids = np.random.default_rng(seed), np.arange(rows) // world.rows_of_an_id
        count = ids.max() + 1
        codes = random.choice(len(world.shares), count, p=world.shares)[ids]
        merit = random.normal(size=count)[ids] - 0.5 * (codes > 0)
        labels = (random.random(count)[ids] < expit(1.5 * merit)).astype(np.int8)
        keys = pd.DataFrame({"s": list(map(str, range(len(world.shares))))})
        own_ids = ids if world.rows_of_an_id > 1 else None
        given = Predictions(labels, labels, Groups(codes.astype(np.int32), keys), ids=own_ids)
        return cls(merit, random.normal(size=(_PLANTED + 1, count))[:, ids], given)

    def model(self, number: int, lift: float, blur: float, stays: int = 0) -> Predictions:
        """It lifts the groups that are behind, except group `stays`, and blurs all scores."""
        codes = self.rows.groups.codes
        lifted = (codes > 0) & (codes != stays)
        scores = self.merit + lift * lifted + blur * self.noise[number]
        return replace(self.rows, scores=scores, decisions=(scores > -0.15).astype(np.int8))


_PLANTED, _BLUR = 8, 0.3
PLANTED = {
    "valid alternatives": (World(20_000), "valid"),
    "one valid, the rest at the edge": (World(20_000), "mixed"),
    "all at the edge of the tolerance": (World(10_000), "edge"),
    "all at the edge, 300 rows": (World(300), "edge"),
    "all at the edge, five rows an id": (World(20_000, rows_of_an_id=5), "edge"),
    "none is fairer": (World(10_000), "no gain"),
    "none is fairer, a small group": (World(2_400, (0.94, 0.06)), "no gain"),
    "one of five groups gains nothing": (World(20_000, (0.4, 0.15, 0.15, 0.15, 0.15)), "one stays"),
    "all at the edge of a requirement": (World(10_000), "requirement"),
}


@cache
def _plant(setting: str) -> tuple[list[tuple[float, float, int]], Terms, dict[int, bool]]:
    """The candidates' formulas, what is demanded, and which of them truly meet it."""
    world, kind = PLANTED[setting]
    people = People.draw(world._replace(rows_of_an_id=1), TRUTH_ROWS, 10**6)
    incumbent = people.model(0, 0, _BLUR).measure("auc", RATIO)
    terms, lifts = Terms(), np.linspace(0.1, 0.2, _PLANTED)

    def at_the_edge(number: int, lift: float) -> float:
        limit = incumbent["auc"] - terms.tolerance - HAIR
        return brentq(lambda b: people.model(number, lift, b).value("auc") - limit, 0, 1, xtol=1e-5)

    if kind in ("edge", "mixed"):
        planted = [(lift, at_the_edge(n, lift), 0) for n, lift in enumerate(lifts, 1)]
        planted[0] = (lifts[0], _BLUR, 0) if kind == "mixed" else planted[0]
    elif kind == "valid":
        planted = [(lift, _BLUR, 0) for lift in np.linspace(0.05, 0.6, _PLANTED)]
    elif kind == "requirement":
        planted = [(0.2, _BLUR, 0)] * _PLANTED
        best = max(people.model(n, *one).value("dem_disp") for n, one in enumerate(planted, 1))
        terms = Terms(requirements=(Requirement("dem_disp", ">=", best + HAIR),))
    else:
        # By symmetry these have exactly the incumbent's ratio, which is no gain.
        terms = Terms(tolerance=0.05)
        planted = [(0.3, _BLUR, 1) if kind == "one stays" else (0, _BLUR, 0)] * _PLANTED
        return planted, terms, dict.fromkeys(range(1, _PLANTED + 1), False)
    truth = {n: people.model(n, *one).measure() for n, one in enumerate(planted, 1)}
    return planted, terms, {n: is_valid(own, incumbent, terms) for n, own in truth.items()}


def planted(setting: str, seed: int) -> Result:
    world, (formulas, terms, valid) = PLANTED[setting][0], _plant(setting)
    searched = People.draw(world, round(0.7 * world.rows), 2 * seed)
    reserved = People.draw(world, round(0.3 * world.rows), 2 * seed + 1)
    validated = searched.model(0, 0, _BLUR)
    candidates = [
        # The formulas' shares differ, which is beside the point here.
        replace(
            judged(Tried(n, "", ""), searched.model(n, *one), validated, {}, terms), excluded=None
        )
        for n, one in enumerate(formulas, 1)
    ]
    ranking = Ranking(candidates, terms, 3 / 7)
    order = [(one, reserved.model(one.number, *formulas[one.number - 1])) for one in ranking.order]
    return result(Verdict.of(ranking, validated, reserved.model(0, 0, _BLUR), order), valid)


def summary(results: list[Result]) -> str:
    counts = Result(*np.sum(results, 0))
    found = sum(one.certified and not one.false for one in results)
    return (
        f"{len(results)} searches: {counts.certified} certified, {counts.false} falsely "
        f"({counts.false / len(results):.1%}); a valid one existed in {counts.exists} and was "
        f"found in {found}; too few rows in {counts.too_few}; the mean chose in "
        f"{counts.chosen_by_mean}, wrongly in {counts.wrong_by_mean}"
    )


def main(kind: str, count: int) -> None:
    results = defaultdict(list)
    if kind == "trained":
        for seed in range(count):
            setting = list(TRAINED)[seed % len(TRAINED)]
            results[setting].append(trained(setting, seed))
            print(seed, setting, results[setting][-1], file=sys.stderr, flush=True)
    for setting in TRAINED if kind == "trained" else PLANTED:
        found = results[setting] or [planted(setting, seed) for seed in range(count)]
        print(f"{setting}\n  {summary(found)}", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1], int(sys.argv[2]))
