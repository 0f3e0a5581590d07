"""What a call of `alternatives` asks for. All of it is checked before anything is written."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from fairops.config import fingerprint
from fairops.data.checks import policy_doubts
from fairops.data.constraints import Constraints
from fairops.data.cutoff import Cutoff
from fairops.data.dataset import Dataset
from fairops.data.loading import Data, as_dataset
from fairops.data.problem import Problem
from fairops.data.protocols import default_protocol, protocol_named
from fairops.errors import InputError, warn
from fairops.features.alternatives import candidates
from fairops.features.alternatives.claims import Terms
from fairops.features.alternatives.fitted_incumbent import is_model, scores_of
from fairops.features.alternatives.incumbent import (
    DEFAULT,
    Incumbent,
    Learner,
    Scores,
    kept_constraints,
)
from fairops.features.alternatives.reserve import Reserve
from fairops.methods.base import results_version
from fairops.methods.fair_boosting import FairBoosting
from fairops.methods.reweighing import Reweighing
from fairops.metrics import metric_named
from fairops.metrics.requirements import parse_requirements
from fairops.options import CertificateOptions, DataOptions, Execution, PolicyOptions
from fairops.outside.given import is_fitted
from fairops.passwords import without_password
from fairops.render.commands import command_line
from fairops.running.plan import data_marks, decision_digest
from fairops.running.suites import with_epochs
from fairops.tuning.studies import DECISION


@dataclass(frozen=True, eq=False)
class Job:
    dataset: Dataset
    reserve: Reserve
    everything: Problem
    training: Problem
    """The rows that are searched, which are all but the reserved ones."""
    incumbent: Incumbent
    settings: list[candidates.Candidate]
    """The incumbent's learner with other settings, and the user's own candidates."""
    constraints: Constraints
    """What every candidate keeps."""
    terms: Terms
    command: str

    @cached_property
    def subject(self) -> dict[str, Any]:
        """All that the result depends on, under the names that a refusal to resume gives."""
        learner = candidates.learner_of(self.incumbent)
        methods = [FairBoosting(definition="impact_ratio"), learner.method]
        marks = {mark for method in methods for mark in method.marks_on(self.training)}
        return {
            "data": fingerprint(self.dataset.digest, data_marks(self.dataset) + sorted(marks)),
            "incumbent": self.incumbent.digest,
            "grid": self._digest(candidates.SETTINGS),
            "candidates": self._digest(candidates.OWN),
            "reserved rows": self.reserve.digest,
            "metric": self.terms.metric,
            "tolerance": self.terms.tolerance,
            "requirements": sorted(map(str, self.terms.requirements)),
            "confidence": self.terms.confidence,
            DECISION: decision_digest(self.training),
            "seed": str(self.training.seed),
            "results version": str(
                results_version([FairBoosting, Reweighing]) + candidates.VERSION
            ),
        }

    def _digest(self, family: str) -> str:
        own = (one for one in self.settings if one.family == family)
        return fingerprint([(c.name, c.method.identity(), c.method.training_marks()) for c in own])


def checked_job(
    dataset: str | Path | Dataset | None,
    data: Data | None,
    own: dict[str, Any],
    options: dict[str, Any],
    force: bool = False,
    trust_model: bool = False,
) -> Job:
    """Make the job from the command's `own` arguments and the `options` that commands share."""
    execution, deciding = Execution.of(options), PolicyOptions.of(options)
    wanted, column = CertificateOptions.of(options), own["incumbent_score"]
    # A grid varies a learner, which a fitted classifier then stands for.
    in_use = is_model(own["incumbent"]) and not (own["grid"] and is_fitted(own["incumbent"]))
    if column and own["incumbent"] is not None:
        raise InputError("Give the incumbent as --incumbent or as --incumbent-score, not both.")
    has_scores, of_learners = (
        bool(column or in_use),
        {"suite": own["suite"], "epochs": execution.epochs},
    )
    for name in (name for name, value in of_learners.items() if has_scores and value is not None):
        raise InputError(f"--{name} is for an incumbent that is fitted here, not for its scores.")
    cutoff = _cutoff(own["cutoff"], has_scores, deciding)
    needs = tuple(parse_requirements(wanted.require))
    terms = Terms(wanted.metric, wanted.tolerance, needs, wanted.confidence)
    loaded = as_dataset(dataset, data, options)
    loaded.target.need_classes("A search for alternatives")
    loaded.target.need_direction("A search for a less discriminatory alternative")
    reserve = Reserve.of(loaded, wanted.reserve)

    added = candidates.own_candidates(own["candidates"], loaded)
    incumbent: Incumbent
    if column:
        incumbent, loaded = Scores.split_from(loaded, column, cutoff)
    elif not in_use:
        model = DEFAULT if own["incumbent"] is None else own["incumbent"]
        incumbent = Learner.of(model, loaded, own["suite"])
        if execution.epochs:
            methods = [incumbent.method, *(one.method for one in added)]
            first, *others = with_epochs(methods, execution.epochs)
            incumbent = Learner(incumbent.name, first)
            added = [replace(one, method=m) for one, m in zip(added, others, strict=True)]

    policy = loaded.target.directed(deciding.policy(any_scale=has_scores))
    terms = terms.checked(loaded.intersections.columns, policy, loaded.target)
    inner_split = protocol_named(default_protocol(loaded)).inner_split
    everything = Problem.of(loaded, execution.seed, inner_split, policy)
    training = everything.take(reserve.searched, execution.seed)
    has_policy = bool(cutoff or deciding.stated())
    doubts = [*policy_doubts(training, loaded, has_policy)]
    if in_use:
        incumbent = scores_of(
            own["incumbent"],
            loaded,
            reserve.searched,
            training,
            cutoff,
            has_policy,
            force,
            trust_model,
        )
    if isinstance(incumbent, Scores):
        _check_are_scores(incumbent, terms.metric)
        incumbent = incumbent.fitted(reserve.searched, training, loaded, has_policy)
        doubts += incumbent.take(reserve.searched).doubts(training)
    # Now, while a look can still be saved; and again in the document.
    for doubt in doubts:
        warn(doubt)
    loaded = replace(loaded, warnings=(*loaded.warnings, *doubts))
    settings = candidates.other_settings(candidates.learner_of(incumbent), own["grid"])
    for one in added:
        if not one.obstacle(training):  # Those are left out by name.
            one.method.check(one.rows(training))
    settings += added
    if isinstance(incumbent, Learner):
        incumbent.method.check(training)
    kept = kept_constraints(incumbent, training)

    typed = {key: _typed(value) for key, value in own.items()} | wanted.model_dump(mode="json")
    typed |= {"trust_model": True} if trust_model else {}
    typed |= {"epochs": execution.epochs, "seed": execution.seed}
    typed |= {"storage": execution.storage and without_password(execution.storage)}
    source = loaded.source or {"data": "<a DataFrame>"} | DataOptions.of(options).stated()
    command = command_line("alternatives", source | deciding.stated() | typed)
    return Job(loaded, reserve, everything, training, incumbent, settings, kept, terms, command)


def _cutoff(given: str | None, has_scores: bool, deciding: PolicyOptions) -> Cutoff | None:
    if given is None:
        return None
    if not has_scores:
        raise InputError(
            "--cutoff is a rule for the scores of a fitted --incumbent or in --incumbent-score. "
            "Add one of those."
        )
    for name in deciding.stated():
        raise InputError(f"--cutoff and --{name} are different ways to decide. Give one of them.")
    return Cutoff.parse(str(given))


def _check_are_scores(incumbent: Scores, metric: str) -> None:
    if metric_named(metric).needs_scores and len(set(incumbent.values.tolist())) == 2:
        raise InputError(
            f"'{incumbent.name}' has only two values, so almost any model beats its {metric}. Give "
            "the scores behind those decisions, or compare decisions with --metric accuracy."
        )


def _typed(value: Any) -> Any:
    """Spell an argument as it would be given on the command line, from any folder."""
    if not isinstance(value, str | Path):
        return None if value is None else "<given in Python>"
    path = Path(value).expanduser()
    is_path = path.suffix.lower() in (".yaml", ".yml") or (path / "MLmodel").is_file()
    return path.absolute() if is_path else without_password(str(value))
