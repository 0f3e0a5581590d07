"""Writing an `audit` run, tied to the model whose decisions it measured."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairops.errors import InputError
from fairops.passwords import without_password
from fairops.tracking import markdown, schema
from fairops.tracking.analyses import logged_run
from fairops.tracking.connection import cause_of
from fairops.tracking.faults import STORE_FAULTS
from fairops.tracking.models import ModelTerms, model_terms, name_and_version
from fairops.tracking.registry import version_key
from fairops.tracking.store import Store

_FORMS = "Give models:/NAME/VERSION, models:/NAME@ALIAS or runs:/RUN_ID/model."


@dataclass(frozen=True)
class AuditLog:
    """Where audits of one model go. It need not be a model that fairops made."""

    store: Store
    model_uri: str
    """With its version, since an alias moves on."""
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

    def terms(self, way_out: str) -> ModelTerms | None:
        """Return how the model decides, or None if fairops did not make it."""
        try:
            return model_terms(self.model_uri)
        except InputError as error:
            raise InputError(f"{error} {way_out}") from None

    def write(
        self,
        folder: Path,
        description: str,
        params: Mapping[str, Any],
        columns: Sequence[str],
        metrics: Mapping[str, float],
        periods: Sequence[Mapping[str, float]],
        passed: bool | None,
    ) -> str:
        """Return the run's id. `folder` holds its artifacts; `passed` is None with no gate."""

        def stored(values: Mapping[str, float]) -> dict[str, float]:
            defined = {key: value for key, value in values.items() if math.isfinite(value)}
            return schema.stored_metrics(defined, columns)

        series: dict[str, list[tuple[int, float]]] = {}
        for step, values in enumerate(periods):
            for key, value in stored(values).items():
                series.setdefault(schema.PERIOD + key, []).append((step, value))
        tags: dict[str, Any] = {schema.MODEL_URI: self.model_uri}
        tags |= {} if passed is None else {schema.PASSED: passed}
        tags |= {schema.DESCRIPTION: markdown.description(description)}
        if self.version:
            tags |= dict(zip((schema.MODEL_NAME, schema.MODEL_VERSION), self.version, strict=True))
        with logged_run(self.store, "audit", f"audit of {self.model_uri}", tags, folder) as run:
            run_id = str(run.info.run_id)
            self.store.log(run_id, params, stored(metrics), series=series)
            if self.version:
                key = version_key(schema.LAST_AUDIT)
                self.store.client.set_model_version_tag(*self.version, key, run_id)
        if passed is False:  # The run list shows a run's status, and not its tags.
            with self.store.writing():
                self.store.finish(run_id, "FAILED")
        return run_id
