"""Which model of a benchmark to promote. A collapsed one never is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from fairops.errors import InputError, UnmetError, listing, needs_favorable, number, unknown
from fairops.features.benchmark import Leaderboard, usefulness_metric
from fairops.metrics import Confusion, Predictions, checked_key, metric_named
from fairops.metrics.requirements import Requirement, parse_requirements
from fairops.stats.contradictions import bounds_pairs, contradiction
from fairops.stats.counted import independent_counts
from fairops.tracking import schema
from fairops.tracking.reading import StoredBenchmark, StoredModel, policy_of, target_of

_SHOWN = 5


@dataclass(frozen=True)
class Criteria:
    model: str | None
    metric: str | None
    """At most one of the two is given. With neither, it is the model that `analyze` recommends."""
    requirements: list[Requirement]
    unaware: bool
    """Whether models that read a protected column to predict are ruled out."""

    @classmethod
    def of(
        cls,
        model: str | None,
        maximize: str | None,
        minimize: str | None,
        require: str | Sequence[str] | None,
        unaware: bool,
    ) -> "Criteria":
        given = {"--model": model, "--maximize": maximize, "--minimize": minimize}
        if len(flags := [flag for flag, value in given.items() if value]) > 1:
            raise InputError(f"Give either {flags[0]} or {flags[1]}, not both.")
        if key := maximize or minimize:
            name, bracket, column = key.partition("[")
            key = name.lower() + bracket + column
            if metric_named(key).higher_is_better is bool(minimize):
                better, flag = ("higher", "--maximize") if minimize else ("lower", "--minimize")
                raise InputError(f"For {key}, {better} is better. Choose by it with {flag}.")
        return cls(model or None, key or None, parse_requirements(require), unaware)

    def applied_to(self, config: dict[str, Any]) -> "Criteria":
        """Check them against a benchmark. With requirements alone, the most useful model wins."""
        columns, policy, target = config["groups"], policy_of(config), target_of(config)
        needs = [need.checked(columns, policy, target) for need in self.requirements]
        metric = self.metric and checked_key(self.metric, columns, policy, target)
        for key in filter(None, [metric, *(need.metric for need in needs)]):
            if metric_named(key).needs_direction and not policy.has_direction:
                refusal = needs_favorable(key, target.label, target.classes)
                raise InputError(f"{refusal} It is an option of the benchmark: run that again.")
        if needs and not (metric or self.model):
            metric = usefulness_metric(policy)
        return replace(self, requirements=needs, metric=metric)

    def unmet(self, metrics: dict[str, float]) -> list[str]:
        """Each broken requirement, with the value that breaks it."""
        return [
            f"{need} (it has {_beside(metrics.get(need.metric), need)})"
            for need in self.requirements
            if not need.is_met(metrics)
        ]

    def unmet_by(self, model: StoredModel) -> list[str]:
        """List what a model misses, or meets only by leaving out a small or a combined group."""
        if (unmet := self.unmet(model.metrics)) or not any(map(bounds_pairs, self.requirements)):
            return unmet
        return self.contradicted(independent_counts(model.counted()))

    def contradicted(self, measured: Confusion | Predictions) -> list[str]:
        """Each requirement that two groups break by more than chance explains, with those two."""
        found = {need: contradiction(need, measured) for need in self.requirements}
        return [f"{need} ({against})" for need, against in found.items() if against]


def _beside(value: float | None, need: Requirement) -> str:
    """Format a value with enough digits that 0.8996 does not seem to meet 0.9."""
    digits = 3
    while value is not None and digits < 12 and need.is_met({need.metric: round(value, digits)}):
        digits += 1
    return number(value, digits)


@dataclass(frozen=True)
class Selection:
    model: StoredModel
    criteria: Criteria
    best_of: int | None
    """How many models the metrics chose among; None for a choice by name."""
    passed_over: Sequence[str] = ()
    """A sentence on each model that ranks higher and seems, by its figures, to qualify."""

    @property
    def reason(self) -> str:
        needs = " and ".join(map(str, self.criteria.requirements))
        if self.best_of is None:
            return "chosen by name" + (f"; it meets {needs}" if needs else "")
        if needs:
            return f"the best by {self.criteria.metric} that meets {needs}, among {self.best_of}"
        if self.criteria.metric:
            return f"the best of {self.best_of} by {self.criteria.metric}"
        blind = " that read no protected column" * self.criteria.unaware
        return f"the recommended model, of {self.best_of}{blind}"


def select(benchmark: StoredBenchmark, criteria: Criteria) -> Selection:
    """Take the model that is named, or else the best one that meets the requirements."""
    criteria = criteria.applied_to(benchmark.config)
    if criteria.model:
        chosen = _named(benchmark, criteria.model, criteria.unaware)
        if unmet := criteria.unmet_by(chosen):
            raise UnmetError(
                f"{chosen.name} does not meet {listing(unmet)}. Nothing was registered."
            )
        return Selection(chosen, criteria, None)
    candidates = _candidates(benchmark, criteria)
    passed_over: list[str] = []
    for model in candidates:
        if not (unmet := criteria.unmet_by(model)):
            return Selection(model, criteria, len(candidates), passed_over)
        if not criteria.unmet(model.metrics):
            passed_over.append(f"{model.name} is passed over, as it misses {listing(unmet)}.")
    nearest = sorted(candidates, key=lambda model: _shortfall(model, criteria))[:_SHOWN]
    lines = [f"  {model.name} misses {listing(criteria.unmet_by(model))}" for model in nearest]
    heading = "No model meets the requirements, so nothing was registered. The nearest:"
    raise UnmetError("\n".join([heading, *lines]))


def _named(benchmark: StoredBenchmark, name: str, unaware: bool) -> StoredModel:
    for left in benchmark.left_out:
        if left.name == name:
            raise InputError(f"{name} has no results ({left.reason}). Choose another model.")
    by_name = {model.name: model for model in benchmark.models}
    if members := [own for own, model in by_name.items() if model.tags.get(schema.SWEEP) == name]:
        raise InputError(f"{name} is a sweep. Choose one of its models: {listing(members)}.")
    if name not in by_name:
        raise unknown("model", name, by_name)
    if by_name[name].flag(schema.COLLAPSED):
        raise InputError(
            f"{name} is collapsed: it nearly always gives one answer. Choose another model."
        )
    if unaware and by_name[name].flag(schema.READS_GROUPS):
        raise InputError(
            f"{name} reads a protected column to predict. Choose another model, or leave "
            "--unaware out."
        )
    return by_name[name]


def _candidates(benchmark: StoredBenchmark, criteria: Criteria) -> list[StoredModel]:
    """List the models that may be promoted, best first."""
    by_name, metric = {model.name: model for model in benchmark.models}, criteria.metric
    leaderboard = Leaderboard.stored(by_name, benchmark.config)
    board = leaderboard.table
    if metric:  # A leaderboard leaves out `dem_disp[sex]` where it repeats `dem_disp`.
        board[metric] = [model.metrics.get(metric, math.nan) for model in benchmark.models]
    if board["collapsed"].all():
        raise UnmetError(
            f"Every model of benchmark {benchmark.run_id} is collapsed or failed, so nothing was "
            "registered. Train for longer, or with other models."
        )
    if criteria.unaware and (board["collapsed"] | board["reads_groups"]).all():
        raise UnmetError(
            "Every model that is not collapsed reads a protected column, so nothing was registered."
        )
    if not (names := leaderboard.ranking(metric, criteria.unaware)):
        raise InputError(f"{metric} is undefined for every model here. Choose by another metric.")
    return [by_name[name] for name in names]


def _shortfall(model: StoredModel, criteria: Criteria) -> float:
    broken = [need for need in criteria.requirements if not need.is_met(model.metrics)]
    total = sum(abs(model.metrics.get(need.metric, math.nan) - need.bound) for need in broken)
    return math.inf if math.isnan(total) else total
