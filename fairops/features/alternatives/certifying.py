"""The end of `alternatives`: fit, look at the reserved rows once, and store what they showed."""

from dataclasses import asdict, replace
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from fairops.config import fingerprint
from fairops.data.summarizing import for_storing
from fairops.errors import counted
from fairops.features.alternatives import pages, words
from fairops.features.alternatives.cautions import cautions
from fairops.features.alternatives.changes import gaps_between, widest_pairs
from fairops.features.alternatives.glance import glance
from fairops.features.alternatives.incumbent import Scores
from fairops.features.alternatives.job import Job
from fairops.features.alternatives.ranking import Tried
from fairops.features.alternatives.review import Review
from fairops.features.alternatives.searching import Fitted, Search
from fairops.features.alternatives.verdict import Verdict
from fairops.features.audit import Audit, Audited, measure
from fairops.io.writing import json_text
from fairops.methods.fitting import predictions_of
from fairops.metrics import Groups, Predictions
from fairops.model.fitted import FittedModel
from fairops.notices import as_records
from fairops.options import AuditOptions
from fairops.render.descriptions import model_markdown
from fairops.running import records
from fairops.running.progress import note
from fairops.running.suites import suite_for
from fairops.tracking import certificates, models, schema
from fairops.tracking.artifacts import Artifact
from fairops.tracking.benchmarks import mark_winner
from fairops.tracking.logged_models import ModelArtifact
from fairops.tracking.parents import Parent

_AUDIT_DRAWS = 200  # for intervals that the document does not show


def certify(job: Job, search: Search, tried: dict[int, Tried], parent: Parent) -> None:
    order = search.ranking(tried).order
    note(f"Fitting {counted(len(order), 'candidate')} on all the searched rows.")
    fitted = search.fit(tried)
    note(f"Testing on the {len(job.reserve.reserved):,} reserved rows.")
    # Before they are read, so that no look goes uncounted.
    look = {schema.LOOK: fingerprint(job.subject), schema.COMMAND: job.command}
    parent.store.log(parent.run_id, tags=look)
    reserved = job.everything.take(job.reserve.reserved, job.training.seed)
    verdict = search.test(tried, fitted, reserved, job.incumbent.take(job.reserve.reserved))

    data, by_number = job.dataset, {one.number: model for one, model in fitted.order}
    shown = by_number[verdict.shown.tried.number] if verdict.shown else None
    pairs, run = widest_pairs(verdict.incumbent), parent.store.get_run(parent.run_id)
    given = job.incumbent if isinstance(job.incumbent, Scores) else None
    as_given = given.take(job.reserve.reserved).inputs if given else None
    tables = reserved.table if as_given is None else as_given, reserved.table
    before, after = (
        gaps_between(pairs, model, table, verdict.incumbent, reserved.seed)
        if model and pairs
        else {}
        for model, table in zip((fitted.incumbent, shown), tables, strict=True)
    )
    agreement = None
    if given and not given.in_use and fitted.incumbent:
        imitated = predictions_of(fitted.incumbent, reserved).decisions
        agreement = float(np.mean(imitated == verdict.incumbent.decisions))
    looks = certificates.looks_at(parent.store, run)
    suite = suite_for("frontier", data)
    review = Review(
        dataset=data,
        verdict=verdict,
        incumbent=tried[0],
        given=given,
        agreement=agreement,
        share=search.matched.policy.select or 0,
        model=for_storing(shown, job.training, data.classes) if shown and verdict.chosen else None,
        constraints=job.constraints,
        proxies=search.proxies,
        gaps=(before, after),
        audit=_audit(job, verdict.incumbent),
        other_looks=[one for one in looks if one.key != look[schema.LOOK]],
        is_tuned=any(e.tuned and e.method.listed_name == "fair_boosting" for e in suite.entries),
        command=job.command,
        origin=_origin(job, verdict, parent.run_id, run.data.tags[schema.STUDY]),
    )
    _store(job, review, fitted, parent)


