"""The models that are tried as alternatives. None reads a protected column to predict."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fairops.data.dataset import Dataset
from fairops.data.problem import Problem
from fairops.errors import InputError, listing
from fairops.features.alternatives.claims import RATIO
from fairops.features.alternatives.incumbent import Incumbent, Learner
from fairops.features.alternatives.ranking import POWER, Ranking, Tried
from fairops.methods.base import Method
from fairops.methods.boosting import Boosting
from fairops.methods.fair_boosting import FairBoosting
from fairops.methods.own_classifier import OwnClassifier
from fairops.methods.registry import METHODS
from fairops.methods.reweighing import Reweighing
from fairops.running.suites import CONSTANT, suite_for
from fairops.tuning.grids import load_grid

VERSION = 2
"""Part of a study's subject. Raise it with any change to which candidates are tried."""
INCUMBENT, FAIR, REWEIGHED, SETTINGS, PROXIES, OWN = FAMILIES = (
    "incumbent",
    "fair boosting",
    "reweighing",
    "other settings",
    "without proxies",
    "your own",
)
GOALS, REFINEMENTS = 6, 4
LEAST_PROXY_AUC = 0.55
_MOST_SETTINGS, _MOST_PROXIES = 4, 3
_HIGHEST_START = 0.94
_MIDDLE, _ASCENT_GOALS = GOALS // 2, (1, 3, 5)
_KINDS: dict[str, dict[str, Any]] = {
    "": {},
    ", by ascent": {"way": "ascent"},
    ", small trees": {"leaves": 4, "learning_rate": 0.1},
    ", large trees": {"leaves": 31, "trees": 250},
}
# What most classifiers call the parameter that says how closely they fit.
_CAPACITY = {
    "num_leaves": (7, 63),
    "max_depth": (3, 8),
    "C": (0.01, 100),
    "min_samples_leaf": (10, 100),
    "n_neighbors": (15, 100),
    "learning_rate": (0.03, 0.2),
}


@dataclass(frozen=True)
class Candidate:
    name: str
    family: str
    method: Method
    without: tuple[str, ...] = ()

    def rows(self, problem: Problem) -> Problem:
        blind = problem.unaware
        return replace(blind, inputs=tuple(c for c in blind.inputs if c.name not in self.without))

    @property
    def folds_key(self) -> Hashable:
        """The same for candidates that can share their work on the folds."""
        return self.method.stack_key(), self.without

    def obstacle(self, problem: Problem) -> str | None:
        if self.method.sets_policy:
            return f"{self.method.title} reads the groups to decide, or sets its own cut"
        return self.method.obstacle(self.rows(problem))


def own_candidates(suite: str | Path | None, dataset: Dataset) -> list[Candidate]:
    entries = suite_for(suite, dataset).entries if suite else []
    return [Candidate(entry.name, OWN, entry.method) for entry in entries if entry.name != CONSTANT]


def learner_of(incumbent: Incumbent) -> Learner:
    """Return the incumbent's learner, or Boosting if that is unknown or may need the groups."""
    if isinstance(incumbent, Learner):
        method = incumbent.method
        needs_groups = isinstance(method, OwnClassifier) and method.learns_from_groups()
        if not (method.sets_policy or needs_groups):
            return incumbent
    return Learner("Boosting", Boosting())


def other_settings(learner: Learner, grid: str | Path | None) -> list[Candidate]:
    """Vary the learner by every cell of the user's grid, or else by a few that span its own."""
    method = learner.method
    is_own = isinstance(method, OwnClassifier)
    found: Sequence[tuple[dict[str, Any], Method]] = []
    if grid or (not is_own and (method.listed_name in METHODS or method.grid)):
        cells = load_grid(
            {"method": method.listed_name, **dict(method)} if is_own else method.spec(), grid
        )
        if grid and cells.has_ranges:
            raise InputError(f"{cells.where}: list the values to try, since no range is sampled.")
        found = [(cell, cells.method(cell)) for cell in cells.corners()]
    elif isinstance(method, OwnClassifier):
        found = [
            (cell, method.model_copy(update={"params": method.params | cell}))
            for cell in _capacities(method)
        ][:_MOST_SETTINGS]
    found = [(cell, other) for cell, other in found if other != method]
    if not grid and len(found) > _MOST_SETTINGS:
        places = np.linspace(0, len(found) - 1, _MOST_SETTINGS).round().astype(int)
        found = [found[place] for place in places]
    return [
        Candidate(
            f"{learner.name}, {listing(f'{k} {v}' for k, v in cell.items()) or 'as in the grid'}",
            SETTINGS,
            other,
        )
        for cell, other in found
    ]


def _capacities(method: OwnClassifier) -> Iterator[dict[str, Any]]:
    built = method.built()
    step, last = built.steps[-1] if hasattr(built, "steps") else ("", built)
    own = last.get_params(deep=False)
    # A pipeline that is built from `params` takes no parameter of a step.
    for name, values in _CAPACITY.items() if "steps" not in method.params else ():
        if name in own and not isinstance(own[name], str):
            key = f"{step}__{name}" if step else name
            yield from ({key: value} for value in values if value != own[name])


