"""The models that are tried as alternatives. None reads a protected column to predict."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fairops.data.problem import Problem
from fairops.errors import InputError, listing
from fairops.features.alternatives.incumbent import Incumbent, Learner
from fairops.features.alternatives.ranking import Ranking
from fairops.methods.base import Method
from fairops.methods.boosting import Boosting
from fairops.methods.fair_boosting import FairBoosting
from fairops.methods.own_classifier import OwnClassifier
from fairops.methods.registry import METHODS
from fairops.methods.reweighing import Reweighing
from fairops.tuning.grids import load_grid

VERSION = 1
"""Part of a study's subject. Raise it with any change to which candidates are tried."""
INCUMBENT, FAIR, REWEIGHED, SETTINGS, PROXIES = FAMILIES = (
    "incumbent",
    "fair boosting",
    "reweighing",
    "other settings",
    "without proxies",
)
GOALS, REFINEMENTS = 6, 4
LEAST_PROXY_AUC = 0.55
_MOST_SETTINGS, _MOST_PROXIES = 4, 3
_HIGHEST_START = 0.94
_SIZES: dict[str, dict[str, Any]] = {
    "": {},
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


def _fair(goal: float, size: str = "") -> Candidate:
    goal = round(float(goal), 3)
    method = FairBoosting(definition="impact_ratio", goal=goal, **_SIZES[size])
    return Candidate(f"FairBoosting, goal {goal:g}{size}", FAIR, method)


def _goals(ratio: float) -> np.ndarray:
    """Return even steps from the incumbent's impact ratio to 1."""
    return np.linspace(min(ratio, _HIGHEST_START), 1, GOALS + 1)


def first_round(
    incumbent: Incumbent,
    settings: Sequence[Candidate],
    ratio: float,
    proxies: Mapping[str, float],
    training: Problem,
) -> list[Candidate]:
    """Choose candidates from the incumbent's `ratio`, and each input's best AUC as a proxy."""
    learner, goals = learner_of(incumbent), _goals(ratio)
    method = learner.method
    found = [_fair(goal) for goal in goals[1:]]
    found += [_fair(goals[GOALS // 2], size) for size in _SIZES if size]
    is_base = method.honours_weights() and not method.learns_from_groups() and method != Boosting()
    name = f"{learner.name if is_base else 'Boosting'}, reweighed"
    found.append(Candidate(name, REWEIGHED, Reweighing(base=method) if is_base else Reweighing()))
    if learner is not incumbent:
        found.append(Candidate(learner.name, SETTINGS, method))
    elif training.unaware is not training and not method.unaware:
        found.append(Candidate(f"{learner.name}, without protected inputs", PROXIES, method))
    found += settings
    strongest = sorted(proxies, key=lambda name: -proxies[name])[:_MOST_PROXIES]
    strongest = [name for name in strongest if proxies[name] >= LEAST_PROXY_AUC]
    for without in dict.fromkeys([*((name,) for name in strongest), tuple(strongest)]):
        if 0 < len(without) < len(training.unaware.inputs):
            name = f"{learner.name}, without {listing(without)}"
            found.append(Candidate(name, PROXIES, method, without))
    return [one for one in found if not one.method.obstacle(training)]


def second_round(ranking: Ranking, ratio: float) -> list[Candidate]:
    """Choose more goals where the tolerance runs out, with the most useful size of tree."""
    goals = _goals(ratio)
    tried = {one.name: one for one in ranking.candidates if one.claims}

    def is_affordable(goal: float) -> bool:
        one = tried.get(_fair(goal).name)
        return one is not None and ranking.chance(one.claims[:1]) >= 0.5

    def utility(size: str) -> float:
        one = tried.get(_fair(goals[GOALS // 2], size).name)
        return ranking.utility(one) if one else -np.inf

    step = max((k for k in range(1, GOALS) if is_affordable(goals[k])), default=0)
    size = max(_SIZES, key=utility)
    # Another size may afford more, so it gets two steps of room, and the last goal too.
    low, high = goals[step], goals[min(step + 1 + bool(size), GOALS)]
    spread = np.linspace(low, high, REFINEMENTS + 2)
    chosen = np.linspace(low, high, REFINEMENTS + 1)[1:] if size and high == 1 else spread[1:-1]
    return [_fair(goal, size) for goal in chosen]