def _origin(job: Job, verdict: Verdict, run_id: str, study: str) -> dict[str, str]:
    origin = {
        "Made": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        "MLflow run": run_id,
        "Optuna study": study,
        "Data digest": job.dataset.digest,
        "Reserved rows' digest": job.reserve.digest,
        "Incumbent's digest": job.incumbent.digest,
    }
    if verdict.chosen:
        scores = np.asarray(verdict.chosen.rows.scores).round(9)
        origin["Digest of the certified scores"] = fingerprint(scores.tolist())
    return origin | {"Versions": ", ".join(map(" ".join, records.versions().items()))}


def _audit(job: Job, rows: Predictions) -> Audit:
    data = job.dataset
    groups = data.intersections.take(job.reserve.reserved)
    if not groups.probable:  # Only the groups that these rows have.
        groups = Groups.of(data.groups.iloc[job.reserve.reserved], data.comparison)
    rows, label = replace(rows, groups=groups, scores=None), str(data.labels.name)
    audited = Audited(rows, True, bool(rows.confusion.collapsed), data.classes)
    options = AuditOptions(
        draws=_AUDIT_DRAWS, confidence=job.terms.confidence, seed=job.training.seed
    )
    return measure(audited, {"label": label, **data.roles}, options)


def _store(job: Job, review: Review, fitted: Fitted, parent: Parent) -> None:
    stored, warnings = review.to_dict(), cautions(review)
    stored |= {
        "answer": words.answer(review),
        "glance": asdict(glance(review)),
        "warnings": warnings,
        "notices": as_records(warnings),
    }
    stored |= {"decision": words.decision(review), "rule": words.rule(review)}
    stored["constraints_kept"] = words.constraints(review)
    stored["front"] |= {"summary": words.reach(review)} if review.reach else {}
    tried = [review.incumbent, *review.verdict.ranking.candidates]
    trials = [
        {"trial": one.number, "name": one.name, "family": one.family}
        | {key: one.metrics.get(key) for key in review.compared_metrics}
        | {"result": words.fate(review, one)}
        for one in tried
    ]
    artifacts: dict[str, Artifact] = {
        schema.REPORT: pages.document(review).encode(),
        schema.TRIALS: pd.DataFrame(trials),
        schema.RESERVED_ROWS: _reserved_rows(job, review),
    }
    if fitted.incumbent and not review.given:
        model = for_storing(fitted.incumbent, job.training, job.dataset.classes)
        artifacts[schema.INCUMBENT] = _listed(model, review.incumbent, "incumbent", "incumbent/")
        stored["incumbent"]["model_uri"] = models.model_uri(parent.run_id, schema.INCUMBENT)
    if review.model and (chosen := review.verdict.chosen):
        artifacts |= {
            models.FOLDER: _listed(review.model, chosen.tried, "certified", schema.RESERVED),
            schema.CARD: pages.card(review).encode(),
        }
        stored["chosen"]["model_uri"] = models.model_uri(parent.run_id)
        mark_winner(parent, str(chosen.tried.number))
    artifacts[schema.CERTIFICATE] = json_text(stored).encode()
    metrics = certificates.stored_metrics(stored)
    parent.log(artifacts, metrics=metrics, tags={schema.CERTIFIED: stored["certified"]})


def _listed(model: FittedModel, tried: Tried, role: str, prefix: str) -> ModelArtifact:
    about = model_markdown(model, words.of_stored_model(role))
    return ModelArtifact(model, tried.name, role, about, (prefix,), tried.settings)


def _reserved_rows(job: Job, review: Review) -> pd.DataFrame:
    """Tabulate all that it takes to repeat every test by other means."""
    data, verdict = job.dataset, review.verdict
    by_trial = {0: verdict.incumbent} | {one.tried.number: one.rows for one in verdict.tested}
    table = pd.concat(
        pd.DataFrame(
            {"trial": number, "row": job.reserve.reserved, "label": own.labels}
            | {"score": own.scores, "prediction": own.decisions}
        )
        for number, own in by_trial.items()
    ).reset_index(drop=True)
    rows = table["row"].to_numpy()
    facts = {"weight": data.weights, "id": data.ids}
    table = table.assign(**{name: own[rows] for name, own in facts.items() if own is not None})
    return pd.concat([table, records.group_table(data, rows, list(table))], axis=1)
