"""`alternatives`: search for a less discriminatory model, and certify it on reserved rows."""

import tempfile
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from fairops.config import fingerprint
from fairops.data.dataset import Dataset
from fairops.data.loading import Data
from fairops.errors import InputError, warn
from fairops.features.alternatives import pages, words
from fairops.features.alternatives.certifying import certify
from fairops.features.alternatives.claims import RATIO
from fairops.features.alternatives.incumbent import Scores
from fairops.features.alternatives.job import Job, checked_job
from fairops.features.alternatives.result import AlternativesResult
from fairops.features.alternatives.trials import RecordedSearch
from fairops.features.promote import certificate_notices, looks_text
from fairops.io.ownership import role_of
from fairops.io.writing import check_folder, copy_whole, json_text
from fairops.options import (
    CertificateOptions,
    ConstraintOptions,
    DataOptions,
    Execution,
    PolicyOptions,
    takes,
)
from fairops.passwords import without_password
from fairops.render.datasets import describe
from fairops.render.result import with_notices
from fairops.render.text import markdown_text
from fairops.running.progress import note
from fairops.running.runner import open_runner
from fairops.signals import stopping_cleanly
from fairops.tracking import certificates, kept, models, schema
from fairops.tracking.artifacts import read_artifact
from fairops.tracking.parents import close_parent
from fairops.tracking.store import Store
from fairops.tuning.loop import StudyRun, check_cap, open_study
from fairops.tuning.studies import storage_url

_FOLDER, _FILES = "fairops-alternatives", (schema.REPORT, schema.CERTIFICATE)


@stopping_cleanly()
@with_notices
@takes(DataOptions, ConstraintOptions, PolicyOptions, CertificateOptions, Execution)
def alternatives(
    dataset: str | Path | Dataset | None = None,
    *,
    data: Data | None = None,
    incumbent: Any = None,
    incumbent_score: str | None = None,
    cutoff: str | None = None,
    suite: str | Path | None = None,
    grid: str | Path | None = None,
    candidates: str | Path | None = None,
    trials: int | None = None,
    study: str | None = None,
    out: str | Path | None = None,
    force: bool = False,
    trust_model: bool = False,
    **options: Any,
) -> AlternativesResult:
    """Search for a less discriminatory model, and certify it on rows that the search never saw.

    The same call again resumes the search, or returns the stored result.

    Parameters
    ----------
    dataset, data
        A dataset by name, as a YAML file or loaded; or a table, as a path or a DataFrame.
    incumbent, suite
        The model to beat, Boosting by default. A fitted classifier, or an MLflow model's URI or
        folder, is used as it is. A learner is fitted here: a name in the `suite`, a YAML file or
        mapping of one model's settings, or an unfitted classifier.
    incumbent_score, cutoff
        Or the column of the present model's scores, and those that it selects, such as ">=660".
    grid
        A YAML file of other settings of the incumbent's learner to try.
    candidates
        A suite, by name or as a YAML file, of your own models to search beside ours.
    study, trials
        A name for the Optuna study, and the most trials that this call adds to it.
    out, force
        The folder for the document and the certificate, and whether to replace others' files.
    trust_model
        Open a model that can run any code, though you did not make it in a local store.
    **options
        The other options of `fairops alternatives`, such as `label`, `select` and `tolerance`.

    Returns
    -------
    AlternativesResult
        The `answer`, any `chosen` model, and the document, which `to_html` writes anywhere.

    Examples
    --------
    >>> found = fairops.alternatives("german", select=0.7, tolerance=0.02)
    >>> found.to_html("alternatives.html")
    """
    check_cap(trials)
    execution, url = Execution.of(options), storage_url(options.get("storage"))
    given = {"incumbent": incumbent, "incumbent_score": incumbent_score, "cutoff": cutoff}
    job = checked_job(
        dataset,
        data,
        given | {"suite": suite, "grid": grid, "candidates": candidates, "study": study},
        options,
        force,
        trust_model,
    )
    name = study or f"{job.dataset.name}-alternatives-{fingerprint(job.subject)[:8]}"
    with open_runner(execution) as runner:
        searched, reserved = job.incumbent.take(job.reserve.searched), len(job.reserve.reserved)
        search = RecordedSearch(job.training, searched, job.settings, job.terms, reserved, runner)
        search.check()
        inputs = [*job.dataset.files, dataset, incumbent, suite, grid, candidates]
        folder = check_folder(out or _FOLDER, _FILES, inputs=inputs, force=force)
        store = Store.open(share_rows=execution.share_rows)
        if not job.dataset.is_bundled:
            note(describe(job.dataset))
        with store.writing(), _open(job, store, url, name) as run:
            trained = remaining = 0
            if not run.parent.was_complete:
                note("Validating the incumbent, and looking for proxies.")
                trained = run.train(search, runner, trials)
                tried = run.finished(search)
                remaining = search.total - len(tried)
                if not remaining:
                    certify(job, search, tried, run.parent)
            result = _result(job, run, trained, remaining, folder)
            close_parent(run.parent, markdown_text(" ".join(result.answer)), not remaining)
    if remaining:
        _clear(folder)
    else:
        _write(folder, result.document, result.certificate, force)
    for sentence in result.warnings:
        if sentence not in job.dataset.warnings:
            warn(sentence)
    return result