def _fair(goal: float, kind: str = "", without: tuple[str, ...] = ()) -> Candidate:
    goal = round(float(goal), 3)
    method = FairBoosting(definition="impact_ratio", goal=goal, **_KINDS[kind])
    lacking = f", without {listing(without)}" * bool(without)
    return Candidate(f"FairBoosting, goal {goal:g}{kind}{lacking}", FAIR, method, without)


def _variants(traits: tuple[str, ...], training: Problem) -> list[tuple[str, tuple[str, ...]]]:
    """List the kinds of fair boosting with the inputs that each leaves out; the usual one first."""
    can_drop = 0 < len(traits) < len(training.unaware.inputs)
    return [*((kind, ()) for kind in _KINDS), *[("", traits)] * can_drop]


def _goals(ratio: float) -> np.ndarray:
    """Return even steps from the incumbent's impact ratio to 1."""
    return np.linspace(min(ratio, _HIGHEST_START), 1, GOALS + 1)


def _repeats(one: Candidate, learner: Method, rows: int) -> bool:
    """Whether a cell of the grid only spells out the size that Boosting has by default."""
    own = one.method
    if one.family == SETTINGS and type(own) is Boosting and type(learner) is Boosting:
        return (own.trees, own.size(rows)) == (learner.trees, learner.size(rows))
    return False


def first_round(
    incumbent: Incumbent,
    settings: Sequence[Candidate],
    ratio: float,
    proxies: Mapping[str, float],
    traits: tuple[str, ...],
    training: Problem,
) -> list[Candidate]:
    """Choose candidates from the incumbent's `ratio`, and each input's best AUC as a proxy, and the
    inputs that look like other protected `traits`."""
    learner, goals = learner_of(incumbent), _goals(ratio)
    method = learner.method
    found = [_fair(goal) for goal in goals[1:]]
    for kind, without in _variants(traits, training)[1:]:
        steps = _ASCENT_GOALS if "way" in _KINDS[kind] else [_MIDDLE]
        found += [_fair(goals[step], kind, without) for step in steps]
    is_base = method.honours_weights() and not method.learns_from_groups() and method != Boosting()
    name = f"{learner.name if is_base else 'Boosting'}, reweighed"
    if not training.groups.probable:
        reweighed = Reweighing(base=method) if is_base else Reweighing()
        found.append(Candidate(name, REWEIGHED, reweighed))
    if learner is not incumbent:
        found.append(Candidate(learner.name, SETTINGS, method))
    elif training.unaware is not training and not method.unaware:
        found.append(Candidate(f"{learner.name}, without protected inputs", PROXIES, method))
    found += [one for one in settings if not _repeats(one, method, len(training))]
    strongest = sorted(proxies, key=lambda name: -proxies[name])[:_MOST_PROXIES]
    strongest = [name for name in strongest if proxies[name] >= LEAST_PROXY_AUC]
    for without in dict.fromkeys([*((name,) for name in strongest), tuple(strongest)]):
        if 0 < len(without) < len(training.unaware.inputs):
            name = f"{learner.name}, without {listing(without)}"
            found.append(Candidate(name, PROXIES, method, without))
    return found


def second_round(
    ranking: Ranking, ratio: float, traits: tuple[str, ...], training: Problem
) -> list[Candidate]:
    """Choose more goals where the tolerance runs out, of the variant that is best at equal
    fairness."""
    goals, variants = _goals(ratio), _variants(traits, training)
    tried = {one.name: one for one in ranking.eligible if one.family == FAIR}

    def found(variant: tuple[str, tuple[str, ...]]) -> dict[int, Tried]:
        names = {step: _fair(goals[step], *variant).name for step in range(1, GOALS + 1)}
        return {step: tried[name] for step, name in names.items() if name in tried}

    usual = found(variants[0])
    step = max(
        (k for k, one in usual.items() if ranking.chance(one.claims[:1]) >= POWER), default=0
    )
    step, curve = min(step, GOALS - 1), sorted(usual.values(), key=lambda one: one.metrics[RATIO])

    def lead(variant: tuple[str, tuple[str, ...]]) -> tuple[bool, float]:
        if not (curve and (own := found(variant))):
            return False, -np.inf
        one = own[min(own, key=lambda k: abs(k - step - 0.6))]
        ratios, utilities = [t.metrics[RATIO] for t in curve], list(map(ranking.utility, curve))
        level = np.interp(one.metrics[RATIO], ratios, utilities)
        # Below the usual curve, any model that stayed unfair would seem to lead.
        is_able = not one.is_vetoed and one.metrics[RATIO] >= ratios[0]
        return is_able, ranking.utility(one) - float(level)

    best = max(variants, key=lead)
    # Another variant may afford more, so it gets two steps of room, and the last goal too.
    is_other = best != variants[0]
    low, high = goals[step], goals[min(step + 1 + is_other, GOALS)]
    spread = np.linspace(low, high, REFINEMENTS + 2)
    chosen = spread[2:] if is_other and high == 1 else spread[1:-1]
    return [_fair(goal, *best) for goal in chosen]
