from collections.abc import Hashable
from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from fairops.data.problem import Problem
from fairops.methods._selection.candidates import best_candidate, expected_fu_score
from fairops.methods._selection.composite import Composite, Inner, refit
from fairops.methods.base import EVERY_TARGET, FU_OF, Definition, Failure, Method, Outcome
from fairops.methods.boosting import Boosting
from fairops.methods.fair_boosting import FairBoosting
from fairops.methods.fitting import held_out
from fairops.methods.network import Count
from fairops.methods.quantiles import Quantiles
from fairops.methods.reductions import Reductions
from fairops.methods.reweighing import Reweighing
from fairops.methods.thresholds import Thresholds
from fairops.metrics import FU_SCORES, Predictions, TargetKind, checked_key, objective


class _DefaultCandidates(Method):
    """Holds the default candidates' version, so that `--tune` keeps its keys when they change."""

    results_version = 2


class Auto(Composite):
    """Picks a method and its settings by inner validation, then fits it on all training rows."""

    name = "auto"
    targets = EVERY_TARGET
    takes_probabilities = True

    definition: Definition = "dp"
    metric: str | None = Field(None, description="What to optimise; by default the FU-score.")
    candidates: tuple[Inner, ...] = Field((), description="What to pick from, if not the default.")
    base: Inner = Field(Boosting(), description="The learner of the default candidates.")
    group_thresholds: bool = Field(
        True, description="Whether default candidates may have per-group thresholds."
    )
    epochs: Count | None = Field(None, description="The length of every candidate network.")

    @field_validator("metric")
    @classmethod
    def _known_metric(cls, metric: str | None) -> str | None:
        if metric is not None:
            objective(metric)
        return metric

    @model_validator(mode="after")
    def _base_has_a_use(self) -> Self:
        if self.candidates and self.base != Boosting():
            raise ValueError("`base` is for the default candidates. Give it or `candidates`.")
        return self

    def with_epochs(self, epochs: int) -> Self:
        return self.model_copy(update={"epochs": epochs})

    def stack_key(self) -> Hashable:
        # With candidates of its own it has no fits to share, and is better stored once it is done.
        return self if self.candidates else super().stack_key()

    def target_metric(self) -> str:
        return self.metric or FU_OF[self.definition]

    def tuning_metric(self, kind: TargetKind) -> str:
        return self.metric or super().tuning_metric(kind)

    def needs_direction(self) -> bool:
        return objective(self.target_metric()).needs_direction

    def kinds(self) -> set[type[Method]]:
        if self.candidates:
            return {Auto}.union(*(method.kinds() for method in self.candidates))
        return super().kinds() | {
            _DefaultCandidates,
            Thresholds,
            FairBoosting,
            Reweighing,
            Reductions,
        }

    def _default_candidates(self, problem: Problem) -> list[Method]:
        shared = {"definition": self.definition, "folds": self.folds, "margin": self.margin}
        has_cuts = self.group_thresholds and not problem.groups.probable
        is_amount = problem.target.is_amount
        by_group = Quantiles(base=self.base) if is_amount else Thresholds(base=self.base, **shared)
        cut: list[Method] = [by_group] * has_cuts
        if self.base == Boosting():
            return [*cut, self.base, FairBoosting(definition=self.definition)]
        if is_amount or not self.base.honours_weights() or self.base.sets_policy:
            return [*cut, self.base]
        weighted = [
            Reweighing(base=self.base),
            Reductions(base=self.base, definition=self.definition),
        ]
        return [*cut, self.base, *(one for one in weighted if not one.obstacle(problem))]

    def pool(self, problem: Problem) -> list[Method]:
        pool = list(self.candidates) or self._default_candidates(problem)
        return [method.with_epochs(self.epochs) for method in pool] if self.epochs else pool

    def marks_on(self, problem: Problem) -> list[str]:
        marks = [mark for method in self.pool(problem) for mark in method.marks_on(problem)]
        return list(dict.fromkeys(super().marks_on(problem) + marks))

    def obstacle(self, problem: Problem) -> str | None:
        inner = (one.obstacle(problem) for one in self.candidates if problem.groups.probable)
        return super().obstacle(problem) or next(filter(None, inner), None)

    def check(self, problem: Problem) -> None:
        super().check(problem)
        self._key(problem)

    def _key(self, problem: Problem) -> str:
        metric = self.tuning_metric(problem.target.kind)
        return checked_key(metric, problem.groups.columns, problem.policy, problem.target)

    def seconds(self, problem: Problem) -> float:
        return self.folds * sum(method.seconds(problem) for method in self.pool(problem)) / 3

    def _validate(self, problem: Problem) -> dict[Method, Predictions] | Failure:
        """Out-of-fold results of the candidates that train; the first failure if none does."""
        pool = self.pool(problem)
        scorers = [method.base if isinstance(method, Thresholds) else method for method in pool]
        results: dict[Method, Predictions] = {}
        failures = []
        for method, unseen in zip(pool, held_out(scorers, problem, self.folds), strict=True):
            if isinstance(unseen, Failure):
                failures.append(unseen)
            elif isinstance(method, Thresholds):
                results[method] = method.cross_fitted(unseen, problem, self.folds)
            else:
                results[method] = unseen
        return results or failures[0]

    def fit_one(self, problem: Problem) -> Outcome:
        results, metric = self._validate(problem), self.tuning_metric(problem.target.kind)
        if isinstance(results, Failure):
            return results
        found = list(results.values())
        scores = np.stack([np.asarray(one.scores) for one in found])
        unseen = replace(
            found[0], scores=scores, decisions=np.stack([one.decisions for one in found])
        )
        if unseen.weights is not None:
            unseen = replace(unseen, weights=unseen.weights / unseen.weights.mean())
        aim, key = objective(metric), self._key(problem)
        values = expected_fu_score(unseen.confusion, key) if key in FU_SCORES else unseen.value(key)
        if problem.target.is_amount:
            best = np.lexsort([np.nan_to_num(-aim.merit(values), nan=np.inf), unseen.collapsed])[0]
        else:
            margin = None if aim.needs_scores else self.margin
            best = best_candidate(aim.merit(values), unseen.confusion, margin)
        winner = list(results)[best]
        fit = refit(winner, problem)
        if isinstance(fit, Failure):
            return fit
        value = float(values[best]) if np.isfinite(values[best]) else None
        choice = {"method": winner.listed_name, "settings": winner.settings(), "metric": metric}
        return replace(fit, choice=choice | {"inner_value": value} | (fit.choice or {}))
