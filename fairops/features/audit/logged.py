"""Writing an `audit` run, tied to the model whose decisions it measured."""

import math
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairops.errors import InputError, listing
from fairops.features.audit.amounts.result import AmountAudit
from fairops.features.audit.result import Audit
from fairops.io.writing import json_text
from fairops.model.fitted import FittedModel
from fairops.notices import as_records
from fairops.passwords import without_password
from fairops.render.text import markdown_bullets, markdown_text
from fairops.tracking import markdown, schema
from fairops.tracking.connection import cause_of
from fairops.tracking.faults import STORE_FAULTS
from fairops.tracking.models import name_and_version, read_model
from fairops.tracking.short_runs import logged_run
from fairops.tracking.store import Store, version_key

_FORMS = "Give models:/NAME/VERSION, models:/NAME@ALIAS or runs:/RUN_ID/model."


@dataclass(frozen=True)
class AuditLog:
    """Where audits of one model go. It need not be a model that fairops made."""

    store: Store
    model_uri: str
    """The model by its version's number, since an alias moves on."""
    version: tuple[str, str] | None = None
    """The registered name and number."""

    @classmethod
    def of(cls, uri: str) -> "AuditLog":
        shown = without_password(uri)
        if not uri.startswith(("models:/", "runs:/")):
            raise InputError(f"--log needs a model in the MLflow store, not '{shown}'. {_FORMS}")
        store = Store.open(create=False)
        try:
            if uri.startswith("runs:/"):
                store.get_run(uri.removeprefix("runs:/").partition("/")[0])
                return cls(store, uri)
            name, version = name_and_version(store, uri)
            if version is None:
                return cls(store, f"models:/{store.client.get_logged_model(name).model_id}")
            number = str(store.client.get_model_version(name, version).version)
            return cls(store, f"models:/{name}/{number}", (name, number))
        except STORE_FAULTS as error:
            cause = cause_of(error).rstrip(".")
            raise InputError(f"Cannot find the model '{shown}': {cause}. {_FORMS}") from None

    def terms(self, way_out: str) -> FittedModel | None:
        """Return how the model decides, or None if fairops did not make it."""
        try:
            return read_model(self.model_uri)
        except InputError as error:
            raise InputError(f"{error} {way_out}") from None

    def write(self, audit: Audit | AmountAudit, started: float) -> str:
        """Store the audit as a run, with its page and its JSON, and return the run's id.

        The run starts when the audit did, which was `started` on the monotonic clock.
        """
        audit = audit.shown if isinstance(audit, AmountAudit) else audit
        params = {"file": audit.subject, **audit.columns, "favorable": audit.favorable}
        params |= {f"group.{place}": name for place, name in enumerate(audit.protected)}
        params |= {f"amount.{place}": name for place, name in enumerate(audit.amount_names)}
        params |= {f"control.{place}": name for place, name in enumerate(audit.options.control)}
        params["by"], params["estimated"] = audit.by, ", ".join(audit.probable) or None
        # A metric of one amount is stored as that of a further column.
        names = [*audit.protected, *audit.amount_names]
        params = {name: value for name, value in params.items() if value is not None}
        series: dict[str, list[tuple[int, float]]] = {}
        for step, part in enumerate(audit.part_metrics().values()):
            for key, value in _metrics(part, names).items():
                series.setdefault(schema.PERIOD + key, []).append((step, value))
        tags: dict[str, Any] = {schema.MODEL_URI: self.model_uri}
        tags |= {schema.PASSED: audit.passed} if audit.requirements else {}
        tags |= {schema.DESCRIPTION: markdown.description(_description(audit, names))}
        if self.version:
            tags |= dict(zip((schema.MODEL_NAME, schema.MODEL_VERSION), self.version, strict=True))
        with tempfile.TemporaryDirectory() as scratch:
            _write_artifacts(audit, folder := Path(scratch))
            name, seconds = f"audit of {self.model_uri}", time.monotonic() - started
            with logged_run(self.store, "audit", name, tags, folder, seconds) as run:
                run_id = str(run.info.run_id)
                whole = _metrics(audit.metrics | {"rows": audit.rows}, names)
                self.store.log(run_id, params, whole, series=series)
                if self.version:
                    key = version_key(schema.LAST_AUDIT)
                    self.store.client.set_model_version_tag(*self.version, key, run_id)
        if not audit.passed:  # The run list shows a run's status, and not its tags.
            with self.store.writing():
                self.store.finish(run_id, "FAILED")
        return run_id


def _metrics(values: dict[str, float], columns: list[str]) -> dict[str, float]:
    defined = {key: value for key, value in values.items() if math.isfinite(value)}
    return schema.stored_metrics(defined, columns)


def _write_artifacts(audit: Audit | AmountAudit, folder: Path) -> None:
    audit.to_html(folder / "audit.html")
    stored = audit.stored() | {"notices": as_records(audit.warnings)}
    (folder / "audit.json").write_text(json_text(stored), encoding="utf-8")


def _description(audit: Audit | AmountAudit, columns: list[str]) -> str:
    keys = [schema.column_key(columns)]
    if names := audit.part_metrics():
        steps = listing((f"{step} is {name}" for step, name in enumerate(names)), 40)
        keys.append(f"Steps of the {schema.PERIOD} metrics: {steps}.")
    answer = audit.answered.answer
    warnings = (warning for warning in audit.warnings if warning not in answer.caveats)
    parts = [
        answer.markdown(),
        markdown_text(" ".join(["The full page is audit.html, under Artifacts.", *keys])),
        markdown_text(audit.decision),
        markdown_bullets([*audit.verdicts(), *audit.findings(), *warnings]),
    ]
    return "\n\n".join(parts)
