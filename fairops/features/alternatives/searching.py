"""The search for alternatives and its final tests, apart from where they are stored."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairops.data.problem import Problem
from fairops.errors import InputError, RunError, warn
from fairops.features.alternatives import notices
from fairops.features.alternatives.candidates import (
    INCUMBENT,
    REFINEMENTS,
    Candidate,
    first_round,
    second_round,
)
from fairops.features.alternatives.claims import RATIO, Terms
from fairops.features.alternatives.incumbent import Incumbent, Learner, Scores
from fairops.features.alternatives.ranking import Ranking, Tried, judged
from fairops.features.alternatives.reserve import expected_groups
from fairops.features.alternatives.verdict import Verdict
from fairops.features.explain import proxy_table
from fairops.methods.base import Failure, Fit, Method, Outcome
from fairops.methods.boosting import Boosting
from fairops.methods.fitting import held_out, predictions_of, validated_rows
from fairops.metrics import Predictions
from fairops.model.fitted import FittedModel
from fairops.model.policy import Policy
from fairops.running.records import reads_groups
from fairops.running.runner import Runner
from fairops.threads import one_thread
from fairops.tuning.loop import Stack
from fairops.tuning.validation import refit, timed

FOLDS = 3


def _validated(method: Method, rows: Problem) -> Predictions | Failure:
    # A copy, so that what the folds cache goes when the task ends.
    with one_thread():
        (found,) = held_out([method], replace(rows), FOLDS)
    if isinstance(found, Predictions) and found.has_diverged:
        return Failure("Training diverged: some scores are not finite.")
    return found


def _proxies(training: Problem) -> pd.DataFrame:
    blind = replace(training.unaware)
    named = blind.encoder.named(blind.table, blind.encoded.codes)
    return proxy_table(named, blind.groups, blind.seed, blind.ids)


def _try(
    number: int, candidate: Candidate, training: Problem, incumbent: Predictions, terms: Terms
) -> list[Tried]:
    """Validate a candidate in a worker, as a stack of one."""
    method = candidate.method
    tried = Tried(number, candidate.name, candidate.family, method.spec(), candidate.without)
    own = _validated(method, candidate.rows(training))
    if isinstance(own, Failure):
        return [replace(tried, excluded=own.reason)]
    with one_thread():
        return [judged(tried, own, incumbent, terms)]


class Fitted(NamedTuple):
    incumbent: FittedModel | None
    """For given scores, a stand-in that imitates their decisions, if one could be fitted."""
    order: list[tuple[Tried, FittedModel]]


@dataclass(frozen=True, eq=False)
class Search:
    """A search holds the searched rows alone, and knows only how many others are reserved."""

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
        find_proxies = partial(_proxies, rows)
        if isinstance(incumbent, Scores):
            ((_, proxies),) = self.runner([find_proxies])
            return incumbent.on(rows).take(validated_rows(rows, FOLDS)), proxies, 0
        validate = partial(_validated, incumbent.method, rows)
        found = dict(self.runner([partial(timed, validate), find_proxies]))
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
        """Decide by the refit's cut, since the cheapest cut moves much from fold to fold."""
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
        """Choose more candidates from the first round alone, so that resuming finds the same."""
        earlier = self.ranking({number: tried[number] for number in self._first_round})
        found = second_round(earlier, float(self.validated.value(RATIO)))
        return dict(enumerate(found, len(self._first_round) + 1))

    def candidates(self, tried: Mapping[int, Tried]) -> dict[int, Candidate]:
        return self._first_round | self._second_round(tried)

    @property
    def total(self) -> int:
        """How many trials the search has. The incumbent is trial 0."""
        return 1 + len(self._first_round) + REFINEMENTS

    def ranking(self, tried: Mapping[int, Tried]) -> Ranking:
        candidates = [one for number, one in sorted(tried.items()) if number]
        return Ranking(candidates, self.terms, self.reserved_rows / len(self.validated.labels))

    def rounds(self, tried: Mapping[int, Tried]) -> Iterator[list[Stack]]:
        """Yield the incumbent, and then each round of candidates once `tried` has those before."""
        settings = self.incumbent.method.spec() if isinstance(self.incumbent, Learner) else {}
        metrics, seconds = self.validated.measure(), self._groundwork[2]
        incumbent = Tried(0, self.incumbent.name, INCUMBENT, settings, (), metrics, seconds=seconds)
        yield [Stack([0], partial(list, [incumbent]))]
        yield self._stacks(self._first_round)
        yield self._stacks(self._second_round(tried))

    def _stacks(self, candidates: Mapping[int, Candidate]) -> list[Stack]:
        return [
            Stack([number], partial(_try, number, one, self.matched, self.validated, self.terms))
            for number, one in candidates.items()
        ]

    def fit(self, tried: Mapping[int, Tried]) -> Fitted:
        """Fit the incumbent, and the candidates that are to be tested, to all the searched rows."""
        order, candidates = self.ranking(tried).order, self.candidates(tried)
        tasks = [self._incumbent_refit()]
        for own in (candidates[one.number] for one in order):
            tasks.append(partial(refit, own.method, own.rows(self.matched)))
        first, *others = (fit for _, fit in sorted(self.runner(tasks), key=itemgetter(0)))
        if isinstance(first, Failure) and isinstance(self.incumbent, Learner):
            raise RunError(f"The incumbent, {self.incumbent.name}, failed. {first.reason}")
        protected, fitted = [column.name for column in self.training.protected], []
        for one, fit in zip(order, others, strict=True):
            if isinstance(fit, Failure):
                warn(notices.candidate_not_tested(one.name, fit.reason))
            elif reads_groups(fit.model, protected):
                warn(notices.candidate_not_tested(one.name))
            else:
                fitted.append((one, fit.model))
        return Fitted(first.model if isinstance(first, Fit) else None, fitted)

    def _incumbent_refit(self) -> Callable[[], Outcome]:
        rows = self.training
        if isinstance(self.incumbent, Learner):
            return partial(refit, self.incumbent.method, rows)
        decisions = self.incumbent.on(rows).decisions
        policy = Policy(favorable=rows.policy.favorable, direction=rows.policy.direction)
        return partial(refit, Boosting(), replace(rows, labels=decisions, policy=policy))

    def test(
        self, tried: Mapping[int, Tried], fitted: Fitted, reserved: Problem, incumbent: Incumbent
    ) -> Verdict:
        """Take the one look at the reserved rows, for which `incumbent` has any given scores."""
        with one_thread():
            if isinstance(incumbent, Scores):
                own = incumbent.on(reserved)
            else:
                assert fitted.incumbent
                own = predictions_of(fitted.incumbent, reserved)
            order = [(one, predictions_of(model, reserved)) for one, model in fitted.order]
            least_growth = expected_groups(self.training.groups, self.reserved_rows)[1]
            return Verdict.of(self.ranking(tried), self.validated, own, order, least_growth)
