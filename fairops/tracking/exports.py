"""Writing an `export` run, which keeps an exported file beside the model that it was made of."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairops.tracking import markdown, schema
from fairops.tracking.faults import STORE_FAULTS
from fairops.tracking.models import name_and_version
from fairops.tracking.short_runs import logged_run
from fairops.tracking.store import Store, version_key


@dataclass(frozen=True)
class ExportLog:
    store: Store
    model_uri: str
    """The model by its version's number, since an alias moves on."""
    version: tuple[str, str] | None = None
    """The registered name and number."""

    @classmethod
    def of(cls, uri: str) -> "ExportLog | None":
        """Return None for a model that is not in the store, which loading it then reports."""
        if not uri.startswith(("models:/", "runs:/")):
            return None
        store = Store.open(create=False)
        try:
            name, number = (
                name_and_version(store, uri) if uri.startswith("models:") else (uri, None)
            )
        except STORE_FAULTS:
            return None
        return cls(store, f"models:/{name}/{number}", (name, number)) if number else cls(store, uri)

    def write(
        self,
        name: str,
        content: bytes,
        digest: str,
        params: Mapping[str, Any],
        check: Mapping[str, float],
    ) -> str:
        """Store the file as a run, name that run on the version, and return its id."""
        checked = (
            f"It decided {check['rows']:,} rows as the model did."
            if check
            else "It was not checked."
        )
        about = f"The file is under Artifacts, and has the SHA-256 digest `{digest}`. {checked}"
        tags: dict[str, Any] = {schema.MODEL_URI: self.model_uri, schema.SHA256: digest}
        tags |= {schema.CHECKED: bool(check), schema.DESCRIPTION: markdown.description(about)}
        if self.version:
            tags |= dict(zip((schema.MODEL_NAME, schema.MODEL_VERSION), self.version, strict=True))
        kind = "_".join(params[key] for key in ("format", "dialect") if key in params)
        with tempfile.TemporaryDirectory() as scratch:
            (Path(scratch) / name).write_bytes(content)
            title = f"{kind} export of {self.model_uri}"
            with logged_run(self.store, "export", title, tags, Path(scratch)) as run:
                self.store.log(run_id := str(run.info.run_id), params, check)
                if self.version:
                    for suffix, value in {"": run_id, ".sha256": digest}.items():
                        key = version_key(f"{schema.LAST_EXPORT}{kind}{suffix}")
                        self.store.client.set_model_version_tag(*self.version, key, value)
        return run_id
