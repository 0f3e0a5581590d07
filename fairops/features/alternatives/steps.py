"""`alternatives`: search for a less discriminatory model, and certify it on reserved rows."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from fairops.config import fingerprint
from fairops.data.checks import policy_doubts
from fairops.data.cutoff import Cutoff
from fairops.data.dataset import Dataset
from fairops.data.loading import Data, as_dataset
from fairops.data.problem import Problem
from fairops.data.protocols import default_protocol, protocol_named
from fairops.data.reserve import Reserve
from fairops.errors import InputError, counted, warn
from fairops.features.alternatives import candidates
from fairops.features.alternatives import output as alternatives_output
from fairops.features.alternatives.certifying import Job, certify
from fairops.features.alternatives.claims import RATIO, Terms
from fairops.features.alternatives.front_study import FrontStudy
from fairops.features.alternatives.incumbent import DEFAULT, Incumbent, Learner, Scores
from fairops.features.alternatives.pages import with_looks
from fairops.features.alternatives.result import AlternativesResult
from fairops.features.alternatives.vetoes import can_veto
from fairops.features.promote import looks_text
from fairops.methods.base import results_version
from fairops.methods.fair_boosting import FairBoosting
from fairops.methods.reweighing import Reweighing
from fairops.metrics import metric_named
from fairops.metrics.requirements import parse_requirements
from fairops.options import CertificateOptions, DataOptions, Execution, PolicyOptions, takes
from fairops.passwords import without_password
from fairops.render.datasets import describe
from fairops.render.text import markdown_text
from fairops.running import records
from fairops.running.plan import data_marks, decision_digest
from fairops.running.progress import note
from fairops.running.runner import open_runner
from fairops.running.suites import with_epochs
from fairops.signals import stopping_cleanly
from fairops.tracking import certificates, kept, models, schema
from fairops.tracking.artifacts import read_artifact
from fairops.tracking.benchmarks import log_inputs
from fairops.tracking.connection import lock
from fairops.tracking.parents import Parent, close_parent, open_parent
from fairops.tracking.store import Store
from fairops.tuning.studies import DECISION, Study, storage_url


@stopping_cleanly()
@takes(DataOptions, PolicyOptions, CertificateOptions, Execution)
def alternatives(
    dataset: str | Path | Dataset | None = None,
    *,
    data: Data | None = None,
    incumbent: Any = None,
    incumbent_score: str | None = None,
    cutoff: str | None = None,
    suite: str | Path | None = None,
    grid: str | Path | None = None,
    trials: int | None = None,
    study: str | None = None,
    out: str | Path | None = None,
    force: bool = False,
    **options: Any,
) -> AlternativesResult:
    """`fairops alternatives`, with the same options.

    `incumbent` may also be a scikit-learn classifier, or a mapping of one model's settings.
    """
    if trials is not None and trials < 1:
        raise InputError(f"--trials must be at least 1, not {trials}.")
    execution, url = Execution.of(options), storage_url(options.get("storage"))
    given = {"incumbent": incumbent, "incumbent_score": incumbent_score, "cutoff": cutoff}
    job = _job(dataset, data, given | {"suite": suite, "grid": grid, "study": study}, options)
    subject = _subject(job)
    name = study or f"{job.dataset.name}-alternatives-{fingerprint(subject)[:8]}"
    with open_runner(execution) as runner:
        search = job.search(runner)
        search.check()
        inputs = [*job.dataset.files, dataset, incumbent, suite, grid]
        folder = alternatives_output.checked(out, inputs, force)
        store = Store.open(share_rows=execution.share_rows)
        if not job.dataset.is_bundled:
            note(describe(job.dataset))
        waiting = f"Another process is working on the study '{name}'. Waiting for it to end."
        with store.writing(), lock(url, f"study {name}", waiting):
            opened = Study.start(url, name, subject, {"dataset": job.dataset.name}, RATIO)
            tags = _tags(job, opened) | certificates.table_tags(store, job.dataset)
            with open_parent(store, certificates.KIND, name, tags) as parent:
                front = FrontStudy(opened, parent, search)
                trained, remaining = _work(job, front, trials, fingerprint(subject))
                result = _result(parent, opened, trained, remaining)
                close_parent(parent, markdown_text(" ".join(result.answer)), not remaining)
            result = _written(result, store, folder, force)
    for sentence in result.warnings:
        if sentence not in job.dataset.warnings:
            warn(sentence)
    return result


def _job(
    dataset: str | Path | Dataset | None,
    data: Data | None,
    own: dict[str, Any],
    options: dict[str, Any],
) -> Job:
    """Everything is checked before anything is written."""
    execution, deciding = Execution.of(options), PolicyOptions.of(options)
    wanted, column = CertificateOptions.of(options), own["incumbent_score"]
    of_models = {"incumbent": own["incumbent"], "suite": own["suite"], "epochs": execution.epochs}
    for name in (name for name, value in of_models.items() if column and value is not None):
        raise InputError(f"--{name} is for an incumbent that is fitted here, not for its scores.")
    cutoff = _cutoff(own["cutoff"], column, deciding)
    needs = tuple(parse_requirements(wanted.require))
    terms = Terms(wanted.metric, wanted.tolerance, needs, wanted.confidence)
    loaded = as_dataset(dataset, data, options)
    loaded.need_direction("A search for a less discriminatory alternative")
    reserve = Reserve.of(loaded, wanted.reserve)
    incumbent: Incumbent
    if column:
        incumbent, loaded = Scores.split_from(loaded, column, cutoff)
    else:
        model = DEFAULT if own["incumbent"] is None else own["incumbent"]
        incumbent = Learner.of(model, loaded, own["suite"])
    if execution.epochs and isinstance(incumbent, Learner):
        incumbent = Learner(incumbent.name, *with_epochs([incumbent.method], execution.epochs))
    policy = loaded.directed(deciding.policy(any_scale=bool(column)))
    terms = terms.checked(loaded.intersections.columns, policy)
    inner_split = protocol_named(default_protocol(loaded)).inner_split
    everything = Problem.of(loaded, execution.seed, inner_split, policy)
    training = everything.take(reserve.searched, execution.seed)
    has_policy = bool(cutoff or deciding.stated())
    doubts = policy_doubts(training, loaded, has_policy)
    if isinstance(incumbent, Scores):
        _check_are_scores(incumbent, terms.metric)
        incumbent = incumbent.fitted(reserve.searched, training, loaded, has_policy)
        doubts += incumbent.take(reserve.searched).doubts(training)
    # Now, while a look can still be saved; and again in the document.
    for doubt in doubts:
        warn(doubt)
    loaded = replace(loaded, warnings=(*loaded.warnings, *doubts))
    settings = candidates.other_settings(candidates.learner_of(incumbent), own["grid"])
    typed = {key: _typed(value) for key, value in own.items()} | wanted.model_dump(mode="json")
    typed |= {"epochs": execution.epochs, "seed": execution.seed}
    typed |= {"storage": execution.storage and without_password(execution.storage)}
    source = loaded.source or {"data": "<a DataFrame>"} | DataOptions.of(options).stated()
    command = records.command_line("alternatives", source | deciding.stated() | typed)
    return Job(loaded, reserve, everything, training, incumbent, settings, terms, command)


def _cutoff(given: str | None, column: str | None, deciding: PolicyOptions) -> Cutoff | None:
    if given is None:
        return None
    if not column:
        raise InputError("--cutoff is a rule for the scores in --incumbent-score. Add that too.")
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
    """As it would be given on the command line, from any folder."""
    if isinstance(value, str | Path) and Path(value).suffix.lower() in (".yaml", ".yml"):
        return Path(value).expanduser().absolute()
    return value if isinstance(value, str | Path | None) else "<given in Python>"


def _subject(job: Job) -> dict[str, Any]:
    """All that the result depends on, under the names that a refusal to resume gives."""
    terms, settings = job.terms, [one.method.identity() for one in job.settings]
    version = results_version([FairBoosting, Reweighing]) + candidates.VERSION
    methods = [FairBoosting(definition="impact_ratio"), candidates.learner_of(job.incumbent).method]
    marks = {mark for method in methods for mark in method.marks_on(job.training)}
    return _claims_mark(job) | {
        "data": fingerprint(job.dataset.digest, data_marks(job.dataset) + sorted(marks)),
        "incumbent": job.incumbent.digest,
        "grid": fingerprint(settings),
        "reserved rows": job.reserve.digest,
        "metric": terms.metric,
        "tolerance": terms.tolerance,
        "requirements": sorted(map(str, terms.requirements)),
        "confidence": terms.confidence,
        DECISION: decision_digest(job.training),
        "seed": str(job.training.seed),
        "results version": str(version),
    }


def _claims_mark(job: Job) -> dict[str, int]:
    """Earlier releases tested less on such groups, so their searches must not be resumed."""
    groups = job.dataset.intersections.take(job.reserve.reserved)
    columns = groups.by_column.values()
    is_plain = all(own.reference is None and own.may_lead.all() for own in columns)
    return {} if is_plain and not can_veto(groups) else {"claims": 2}


def _tags(job: Job, study: Study) -> dict[str, Any]:
    cutoff = job.incumbent.cutoff if isinstance(job.incumbent, Scores) else None
    return {
        schema.KEY: study.about["id"],
        schema.DATASET: job.dataset.name,
        schema.DATA_DIGEST: job.dataset.digest,
        schema.POLICY: f"cutoff {cutoff}" if cutoff else str(job.training.policy),
        schema.DIRECTION: job.dataset.direction,
        schema.STUDY: study.study.study_name,
        schema.STORAGE: without_password(study.url),
    }


def _work(job: Job, front: FrontStudy, most: int | None, look: str) -> tuple[int, int]:
    """The trials that this call adds, and those that then remain."""
    parent, terms = front.parent, job.terms
    if parent.was_complete:
        return 0, 0
    params = {"dataset": job.dataset.name, "incumbent": job.incumbent.name, "metric": terms.metric}
    numbers = {"tolerance": terms.tolerance, "confidence": terms.confidence}
    log_inputs(parent, job.dataset, params | numbers | {"seed": job.training.seed})
    front.study.note(run_id=parent.run_id)
    trained, tried = front.run(most), front.tried()
    if not (remaining := front.search.trials - len(tried)):
        certify(job, front.search, tried, parent, look)
    return trained, remaining


def _result(parent: Parent, study: Study, trained: int, remaining: int) -> AlternativesResult:
    """Read back from the store, so that a repeat gives the same."""
    store, run = parent.store, parent.store.get_run(parent.run_id)
    call: dict[str, Any] = {"run_id": parent.run_id, "trained": trained, "remaining": remaining}
    call |= {"study": study.study.study_name, "storage": without_password(study.url)}
    call |= {"ui_hint": store.ui_hint(run), "looks": len(certificates.looks_at(store, run))}
    if remaining:
        answer = (
            f"The search is unfinished, with {counted(remaining, 'trial')} left, and has not read "
            "the reserved rows. The same command continues."
        )
        incumbent = {"name": run.data.params["resolved.incumbent"], "metrics": {}}
        return AlternativesResult.of(call | {"answer": [answer], "incumbent": incumbent})
    stored = read_artifact(store, run, schema.CERTIFICATE)
    for key, folder in (("incumbent", schema.INCUMBENT), ("chosen", models.FOLDER)):
        if folder in kept.names_of(run):
            stored[key]["model_uri"] = kept.model_uri(run, folder)
    if call["looks"] > 1:
        stored["warnings"].append(looks_text(call["looks"], stored["terms"]["confidence"]))
    return AlternativesResult.of(stored | call)


def _written(
    result: AlternativesResult, store: Store, folder: Path, force: bool
) -> AlternativesResult:
    """Leave the run's document and certificate in the folder, with today's count of looks."""
    if result.remaining:
        alternatives_output.clear(folder)
        return result
    run = store.get_run(result.run_id)
    stored = read_artifact(store, run, schema.CERTIFICATE)
    page = store.artifact(run, schema.REPORT).decode()
    page = with_looks(page, stored["looks"], result.looks, result.terms["confidence"])
    alternatives_output.write(folder, page, stored | {"looks": result.looks}, force)
    return replace(result, report=folder / schema.REPORT)
