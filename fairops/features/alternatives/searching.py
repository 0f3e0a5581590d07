"""The search for alternatives and its final tests, apart from where they are stored."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairops.data.constraints import Constraints
from fairops.data.problem import Problem
from fairops.errors import InputError, RunError, warn
from fairops.features.alternatives import notices, validating
from fairops.features.alternatives.candidates import (
    INCUMBENT,
    REFINEMENTS,
    Candidate,
    first_round,
    second_round,
)
from fairops.features.alternatives.claims import RATIO, Terms
from fairops.features.alternatives.incumbent import Incumbent, Learner, Scores, kept_constraints
from fairops.features.alternatives.ranking import Ranking, Tried
from fairops.features.alternatives.reserve import expected_groups
from fairops.features.alternatives.traits import Traits
from fairops.features.alternatives.validating import Shared, Yardstick
from fairops.features.alternatives.verdict import Verdict
from fairops.methods.base import Failure, Fit, Outcome
from fairops.methods.boosting import Boosting
from fairops.methods.fair_boosting import FOLDS
from fairops.methods.fitting import predictions_of
from fairops.metrics import Predictions
from fairops.model.fitted import FittedModel
from fairops.model.policy import Policy
from fairops.running.records import reads_groups
from fairops.running.runner import Runner
from fairops.threads import one_thread
from fairops.tuning.loop import Stack
from fairops.tuning.validation import timed


class Fitted(NamedTuple):
    incumbent: FittedModel | None
    """For given scores, a stand-in that imitates their decisions, if one could be fitted."""
    order: list[tuple[Tried, FittedModel]]


class _Groundwork(NamedTuple):
    validated: Predictions
    model: FittedModel | None
    """The incumbent, fitted to all the searched rows, unless only its scores are known."""
    proxies: pd.DataFrame
    seconds: float


@dataclass(frozen=True, eq=False)
class Search:
    """A search holds the searched rows alone, and knows only how many others are reserved."""

    training: Problem
    incumbent: Incumbent
    settings: Sequence[Candidate]
    """The incumbent's learner with other settings, and the user's own candidates."""
    terms: Terms
    reserved_rows: int
    runner: Runner
    _folds: dict[Hashable, Shared] = field(default_factory=dict, init=False)

    def check(self) -> None:
        parts = [part.labels for part, _ in self.training.inner_folds(FOLDS)]
        if not parts or min(np.bincount(labels, minlength=2).min() for labels in parts) < 2:
            raise InputError(
                "The rows that are not reserved hold too few of one class to validate on. Give "
                "more rows, or a smaller --reserve."
            )
        if not self.training.unaware.inputs:
            raise InputError("No column is left for an alternative to learn from.")
        expected_groups(self.training.groups, self.reserved_rows)

    @cached_property
    def _tested_rows(self) -> np.ndarray:
        return validating.tested_rows(self.training)

    @cached_property
    def _groundwork(self) -> _Groundwork:
        incumbent, rows = self.incumbent, self.training
        find_proxies = partial(validating.proxies, rows)
        if isinstance(incumbent, Scores):
            ((_, proxies),) = self.runner([find_proxies])
            return _Groundwork(incumbent.on(rows).take(self._tested_rows), None, proxies, 0)
        validate = partial(validating.validate_and_fit, incumbent.method, rows)
        found = dict(self.runner([partial(timed, validate), find_proxies]))
        (validated, fit), seconds = found[0]
        if isinstance(fit, Failure):
            raise RunError(f"The incumbent, {incumbent.name}, failed. {fit.reason}")
        return _Groundwork(validated, fit.model, found[1], seconds)

    @property
    def proxies(self) -> pd.DataFrame:
        return self._groundwork.proxies

    @cached_property
    def traits(self) -> Traits:
        return Traits.of(self.training)

    @cached_property
    def validated(self) -> Predictions:
        """The incumbent's scores and decisions, each from a model that did not see the row."""
        found, model, name = *self._groundwork[:2], self.incumbent.name
        if self.training.policy.cost and model:
            # The cheapest cut moves much from fold to fold, so the final one decides.
            table = self.training.table.iloc[self._tested_rows]
            cuts = model.thresholds.of(table) if model.thresholds else model.policy.threshold
            found = replace(found, decisions=(np.asarray(found.scores) > cuts).astype(np.int8))
        groups = expected_groups(self.training.groups, self.reserved_rows)[0]
        found = replace(found, groups=replace(found.groups, shared_sizes=groups.shared_sizes))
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

    @cached_property
    def matched(self) -> Problem:
        """The rows with the candidates' policy: to select the share that the incumbent does, and
        to keep its constraints."""
        policy, share = self.training.policy, float(self.validated.value("selection_rate"))
        if isinstance(self.incumbent, Learner) and policy.select and not policy.misses(share):
            share = policy.select  # Its final cut will be nearer than those of the folds.
        share = float(np.clip(round(share, 4), 1e-4, 1 - 1e-4))
        matched = Policy(select=share, favorable=policy.favorable, direction=policy.direction)
        kept = kept_constraints(self.incumbent, self.training)
        return replace(self.training, policy=matched, constraints=kept)

    @cached_property
    def _first_round(self) -> dict[int, Candidate]:
        strongest = self.proxies.groupby("input", sort=False)["auc"].max().dropna().to_dict()
        ratio = float(self.validated.value(RATIO))
        found = first_round(
            self.incumbent, self.settings, ratio, strongest, self.traits.names, self.training
        )
        return dict(enumerate(found, 1))

    def _second_round(self, tried: Mapping[int, Tried]) -> dict[int, Candidate]:
        """Choose more candidates from the first round alone, so that resuming finds the same."""
        earlier = self.ranking({number: tried[number] for number in self._first_round})
        found = second_round(
            earlier, float(self.validated.value(RATIO)), self.traits.names, self.training
        )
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
        metrics, seconds = self.validated.measure(), self._groundwork.seconds
        incumbent = Tried(0, self.incumbent.name, INCUMBENT, settings, (), metrics, seconds=seconds)
        yield [Stack([0], partial(list, [incumbent]))]
        yield self._stacks(self._first_round, tried)
        yield self._stacks(self._second_round(tried), tried)

    def _shared(self, candidates: Iterable[Candidate]) -> None:
        """Grow the folds that these candidates start from, once for all that can share them."""
        lacking = {
            one.folds_key: one
            for one in candidates
            if validating.is_steered(one.method) and one.folds_key not in self._folds
        }
        tasks = [partial(validating.plain_folds, one, self.matched) for one in lacking.values()]
        for place, found in self.runner(tasks):
            # Each candidate then meets the failure itself, and reports it.
            self._folds[list(lacking)[place]] = {} if isinstance(found, Failure) else found

    def _stacks(
        self, candidates: Mapping[int, Candidate], tried: Mapping[int, Tried]
    ) -> list[Stack]:
        self._shared(one for number, one in candidates.items() if number not in tried)
        traits = self.traits.groups(self.training.table.iloc[self._tested_rows])
        against, stacks = Yardstick(self.validated, traits, self.terms), []
        for number, one in candidates.items():
            shared = self._folds.get(one.folds_key, {})
            task = partial(validating.try_candidate, number, one, self.matched, shared, against)
            stacks.append(Stack([number], task))
        return stacks

    def fit(self, tried: Mapping[int, Tried]) -> Fitted:
        """Fit the candidates that are to be tested to all the searched rows."""
        order, candidates = self.ranking(tried).order, self.candidates(tried)
        alike: dict[Hashable, list[int]] = {}
        for one in order:
            alike.setdefault(candidates[one.number].folds_key, []).append(one.number)
        tasks = [
            partial(
                validating.fit_together,
                [candidates[number].method for number in numbers],
                candidates[numbers[0]].rows(self.matched),
                self._folds.get(key, {}),
            )
            for key, numbers in alike.items()
        ]
        in_use = self.incumbent.in_use if isinstance(self.incumbent, Scores) else None
        if isinstance(self.incumbent, Scores) and not in_use:
            tasks.append(
                partial(validating.fit_together, [Boosting()], self._imitated(self.incumbent), {})
            )
        numbers = [*alike.values(), [0]]
        fits: dict[int, Outcome] = {}
        for place, found in self.runner(tasks):
            fits.update(zip(numbers[place], found, strict=True))
        protected, fitted = [column.name for column in self.training.protected], []
        for one in order:
            if isinstance(fit := fits[one.number], Failure):
                warn(notices.candidate_not_tested(one.name, fit.reason))
            elif reads_groups(fit.model, protected):
                warn(notices.candidate_not_tested(one.name))
            else:
                fitted.append((one, fit.model))
        stand_in = own.model if isinstance(own := fits.get(0), Fit) else None
        return Fitted(in_use.model if in_use else self._groundwork.model or stand_in, fitted)

    def _imitated(self, incumbent: Scores) -> Problem:
        rows = self.training
        policy = Policy(favorable=rows.policy.favorable, direction=rows.policy.direction)
        labels = incumbent.on(rows).decisions
        return replace(rows, labels=labels, policy=policy, constraints=Constraints())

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
            traits = self.traits.groups(reserved.table)
            return Verdict.of(self.ranking(tried), self.validated, own, order, least_growth, traits)
