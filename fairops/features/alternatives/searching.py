"""The search for alternatives and its final tests, apart from where they are stored."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairops.data.problem import Problem
from fairops.data.reserve import expected_groups
from fairops.errors import InputError, RunError, warn
from fairops.features.alternatives.candidates import (
    INCUMBENT,
    REFINEMENTS,
    Candidate,
    first_round,
    second_round,
)
from fairops.features.alternatives.certification import Verdict
from fairops.features.alternatives.claims import RATIO, Terms
from fairops.features.alternatives.incumbent import Incumbent, Learner, Scores
from fairops.features.alternatives.sequence import Ranking, Tried, judged
from fairops.features.explain import proxy_table
from fairops.methods.base import Failure, Fit, Method
from fairops.methods.boosting import Boosting
from fairops.methods.fitting import held_out, predictions_of, validated_rows
from fairops.metrics import Predictions
from fairops.model.fitted import FittedModel
from fairops.model.policy import Policy
from fairops.running.records import reads_groups
from fairops.running.runner import Runner
from fairops.threads import one_thread
from fairops.tuning.validation import RefitTask, Timed

FOLDS = 3


def _validated(method: Method, rows: Problem) -> Predictions | Failure:
    # A copy, so that what the folds cache goes when the task ends.
    with one_thread():
        (found,) = held_out([method], replace(rows), FOLDS)
    if isinstance(found, Predictions) and found.has_diverged:
        return Failure("Training diverged: some scores are not finite.")
    return found


@dataclass(frozen=True)
class _IncumbentTask:
    method: Method
    training: Problem

    def __call__(self) -> Predictions | Failure:
        return _validated(self.method, self.training)


@dataclass(frozen=True)
class _ProxyTask:
    training: Problem

    def __call__(self) -> pd.DataFrame:
        blind = replace(self.training.unaware)
        named = blind.encoder.named(blind.table, blind.encoded.codes)
        return proxy_table(named, blind.groups, blind.seed, blind.ids)


@dataclass(frozen=True)
class _CandidateTask:
    number: int
    candidate: Candidate
    training: Problem
    incumbent: Predictions
    terms: Terms

    def __call__(self) -> Tried:
        tried = self.candidate.untried(self.number)
        own = _validated(self.candidate.method, self.candidate.rows(self.training))
        if isinstance(own, Failure):
            return replace(tried, excluded=own.reason)
        with one_thread():
            return judged(tried, own, self.incumbent, self.terms)


class Fitted(NamedTuple):
    incumbent: FittedModel | None
    """For given scores, a stand-in that imitates their decisions, if one could be fitted."""
    order: list[tuple[Tried, FittedModel]]


@dataclass(frozen=True, eq=False)
class Search:
    """It holds the searched rows alone. Of the reserved ones it knows only how many there are."""

    training: Problem
    incumbent: Incumbent
    settings: Sequence[Candidate]
    terms: Terms
    reserved_rows: int
    runner: Runner

    def check(self) -> None:
        parts = [part.labels for part, _ in self.training.inner_folds(FOLDS)]
        if not parts or min(np.bincount(labels, minlength=2).min() for labels in parts) < 2:
            raise InputError(
                "The rows that are not reserved hold too few of one class to validate on. Give "
                "more rows, or a smaller --reserve."
            )
        if isinstance(self.incumbent, Learner):
            self.incumbent.method.check(self.training)
        if not self.training.unaware.inputs:
            raise InputError("No column is left for an alternative to learn from.")
        expected_groups(self.training.groups, self.reserved_rows)

    @cached_property
    def _groundwork(self) -> tuple[Predictions | Failure, pd.DataFrame, float]:
        """The incumbent as validated, the proxies, and the seconds that the first took."""
        incumbent, rows = self.incumbent, self.training
        if isinstance(incumbent, Scores):
            ((_, proxies),) = self.runner([_ProxyTask(rows)])
            return incumbent.on(rows).take(validated_rows(rows, FOLDS)), proxies, 0
        found = dict(self.runner([Timed(_IncumbentTask(incumbent.method, rows)), _ProxyTask(rows)]))
        validated, seconds = found[0]
        return validated, found[1], seconds

    @property
    def proxies(self) -> pd.DataFrame:
        return self._groundwork[1]

    @cached_property
    def validated(self) -> Predictions:
        """The incumbent's scores and decisions, each from a model that did not see the row."""
        found, name = self._groundwork[0], self.incumbent.name
        if isinstance(found, Failure):
            raise RunError(f"The incumbent, {name}, failed. {found.reason}")
        if self.training.policy.cost and isinstance(self.incumbent, Learner):
            found = self._at_final_cut(found)
        groups = expected_groups(self.training.groups, self.reserved_rows)[0]
        found = replace(found, groups=replace(groups, codes=found.groups.codes))
        if found.confusion.collapsed or not np.ptp(found.decisions):
            raise InputError(
                f"The incumbent, {name}, selects {found.value('selection_rate'):.1%} of the rows, "
                "so there is no decision to improve on. Say how you decide, with --select, "
                "--threshold or --cost."
            )
        for key in (self.terms.metric, RATIO):
            if np.isnan(found.value(key)):
                raise InputError(f"{key} is undefined for the incumbent, {name}, on these rows.")
        return found

    def _at_final_cut(self, found: Predictions) -> Predictions:
        """The cheapest cut moves much from fold to fold, and the final one sets the share."""
        ((_, fit),) = self.runner([self._incumbent_refit()])
        if isinstance(fit, Failure):
            return found
        model, table = fit.model, self.training.table.iloc[validated_rows(self.training, FOLDS)]
        cuts = model.rule.of(table) if model.rule else model.policy.threshold
        return replace(found, decisions=(np.asarray(found.scores) > cuts).astype(np.int8))

    @cached_property
    def matched(self) -> Problem:
        """The rows with the candidates' policy: to select the share that the incumbent does."""
        policy, share = self.training.policy, float(self.validated.value("selection_rate"))
        if isinstance(self.incumbent, Learner) and policy.select and not policy.misses(share):
            share = policy.select  # Its final cut will be nearer than those of the folds.
        share = float(np.clip(round(share, 4), 1e-4, 1 - 1e-4))
        matched = Policy(select=share, favorable=policy.favorable, direction=policy.direction)
        return replace(self.training, policy=matched)

    @cached_property
    def _first_round(self) -> dict[int, Candidate]:
        strongest = self.proxies.groupby("input", sort=False)["auc"].max().dropna().to_dict()
        ratio = float(self.validated.value(RATIO))
        found = first_round(self.incumbent, self.settings, ratio, strongest, self.training)
        return dict(enumerate(found, 1))

    def _second_round(self, tried: Mapping[int, Tried]) -> dict[int, Candidate]:
        """The first round alone decides it, so it repeats."""
        earlier = self.ranking({number: tried[number] for number in self._first_round})
        found = second_round(earlier, float(self.validated.value(RATIO)))
        return dict(enumerate(found, len(self._first_round) + 1))

    def candidates(self, tried: Mapping[int, Tried]) -> dict[int, Candidate]:
        return self._first_round | self._second_round(tried)

    @property
    def trials(self) -> int:
        """The incumbent is trial 0."""
        return 1 + len(self._first_round) + REFINEMENTS

    def ranking(self, tried: Mapping[int, Tried]) -> Ranking:
        candidates = [one for number, one in sorted(tried.items()) if number]
        return Ranking(candidates, self.terms, self.reserved_rows / len(self.validated.labels))

    def run(
        self, earlier: Mapping[int, Tried], most: int | None = None
    ) -> Generator[Tried, None, None]:
        """Up to `most` of the trials that are lacking, each as it finishes."""
        tried, limit = dict(earlier), len(earlier) + (most or self.trials)
        if 0 not in tried:
            own = self.incumbent.method.spec() if isinstance(self.incumbent, Learner) else {}
            tried[0] = Tried(0, self.incumbent.name, INCUMBENT, own, (), self.validated.measure())
            yield replace(tried[0], seconds=self._groundwork[2])
        for make_round in (lambda: self._first_round, lambda: self._second_round(tried)):
            lacking = make_round().items() if len(tried) < limit else ()
            tasks = [
                Timed(_CandidateTask(number, candidate, self.matched, self.validated, self.terms))
                for number, candidate in lacking
                if number not in tried
            ]
            with closing(self.runner(tasks[: limit - len(tried)])) as finished:
                for _, (one, seconds) in finished:
                    tried[one.number] = one
                    yield replace(one, seconds=seconds)

    def fit(self, tried: Mapping[int, Tried]) -> Fitted:
        """The incumbent and the candidates that are to be tested, on all the searched rows."""
        order, candidates = self.ranking(tried).order, self.candidates(tried)
        tasks = [self._incumbent_refit()]
        for own in (candidates[one.number] for one in order):
            tasks.append(RefitTask(own.rows(self.matched), own.method))
        first, *others = (fit for _, fit in sorted(self.runner(tasks), key=itemgetter(0)))
        if isinstance(first, Failure) and isinstance(self.incumbent, Learner):
            raise RunError(f"The incumbent, {self.incumbent.name}, failed. {first.reason}")
        protected, fitted = [column.name for column in self.training.protected], []
        for one, fit in zip(order, others, strict=True):
            if isinstance(fit, Fit) and not reads_groups(fit.model, protected):
                fitted.append((one, fit.model))
            else:
                reason = getattr(fit, "reason", "It reads a protected column.")
                warn(f"'{one.name}' is not tested. {reason}")
        return Fitted(first.model if isinstance(first, Fit) else None, fitted)

    def _incumbent_refit(self) -> RefitTask:
        rows = self.training
        if isinstance(self.incumbent, Learner):
            return RefitTask(rows, self.incumbent.method)
        decisions = self.incumbent.on(rows).decisions
        policy = Policy(favorable=rows.policy.favorable, direction=rows.policy.direction)
        return RefitTask(replace(rows, labels=decisions, policy=policy), Boosting())

    def test(
        self, tried: Mapping[int, Tried], fitted: Fitted, reserved: Problem, scores: Scores | None
    ) -> Verdict:
        """The one look at the reserved rows. `scores` are the incumbent's there, if given."""
        with one_thread():
            own = scores.on(reserved) if scores else None
            if own is None:
                assert fitted.incumbent
                own = predictions_of(fitted.incumbent, reserved)
            order = [(one, predictions_of(model, reserved)) for one, model in fitted.order]
            least_growth = expected_groups(self.training.groups, self.reserved_rows)[1]
            return Verdict.of(self.ranking(tried), self.validated, own, order, least_growth)