def _open(job: Job, store: Store, url: str, name: str) -> AbstractContextManager[StudyRun]:
    cutoff = job.incumbent.cutoff if isinstance(job.incumbent, Scores) else None
    tags = {
        schema.POLICY: f"cutoff {cutoff}" if cutoff else str(job.training.policy),
        schema.DIRECTION: job.dataset.direction,
        **certificates.table_tags(store, job.dataset),
    }
    params = {key: job.subject[key] for key in ("metric", "tolerance", "confidence", "seed")}
    return open_study(
        store,
        url,
        name,
        job.subject,
        job.dataset,
        kind=certificates.KIND,
        tags=tags,
        params=params | {"incumbent": job.incumbent.name},
        objectives=[RATIO],
    )


def _result(
    job: Job, run: StudyRun, trained: int, remaining: int, folder: Path
) -> AlternativesResult:
    """Read the result from the store, so that a repeat gives the same, with today's looks."""
    store = run.parent.store
    stored = store.get_run(run.parent.run_id)
    looks = len(certificates.looks_at(store, stored))
    known: dict[str, Any] = {
        "run_id": run.parent.run_id,
        "study": run.study.name,
        "storage": without_password(run.study.url),
        "trained": trained,
        "remaining": remaining,
        "ui_hint": store.ui_hint(stored),
        "looks": looks,
    }
    if remaining:
        incumbent = {"name": job.incumbent.name, "metrics": {}}
        return AlternativesResult.of(
            known | {"answer": [words.unfinished(remaining)], "incumbent": incumbent}
        )
    certificate, confidence = read_artifact(store, stored, schema.CERTIFICATE), job.terms.confidence
    page = store.artifact(stored, schema.REPORT).decode()
    known |= {
        "report": folder / schema.REPORT,
        "document": pages.with_looks(page, certificate["looks"], looks, confidence),
        "certificate": certificate | {"looks": looks},
        "warnings": certificate_notices(certificate),
    }
    if looks > 1:
        known["warnings"].append(looks_text(looks, confidence))
    for key, name in (("incumbent", schema.INCUMBENT), ("chosen", models.FOLDER)):
        if name in kept.names_of(stored):
            known[key] = certificate[key] | {"model_uri": kept.model_uri(stored, name)}
    return AlternativesResult.of(certificate | known)


def _write(folder: Path, page: str, certificate: Mapping[str, Any], force: bool) -> None:
    """Replace both files, or neither."""
    try:
        with tempfile.TemporaryDirectory() as staging:
            for name, text in zip(_FILES, (page, json_text(certificate)), strict=True):
                Path(staging, name).write_bytes(text.encode())
            copy_whole(Path(staging), folder, force=force)
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror}. The search is kept: repeat the command "
            "with another --out."
        ) from None


def _clear(folder: Path) -> None:
    """Remove an earlier search's files, which would pass for those of an unfinished one."""
    if role_of(folder / schema.CERTIFICATE):
        for path in (folder / name for name in _FILES):
            if role_of(path):
                path.unlink()
